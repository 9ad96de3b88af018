#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "fuse/tape.h"
#include "graph/exec/aliasing.h"
#include "graph/exec/plan.h"

namespace lanewise::python {

/// A value of a tape, and where it goes.
struct TapeOutput {
  ValueId value;
  const Layout* layout;
  std::byte* origin;
};

/// The plan that computes some values of a tape and does its writes, bound to their addresses.
class TapePlan {
 public:
  /// Ends the tape's code. It plans only if no tape with the same code has been planned.
  TapePlan(Tape& tape, std::vector<TapeOutput> outputs);

  void run() const;
  const graph::Plan& plan() const { return *plan_; }

  static void clear_cache();

 private:
  graph::Graph make_graph() const;
  std::shared_ptr<const graph::Plan> make_plan() const;

  Tape& tape_;
  std::vector<TapeOutput> outputs_;
  graph::Aliasing aliasing_;
  std::shared_ptr<const graph::Plan> plan_;
};

}  // namespace lanewise::python
