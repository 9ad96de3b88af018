#include "fuse/lazy_array.h"

#include <pthread.h>

#include <atomic>
#include <cstring>
#include <type_traits>

#include "core/errors.h"
#include "fast_call.h"
#include "fuse/attributes.h"
#include "fuse/session.h"
#include "gil.h"

namespace lanewise::python {
namespace {

/// In a forked child, the other threads' tapes are never flushed.
std::atomic<int> fork_count{0};
constexpr int kAbandoned = -1;

struct LazyArray {
  PyObject base;
  /// For the fields of an ndarray or a scalar. Those below outlast `become`, as a thread that is
  /// waiting for it reads them.
  std::byte room[160];
  size_t index;
  /// `fork_count` when it was made, or kAbandoned.
  std::atomic<int> generation;
};

LazyArray& lazy_array_of(py::handle lazy) { return *reinterpret_cast<LazyArray*>(lazy.ptr()); }

/// Whether NumPy's arrays are still objects that can be moved by copying their bytes.
bool can_move_arrays() {
  const npy_intp extent = 1;
  const py::object array = checked(PyArray_SimpleNew(1, &extent, NPY_FLOAT));
  const auto is_inside = [&](const void* field) {
    return reinterpret_cast<uintptr_t>(field) - reinterpret_cast<uintptr_t>(array.ptr()) <
           offsetof(LazyArray, index);
  };
  return static_cast<size_t>(PyArray_Type.tp_basicsize) <= offsetof(LazyArray, index) &&
         PyArray_Type.tp_itemsize == 0 && !PyType_IS_GC(&PyArray_Type) &&
         !is_inside(PyArray_DIMS(as_array(array)));
}

void wait_for_other_thread(py::handle lazy) {
  while (is_lazy(lazy)) {
    if (lazy_array_of(lazy).generation != fork_count) {
      throw Error(runtime_error("fuse", "expected a computed array, got one whose call failed"));
    }
    without_gil([] { std::this_thread::sleep_for(std::chrono::microseconds(50)); });
  }
}

/// A slot for code that is not instrumented, such as a debugger or another thread: it computes the
/// array, and then does to the real one what was asked.
template <auto Function>
struct Forward;

template <class Result, class... Arguments, Result (*Function)(Arguments...)>
struct Forward<Function> {
  static Result slot(Arguments... arguments) {
    const auto materialize_object = [](auto argument) {
      if constexpr (std::is_same_v<decltype(argument), PyObject*>) {
        if (argument != nullptr) materialize(argument);
      }
    };
    const auto none = py::reinterpret_steal<py::object>(translating_exceptions([&] {
      (materialize_object(arguments), ...);
      return py::none();
    }));
    if (none) return Function(arguments...);
    if constexpr (std::is_pointer_v<Result>) {
      return nullptr;
    } else {
      return -1;
    }
  }
};

template <auto Function>
PyType_Slot forwarding(int slot) {
  return {slot, reinterpret_cast<void*>(Forward<Function>::slot)};
}

int set_or_delete_item(PyObject* self, PyObject* key, PyObject* value) {
  return value != nullptr ? PyObject_SetItem(self, key, value) : PyObject_DelItem(self, key);
}

PyObject* forward_attribute(PyObject* self, PyObject* name) {
  return translating_exceptions([&] {
    if (py::object known = metadata_of_lazy(Session::current(), self, name)) return known;
    materialize(self);
    return py::reinterpret_steal<py::object>(PyObject_GetAttr(self, name));
  });
}

py::object make_lazy_array_type() {
  static PyMethodDef methods[] = {{"__format__", Forward<PyObject_Format>::slot, METH_O, nullptr},
                                  {}};
  PyType_Slot slots[] = {{Py_tp_getattro, reinterpret_cast<void*>(forward_attribute)},
                         {Py_tp_methods, methods},
                         forwarding<PyObject_SetAttr>(Py_tp_setattro),
                         forwarding<PyObject_Repr>(Py_tp_repr),
                         forwarding<PyObject_Str>(Py_tp_str),
                         forwarding<PyObject_Hash>(Py_tp_hash),
                         forwarding<PyObject_RichCompare>(Py_tp_richcompare),
                         forwarding<PyObject_GetIter>(Py_tp_iter),
                         forwarding<PyObject_GetBuffer>(Py_bf_getbuffer),
                         forwarding<PyObject_Size>(Py_mp_length),
                         forwarding<PyObject_GetItem>(Py_mp_subscript),
                         forwarding<set_or_delete_item>(Py_mp_ass_subscript),
                         forwarding<PyObject_IsTrue>(Py_nb_bool),
                         forwarding<PyNumber_Long>(Py_nb_int),
                         forwarding<PyNumber_Float>(Py_nb_float),
                         forwarding<PyNumber_Index>(Py_nb_index),
                         forwarding<PyNumber_Negative>(Py_nb_negative),
                         forwarding<PyNumber_Positive>(Py_nb_positive),
                         forwarding<PyNumber_Absolute>(Py_nb_absolute),
                         forwarding<PyNumber_Invert>(Py_nb_invert),
                         forwarding<PyNumber_Divmod>(Py_nb_divmod),
#define LANEWISE_OPERATOR(Name, name)        \
  forwarding<PyNumber_##Name>(Py_nb_##name), \
      forwarding<PyNumber_InPlace##Name>(Py_nb_inplace_##name)
                         LANEWISE_OPERATOR(Add, add),
                         LANEWISE_OPERATOR(Subtract, subtract),
                         LANEWISE_OPERATOR(Multiply, multiply),
                         LANEWISE_OPERATOR(MatrixMultiply, matrix_multiply),
                         LANEWISE_OPERATOR(TrueDivide, true_divide),
                         LANEWISE_OPERATOR(FloorDivide, floor_divide),
                         LANEWISE_OPERATOR(Remainder, remainder),
                         LANEWISE_OPERATOR(Power, power),
                         LANEWISE_OPERATOR(Lshift, lshift),
                         LANEWISE_OPERATOR(Rshift, rshift),
                         LANEWISE_OPERATOR(And, and),
                         LANEWISE_OPERATOR(Or, or),
                         LANEWISE_OPERATOR(Xor, xor),
#undef LANEWISE_OPERATOR
                         {0, nullptr}};
  PyType_Spec spec{
      "lanewise._native.LazyArray", sizeof(LazyArray), 0,
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE, slots};
  return checked(PyType_FromSpec(&spec));
}

}  // namespace

py::object new_lazy_array(size_t index) {
  py::object made = checked(PyObject_New(LazyArray, lazy_array_type));
  lazy_array_of(made).index = index;
  lazy_array_of(made).generation.store(fork_count, std::memory_order_relaxed);
  return made;
}

size_t index_of_lazy(py::handle lazy) { return lazy_array_of(lazy).index; }

void become(py::handle lazy, py::object real) {
  PyObject* const shell = real.release().ptr();
  PyTypeObject* const type = Py_TYPE(shell);
  std::memcpy(lazy_array_of(lazy).room, shell + 1, type->tp_basicsize - sizeof(PyObject));
  std::atomic_thread_fence(std::memory_order_release);
  Py_SET_TYPE(lazy.ptr(), type);
  Py_DECREF(lazy_array_type);
  PyObject_Free(shell);
}

void abandon(py::handle lazy) { lazy_array_of(lazy).generation = kAbandoned; }

void materialize(py::handle value) {
  if (!is_lazy(value)) return;
  Session& session = Session::current();
  if (session.tape.find(value) == nullptr) return wait_for_other_thread(value);
  if (session.tape.is_flushing())
    throw Error(runtime_error("fuse", "expected no use of an array while it is being computed"));
  session.flush();
}

void bind_lazy_array(py::module_& module) {
  lazy_array_type = reinterpret_cast<PyTypeObject*>(make_lazy_array_type().release().ptr());
  pthread_atfork(nullptr, nullptr, [] { ++fork_count; });
  module.attr("can_move_arrays") = can_move_arrays();
}

}  // namespace lanewise::python
