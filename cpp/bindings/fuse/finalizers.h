#pragma once

#include <vector>

#include "numpy_api.h"

namespace lanewise::python {

/// The objects that a call has met, and that run code as they die. Such code may clear or free an
/// array, and no hook sees a reference go. So they are kept alive while work is pending.
class Finalizers {
 public:
  static bool has_own(py::handle object) { return Py_TYPE(object.ptr())->tp_finalize != nullptr; }
  /// Whether a callback may be waiting for it to die, as after `weakref.finalize`.
  static bool is_watched(py::handle object);

  bool empty() const { return known_.empty(); }
  /// False if it cannot be followed.
  bool add(py::handle object);
  void hold();
  /// Whether one would have died by now.
  bool is_due() const;
  void release();

 private:
  /// Weak references.
  std::vector<py::object> known_;
  std::vector<py::object> held_;
};

}  // namespace lanewise::python
