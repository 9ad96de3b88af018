#include "lanewise/cpu_add_mul_add_kernel.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/cpu_features.h"
#include "core/errors.h"
#include "core/overlap.h"
#include "core/quantization.h"
#include "core/shape_rules.h"
#include "kernels/add_mul_add_program.h"
#include "kernels/block_loop.h"
#include "kernels/checks.h"
#include "kernels/coefficients.h"
#include "ukernels/add_mul_add.h"

namespace lanewise {
namespace {

using Function = ActivationLayerInfo::ActivationFunction;
using Job = detail::AddMulAddBlock;
using ukernels::AddMulAddTable;

constexpr const char* kOp = "add_mul_add";

// Scratch memory holds mul, then add, then this mark, which `prepare` leaves.
constexpr uint64_t kPreparedMark = 0x6465726170657270;

struct Bounds {
  double low;
  double high;
};

std::optional<Bounds> bounds_of(const ActivationLayerInfo& activation) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (activation.activation()) {
    case Function::IDENTITY:
      return Bounds{-kInfinity, kInfinity};
    case Function::RELU:
      return Bounds{0, kInfinity};
    case Function::BOUNDED_RELU:
      return Bounds{0, activation.a()};
    case Function::LU_BOUNDED_RELU:
      return Bounds{activation.b(), activation.a()};
    default:
      return std::nullopt;
  }
}

Status check_activation(const ActivationLayerInfo& activation) {
  const auto bounds = bounds_of(activation);
  if (!bounds) {
    const bool is_known =
        activation.activation() > Function::IDENTITY && activation.activation() <= Function::GELU;
    if (is_known && std::isfinite(activation.a()) && std::isfinite(activation.b())) return {};
    return invalid_value(kOp, "expected a known activation with finite parameters, got a = ",
                         activation.a(), " and b = ", activation.b());
  }
  if (bounds->low <= bounds->high) return {};
  return invalid_value(kOp, "expected the activation's lower bound to be at most its upper, got ",
                       bounds->low, " and ", bounds->high);
}

DataType compute_type_of(DataType type) { return type == DataType::F64 ? type : DataType::F32; }

Status check_per_tensor(std::string_view name, const ITensorInfo& info, DataType type) {
  if (!is_data_type_quantized(type)) return {};
  const QuantizationInfo& quantization = info.quantization_info();
  if (!quantization.axis()) return check_quantization(kOp, name, type, {}, quantization);
  return invalid_value(kOp, "expected ", name, " to be quantized per tensor, got ", quantization);
}

Status check_coefficients(std::string_view name, const ITensorInfo* info, DataType data_type) {
  LANEWISE_RETURN_ON_ERROR(check_input(kOp, name, info));
  const DataType type = info->data_type();
  const DataType compute_type = compute_type_of(data_type);
  const bool suits = is_data_type_quantized(type)
                         ? is_data_type_quantized(data_type)
                         : is_data_type_float(type) && type <= compute_type;
  if (suits) return check_per_tensor(name, *info, type);
  return invalid_type(kOp, "expected ", name, " of type ", compute_type, " or a narrower float",
                      is_data_type_quantized(data_type) ? " or quantized" : "",
                      " type for x1 of type ", data_type, ", got ", type);
}

size_t scratch_size(const ITensorInfo& vector, DataType compute_type) {
  return (2 * vector.num_elements() * data_size_from_type(compute_type)) + sizeof(kPreparedMark);
}

/// The pack's scratch memory, or null if it has none.
std::byte* scratch_in(const ITensorPack& tensors, size_t size) {
  const ITensor* scratch = tensors.get_const_tensor(ACL_INT);
  if (scratch == nullptr) return nullptr;
  if (scratch->buffer() == nullptr || scratch->info()->total_size() < size) {
    throw Error(invalid_value(kOp, "expected ", size, " bytes of scratch memory, got fewer"));
  }
  for (const int slot : {ACL_SRC_0, ACL_SRC_1, ACL_SRC_2, ACL_SRC_3, ACL_DST_0, ACL_DST_1}) {
    const ITensor* other = tensors.get_const_tensor(slot);
    if (other != nullptr && other->info() != nullptr && share_bytes(*scratch, *other)) {
      throw Error(invalid_value(kOp, "expected scratch memory not to overlap slot ", slot));
    }
  }
  return reinterpret_cast<std::byte*>(scratch->buffer());
}

}  // namespace

bool CpuAddMulAddKernel::AddMulAddKernel::is_selected(
    const DataTypeISASelectorData& selector) const {
  return selector.dt == data_type && isa_includes(selector.isa, isa);
}

const std::vector<CpuAddMulAddKernel::AddMulAddKernel>&
CpuAddMulAddKernel::get_available_kernels() {
  struct Variant {
    const char* name;
    DataType type;
    AddMulAddTable::Kernel AddMulAddTable::* kernel;
  };
  static constexpr Variant kVariants[] = {{"fp32", DataType::F32, &AddMulAddTable::f32},
                                          {"fp64", DataType::F64, &AddMulAddTable::f64},
                                          {"fp16", DataType::F16, &AddMulAddTable::f16},
                                          {"bf16", DataType::BFLOAT16, &AddMulAddTable::bf16},
                                          {"qu8", DataType::QASYMM8, &AddMulAddTable::u8},
                                          {"qs8", DataType::QASYMM8_SIGNED, &AddMulAddTable::s8}};
  // Never destroyed: other threads may still run kernels while the process exits.
  static const auto* const kernels = [] {
    auto* list = new std::vector<AddMulAddKernel>();
    for (const Variant& variant : kVariants) {
      for (const Isa isa : kAllIsas) {
        const AddMulAddTable* table = ukernels::add_mul_add_for(isa);
        list->push_back({"CpuAddMulAddKernel/" + text_of(isa) + "_" + variant.name + "_add_mul_add",
                         variant.type, isa, table != nullptr ? table->*variant.kernel : nullptr});
      }
    }
    return list;
  }();
  return *kernels;
}

Status CpuAddMulAddKernel::validate(const ITensorInfo* input1, const ITensorInfo* input2,
                                    const ITensorInfo* bn_mul, const ITensorInfo* bn_add,
                                    const ITensorInfo* add_output, const ITensorInfo* final_output,
                                    ConvertPolicy policy, const ActivationLayerInfo& act_info,
                                    int axis) {
  LANEWISE_RETURN_ON_ERROR(check_input(kOp, "x1", input1));
  LANEWISE_RETURN_ON_ERROR(check_input(kOp, "x2", input2));
  const DataType type = input1->data_type();
  if (!is_data_type_float(type) && type != DataType::QASYMM8 && type != DataType::QASYMM8_SIGNED) {
    return invalid_type(kOp, "expected x1 of a float or 8-bit quantized type, got ", type);
  }
  LANEWISE_RETURN_ON_ERROR(check_same_type(kOp, "x2", *input2, *input1));
  LANEWISE_RETURN_ON_ERROR(check_per_tensor("x1", *input1, type));
  LANEWISE_RETURN_ON_ERROR(check_per_tensor("x2", *input2, type));
  LANEWISE_RETURN_ON_ERROR(check_coefficients("mul", bn_mul, type));
  LANEWISE_RETURN_ON_ERROR(check_coefficients("add", bn_add, type));

  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(add_mul_add_shape(&input1->tensor_shape(), &input2->tensor_shape(),
                                             &bn_mul->tensor_shape(), &bn_add->tensor_shape(), axis,
                                             shape));
  LANEWISE_RETURN_ON_ERROR(check_output(kOp, "out", final_output, input1->tensor_shape(), *input1));
  LANEWISE_RETURN_ON_ERROR(check_per_tensor("out", *final_output, type));
  if (add_output != nullptr) {
    LANEWISE_RETURN_ON_ERROR(
        check_output(kOp, "sum_out", add_output, input1->tensor_shape(), *input1));
    LANEWISE_RETURN_ON_ERROR(check_per_tensor("sum_out", *add_output, type));
  }
  if (policy != ConvertPolicy::SATURATE) {
    return invalid_value(kOp, "expected the policy SATURATE, got WRAP");
  }
  return check_activation(act_info);
}

void CpuAddMulAddKernel::configure(const ITensorInfo* input1, const ITensorInfo* input2,
                                   const ITensorInfo* bn_mul, const ITensorInfo* bn_add,
                                   ITensorInfo* add_output, ITensorInfo* final_output,
                                   ConvertPolicy policy, const ActivationLayerInfo& act_info,
                                   int axis) {
  validate(input1, input2, bn_mul, bn_add, add_output, final_output, policy, act_info, axis)
      .throw_if_error();
  implementation_ = get_implementation(DataTypeISASelectorData{input1->data_type(), get_isa()});
  const TensorShape& shape = input1->tensor_shape();
  fill_in_output(*final_output, shape, *input1);
  if (add_output != nullptr) fill_in_output(*add_output, shape, *input1);
  input1_ = *input1;
  input2_ = *input2;
  bn_mul_ = *bn_mul;
  bn_add_ = *bn_add;
  add_output_ = add_output != nullptr ? TensorInfo(*add_output) : TensorInfo();
  final_output_ = *final_output;
  activation_ = act_info;
  program_.reset();
  if (!bounds_of(act_info)) {
    program_ = std::make_shared<detail::AddMulAddProgram>(implementation_->isa, input1_, input2_,
                                                          add_output_, final_output_, act_info);
  }
  axis_ = axis < 0 ? axis + shape.size() : axis;
  IKernel::configure(Window::of(shape), final_output->strides_in_bytes());
}

MemoryRequirements CpuAddMulAddKernel::workspace() const {
  if (!has_constants_to_convert()) return {};
  return {{ACL_INT, MemoryLifetime::Persistent,
           scratch_size(bn_mul_, compute_type_of(input1_.data_type()))}};
}

bool CpuAddMulAddKernel::has_constants_to_convert() const {
  const DataType type = compute_type_of(input1_.data_type());
  return bn_mul_.are_values_constant() && bn_add_.are_values_constant() &&
         !(is_dense_vector_of(type, bn_mul_) && is_dense_vector_of(type, bn_add_));
}

void CpuAddMulAddKernel::prepare(ITensorPack& tensors) const {
  if (!has_constants_to_convert()) return;
  const DataType type = compute_type_of(input1_.data_type());
  std::byte* next = scratch_in(tensors, scratch_size(bn_mul_, type));
  if (next == nullptr) return;
  if (tensors.get_tensor(ACL_INT) == nullptr) {
    throw Error(invalid_value(kOp, "expected scratch memory to be writable, got a const tensor"));
  }
  PackReader pack(kOp, tensors);
  const int64_t channels = bn_mul_.num_elements();
  for (const ITensor* vector :
       {&pack.input(ACL_SRC_2, "mul", bn_mul_), &pack.input(ACL_SRC_3, "add", bn_add_)}) {
    if (channels > 0) convert_coefficients(*vector, 0, channels, type, implementation_->isa, next);
    next += channels * data_size_from_type(type);
  }
  std::memcpy(next, &kPreparedMark, sizeof(kPreparedMark));
}

void CpuAddMulAddKernel::run_op(ITensorPack& tensors, const Window& window,
                                const ThreadInfo& /*info*/) {
  check_window(window);
  PackReader pack(kOp, tensors);
  const ITensor& x1 = pack.input(ACL_SRC_0, "x1", input1_);
  const ITensor& x2 = pack.input(ACL_SRC_1, "x2", input2_);
  const ITensor& mul = pack.input(ACL_SRC_2, "mul", bn_mul_);
  const ITensor& add = pack.input(ACL_SRC_3, "add", bn_add_);
  const ITensor* sum =
      add_output_.is_initialized() ? &pack.output(ACL_DST_0, "sum_out", add_output_) : nullptr;
  const ITensor& out = pack.output(ACL_DST_1, "out", final_output_);
  if (sum == nullptr && tensors.get_const_tensor(ACL_DST_0) != nullptr) {
    throw Error(invalid_value(kOp, "expected no sum_out in the pack, since none was configured"));
  }
  if (window.num_iterations_total() == 0) return;

  const Isa isa = implementation_->isa;
  const DataType type = compute_type_of(input1_.data_type());
  const auto size = static_cast<int64_t>(data_size_from_type(type));
  const Bounds bounds = bounds_of(activation_).value_or(Bounds{});
  Job job{{},
          sum != nullptr,
          bounds.low,
          bounds.high,
          affine_of(input1_),
          affine_of(input2_),
          affine_of(add_output_),
          affine_of(final_output_)};

  // The coefficients are dense, and start at the part's first channel.
  const auto run_part = [&](const Window& part, std::byte* muls, std::byte* adds) {
    LoopPlan plan(shape_of(part));
    for (const ITensor* tensor : {&out, &x1, &x2}) plan.add(view_of(*tensor, part));
    for (std::byte* vector : {muls, adds}) {
      plan.add(view_along(vector, size, size, axis_, part.num_dimensions()));
    }
    if (sum != nullptr) plan.add(view_of(*sum, part));
    plan.finish();
    const BlockNeeds needs{
        1U << Job::kOut | 1U << Job::kSum, 1U << Job::kMul | 1U << Job::kAdd,
        program_ ? Program::kShortRow : 64 / static_cast<int64_t>(input1_.element_size()),
        final_output_.total_size()};
    BlockLoop(plan, needs, isa).run([&](const ukernels::Block& block) {
      if (program_) return program_->run(block);
      job.block = block;
      implementation_->ukernel(job);
    });
  };

  const int64_t first = window[axis_].start();
  if (is_dense_vector_of(type, *mul.info()) && is_dense_vector_of(type, *add.info())) {
    return run_part(window, view_of(mul).data + (first * size), view_of(add).data + (first * size));
  }
  if (std::byte* muls =
          has_constants_to_convert() ? scratch_in(tensors, scratch_size(bn_mul_, type)) : nullptr) {
    const int64_t vector_bytes = bn_mul_.num_elements() * size;
    if (std::memcmp(muls + (2 * vector_bytes), &kPreparedMark, sizeof(kPreparedMark)) != 0) {
      throw Error(runtime_error(kOp, "expected scratch memory that prepare() has filled"));
    }
    return run_part(window, muls + (first * size), muls + vector_bytes + (first * size));
  }
  constexpr int64_t kBatchBytes = 8192;
  alignas(64) std::byte muls[kBatchBytes];
  alignas(64) std::byte adds[kBatchBytes];
  Window part = window;
  for (int64_t start = first; start < window[axis_].end(); start += kBatchBytes / size) {
    const int64_t count = std::min(kBatchBytes / size, window[axis_].end() - start);
    convert_coefficients(mul, start, count, type, isa, muls);
    convert_coefficients(add, start, count, type, isa, adds);
    part.set(axis_, {start, start + count});
    run_part(part, muls, adds);
  }
}

size_t CpuAddMulAddKernel::get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const {
  if (program_) return iterations_worth_a_thread(program_->cost());
  // Narrow types cost as much in conversions as they save in memory.
  return iterations_worth_a_thread(3 * data_size_from_type(compute_type_of(input1_.data_type())));
}

const char* CpuAddMulAddKernel::name() const {
  return implementation_ != nullptr ? implementation_->name.c_str() : "CpuAddMulAddKernel";
}

}  // namespace lanewise
