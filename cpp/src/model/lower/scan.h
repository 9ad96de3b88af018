#pragma once

#include <functional>

#include "model/lower/emitter.h"

namespace lanewise::model {

/// A recurrence, which is planned for one step and runs that plan for each.
struct Scan {
  /// Gives the new states, of the same shapes and types. Its arguments have an emitter of their
  /// own.
  using Step =
      std::function<Symbols(const Symbols& slices, const Symbols& states, const Symbols& shared)>;

  /// Gives the first state after each step, along a new first axis, and then each last state.
  Symbols run(const Step& step) const;

  /// Each step reads one index of their first axis.
  Symbols sequences;
  Symbols states;
  /// What every step reads. Constants stay constant, and so are packed once. Any may be absent.
  Symbols shared;
  bool runs_backward;
};

}  // namespace lanewise::model
