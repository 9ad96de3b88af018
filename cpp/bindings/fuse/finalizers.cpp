#include "fuse/finalizers.h"

#include <algorithm>
#include <utility>

#include "python_calls.h"

namespace lanewise::python {
namespace {

// Each hook looks at them all.
constexpr size_t kMostFinalizers = 64;

}  // namespace

bool Finalizers::is_watched(py::handle object) {
  PyTypeObject* const type = Py_TYPE(object.ptr());
  if (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) == 0 || type->tp_weaklistoffset == 0 ||
      PyType_Check(object.ptr()))
    return false;
  static Imported cache;
  return call_python(imported(cache, "_weakref", "getweakrefcount"), object).cast<bool>();
}

bool Finalizers::add(py::handle object) {
  if (Py_TYPE(object.ptr())->tp_weaklistoffset == 0) return false;
  // An object has only one weak reference that has no callback.
  py::object weak = py::weakref(object);
  if (std::any_of(known_.begin(), known_.end(), [&weak](py::handle each) { return each.is(weak); }))
    return true;
  const auto is_dead = [](py::handle each) { return each().is_none(); };
  known_.erase(std::remove_if(known_.begin(), known_.end(), is_dead), known_.end());
  if (known_.size() == kMostFinalizers) return false;
  known_.push_back(std::move(weak));
  if (!held_.empty()) held_.push_back(py::reinterpret_borrow<py::object>(object));
  return true;
}

void Finalizers::hold() {
  if (!held_.empty()) return;
  for (const py::object& weak : known_) {
    if (py::object object = weak(); !object.is_none()) held_.push_back(std::move(object));
  }
  if (held_.empty()) known_.clear();
}

bool Finalizers::is_due() const {
  return std::any_of(held_.begin(), held_.end(),
                     [](py::handle each) { return each.ref_count() == 1; });
}

void Finalizers::release() {
  // What they run may come back here.
  const std::vector<py::object> dying = std::exchange(held_, {});
}

}  // namespace lanewise::python
