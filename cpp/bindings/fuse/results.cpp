#include "fuse/results.h"

#include <utility>
#include <vector>

#include "arrays/array_tensor.h"
#include "arrays/dtypes.h"
#include "core/errors.h"
#include "core/tensor/overlap.h"
#include "fast_call.h"
#include "fuse/array_call.h"
#include "fuse/support/owned_array.h"
#include "fuse/values.h"
#include "registry/dense.h"

namespace lanewise::python {
namespace {

bool is_transpose_of_new_array(py::handle value) {
  PyArrayObject* const array = as_array(value);
  if (!PyArray_CheckExact(array) || PyArray_IS_C_CONTIGUOUS(array)) return false;
  PyObject* const base = PyArray_BASE(array);
  return base != nullptr && Py_REFCNT(base) == 1 && PyArray_CheckExact(base) &&
         PyArray_CHKFLAGS(as_array(base), NPY_ARRAY_OWNDATA | NPY_ARRAY_C_CONTIGUOUS) &&
         PyArray_ISWRITEABLE(array) && static_cast<size_t>(PyArray_NDIM(array)) <= max_rank &&
         !layout_of(value).is_in_c_order();
}

py::object in_c_order(py::object array) {
  const Layout layout = layout_of(array);
  if (layout.type == DataType::BYTES || layout.count() < kSmallestFusedWork)
    return checked(PyArray_NewCopy(as_array(array), NPY_CORDER));
  const ArrayTensor source(std::move(array));
  ArrayTensor copy(owned_array(Layout::dense(layout.type, layout.shape)));
  without_gil([&] { copy_tensor(source, copy); });
  return copy.array();
}

/// Calls `replace` for each value among the results that nothing else refers to, but the tape if it
/// is lazy. That gives another, or null.
template <class Replace>
// NOLINTNEXTLINE(misc-no-recursion): at most `depth` deep.
py::object replace_in(py::handle value, Replace replace, int depth = 3) {
  constexpr Py_ssize_t kMostItems = 64;
  PyObject* const raw = value.ptr();
  if (value.ref_count() != (is_lazy(value) ? 2 : 1)) return {};
  if (depth > 0 && (PyTuple_Check(raw) || PyList_Check(raw)) && Py_SIZE(raw) <= kMostItems) {
    for (Py_ssize_t i = 0; i < Py_SIZE(raw); ++i) {
      PyObject*& item = PySequence_Fast_ITEMS(raw)[i];
      if (py::object other = replace_in(item, replace, depth - 1))
        Py_SETREF(item, other.release().ptr());
    }
  } else if (depth > 0 && PyDict_CheckExact(raw) && PyDict_GET_SIZE(raw) <= kMostItems) {
    for (const auto [key, item] : py::reinterpret_borrow<py::dict>(value)) {
      if (const py::object other = replace_in(item, replace, depth - 1)) value[key] = other;
    }
  }
  return replace(value);
}

/// Refuses an `out` other than a writable array of its result's shape and type, that shares no
/// bytes with itself or with another. Both are lists.
py::object check_outs(py::handle name, py::handle outs, py::handle results) {
  const auto function = name.cast<std::string>();
  std::vector<ArrayTensor> tensors(py::len(outs));
  for (size_t i = 0; i < tensors.size(); ++i) {
    const py::object result = results[py::int_(i)];
    const py::object out = outs[py::int_(i)];
    materialize(out);
    tensors[i].hold_output({function.c_str(), "out"}, out, py::object(result.attr("dtype")));
    const ITensorInfo& info = *tensors[i].info();
    const TensorShape shape = integers_from({function.c_str(), "a result"}, result.attr("shape"));
    if (info.tensor_shape() != shape) {
      throw Error(
          invalid_value(function, "expected out of shape ", shape, ", got ", info.tensor_shape()));
    }
    if (overlaps_itself(info)) {
      throw Error(invalid_value(function, "expected out not to overlap itself, got strides ",
                                info.strides_in_bytes()));
    }
    for (size_t earlier = 0; earlier < i; ++earlier) {
      if (!share_bytes(tensors[i], tensors[earlier])) continue;
      throw Error(invalid_value(function, "expected the arrays of out not to overlap, got arrays ",
                                earlier, " and ", i, " that do"));
    }
  }
  return py::none();
}

/// `target[...] = value`, as instrumented code would do it.
py::object assign_lazily(py::handle target, py::handle value) {
  PyObject* const operands[] = {target.ptr(), value.ptr()};
  const Rule& rule = *tracer().assign;
  Session& session = Session::current();
  return session.tape.is_flushing() ? call_plainly(rule.function, {operands, 2})
                                    : call_on_arrays(session, rule, rule.function, {operands, 2});
}

py::object flush_now() {
  Session& session = Session::current();
  if (!session.tape.is_flushing()) session.flush();
  return py::none();
}

}  // namespace

py::object finish_result(Session& session, const py::object& result) {
  if (!session.tape.empty()) {
    replace_in(result, [&](py::handle value) {
      if (session.tape.find(value) != nullptr)
        session.tape.arrays[index_of_lazy(value)].is_returned = true;
      return py::object();
    });
    session.flush();
  }
  py::object other = replace_in(result, [](py::handle value) {
    return is_transpose_of_new_array(value) ? in_c_order(py::reinterpret_borrow<py::object>(value))
                                            : py::object();
  });
  return other ? other : result;
}

void adopt_gathered_memory(py::handle result) {
  if (!is_transpose_of_new_array(result)) return;
  auto* const view = reinterpret_cast<PyArrayObject_fields*>(result.ptr());
  auto* const base = reinterpret_cast<PyArrayObject_fields*>(view->base);
  if (view->data != base->data || size_of(result) != size_of(view->base)) return;
  std::swap(view->mem_handler, base->mem_handler);
  view->flags |= NPY_ARRAY_OWNDATA;
  base->flags &= ~NPY_ARRAY_OWNDATA;
  Py_CLEAR(view->base);
}

void bind_results(py::module_& module) {
  def_fast<check_outs>(module, "check_outs");
  def_fast<assign_lazily>(module, "assign_lazily");
  module.def("flush", flush_now);
}

}  // namespace lanewise::python
