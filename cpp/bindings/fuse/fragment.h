#pragma once

// What tracing one call gave, for operands of given types, shapes and strides.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "fuse/support/region.h"
#include "graph/ir/graph.h"

namespace lanewise::python {

/// What an array holds before anything has been written to it.
enum class Fill { kComputed, kZeros, kAnything };

/// Immutable. It holds Python objects, so it must die with the GIL held.
struct Fragment {
  /// lanewise/_fuse/trace.py explains each value.
  enum class Outcome { kFused, kNeedsValue, kStep, kInterrupts, kRaises, kSelects };
  enum class Form { kNone, kOne, kTuple, kList };

  /// Some elements of an operand, from its first. A number has only the type to convert it to.
  struct Part {
    size_t operand;
    Layout layout;
  };
  struct Result {
    enum class Kind { kNew, kView, kOperand };

    Kind kind;
    /// A new array has its own layout here, and the graph's output in place of an operand.
    Part part;
    bool is_scalar;
    bool is_writable;
    /// Unless 0, all elements are at least 0 and less than this.
    int64_t bound;
    Fill fill;
  };
  /// An operand that must be real, and for which this function must give True.
  struct Check {
    size_t operand;
    py::object passes;
  };

  /// From what `trace` in lanewise/_fuse/trace.py returns.
  Fragment(py::handle traced, py::object objects_in_key);

  size_t memory_bytes() const;

  /// No other fragment has had it.
  int64_t serial;
  Outcome outcome;
  /// The position for kNeedsValue, a list of notes for kFused, and else a reason.
  py::object detail;
  py::object held;

  graph::Graph graph;
  /// One for each input of the graph.
  std::vector<Part> reads;
  /// It takes the graph's last output.
  std::optional<Part> write;
  /// Whether the call is defined to read its operands before it writes.
  bool reads_first = false;
  std::vector<Result> results;
  Form form = Form::kNone;
  std::vector<Check> checks;
};

using FragmentPtr = std::shared_ptr<const Fragment>;

void bind_graph(py::module_& module);

}  // namespace lanewise::python
