#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/exec/pass.h"

namespace lanewise::graph {

/// All that a Plan holds.
struct Compiled {
  Schedule schedule;
  std::vector<Tiling> tilings;
  /// One for each buffer.
  std::vector<Location> locations;
  /// One for each tiling.
  std::vector<std::unique_ptr<const Pass>> passes;
  size_t input_count = 0;
  size_t workspace_bytes = 0;
};

std::string explain(const Compiled& plan, const SourceText& sources);

}  // namespace lanewise::graph
