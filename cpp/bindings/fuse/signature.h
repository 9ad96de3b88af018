#pragma once

#include <cstddef>
#include <cstdint>

#include "fuse/call_arguments.h"
#include "fuse/tape.h"
#include "graph/exec/plan_cache.h"

namespace lanewise::python {

/// The arguments of a call on arrays: a key with all that tracing it may depend on, and the
/// operands, whose values it may not depend on. Borrows them.
class Signature {
 public:
  struct Operand {
    enum class Kind { kReal, kLazy, kNumber };

    PyObject* object;
    /// Of the argument that it is, or is inside.
    size_t position;
    Kind kind;
  };

  /// `by_value` has a bit for each argument whose values belong in the key.
  Signature(const Tape& tape, py::handle function, const Arguments& arguments, uint64_t by_value);

  /// The `OperandStorage`s of lanewise/_fuse/trace.py.
  py::list describe_operands() const;
  /// What the key knows by address, and so must outlive it.
  py::list objects() const;

  graph::Key key;
  detail::InlineVector<Operand, 8> operands;
  bool has_array = false;
  bool has_lazy = false;
  bool has_foreign = false;
  bool has_empty = false;
  /// Why it cannot be traced, or null.
  const char* obstacle = nullptr;

 private:
  enum class Tag { kReal, kLazy, kFloat, kInteger, kScalar, kValue, kBytes, kAddress, kItems };

  void add(py::handle value, int depth);
  void add_real(py::handle array);
  void add_lazy(py::handle array);
  bool add_number(py::handle value, bool may_change);
  void add_address(py::handle value);
  void add_operand(py::handle value, Operand::Kind kind);

  const Tape& tape_;
  detail::InlineVector<PyObject*, 4> objects_;
  size_t position_ = 0;
  bool is_by_value_ = false;
  int items_left_ = 1024;
};

}  // namespace lanewise::python
