// What lanewise.Primitive holds. That class checks the arguments.

#include "lanewise/primitive.h"

#include <algorithm>

#include "bind_functions.h"
#include "ops/run/node_for.h"
#include "primitive_lock.h"
#include "primitives/descriptions.h"
#include "registry/operator.h"

namespace lanewise::python {
namespace {

py::dict dict_of(const AttrMap& shared) {
  // Converting a value may run Python code, during which another thread may change the original.
  const std::vector<AttrMap::value_type> attrs(shared.begin(), shared.end());
  py::dict result;
  for (const auto& [name, value] : attrs) result[py::str(name)] = object_of(value);
  return result;
}

AttrMap attrs_from(const Primitive& primitive, const py::dict& values) {
  AttrMap attrs;
  for (const auto& [key, value] : values) {
    const std::string name = py::str(key);
    const std::string label = "attribute " + name;
    attrs[name] = value_from({primitive.name().c_str(), label.c_str()}, value);
  }
  return attrs;
}

/// Null if the name does not pick one out, which is an error only once the primitive is used.
OperatorPtr operator_of(const Primitive& primitive) {
  const std::vector<std::string> providers = providers_of(primitive.name());
  const std::string& own = primitive.provider();
  const bool is_found = own.empty() ? providers.size() == 1
                                    : std::count(providers.begin(), providers.end(), own) != 0;
  return is_found ? find_operator(own, primitive.name()) : nullptr;
}

}  // namespace

void bind_primitive(py::module_& module) {
  using P = Primitive;
  py::class_<P, PrimitivePtr> binding(module, "Primitive", py::module_local());
  binding.def(py::init([](const py::str& name, const py::str& provider, bool is_base) {
    auto primitive = std::make_shared<P>(name, is_base);
    primitive->set_provider(provider);
    const OperatorPtr op = operator_of(*primitive);
    if (op && op->is_custom()) primitive->set_prim_type(kPrimTypeUserCustom);
    return primitive;
  }));
  const auto def = [&binding](const char* name, auto method) {
    binding.def(name, method, py::call_guard<PrimitiveLock>());
  };
  def("clone", &P::Clone);
  def("provider", &P::provider);
  def("id", &P::id);
  def("hash", &P::hash);
  def("equals", &P::operator==);
  def("attrs", [](const P& self) { return dict_of(self.attrs()); });
  def("evaluate_added_attrs", [](const P& self) { return dict_of(self.evaluate_added_attrs()); });
  def("attrs_text", &P::GetAttrsText);
  def("add_attrs", [](P& self, const py::dict& values) {
    for (const auto& [name, value] : attrs_from(self, values)) self.AddAttr(name, value);
  });
  def("set_attrs",
      [](P& self, const py::dict& values) { self.SetAttrs(attrs_from(self, values)); });
  def("set_evaluate_added_attrs", [](P& self, const py::dict& values) {
    self.set_evaluate_added_attrs(attrs_from(self, values));
  });
  def("erase_attr", &P::EraseAttr);
  def("begin_record", &P::BeginRecordAddAttr);
  def("end_record", &P::EndRecordAddAttr);
  def("instance_name", &P::instance_name);
  def("set_instance_name", &P::set_instance_name);
  def("prim_type", [](const P& self) { return static_cast<int>(self.prim_type()); });
  def("set_prim_type", [](P& self, int type) { self.set_prim_type(static_cast<PrimType>(type)); });
  def("has_py_evaluator", &P::HasPyEvaluator);
  def("is_custom_prim", &P::IsCustomPrim);
  def("is_base", &P::is_base);
  def("has_signature", &P::has_signature);
  def("set_has_signature", &P::set_has_signature);
  def("is_const_prim", &P::is_const_prim);
  def("set_const_prim", &P::set_const_prim);
  def("const_input_indexes", [](const P& self) {
    py::list indexes;
    for (const size_t index : self.get_const_input_indexes()) indexes.append(index);
    return indexes;
  });
  def("set_const_input_indexes", [](P& self, const py::list& values) {
    std::vector<size_t> indexes;
    for (const py::handle index : values) indexes.push_back(index.cast<size_t>());
    self.set_const_input_indexes(indexes);
  });
  def("has_kernel", has_kernel);
}

}  // namespace lanewise::python
