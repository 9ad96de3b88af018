#pragma once

#include <optional>
#include <vector>

#include "graph/ir/access.h"
#include "graph/ir/operation.h"

namespace lanewise::graph {

/// What the rest of a graph asks of a value.
struct UseInfo {
  /// How often an element would be computed, on average, if the value were never kept in memory.
  /// 0 if that is about once or less.
  double repeats = 0;
  /// Whether a call reads most of it from memory, perhaps through a slice or a transposition.
  bool is_passed_to_call = false;
  /// Whether it narrows the result of a call, in a loop that will be the epilogue of a later one.
  /// Kept, it is the epilogue of its own call, which would otherwise store the wide result.
  bool ends_epilogue = false;
  /// The last vertex that reads it; none for an output.
  std::optional<Id> last_user;
  /// A box with steps of 1 around all that is used, unless that is most of the value.
  std::optional<Box> needed;
  /// The place in an output where exactly these elements end up.
  std::optional<Access> home;
};

/// For each value. `operations` has one for each value, and `outputs` a place for each output.
std::vector<UseInfo> use_infos_of(const Graph& graph, const std::vector<Operation>& operations,
                                  const std::vector<Access>& outputs);

}  // namespace lanewise::graph
