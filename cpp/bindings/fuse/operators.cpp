#include "fuse/operators.h"

#include <algorithm>

#include "arrays/arguments.h"
#include "arrays/dtypes.h"
#include "fuse/array_call.h"
#include "fuse/calls.h"
#include "fuse/results.h"
#include "fuse/values.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

/// Whether a result may be written over `temporary`. NumPy does this itself to spare the pages of a
/// new array, but only when the interpreter calls it directly.
bool can_reuse(py::handle temporary, py::handle other) {
  constexpr npy_intp kBytesWorthReusing = npy_intp{256} << 10;
  PyArrayObject* const array = as_array(temporary);
  const bool is_candidate = PyArray_CheckExact(array) && temporary.ref_count() == 1 &&
                            PyArray_CHKFLAGS(array, NPY_ARRAY_OWNDATA | NPY_ARRAY_WRITEABLE) &&
                            (PyArray_ISFLOAT(array) || PyArray_ISCOMPLEX(array)) &&
                            PyArray_ISNOTSWAPPED(array) &&
                            PyArray_NBYTES(array) >= kBytesWorthReusing;
  if (!is_candidate) return false;
  if (is_weak(other) || (PyComplex_CheckExact(other.ptr()) && PyArray_ISCOMPLEX(array)))
    return true;
  return PyArray_CheckExact(other.ptr()) && PyArray_SAMESHAPE(array, as_array(other)) &&
         PyArray_CanCastTypeTo(PyArray_DESCR(as_array(other)), PyArray_DESCR(array),
                               NPY_SAFE_CASTING) != 0 &&
         PyArray_IS_C_CONTIGUOUS(array);
}

py::object apply_in_numpy(const PythonOperator& op, const Arguments& operands) {
  if (op.in_place && can_reuse(operands[0], operands[1]))
    return call_plainly(op.in_place, operands);
  if (op.is_commutative && can_reuse(operands[1], operands[0])) {
    PyObject* const swapped[] = {operands.values[1], operands.values[0]};
    return call_plainly(op.in_place, {swapped, 2});
  }
  return call_plainly(op.rule->function, operands);
}

/// Before an instruction whose first operand is no array.
void guard(Session& session, py::handle function, Contents contents) {
  if (contents.is_inert()) return;
  if (contents.has_array) session.refuse_if_strict(function);
  session.flush_for(function);
}

enum class Subscript { kElement, kView, kOther };

bool is_plain_integer(py::handle item) {
  return PyLong_CheckExact(item.ptr()) ||
         (PyArray_IsScalar(item.ptr(), Integer) && is_numeric_scalar(item));
}

Subscript kind_of(py::handle key, size_t rank) {
  if (!PyTuple_CheckExact(key.ptr()) && is_plain_integer(key))
    return rank == 1 ? Subscript::kElement : Subscript::kView;
  const auto is_basic = [](py::handle item) {
    return item.is_none() || item.ptr() == Py_Ellipsis || is_plain_integer(item) ||
           (PySlice_Check(item.ptr()) && contents_of(item).is_inert());
  };
  if (!PyTuple_CheckExact(key.ptr())) return is_basic(key) ? Subscript::kView : Subscript::kOther;
  const Arguments items{&PyTuple_GET_ITEM(key.ptr(), 0), static_cast<size_t>(Py_SIZE(key.ptr()))};
  if (items.count == rank && std::all_of(items.begin(), items.end(), is_plain_integer))
    return Subscript::kElement;
  return std::all_of(items.begin(), items.end(), is_basic) ? Subscript::kView : Subscript::kOther;
}

Subscript kind_of(const Tape& tape, py::handle array, py::handle key) {
  if (const Lazy* lazy = tape.find(array)) return kind_of(key, lazy->layout.shape.size());
  return is_lazy(array) ? Subscript::kOther : kind_of(key, PyArray_NDIM(as_array(array)));
}

/// Code that reads or writes single elements is a loop that no plan would help.
void prepare_for_element(Session& session, const Rule& rule, const Arguments& operands) {
  const bool is_written = operands.count == 3;
  if (is_lazy(operands[0]) || !session.tape.lets_numpy_use(operands[0], is_written) ||
      (is_written && !contents_of(operands[2]).is_inert())) {
    session.flush_for(rule.function);
  }
}

bool is_built_in_container(py::handle value) {
  return is_sequence(value) || PyDict_CheckExact(value.ptr()) || is_inert(value);
}

/// For (container, key, value).
bool only_stores_references(const Tape& tape, const Arguments& operands) {
  return is_built_in_container(operands[0]) && contents_of(operands[1]).is_inert() &&
         (!PySlice_Check(operands.values[1]) || iterates_inertly(tape, operands[2]));
}

}  // namespace

py::object apply_operator(const PythonOperator& op, const Arguments& operands) {
  const py::handle function = op.rule->function;
  const py::handle first = operands[0];
  const py::handle last = operands[operands.count - 1];
  if (is_weak(first) && is_weak(last)) return call_plainly(function, operands);
  Session& session = Session::current();
  if (is_array(first) || is_array(last)) {
    if (auto deferred = try_to_defer(session, *op.rule, function, operands))
      return *std::move(deferred);
    py::object result = apply_in_numpy(op, operands);
    session.count_array(result);
    return result;
  }
  const auto is_part = [](py::handle x) { return is_sequence(x) || PyLong_CheckExact(x.ptr()); };
  const bool joins_sequences = op.is_commutative && is_part(first) && is_part(last);
  if (!session.is_idle() && !joins_sequences) guard(session, function, contents_of(operands));
  return call_plainly(function, operands);
}

py::object get_item(Session& session, const Arguments& operands) {
  const Rule& rule = *tracer().get_item;
  const py::handle object = operands[0];
  if (is_array(object)) {
    const Subscript kind = kind_of(session.tape, object, operands[1]);
    if (kind == Subscript::kElement) {
      if (!session.tape.empty()) prepare_for_element(session, rule, operands);
    } else if (kind == Subscript::kOther || is_lazy(object)) {
      py::object result = call_on_arrays(session, rule, rule.function, operands);
      if (result) adopt_gathered_memory(result);
      return result;
    }
  } else if (!session.is_idle()) {
    if (const py::handle method = python_method(object, "__getitem__"))
      return call(session, method, operands);
    Contents contents = contents_of(operands[1]);
    contents.has_foreign = contents.has_foreign || !is_built_in_container(object);
    guard(session, rule.function, contents);
  }
  return call_plainly(rule.function, operands);
}

py::object set_item(Session& session, const Arguments& operands) {
  const Rule& rule = *tracer().set_item;
  const py::handle object = operands[0];
  if (!is_array(object)) {
    if (!session.tape.empty() && !only_stores_references(session.tape, operands)) {
      session.flush_for(rule.function);
    }
  } else if (!session.is_idle() || session.is_large(size_of(object))) {
    const Lazy* const lazy = session.tape.find(object);
    const Subscript kind = lazy != nullptr && lazy->is_scalar
                               ? Subscript::kElement
                               : kind_of(session.tape, object, operands[1]);
    if (kind == Subscript::kOther) return call_on_arrays(session, rule, rule.function, operands);
    if (kind == Subscript::kElement) {
      prepare_for_element(session, rule, operands);
      return call_plainly(rule.function, operands);
    }
    // By way of the view, so that where it starts is no part of the trace.
    py::object view = get_item(session, {operands.values, 2});
    if (!view) return view;
    PyObject* const values[] = {view.ptr(), operands.values[2]};
    const Rule& assign = *tracer().assign;
    if (auto deferred = try_to_defer(session, assign, assign.function,
                                     {values, 2, nullptr, operands.literals & 1})) {
      return *std::move(deferred);
    }
  }
  return call_plainly(rule.function, operands);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as `zip` and `enumerate` are nested.
bool iterates_inertly(const Tape& tape, py::handle iterable) {
  if (is_container(iterable) || is_inert(iterable)) return true;
  if (is_real_array(iterable))
    return PyArray_NDIM(as_array(iterable)) > 1 || tape.lets_numpy_use(iterable, false);
  if (tracer().wrapper_types.count(Py_TYPE(iterable.ptr())) == 0) return false;
  const py::tuple reduced = iterable.attr("__reduce__")();
  const py::tuple sources = reduced[1];
  for (const py::handle source : sources) {
    if (!iterates_inertly(tape, source)) return false;
  }
  return true;
}

py::object prepare_to_iterate(Session& session, py::handle iterable) {
  constexpr int64_t kMostLazyRows = 16;
  const Lazy* const lazy = session.tape.find(iterable);
  if (lazy == nullptr || lazy->layout.shape.size() < 2 || lazy->layout.shape[0] > kMostLazyRows) {
    if (!iterates_inertly(session.tape, iterable)) session.flush_for(py::str("a loop"));
    return py::reinterpret_borrow<py::object>(iterable);
  }
  py::tuple rows(lazy->layout.shape[0]);
  for (size_t row = 0; row < rows.size(); ++row) {
    const py::int_ index(row);
    PyObject* const operands[] = {iterable.ptr(), index.ptr()};
    rows[row] = checked(get_item(session, {operands, 2, nullptr, 1}).release().ptr());
  }
  return rows;
}

}  // namespace lanewise::python
