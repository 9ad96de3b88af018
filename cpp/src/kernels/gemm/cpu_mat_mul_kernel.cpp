#include "kernels/gemm/cpu_mat_mul_kernel.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "core/no_destructor.h"
#include "core/platform/cpu_features.h"
#include "core/rules/elementwise_types.h"
#include "core/tensor/view.h"
#include "kernels/common/box_grid.h"
#include "kernels/common/checks.h"

namespace lanewise {
namespace {

constexpr const char* kOp = "matmul";

/// NumPy's kinds, in the order in which `same_kind` lets them be cast.
int kind_of(DataType type) {
  if (type == DataType::BOOL) return 0;
  return is_data_type_float(type) ? 3 : is_signed_integer(type) ? 2 : 1;
}

DataType sum_type_for(DataType result, int64_t depth) {
  if (is_data_type_float(result)) return compute_type_for(result);
  // A count of true pairs must not wrap to zero.
  const bool is_wide =
      data_size_from_type(result) == 8 || (result == DataType::BOOL && depth > INT32_MAX);
  return is_wide ? DataType::S64 : DataType::S32;
}

TensorInfo transposed_if(bool transposes, const ITensorInfo& info) {
  if (!transposes || info.num_dimensions() < 2) return info;
  TensorShape shape = info.tensor_shape();
  Strides strides = info.strides_in_bytes();
  std::swap(shape.end()[-2], shape.end()[-1]);
  std::swap(strides.end()[-2], strides.end()[-1]);
  return {shape, info.data_type(), strides};
}

}  // namespace

bool CpuMatMulKernel::Tile::is_selected(const Selector& selector) const {
  // With fewer words, storing the sums sets the pace, and vectors do that sooner.
  constexpr int64_t kLeastAmxDepth = 16;
  return selector.type == type && selector.words == words && isa_includes(selector.isa, isa) &&
         (!needs_amx || (selector.depth >= kLeastAmxDepth && may_use_amx()));
}

const std::vector<CpuMatMulKernel::Tile>& CpuMatMulKernel::get_available_kernels() {
  static NoDestructor<std::vector<Tile>> tiles;
  return tiles.get([] {
    std::vector<Tile> list;
    for (const Isa isa : kAllIsas) {
      const ukernels::GemmTable* table = ukernels::gemms_for(isa);
      if (table == nullptr) continue;
      list.insert(list.end(), {{DataType::F32, isa, &table->f32},
                               {DataType::F64, isa, &table->f64},
                               {DataType::S32, isa, &table->s32},
                               {DataType::S64, isa, &table->s64},
                               {DataType::S32, isa, &table->pairs, GemmWords::kPairs}});
      if (table->amx_quads.panel != nullptr)
        list.push_back({DataType::S32, isa, &table->amx_quads, GemmWords::kQuads, true});
      if (table->quads.panel != nullptr && sums_byte_products(isa))
        list.push_back({DataType::S32, isa, &table->quads, GemmWords::kQuads});
    }
    return list;
  });
}

DataType CpuMatMulKernel::result_type(DataType a, DataType b, DataType wanted) {
  check_numeric(kOp, "a", a).throw_if_error();
  check_numeric(kOp, "b", b).throw_if_error();
  if (wanted == DataType::UNKNOWN) return promote_types(a, b);
  check_numeric(kOp, "a result", wanted).throw_if_error();
  if (kind_of(wanted) < std::max(kind_of(a), kind_of(b)))
    throw Error(invalid_type(kOp, "expected a dtype of a kind that holds ", a, " and ", b, ", got ",
                             wanted));
  return wanted;
}

ShapeOut CpuMatMulKernel::result_shape(ShapeIn a, ShapeIn b) {
  for (const ShapeIn each : {a, b}) {
    if (each != nullptr && each->empty())
      throw Error(invalid_value(kOp, "expected inputs with at least one axis, got a scalar"));
  }
  if (a == nullptr || b == nullptr) return std::nullopt;
  const int64_t depths[] = {a->end()[-1], b->end()[b->size() > 1 ? -2 : -1]};
  if (depths[0] != depths[1] && depths[0] != kUnknownExtent && depths[1] != kUnknownExtent)
    throw Error(
        invalid_value(kOp, "expected as many columns in a as rows in b, got ", *a, " and ", *b));
  const auto batch_of = [](const TensorShape& shape) {
    return TensorShape(shape.begin(), std::max<size_t>(shape.size(), 2) - 2);
  };
  ShapeOut shape = batch_of(*a);
  const TensorShape batch = batch_of(*b);
  broadcast_shape(kOp, "the batch of b", &batch, shape).throw_if_error();
  if (a->size() > 1) shape->push_back(a->end()[-2]);
  if (b->size() > 1) shape->push_back(b->end()[-1]);
  return shape;
}

TensorInfo MatMulOptions::left_of(const ITensorInfo& a) const {
  if (!flattens_a || a.num_elements() == 0) return transposed_if(transposes_a, a);
  const TensorShape flat{a.tensor_shape()[0], a.num_elements() / a.tensor_shape()[0]};
  const std::optional<Strides> even =
      reshaped_strides(a.tensor_shape(), a.strides_in_bytes(), flat);
  if (!even)
    throw Error(invalid_value(kOp, "expected an input in C order to flatten, got strides ",
                              a.strides_in_bytes()));
  return {flat, a.data_type(), *even};
}

TensorInfo MatMulOptions::right_of(const ITensorInfo& b) const {
  return transposed_if(transposes_b, b);
}

void CpuMatMulKernel::configure(const ITensorInfo* a, const ITensorInfo* b, const ITensorInfo* bias,
                                ITensorInfo* output, const MatMulOptions& options,
                                const FusedProgram* fused) {
  check_input(kOp, "a", a).throw_if_error();
  check_input(kOp, "b", b).throw_if_error();
  options_ = options;
  const DataType type = result_type(a->data_type(), b->data_type(), options.type);
  const TensorInfo left = options_.left_of(*a);
  const TensorInfo right = options_.right_of(*b);
  const TensorShape shape = *result_shape(&left.tensor_shape(), &right.tensor_shape());
  if (bias != nullptr) {
    check_input(kOp, "bias", bias).throw_if_error();
    check_numeric(kOp, "bias", bias->data_type()).throw_if_error();
    check_shape(kOp, "bias", *bias, {right.num_dimensions() > 1 ? shape.end()[-1] : 1})
        .throw_if_error();
  }
  const bool has_words = options.words != GemmWords::kNone;
  if ((bias != nullptr || options.activation.enabled()) && !is_data_type_float(type) && !has_words)
    throw Error(invalid_type(kOp, "expected floats with a bias or an activation, got ", type));
  const DataType sums = sum_type_for(type, left.tensor_shape().end()[-1]);
  if (is_data_type_float(type)) check_activation(kOp, options.activation, sums).throw_if_error();
  check_output(kOp, "out", output, shape, TensorInfo({}, type)).throw_if_error();
  fill_in_output(*output, shape, TensorInfo({}, type));

  start(kOp);
  declare(Role::kOutput, ACL_DST, "out", *output);
  declare(Role::kSeparateInput, ACL_SRC_0, "a", *a);
  declare(Role::kSeparateInput, ACL_SRC_1, "b", *b);
  if (bias != nullptr) declare(Role::kSeparateInput, ACL_SRC_2, "bias", *bias);
  epilogue_.emplace(isa(), sums, type, options.activation, fused);
  is_fused_ = fused != nullptr;
  is_transposed_ = packs_ = false;
  finish(Window::of(shape), output->strides_in_bytes(), {});
  if (output->num_elements() == 0) return;

  std::byte* const nowhere[kBias + 1 + Program::kMaxOperands] = {};
  MatrixProduct& product = planned_ = product_of({nowhere});
  const Strides& strides = product.targets[0].strides;
  // The two sides of a word of four differ in sign.
  is_transposed_ =
      !has_words && product.shape.end()[-2] > 1 &&
      (product.shape.end()[-1] == 1 || std::abs(strides.end()[-2]) < std::abs(strides.end()[-1]));
  if (is_transposed_) product.transpose();
  packs_ =
      b->are_values_constant() && b->num_dimensions() == 2 && !is_transposed_ && product.depth > 0;
  method_ = has_words
                ? GemmMethod(isa(), sums, product.depth, GemmMethod::Form::kPanels, options.words)
                : method_for(product, isa(), sums, packs_);

  Cost cost = method_.cost(static_cast<double>(output->num_elements()) *
                           static_cast<double>(product.depth));
  cost += epilogue_->cost() * output->num_elements();
  for (const ITensorInfo* input : {a, b})
    cost += moving(input->element_size()) * input->num_elements();
  // What it takes to start on each matrix.
  constexpr size_t kMatrixBytes = 1024;
  cost += moving(kMatrixBytes) *
          (output->num_elements() / product.shape.end()[-2] / product.shape.end()[-1]);
  finish(Window::of(shape), output->strides_in_bytes(), cost);
}

MatrixProduct CpuMatMulKernel::product_of(const KernelCall& call) const {
  const TensorInfo a = options_.left_of(info_in(call, kA));
  const TensorInfo b = options_.right_of(info_in(call, kB));
  const Window& window = window_of(call);
  MatrixProduct product;
  product.shape = shape_of(window);
  product.depth = a.tensor_shape().end()[-1];
  product.targets = epilogue_->targets(call, info_in(call, kOut), operands().size());
  Coordinates start = corner_of(window);
  // A vector is a matrix of one column, or of one row.
  for (const size_t after : {0, 1}) {
    if ((after == 0 ? b : a).num_dimensions() > 1) continue;
    insert_axis(product.shape, after, 1);
    insert_axis(start, after, 0);
    for (Elements& target : product.targets) insert_axis(target.strides, after, 0);
  }

  const size_t rank = start.size();
  product.a = elements_of(a, call.origins[kA], rank);
  product.b = elements_of(b, call.origins[kB], rank);
  product.a_step = std::exchange(product.a.strides[rank - 1], 0);
  product.b_step =
      std::exchange(product.b.strides[b.num_dimensions() > 1 ? rank - 2 : rank - 1], 0);
  product.bias = operands().size() > kBias
                     ? elements_of(info_in(call, kBias), call.origins[kBias], rank)
                     : Elements{nullptr, {}, Strides::filled(rank, 0)};
  product.packed_cols = b.tensor_shape().end()[-1];
  if (packs_ && call.prepared != nullptr) {
    product.packed = call.prepared;
    product.first_col = start[rank - 1];
  }
  for (Elements* input : {&product.a, &product.b, &product.bias})
    input->data = input->address(start);
  product.join_rows();
  if (is_transposed_) product.transpose();
  return product;
}

void CpuMatMulKernel::compute(const KernelCall& call) const {
  if (!call.is_as_configured()) return product_of(call).run(method_, *epilogue_, call, cost());
  MatrixProduct product = planned_;
  (is_transposed_ ? product.b : product.a).data = call.origins[kA];
  (is_transposed_ ? product.a : product.b).data = call.origins[kB];
  if (operands().size() > kBias) product.bias.data = call.origins[kBias];
  for (size_t k = 0; k < product.targets.size(); ++k)
    product.targets[k].data = call.origins[is_fused_ ? operands().size() + k : size_t{kOut}];
  if (packs_) product.packed = call.prepared;
  product.run(method_, *epilogue_, call, cost());
}

MemoryRequirements CpuMatMulKernel::workspace() const {
  if (!packs_) return {};
  return {{ACL_INT, MemoryLifetime::Persistent,
           method_.packed_bytes(configured(kOut).tensor_shape().end()[-1])}};
}

GemmRight CpuMatMulKernel::right_of(const ITensorInfo& info, std::byte* origin) const {
  const Strides strides = options_.right_of(info).strides_in_bytes();
  return {origin, info.data_type(), strides[1], {{method_.depth, strides[0]}}};
}

void CpuMatMulKernel::prepare(ITensorPack& tensors) const {
  if (!packs_) return;
  const ITensor& b = tensor_in(tensors, kB);
  method_.pack(right_of(*b.info(), origin_of(b)), planned_.packed_cols,
               origin_of(*tensors.get_tensor(ACL_INT)));
}

std::optional<size_t> CpuMatMulKernel::replaced_operand() const {
  const bool is_exact = compute_type_for(configured(kB).data_type()) == method_.type;
  return packs_ && is_exact ? std::optional<size_t>(kB) : std::nullopt;
}

void CpuMatMulKernel::unpack(const std::byte* prepared, std::byte* origin) const {
  method_.unpack(prepared, planned_.packed_cols, right_of(configured(kB), origin));
}

std::string CpuMatMulKernel::packing() const {
  return "panels of " + text_of(method_.type) + (options_.transposes_b ? ", transposed" : "");
}

std::string CpuMatMulKernel::describe() const {
  return CpuKernel::describe() + epilogue_->describe();
}

}  // namespace lanewise
