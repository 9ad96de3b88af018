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
  /// Of the constants that tiled steps read.
  std::vector<ConstantTensor::Values> constants;
  /// One for each tiling.
  std::vector<std::unique_ptr<const Pass>> passes;
  size_t input_count = 0;
  size_t workspace_bytes = 0;
  Cost cost;
};

/// Of the vertices that a pass computes, sorted and distinct.
std::vector<uint32_t> origins_of(const Schedule& schedule, const Tiling& pass);

std::string explain(const Compiled& plan, const SourceText& sources);

}  // namespace lanewise::graph
