#include "core/tensors.h"

#include "bind_functions.h"
#include "core/errors.h"

namespace lanewise::python {

ArrayTensor described_by(const py::tuple& spec) {
  if (!PyArray_DescrCheck(spec[1].ptr())) throw py::type_error("expected a dtype");
  ArrayTensor tensor;
  tensor.describe_output(integers_from({"TensorInfo", "shape"}, spec[0]), spec[1]);
  tensor.set_quantization(spec[2]);
  return tensor;
}

KeptArray::KeptArray(py::handle values, py::handle quantization, bool is_constant)
    : tensor_(plain_array({"Tensor", "values"}, values)),
      data_(PyArray_DATA(raw())),
      bytes_(PyArray_NBYTES(raw())) {
  tensor_.set_quantization(quantization);
  tensor_.info()->set_are_values_constant(is_constant);
}

ITensor* KeptArray::usable_as(Name name, bool is_output) {
  if (PyArray_DATA(raw()) != data_ || PyArray_NBYTES(raw()) != bytes_) {
    throw Error(invalid_value(name.op, "expected ", name.argument,
                              " to keep its memory, got an array that has been resized"));
  }
  if (is_output && !PyArray_ISWRITEABLE(raw())) {
    throw Error(invalid_value(name.op, "expected ", name.argument,
                              " to be writable, got a read-only array"));
  }
  return &tensor_;
}

void bind_core_tensors(py::module_& module) {
  module.def("checked_shape", [](const py::tuple& spec) {
    return tuple_of(described_by(spec).info()->tensor_shape());
  });
  module.def("empty", [](const py::tuple& spec) {
    ArrayTensor tensor = described_by(spec);
    tensor.allocate(spec[1]);
    return tensor.array();
  });
  py::class_<KeptArray>(module, "KeptArray")
      .def(py::init<py::handle, py::handle, bool>())
      .def("array", &KeptArray::array);
}

}  // namespace lanewise::python
