#pragma once

// Operators, subscripts and loops in instrumented code.

#include "fuse/call_arguments.h"
#include "fuse/rules.h"
#include "fuse/session.h"

namespace lanewise::python {

/// A unary or binary operator, or a comparison, as a function of Python's `operator`.
struct PythonOperator {
  const Rule* rule;
  /// Its in-place form if NumPy would use that on a temporary, and else null.
  py::handle in_place;
  bool is_commutative;
};

/// Nothing but the caller's tuple may refer to an operand that is a temporary.
py::object apply_operator(const PythonOperator& op, const Arguments& operands);

/// (object, key).
py::object get_item(Session& session, const Arguments& operands);
/// (object, key, value).
py::object set_item(Session& session, const Arguments& operands);

/// Whether taking its next item, or all of them, runs no foreign code and needs no pending value.
bool iterates_inertly(const Tape& tape, py::handle iterable);

/// What to loop over in place of a value: a few rows of a lazy array are lazy too.
py::object prepare_to_iterate(Session& session, py::handle iterable);

}  // namespace lanewise::python
