#include "primitives/descriptions.h"

#include "arrays/dtypes.h"
#include "arrays/result_memory.h"
#include "core/errors.h"
#include "core/rules/promotion.h"
#include "core/tensor/quantization.h"
#include "registry/dense.h"

namespace lanewise::python {
namespace {

template <class Items, class Convert>
py::tuple tuple_from(const Items& items, Convert convert) {
  py::tuple result(items.size());
  for (size_t i = 0; i < items.size(); ++i) result[i] = convert(items[i]);
  return result;
}

/// The reverse of `quantization_from`.
py::object spec_of(const TensorDesc& desc) {
  if (!is_data_type_quantized(desc.data_type)) return py::none();
  const QuantizationInfo& quantization = desc.quantization;
  const auto axis = quantization.axis();
  if (!axis) return py::make_tuple(quantization.scale()[0], quantization.offset()[0], py::none());
  const auto as_it_is = [](auto number) { return number; };
  return py::make_tuple(tuple_from(quantization.scale(), as_it_is),
                        tuple_from(quantization.offset(), as_it_is), *axis);
}

}  // namespace

TensorDesc desc_from(const char* op, py::handle operand, std::list<ArrayTensor>& values) {
  const auto parts = operand.cast<py::tuple>();
  const py::object shape = parts[0];
  const py::object dtype = parts[1];
  const py::object spec = parts[2];
  const py::object value = parts[3];
  if (!PyArray_DescrCheck(dtype.ptr())) throw py::type_error("expected a dtype");
  TensorDesc desc(std::nullopt, data_type_of(dtype));
  if (!shape.is_none()) desc.shape = integers_from({op, "shape"}, shape);
  if (!spec.is_none()) {
    desc.data_type = quantized_type(desc.data_type);
    desc.quantization = quantization_from(spec);
  } else if (desc.data_type == DataType::BYTES) {
    desc.opaque_size = PyDataType_ELSIZE(as_descr(dtype));
    desc.opaque_name = text(call_helper("opaque_name", dtype));
  }
  if (!value.is_none()) {
    values.emplace_back(plain_array({op, "an input"}, value)).set_quantization(spec);
    desc.value = &values.back();
  }
  return desc;
}

py::tuple operand_of(const TensorDesc& desc) {
  return py::make_tuple(desc.shape ? py::object(tuple_of(*desc.shape)) : py::none(), dtype_in(desc),
                        spec_of(desc),
                        desc.value != nullptr ? readable_array(*desc.value) : py::none());
}

py::object dtype_in(const TensorDesc& desc) {
  if (desc.data_type != DataType::BYTES) {
    return py::reinterpret_borrow<py::object>(dtype_for(desc.data_type));
  }
  return call_helper("opaque_dtype", py::str(desc.opaque_name), py::int_(desc.opaque_size));
}

py::object with_quantization(py::object array, const ITensorInfo& info) {
  if (!is_data_type_quantized(info.data_type())) return array;
  return call_helper("quantized_array", array, spec_of(TensorDesc(info)));
}

void hold_dense(ArrayTensor& tensor, const TensorDesc& desc, py::handle dtype) {
  tensor.hold(new_array(desc.to_info(), dtype));
  mark_quantized(tensor, desc);
}

void mark_quantized(ArrayTensor& tensor, const TensorDesc& desc) {
  if (is_data_type_quantized(desc.data_type)) tensor.set_quantization(spec_of(desc));
}

py::object readable_array(const ITensor& tensor) {
  ArrayTensor copy;
  const auto* held = dynamic_cast<const ArrayTensor*>(&tensor);
  if (held == nullptr) {
    const TensorDesc desc(*tensor.info());
    hold_dense(copy, desc, dtype_in(desc));
    copy_tensor(tensor, copy);
    held = &copy;
  }
  return array_on(held->buffer(), *held->info(), held->dtype(), held->array(), false);
}

// NOLINTNEXTLINE(misc-no-recursion): `plain_attributes` bounds the depth.
ValuePtr value_from(Name name, py::handle value) {
  PyObject* object = value.ptr();
  if (value.is_none()) return std::make_shared<Value>();
  if (PyBool_Check(object)) return MakeValue(object == Py_True);
  if (PyLong_Check(object)) return MakeValue(integer_from(name, value));
  if (PyFloat_Check(object)) return MakeValue(PyFloat_AS_DOUBLE(object));
  if (PyUnicode_Check(object)) return MakeValue(text(value));
  if (PyTuple_Check(object)) {
    ValuePtrList items;
    for (const py::handle item : value) items.push_back(value_from(name, item));
    return MakeValue(std::move(items));
  }
  if (!PyArray_DescrCheck(object)) return MakeValue(ArrayTensor(numeric_array(name, value)));
  if (is_numeric(data_type_of(value))) return MakeValue(data_type_of(value));
  throw Error(invalid_type(name.op, "expected a bool, integer or float type for ", name.argument,
                           ", got ", text(value)));
}

py::object object_of(const ValuePtr& value) {
  switch (value ? value->kind() : Value::Kind::NONE) {
    case Value::Kind::BOOL:
      return py::bool_(value->as_bool());
    case Value::Kind::INTEGER:
      return py::int_(value->as_integer());
    case Value::Kind::FLOAT:
      return py::float_(value->as_float());
    case Value::Kind::STRING:
      return py::str(value->as_string());
    case Value::Kind::DATA_TYPE:
      return py::reinterpret_borrow<py::object>(dtype_for(value->as_data_type()));
    case Value::Kind::SEQUENCE:
      return tuple_from(value->as_sequence(), object_of);
    case Value::Kind::TENSOR: {
      const ITensor& tensor = value->as_tensor();
      const TensorDesc desc(*tensor.info());
      // A capsule offers no writable buffer, so the array can never be made writable.
      py::capsule owner(new ValuePtr(value),
                        [](void* held) { delete static_cast<ValuePtr*>(held); });
      return with_quantization(
          array_on(tensor.buffer(), *tensor.info(), dtype_in(desc), std::move(owner), false),
          *tensor.info());
    }
    default:
      return py::none();
  }
}

}  // namespace lanewise::python
