#include "kernels/quantized/cpu_quantized_product_kernel.h"

#include <utility>

#include "core/errors.h"
#include "core/tensor/borrowed.h"
#include "core/tensor/quantization.h"
#include "core/tensor/result_order.h"
#include "kernels/common/checks.h"
#include "kernels/elementwise/lowering.h"

namespace lanewise {
namespace {

bool is_byte(DataType type) { return type == DataType::U8 || type == DataType::S8; }

TensorInfo codes_of(const ITensorInfo& info) {
  TensorInfo codes(info.tensor_shape(), storage_type(info.data_type()), info.strides_in_bytes());
  codes.set_are_values_constant(info.are_values_constant());
  return codes;
}

/// The type that an output has, or will be given.
DataType result_of(const ITensorInfo& x, const ITensorInfo& output) {
  if (output.is_initialized()) return output.data_type();
  return output.quantization_info().empty() ? DataType::F32 : x.data_type();
}

void check_inputs(const char* op, const ITensorInfo* x, const ITensorInfo* weights,
                  const ITensorInfo* bias, const ITensorInfo& output) {
  check_input(op, "x", x).throw_if_error();
  check_input(op, "the weights", weights).throw_if_error();
  if (bias != nullptr) check_input(op, "bias", bias).throw_if_error();
  const DataType result = result_of(*x, output);
  CpuQuantizedProductKernel::check_types(op, x->data_type(), weights->data_type(),
                                         bias != nullptr ? bias->data_type() : DataType::UNKNOWN,
                                         result);
  check_per_tensor(op, "the first input", *x, x->data_type()).throw_if_error();
  check_per_tensor(op, "out", output, result).throw_if_error();
}

}  // namespace

bool CpuQuantizedProductKernel::takes(DataType x, DataType weights, DataType result) {
  return is_data_type_quantized(x) || is_data_type_quantized(weights) ||
         (is_byte(x) && is_byte(weights) && result == DataType::S32);
}

void CpuQuantizedProductKernel::check_types(const char* op, DataType x, DataType weights,
                                            DataType bias, DataType result) {
  if (!is_byte(storage_type(x)) || !is_byte(storage_type(weights)) ||
      is_data_type_quantized(x) != is_data_type_quantized(weights))
    throw Error(invalid_type(op, "expected both inputs quantized to 8 bits, or neither, got ", x,
                             " and ", weights));
  if (result != DataType::S32 && !is_data_type_float(result) && !is_data_type_quantized(result))
    throw Error(invalid_type(op, "expected a result that is quantized, of floats or of int32, got ",
                             result));
  if (bias != DataType::UNKNOWN && bias != DataType::S32 &&
      (result == DataType::S32 || !is_data_type_float(bias)))
    throw Error(invalid_type(op, "expected a bias of int32",
                             result == DataType::S32 ? "" : " or of floats", ", got ", bias));
}

void CpuQuantizedProductKernel::configure(const ITensorInfo* a, const ITensorInfo* b,
                                          const ITensorInfo* bias, ITensorInfo* output,
                                          const MatMulOptions& options, const FusedProgram* fused) {
  constexpr const char* kOp = "matmul";
  check_inputs(kOp, a, b, bias, *output);
  TensorInfo left = options.left_of(codes_of(*a));
  TensorInfo right = options.right_of(codes_of(*b));
  const TensorShape shape =
      *CpuMatMulKernel::result_shape(&left.tensor_shape(), &right.tensor_shape());
  const size_t rank = right.num_dimensions();
  if (bias != nullptr)
    check_shape(kOp, "bias", *bias, {rank > 1 ? shape.end()[-1] : 1}).throw_if_error();
  declare_all(kOp, *a, *b, bias, output, shape,
              TensorInfo(shape, result_of(*a, *output)).strides_in_bytes());

  Product product{{*output, left, right},
                  {},
                  options.activation,
                  rank < 2 ? max_rank : rank - (options.transposes_b ? 2 : 1),
                  left.tensor_shape().end()[-1],
                  fused != nullptr ? *fused : FusedProgram{}};
  // A vector is a matrix of one column, or of one row.
  for (const size_t after : {0, 1}) {
    const size_t vector = after == 0 ? kWeights : kX;
    if (product.infos[vector].num_dimensions() > 1) continue;
    for (const size_t k : {size_t{kOut}, vector}) {
      TensorShape extents = product.infos[k].tensor_shape();
      Strides strides = product.infos[k].strides_in_bytes();
      insert_axis(extents, after, 1);
      insert_axis(strides, after, 0);
      product.infos[k] = TensorInfo(extents, storage_type(product.infos[k].data_type()), strides);
    }
    for (Elements& operand : product.after.operands) insert_axis(operand.strides, after, 0);
  }
  configure_inner(product);
}

void CpuQuantizedProductKernel::configure(const ITensorInfo* x, const ITensorInfo* weights,
                                          const ITensorInfo* bias, ITensorInfo* output,
                                          const ConvOptions& options, const FusedProgram* fused) {
  constexpr const char* kOp = "conv";
  if (options.is_transposed)
    throw Error(invalid_type("conv_transpose", "expected floats for x or weight, got ",
                             x->data_type(), " and ", weights->data_type()));
  check_inputs(kOp, x, weights, bias, *output);
  const TensorShape shape =
      *CpuConvKernel::result_shape(&x->tensor_shape(), &weights->tensor_shape(),
                                   bias != nullptr ? &bias->tensor_shape() : nullptr, options);
  declare_all(kOp, *x, *weights, bias, output, shape,
              strides_following(shape, data_size_from_type(result_of(*x, *output)), &x, 1));
  Product product{{*output, codes_of(*x), codes_of(*weights)},
                  {options, {}, {}},
                  options.activation,
                  0,
                  weights->num_elements() / std::max<int64_t>(shape[1], 1),
                  fused != nullptr ? *fused : FusedProgram{}};
  product.options.conv->activation = {};
  configure_inner(product);
}

void CpuQuantizedProductKernel::declare_all(const char* op, const ITensorInfo& x,
                                            const ITensorInfo& weights, const ITensorInfo* bias,
                                            ITensorInfo* output, const TensorShape& shape,
                                            const Strides& usual_strides) {
  const DataType type = result_of(x, *output);
  TensorInfo wanted(shape, type, usual_strides, output->quantization_info());
  check_output(op, "out", output, shape, wanted).throw_if_error();
  start(op);
  declare(Role::kOutput, ACL_DST, "out", output->is_initialized() ? *output : wanted);
  declare(Role::kSeparateInput, ACL_SRC_0, "x", x);
  declare(Role::kSeparateInput, ACL_SRC_1, "the weights", weights);
  if (bias != nullptr) declare(Role::kSeparateInput, ACL_SRC_2, "bias", *bias);
  if (output->is_initialized()) return;
  output->init(shape, type, usual_strides);
  output->set_quantization_info(wanted.quantization_info());
}

void CpuQuantizedProductKernel::configure_inner(Product& product) {
  const QuantizationInfo& of_x = configured(kX).quantization_info();
  const QuantizationInfo& of_weights = configured(kWeights).quantization_info();
  const ITensorInfo& out = configured(kOut);
  const bool is_real = out.data_type() != DataType::S32;
  const bool has_scales = is_data_type_quantized(configured(kX).data_type());
  if (has_scales && of_weights.axis().value_or(product.channel_axis) != product.channel_axis)
    throw Error(invalid_value(
        op(),
        "expected weights with one scale, or one for each output channel, got scales along axis ",
        *of_weights.axis()));
  if (has_scales && product.depth > CpuByteProductKernel::kMostExactTerms)
    throw Error(invalid_value(op(), "expected sums of at most ",
                              CpuByteProductKernel::kMostExactTerms, " quantized products, got ",
                              product.depth));
  if (!is_real && product.activation.enabled())
    throw Error(invalid_type(op(), "expected no activation with a result of int32"));
  check_activation(op(), product.activation, DataType::F32).throw_if_error();
  inner_.reset();
  if (out.num_elements() == 0) return finish({}, {}, {});

  const TensorShape shape = product.infos[kOut].tensor_shape();
  const Strides strides = product.infos[kOut].strides_in_bytes();
  const auto by_channel = [&](DataType type, int64_t stride) {
    Elements operand{nullptr, type, Strides::filled(shape.size(), 0)};
    operand.strides[product.options.conv ? 1 : shape.size() - 1] = stride;
    return operand;
  };
  scales_.clear();
  if (has_scales) {
    for (const float scale : of_weights.scale()) scales_.push_back(of_x.scale()[0] * scale);
    product.options.x_zero_points.values = {static_cast<int16_t>(of_x.offset()[0])};
    ByteZeroPoints& zeros = product.options.weight_zero_points;
    zeros.values.assign(of_weights.offset().begin(), of_weights.offset().end());
    if (of_weights.axis()) {
      zeros.shape = TensorShape::filled(product.options.conv ? shape.size() : 1, 1);
      zeros.shape[0] = static_cast<int64_t>(scales_.size());
    }
  }

  // The operands of the epilogue: the caller's or else the output and the sums, the scales and the
  // bias.
  FusedProgram& after = product.after;
  const Program* const rest = after.program;
  is_fused_ = rest != nullptr;
  if (!is_fused_)
    after = {nullptr, std::vector(2, Elements{nullptr, storage_type(out.data_type()), strides}), 1};
  fused_count_ = after.operands.size();
  Program program(isa());
  const auto input = [&](const Elements& operand) {
    after.operands.push_back(operand);
    return program.input(after.operands.size() - 1, operand.type);
  };
  const DataType sums = is_real ? DataType::F32 : DataType::S32;
  Program::Value value = program.cast(program.input(after.result_operand, DataType::S32), sums);
  const Program::Value scale =
      is_real ? input(by_channel(sums, scales_.size() > 1 ? sizeof(float) : 0)) : 0;
  const DataType bias_type =
      operands().size() > kBias ? configured(kBias).data_type() : DataType::UNKNOWN;
  const auto add_bias = [&] {
    const Program::Value bias =
        input(by_channel(bias_type, configured(kBias).strides_in_bytes()[0]));
    value = program.apply(Op::kAdd, value, program.cast(bias, sums));
  };
  if (bias_type == DataType::S32) add_bias();
  if (is_real) {
    value = program.apply(Op::kMultiply, value, scale);
    if (is_data_type_float(bias_type)) add_bias();
    value = encode(program, lower_activation(program, product.activation, value), out);
  }
  is_fused_ ? program.append(*rest, after.result_operand, value) : program.output(0, value);
  program.finish();
  after.program = &program;

  const bool stores_sums = !is_fused_ && after.operands.size() == fused_count_;
  if (stores_sums) fused_count_ = 0;
  const ITensorInfo* const order = &product.infos[kOut];
  product.infos[kOut] =
      TensorInfo(shape, DataType::S32,
                 stores_sums ? strides : strides_following(shape, sizeof(int32_t), &order, 1));
  product.infos[kWeights].set_are_values_constant(configured(kWeights).are_values_constant());
  inner_ = std::make_unique<CpuByteProductKernel>(product.infos, std::move(product.options),
                                                  stores_sums ? nullptr : &after);
  finish({}, {}, inner_->cost());
}

MemoryRequirements CpuQuantizedProductKernel::workspace() const {
  return inner_ ? inner_->workspace() : MemoryRequirements();
}

void CpuQuantizedProductKernel::prepare(ITensorPack& tensors) const {
  if (workspace().empty()) return;
  const Borrowed weights(inner_->operands()[kWeights].info,
                         origin_of(tensor_in(tensors, kWeights)));
  ITensorPack pack;
  pack.add_const_tensor(ACL_SRC_1, &weights);
  pack.add_tensor(ACL_INT, tensors.get_tensor(ACL_INT));
  inner_->prepare(pack);
}

void CpuQuantizedProductKernel::compute(const KernelCall& call) const {
  require_configured_strides(call);
  InlineVector<std::byte*, 16> origins;
  origins.append(call.origins, kBias);
  for (size_t k = 0; k < fused_count_; ++k)
    origins.push_back(call.origins[is_fused_ ? operands().size() + k : size_t{kOut}]);
  if (configured(kOut).data_type() != DataType::S32)
    origins.push_back(
        reinterpret_cast<std::byte*>(const_cast<float*>(scales_.data())));  // Only read.
  if (operands().size() > kBias) origins.push_back(call.origins[kBias]);
  inner_->run_unchecked({origins.begin(), call.splitter, call.prepared});
}

std::string CpuQuantizedProductKernel::packing() const {
  return inner_ ? inner_->packing() : name();
}

std::string CpuQuantizedProductKernel::describe() const {
  return inner_ ? inner_->describe() : CpuKernel::describe();
}

}  // namespace lanewise
