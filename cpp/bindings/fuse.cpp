// The type behind lanewise.fuse. It is a plain vectorcall type, since pybind11's dispatcher would
// cost as much as a whole small call.

#include <cstddef>

#include "areas.h"
#include "arguments.h"
#include "dtypes.h"
#include "fast_call.h"
#include "fuse_call.h"
#include "fuse_run.h"

// After Python.h.
#include <structmember.h>

namespace lanewise::python {
namespace {

Dispatcher& dispatcher_of(PyObject* self) { return *reinterpret_cast<Dispatcher*>(self); }

PyObject* call_fused(PyObject* self, PyObject* const* arguments, size_t count, PyObject* keywords) {
  return translating_exceptions([&] {
    return FusedCall(dispatcher_of(self), arguments, PyVectorcall_NARGS(count), keywords).run();
  });
}

PyObject* explain_fused(PyObject* self, PyObject* const* arguments, size_t count,
                        PyObject* keywords) {
  return translating_exceptions(
      [&] { return FusedCall(dispatcher_of(self), arguments, count, keywords).explain(); });
}

PyObject* create_dispatcher(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
  PyObject* name = nullptr;
  PyObject* entries = nullptr;
  PyObject* rule_for = nullptr;
  PyObject* parameters = nullptr;
  Py_ssize_t positional_count = 0;
  int takes_out = 0;
  if (PyArg_ParseTuple(arguments, "UO!OO!np", &name, &PyDict_Type, &entries, &rule_for,
                       &PyTuple_Type, &parameters, &positional_count, &takes_out) == 0) {
    return nullptr;
  }
  const char* name_text = PyUnicode_AsUTF8(name);
  PyObject* self = name_text != nullptr ? type->tp_alloc(type, 0) : nullptr;
  if (self == nullptr) return nullptr;
  Dispatcher& dispatcher = dispatcher_of(self);
  dispatcher.vectorcall = call_fused;
  dispatcher.name = Py_NewRef(name);
  dispatcher.name_text = name_text;
  dispatcher.entries = Py_NewRef(entries);
  dispatcher.rule_for = Py_NewRef(rule_for);
  dispatcher.parameters = Py_NewRef(parameters);
  dispatcher.positional_count = positional_count;
  dispatcher.takes_out = takes_out != 0;
  return self;
}

/// Any cycle passes through a dict, which the collector clears, so the type needs no `tp_clear`.
int traverse_dispatcher(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(dispatcher_of(self).entries);
  Py_VISIT(dispatcher_of(self).rule_for);
  Py_VISIT(dispatcher_of(self).parameters);
  return 0;
}

void deallocate_dispatcher(PyObject* self) {
  PyObject_GC_UnTrack(self);
  const Dispatcher& dispatcher = dispatcher_of(self);
  for (PyObject* member :
       {dispatcher.name, dispatcher.entries, dispatcher.rule_for, dispatcher.parameters}) {
    Py_DECREF(member);
  }
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

/// Gives a subclass the quick calls that Python reserves for types written in C: by vectorcall,
/// and, if it has `__get__`, as a method without a bound object. It must not define `__call__`.
PyObject* init_subclass(PyObject* subclass, PyObject* /*no_arguments*/) {
  auto* type = reinterpret_cast<PyTypeObject*>(subclass);
  type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  if (type->tp_descr_get != nullptr) type->tp_flags |= Py_TPFLAGS_METHOD_DESCRIPTOR;
  Py_RETURN_NONE;
}

py::object dispatcher_type() {
  const auto untyped_explain = reinterpret_cast<void (*)()>(explain_fused);
  static PyMethodDef methods[] = {
      {"_explain", reinterpret_cast<PyCFunction>(untyped_explain), METH_FASTCALL | METH_KEYWORDS,
       nullptr},
      {"__init_subclass__", init_subclass, METH_NOARGS | METH_CLASS, nullptr},
      {}};
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Dispatcher, vectorcall), READONLY, nullptr},
      {"_name", T_OBJECT_EX, offsetof(Dispatcher, name), READONLY, nullptr},
      {}};
  static PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(create_dispatcher)},
                                {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                {Py_tp_traverse, reinterpret_cast<void*>(traverse_dispatcher)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(deallocate_dispatcher)},
                                {Py_tp_methods, methods},
                                {Py_tp_members, members},
                                {0, nullptr}};
  static PyType_Spec spec{"lanewise._native.Dispatcher", sizeof(Dispatcher), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC |
                              Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE,
                          slots};
  return checked(PyType_FromSpec(&spec));
}

py::object is_numeric_dtype(py::handle dtype) {
  return py::bool_(PyArray_DescrCheck(dtype.ptr()) && data_type_of(dtype) != DataType::BYTES);
}

// For a function that runs in plain NumPy.

py::object check_outs(py::handle name, py::handle outs, py::handle results) {
  const auto function = name.cast<std::string>();
  ObjectList earlier;
  for (const py::handle out : outs) {
    const py::object result = results[py::int_(earlier.size())];
    if (!out.is_none()) {
      check_out(function.c_str(), out,
                integers_from({function.c_str(), "a result"}, result.attr("shape")),
                py::object(result.attr("dtype")), earlier);
    }
    earlier.push_back(out);
  }
  return py::none();
}

py::object build_from(py::handle form, py::handle arrays) {
  ObjectList outputs;
  for (const py::handle array : arrays) outputs.push_back(array);
  return build_result(form, outputs, ObjectList());
}

}  // namespace

void bind_fuse(py::module_& module) {
  module.add_object("Dispatcher", dispatcher_type());
  def_fast<is_numeric_dtype>(module, "is_numeric");
  def_fast<check_outs>(module, "check_outs");
  def_fast<build_from>(module, "build_result");
}

}  // namespace lanewise::python
