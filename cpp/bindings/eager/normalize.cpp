#include "arrays/array_tensor.h"
#include "arrays/dtypes.h"
#include "arrays/labels.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "core/rules/promotion.h"
#include "eager/run_kernel.h"
#include "fast_call.h"
#include "kernels/normalize/cpu_normalize_kernel.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

/// A weight or a bias, which may be None.
class OptionalInput {
 public:
  OptionalInput(Name name, py::handle value) : is_weak_(is_weak(value)) {
    if (!value.is_none()) tensor_.hold(numeric_array(name, value));
  }

  ArrayTensor* tensor() { return tensor_.array() ? &tensor_ : nullptr; }
  const ITensorInfo* info() const { return tensor_.array() ? tensor_.info() : nullptr; }
  /// What it brings to the result's type: nothing, if it is absent or a Python scalar.
  DataType strong_type() const {
    return is_weak_ ? DataType::UNKNOWN : tensor_.info()->data_type();
  }
  void adopt_if_weak(py::handle dtype) {
    if (!is_weak_) return;
    static Imported cache;
    tensor_.hold(call_python(imported(cache, "lanewise._ops.normalize", "_weak_scalar"),
                             tensor_.array(), dtype));
  }

 private:
  ArrayTensor tensor_;
  bool is_weak_;
};

py::object normalize(const NormalizationInfo& info, py::handle x_value, py::handle weight_value,
                     py::handle bias_value, py::handle out_value) {
  const char* op = to_string(info.op);
  ArrayTensor x(numeric_array({op, "x"}, x_value));
  OptionalInput weight({op, "weight"}, weight_value);
  OptionalInput bias({op, "bias"}, bias_value);
  const py::handle operands[] = {x_value, weight_value, bias_value};
  check_labels({op, operands, 3, 1, info.axes.begin(), info.axes.size()});
  DataType type = DataType::UNKNOWN;
  normalization_type(info.op, x.info()->data_type(), weight.strong_type(), bias.strong_type(), type)
      .throw_if_error();
  const py::handle dtype = dtype_for(type);
  weight.adopt_if_weak(dtype);
  bias.adopt_if_weak(dtype);

  ArrayTensor out;
  if (!out_value.is_none()) {
    out.hold_output({op, "out"}, out_value, dtype);
    x.protect_from(out);
    for (ArrayTensor* input : {weight.tensor(), bias.tensor()}) {
      if (input != nullptr) input->protect_from(out, false);
    }
  }

  KernelKey key;
  key.add(info.op, info.epsilon);
  key.add_all(info.axes);
  run_kernel<CpuNormalizeKernel>(
      key, {&out, &x, weight.tensor(), bias.tensor()}, dtype, [&](auto& kernel) {
        if (out_value.is_none()) out.describe_output(x.info()->tensor_shape(), dtype, {x.info()});
        kernel.configure(x.info(), weight.info(), bias.info(), out.info(), info);
      });
  return out.array();
}

template <Normalization Op>
py::object softmax(py::handle x, py::handle axis, py::handle out) {
  const NormalizationInfo info{Op, {integer_from({to_string(Op), "axis"}, axis)}};
  return normalize(info, x, Py_None, Py_None, out);
}

template <Normalization Op>
py::object norm(py::handle x, py::handle weight, py::handle bias, py::handle axis, py::handle eps,
                py::handle out) {
  const char* op = to_string(Op);
  return normalize({Op, integers_from({op, "axis"}, axis), real_from({op, "eps"}, eps)}, x, weight,
                   bias, out);
}

}  // namespace

void bind_normalize(py::module_& module) {
  def_fast<softmax<Normalization::kSoftmax>>(module, "softmax");
  def_fast<softmax<Normalization::kLogSoftmax>>(module, "log_softmax");
  def_fast<norm<Normalization::kLayerNorm>>(module, "layer_norm");
  def_fast<norm<Normalization::kRmsNorm>>(module, "rms_norm");
}

}  // namespace lanewise::python
