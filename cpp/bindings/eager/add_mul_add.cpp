#include "arrays/array_tensor.h"
#include "arrays/labels.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "core/rules/shape_rules.h"
#include "core/tensor/overlap.h"
#include "eager/elementwise.h"
#include "eager/run_kernel.h"
#include "fast_call.h"
#include "lanewise/cpu_add_mul_add_kernel.h"

namespace lanewise::python {
namespace {

constexpr const char* kOp = "add_mul_add";

/// A list has no type of its own, so it takes the one that the kernel computes in.
py::object coefficients(const char* name, py::handle value, const ITensorInfo& data) {
  py::object array = numeric_array({kOp, name}, value);
  if (!PyList_Check(value.ptr()) && !PyTuple_Check(value.ptr())) return array;
  return cast_array(kOp, std::move(array),
                    data.data_type() == DataType::F64 ? DataType::F64 : DataType::F32);
}

/// `quantizations` is None, or a spec or None for each of x1, x2, mul, add, the sum and the result.
py::object add_mul_add(py::handle x1_value, py::handle x2_value, py::handle mul_value,
                       py::handle add_value, py::handle axis_value, py::handle activation,
                       py::handle return_sum, py::handle sum_value, py::handle out_value,
                       py::handle quantizations) {
  ArrayTensor x1(numeric_array({kOp, "x1"}, x1_value));
  ArrayTensor x2(numeric_array({kOp, "x2"}, x2_value));
  ArrayTensor mul(coefficients("mul", mul_value, *x1.info()));
  ArrayTensor add(coefficients("add", add_value, *x1.info()));
  const TensorShape& shape = x1.info()->tensor_shape();
  const int64_t axis = integer_from({kOp, "axis"}, axis_value);
  size_t checked_axis = 0;
  normalize_axis(kOp, axis, shape.size(), checked_axis).throw_if_error();
  const py::handle operands[] = {x1_value, x2_value, mul_value, add_value};
  check_labels({kOp, operands, 4, 2, &axis, 1});
  const bool returns_sum = is_true(return_sum);
  const bool has_sum = returns_sum || !sum_value.is_none();
  const ActivationLayerInfo function = activation_from(activation);

  ArrayTensor sum;
  ArrayTensor out;
  const auto hold = [&](ArrayTensor& output, const char* name, py::handle given) {
    if (given.is_none()) return;
    output.hold_output({kOp, name}, given, x1.dtype());
    for (ArrayTensor* input : {&x1, &x2, &mul, &add}) input->protect_from(output);
  };
  hold(sum, "sum_out", sum_value);
  hold(out, "out", out_value);
  const auto describe_new_outputs = [&] {
    for (ArrayTensor* output : {&sum, &out}) {
      if (!output->info()->is_initialized())
        output->describe_output(shape, x1.dtype(), {x1.info(), x2.info()});
    }
  };
  if (!quantizations.is_none()) {
    describe_new_outputs();
    auto spec = quantizations.begin();
    for (ArrayTensor* tensor : {&x1, &x2, &mul, &add, &sum, &out})
      tensor->set_quantization(*spec++);
  }
  if (sum.has_memory() && out.has_memory() && share_bytes(out, sum))
    throw Error(invalid_value(kOp, "expected out not to overlap sum_out"));

  KernelKey key;
  key.add(checked_axis, function.activation(), function.a(), function.b());
  run_kernel<CpuAddMulAddKernel>(
      key, {&out, has_sum ? &sum : nullptr, &x1, &x2, &mul, &add}, x1.dtype(), [&](auto& kernel) {
        describe_new_outputs();
        kernel.configure(x1.info(), x2.info(), mul.info(), add.info(),
                         has_sum ? sum.info() : nullptr, out.info(), ConvertPolicy::SATURATE,
                         function, static_cast<int>(axis));
      });
  return returns_sum ? py::make_tuple(out.array(), sum.array()) : out.array();
}

}  // namespace

void bind_add_mul_add(py::module_& module) { def_fast<add_mul_add>(module, kOp); }

}  // namespace lanewise::python
