#pragma once

#include <cstddef>

#include "fuse_signature.h"

namespace lanewise::python {

/// The C++ half of a fused function, which lanewise/_fuse/function.py subclasses. Immutable.
struct Dispatcher {
  PyObject base;
  vectorcallfunc vectorcall;
  /// A string, for messages, and its UTF-8 form.
  PyObject* name;
  const char* name_text;
  /// A dict from a signature's key to its `Entry`. Only Python writes to it.
  PyObject* entries;
  PyObject* rule_for;
  /// A tuple with (keyword or None, default or NotImplemented) for each named parameter.
  PyObject* parameters;
  size_t positional_count;
  /// False if the function has an `out` parameter of its own.
  bool takes_out;
};

/// One call of a fused function. A warm one with common arguments runs no Python.
class FusedCall {
 public:
  /// The arguments are as vectorcall passes them.
  FusedCall(const Dispatcher& function, PyObject* const* arguments, size_t count,
            PyObject* keywords);

  py::object run();
  /// Runs nothing, and gives (entry, the plan's text or None).
  py::object explain();

 private:
  void read_arguments();
  bool is_out(size_t keyword) const { return keyword == out_keyword_; }
  /// The entry of this signature, traced if need be.
  py::object find_entry() const;
  /// Checks `out`, and gives the form of the result that holds it; None inside another trace.
  py::object place_out(py::handle entry, ObjectList& outs) const;
  py::object run_plainly() const;
  py::object method(const char* name) const;
  py::tuple args() const;
  py::dict kwargs() const;

  const Dispatcher& function_;
  PyObject* const* arguments_;
  size_t count_;
  py::handle keywords_;
  size_t keyword_count_;
  size_t out_keyword_;
  py::handle out_ = Py_None;
  Signature signature_;
};

/// Makes a result of the `Form` that lanewise/_fuse/results.py describes.
py::object build_result(py::handle form, const ObjectList& outputs, const ObjectList& objects);

}  // namespace lanewise::python
