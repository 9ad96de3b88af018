#include "fuse/signature.h"

#include <algorithm>

#include "arrays/arguments.h"
#include "arrays/dtypes.h"
#include "fuse/values.h"

namespace lanewise::python {
namespace {

constexpr int kMostNesting = 8;
// Room for the scales of a per-channel quantization.
constexpr npy_intp kMostBytesByValue = npy_intp{1} << 18;

bool has_whole_strides(PyArrayObject* array) {
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    if (PyArray_DIM(array, axis) > 1 && PyArray_STRIDE(array, axis) % PyArray_ITEMSIZE(array) != 0)
      return false;
  }
  return true;
}

py::tuple strides_in_elements(const Layout& layout) { return tuple_of(layout.selection().strides); }

}  // namespace

Signature::Signature(const Tape& tape, py::handle function, const Arguments& arguments,
                     uint64_t by_value)
    : tape_(tape) {
  add_address(function);
  key.add(arguments.count);
  for (; position_ < arguments.total(); ++position_) {
    if (position_ >= arguments.count) add(arguments.keyword(position_), 0);
    is_by_value_ = position_ < 64 && (by_value >> position_ & 1) != 0;
    const bool may_change = position_ < 64 && !is_by_value_ && !arguments.is_literal(position_);
    if (!add_number(arguments[position_], may_change)) add(arguments[position_], 0);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): at most kMostNesting deep.
void Signature::add(py::handle value, int depth) {
  PyObject* const raw = value.ptr();
  if (is_real_array(value)) return add_real(value);
  if (is_lazy(value)) return add_lazy(value);
  if (depth > 0 && add_number(value, false)) return;
  if (raw == Py_None || raw == Py_Ellipsis || PyBool_Check(raw) || PyType_Check(raw) ||
      PyArray_DescrCheck(raw) || py::type::handle_of(value).is(tracer().ufunc)) {
    return add_address(value);
  }
  if (PyUnicode_CheckExact(raw) && PyUnicode_IS_ASCII(raw)) {
    key.add(Tag::kBytes);
    return key.add_bytes(PyUnicode_DATA(raw), PyUnicode_GET_LENGTH(raw));
  }
  if (PySlice_Check(raw)) {
    if (!contents_of(value).is_inert()) obstacle = "a bound of a slice is an array";
    key.add(Tag::kItems, -1);
    const auto* slice = reinterpret_cast<PySliceObject*>(raw);
    for (PyObject* part : {slice->start, slice->stop, slice->step}) add(part, kMostNesting);
    return;
  }
  if (is_sequence(value) && depth < kMostNesting && PySequence_Fast_GET_SIZE(raw) <= items_left_) {
    items_left_ -= PySequence_Fast_GET_SIZE(raw);
    key.add(Tag::kItems, PyList_CheckExact(raw), PySequence_Fast_GET_SIZE(raw));
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(raw); ++i)
      add(PySequence_Fast_GET_ITEM(raw, i), depth + 1);
    return;
  }
  has_foreign = has_foreign || !is_inert(value);
  obstacle = PyComplex_Check(raw) ? "an operand is complex"
                                  : "an argument is neither an array nor plain data";
}

void Signature::add_real(py::handle array) {
  PyArrayObject* const raw = as_array(array);
  has_array = true;
  has_empty = has_empty || PyArray_SIZE(raw) == 0;
  has_foreign = has_foreign || PyDataType_REFCHK(PyArray_DESCR(raw));
  if (data_type_of(dtype_of(array)) == DataType::BYTES ||
      PyDataType_METADATA(PyArray_DESCR(raw)) != nullptr) {
    obstacle = PyArray_ISCOMPLEX(raw) ? "an operand is complex"
                                      : "an operand is not of a native bool, integer or float type";
  } else if (static_cast<size_t>(PyArray_NDIM(raw)) > max_rank) {
    obstacle = "an operand has more than 16 axes";
  } else if (!has_whole_strides(raw)) {
    obstacle = "the strides of an operand are not whole elements";
  } else {
    key.add(Tag::kReal, PyArray_ISWRITEABLE(raw), PyArray_CheckExact(raw));
    key.add_layout(layout_of(array));
    if (is_by_value_ && PyArray_IS_C_CONTIGUOUS(raw) && PyArray_NBYTES(raw) <= kMostBytesByValue &&
        tape_.lets_numpy_use(array, false)) {
      key.add(Tag::kValue);
      return key.add_bytes(PyArray_DATA(raw), PyArray_NBYTES(raw));
    }
  }
  add_operand(array, Operand::Kind::kReal);
}

void Signature::add_lazy(py::handle array) {
  const Lazy* const lazy = tape_.find(array);
  if (lazy == nullptr) {
    materialize(array);  // It is another thread's.
    return is_real_array(array) ? add_real(array) : void(add_number(array, false));
  }
  has_array = has_lazy = true;
  const Layout& layout = lazy->layout;
  key.add(Tag::kLazy, lazy->is_writable, lazy->is_scalar, tape_.storages[lazy->storage].bound);
  key.add_layout({layout.type, layout.shape, layout.strides});
  add_operand(array, Operand::Kind::kLazy);
}

bool Signature::add_number(py::handle value, bool may_change) {
  PyObject* const raw = value.ptr();
  int64_t bits = 0;
  if (PyFloat_CheckExact(raw)) {
    key.add(Tag::kFloat);
    const double real = PyFloat_AS_DOUBLE(raw);
    std::memcpy(&bits, &real, sizeof(real));
  } else if (PyLong_CheckExact(raw)) {
    int overflow = 0;
    bits = PyLong_AsLongLongAndOverflow(raw, &overflow);
    key.add(Tag::kInteger, overflow);
    may_change = may_change || overflow != 0;
    if (overflow != 0 && (is_by_value_ || position_ >= 64)) obstacle = "an integer is too large";
  } else if (is_numeric_scalar(value)) {
    key.add(Tag::kScalar, reinterpret_cast<intptr_t>(Py_TYPE(raw)));
    if (!may_change) PyArray_ScalarAsCtype(raw, &bits);
  } else {
    return false;
  }
  key.add(may_change, may_change ? 0 : bits);
  if (may_change) add_operand(value, Operand::Kind::kNumber);
  return true;
}

void Signature::add_address(py::handle value) {
  key.add(Tag::kAddress, reinterpret_cast<intptr_t>(value.ptr()));
  objects_.push_back(value.ptr());
}

void Signature::add_operand(py::handle value, Operand::Kind kind) {
  operands.push_back({value.ptr(), position_, kind});
}

py::list Signature::describe_operands() const {
  py::list described;
  for (const auto& [object, position, kind] : operands) {
    py::object array = py::none();
    if (const Lazy* lazy = tape_.find(object)) {
      array = py::make_tuple(dtype_for(lazy->layout.type), tuple_of(lazy->layout.shape),
                             strides_in_elements(lazy->layout), lazy->is_writable, lazy->is_scalar,
                             tape_.storages[lazy->storage].bound);
    } else if (kind == Operand::Kind::kReal) {
      const Layout layout = layout_of(object);
      array = py::make_tuple(dtype_for(layout.type), tuple_of(layout.shape),
                             strides_in_elements(layout),
                             PyArray_ISWRITEABLE(as_array(object)) != 0, false, 0);
    }
    described.append(py::make_tuple(reinterpret_cast<uintptr_t>(object), position, array));
  }
  return described;
}

py::list Signature::objects() const {
  py::list held;
  for (const py::handle object : objects_) held.append(object);
  return held;
}

}  // namespace lanewise::python
