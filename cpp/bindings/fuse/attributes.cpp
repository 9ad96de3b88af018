#include "fuse/attributes.h"

#include <algorithm>
#include <string_view>

#include "arrays/arguments.h"
#include "arrays/dtypes.h"
#include "fuse/calls.h"
#include "fuse/dispatcher.h"
#include "fuse/values.h"

namespace lanewise::python {
namespace {

bool is_among(py::handle name, std::initializer_list<std::string_view> names) {
  if (!PyUnicode_CheckExact(name.ptr()) || !PyUnicode_IS_ASCII(name.ptr())) return false;
  const std::string_view text(static_cast<const char*>(PyUnicode_DATA(name.ptr())),
                              PyUnicode_GET_LENGTH(name.ptr()));
  return std::find(names.begin(), names.end(), text) != names.end();
}

py::handle class_attribute(py::handle type, py::handle name) {
  return _PyType_Lookup(reinterpret_cast<PyTypeObject*>(type.ptr()), name.ptr());
}

/// Whether reading this class attribute through an instance only fetches or binds something.
bool binds_inertly(py::handle attribute) {
  if (!attribute) return true;
  const PyTypeObject* const type = Py_TYPE(attribute.ptr());
  return type->tp_descr_get == nullptr || type == &PyFunction_Type || type == &PyMethodDescr_Type ||
         type == &PyWrapperDescr_Type || type == &PyMemberDescr_Type ||
         type == &PyStaticMethod_Type || type == &PyClassMethod_Type ||
         type == &PyClassMethodDescr_Type || is_dispatcher(attribute) ||
         std::string_view(type->tp_name).find("collections._tuplegetter") != std::string_view::npos;
}

/// For an object that looks attributes up in its own way. `of_class` is its class's of that name.
bool has_inert_attribute(py::handle object, py::handle name, py::handle of_class) {
  if (Py_IS_TYPE(object.ptr(), &PySuper_Type)) {
    const py::tuple bases = object.attr("__self_class__").attr("__mro__");
    return std::all_of(bases.begin(), bases.end(),
                       [&](py::handle base) { return binds_inertly(class_attribute(base, name)); });
  }
  if (!PyType_Check(object.ptr())) return is_inert(object);
  const py::handle own = class_attribute(object, name);
  return (own || of_class) && binds_inertly(own) &&
         (binds_inertly(of_class) || Py_IS_TYPE(of_class.ptr(), &PyGetSetDescr_Type));
}

py::object get_lazy_attribute(Session& session, const Lazy& lazy, py::handle name, bool is_called) {
  const py::handle object = lazy.object;
  if (py::object known = metadata_of_lazy(session, object, name)) return known;
  if (is_among(name, {"real"})) return lazy.object;
  if (is_among(name, {"T", "mT"}) && !lazy.is_scalar) {
    const char* const function = is_among(name, {"T"}) ? "transpose" : "matrix_transpose";
    PyObject* const operands[] = {object.ptr()};
    return call(session, py::module_::import("numpy").attr(function), {operands, 1});
  }
  const py::handle method = class_attribute(reinterpret_cast<PyObject*>(&PyArray_Type), name);
  const bool has_it = py::hasattr(py::type::handle_of(placeholder_for(lazy)), name);
  // A scalar may borrow the method of an array only if the call goes through a hook too.
  if (has_it && method && (is_called || !lazy.is_scalar) &&
      tracer().rule_for(identity_of(method)) != nullptr)
    return checked(PyMethod_New(method.ptr(), object.ptr()));
  if (!has_it)
    return result_of([&] { return PyObject_GetAttr(placeholder_for(lazy).ptr(), name.ptr()); });
  const py::str cause = py::str("ndarray.") + name;
  if (!is_among(name, {"flags", "base"})) session.refuse_if_strict(cause);
  session.flush_for(cause);
  return result_of([&] { return PyObject_GetAttr(object.ptr(), name.ptr()); });
}

}  // namespace

py::object placeholder_for(const Lazy& lazy) {
  alignas(8) static std::byte nothing[8];
  const Layout& layout = lazy.layout;
  PyArray_Descr* const dtype = as_descr(dtype_for(layout.type));
  if (lazy.is_scalar) return checked(PyArray_Scalar(nothing, dtype, nullptr));
  Py_INCREF(dtype);
  const Strides none = Strides::filled(layout.shape.size(), 0);
  return checked(PyArray_NewFromDescr(&PyArray_Type, dtype, static_cast<int>(layout.shape.size()),
                                      layout.shape.begin(), none.begin(), nothing, 0, nullptr));
}

py::object metadata_of_lazy(const Session& session, py::handle object, py::handle name) {
  const Lazy* const lazy = session.tape.find(object);
  if (lazy == nullptr) return {};
  if (is_among(name, {"strides"})) return tuple_of(lazy->layout.strides);
  if (!is_among(name,
                {"shape", "dtype", "ndim", "size", "itemsize", "nbytes", "device", "__class__"}))
    return {};
  return placeholder_for(*lazy).attr(name);
}

py::object get_attribute(Session& session, py::handle object, py::handle name, bool is_called) {
  if (const Lazy* lazy = session.tape.find(object))
    return get_lazy_attribute(session, *lazy, name, is_called);
  if (!session.tape.empty() && !is_real_array(object) && !PyModule_CheckExact(object.ptr())) {
    const py::handle type = py::type::handle_of(object);
    const getattrofunc getter = Py_TYPE(object.ptr())->tp_getattro;
    const py::handle attribute = class_attribute(type, name);
    if (attribute && Py_IS_TYPE(attribute.ptr(), &PyProperty_Type) &&
        getter == PyObject_GenericGetAttr && !is_inert(object)) {
      const py::object function = attribute.attr("fget");
      PyObject* const operands[] = {object.ptr()};
      if (!function.is_none()) return call(session, function, {operands, 1});
    }
    const bool is_plain = getter == PyObject_GenericGetAttr && binds_inertly(attribute);
    if (!is_plain && !has_inert_attribute(object, name, attribute) &&
        !PyFunction_Check(object.ptr()) && !type.is(tracer().ufunc)) {
      session.flush_for(py::str("the attribute ") + name);
    }
  }
  return result_of([&] { return PyObject_GetAttr(object.ptr(), name.ptr()); });
}

void prepare_to_set_attribute(Session& session, py::handle object, py::handle name) {
  if (session.tape.empty()) return;
  if (Py_TYPE(object.ptr())->tp_setattro != PyObject_GenericSetAttr ||
      !binds_inertly(class_attribute(py::type::handle_of(object), name))) {
    session.flush_for(py::str("the attribute ") + name);
  }
}

}  // namespace lanewise::python
