#include "graph/map_steps.h"

#include <algorithm>
#include <cstdlib>

#include "graph/channels.h"

namespace lanewise::graph {
namespace {

constexpr size_t kMostOutputs = 8;
// Keeps the search for a partner linear.
constexpr size_t kGroupsToTry = 8;

struct Group {
  TensorShape shape;
  std::vector<TermId> roots;
  std::vector<Access> places;
  /// Of the roots that compute nothing.
  std::vector<uint32_t> origins;
};

bool are_interleaved(const Access& a, const Access& b) {
  const auto is_wider = [&](int64_t stride) {
    return std::abs(stride) > std::abs(a.offset - b.offset);
  };
  return a.buffer == b.buffer && a.strides == b.strides &&
         std::any_of(a.strides.begin(), a.strides.end(), is_wider);
}

/// Whether both lie within a few elements, and neither is contiguous.
bool are_channels(const Access& a, const Access& b) {
  const int64_t distance = std::abs(a.offset - b.offset);
  const auto is_wider = [=](int64_t stride) { return stride == 0 || std::abs(stride) > distance; };
  return are_interleaved(a, b) && distance < kMostChannels * a.element_size() &&
         std::all_of(a.strides.begin(), a.strides.end(), is_wider);
}

bool gains_by_joining(const Terms& terms, const Group& group, const Assignment& next) {
  if (group.shape != next.shape || group.roots.size() == kMostOutputs) return false;
  std::vector<TermId> roots = group.roots;
  roots.push_back(next.term);
  const Terms::Size together = terms.size_of(roots);
  if (!together.fits_a_program(roots.size())) return false;
  const std::vector<Access> loads = terms.loads_of(group.roots);
  const std::vector<Access> next_loads = terms.loads_of({next.term});
  return together.loads < loads.size() + next_loads.size() ||
         are_interleaved(group.places[0], next.place) ||
         (!loads.empty() && !next_loads.empty() && are_channels(loads[0], next_loads[0]));
}

Step step_for(const Terms& terms, const Group& group) {
  Step step{CopyWork{},   group.shape,         0,
            group.places, group.places.size(), terms.origins_of(group.roots)};
  step.origins.insert(step.origins.end(), group.origins.begin(), group.origins.end());
  for (const Access& load : terms.loads_of(group.roots)) step.accesses.push_back(load);
  // A program writes a bool as 0 or 1, whatever it was.
  const bool is_copy = group.roots.size() == 1 && terms.access_of(group.roots[0]) != nullptr &&
                       group.places[0].type != DataType::BOOL;
  if (!is_copy)
    step.work = MapWork{std::make_shared<const Program>(terms.program_for(group.roots))};
  return step;
}

}  // namespace

std::vector<Step> steps_for(const Terms& terms, const std::vector<Assignment>& assignments) {
  std::vector<Group> groups;
  for (const Assignment& next : assignments) {
    const auto first = groups.end() - std::min(groups.size(), kGroupsToTry);
    auto group = std::find_if(first, groups.end(), [&](const Group& each) {
      return gains_by_joining(terms, each, next);
    });
    if (group == groups.end()) group = groups.insert(group, {next.shape, {}, {}, {}});
    group->roots.push_back(next.term);
    group->places.push_back(next.place);
    if (terms.is_leaf(next.term)) group->origins.push_back(next.origin);
  }
  std::vector<Step> steps;
  steps.reserve(groups.size());
  for (const Group& group : groups) steps.push_back(step_for(terms, group));
  return steps;
}

bool suits_summing_step(const Terms& terms, const Assignment& sums) {
  if (terms.type_of(sums.term) != DataType::F32 || terms.access_of(sums.term) != nullptr)
    return false;
  std::vector<Access> accesses = terms.loads_of({sums.term});
  accesses.insert(accesses.begin(), sums.place);
  const std::vector<size_t> any_sizes(accesses.size());
  return ProgramLoop::suits_sums(get_isa(), sums.shape, loop_operands(accesses, any_sizes));
}

Step summing_step_for(const Terms& terms, const Assignment& sums, AxisSet axes) {
  Step step = step_for(terms, {sums.shape, {sums.term}, {sums.place}, {}});
  std::get<MapWork>(step.work).result = ProgramLoop::Result::kSummed;
  step.whole_axes = axes;
  return step;
}

std::vector<ProgramLoop::Operand> loop_operands(const std::vector<Access>& accesses,
                                                const std::vector<size_t>& buffer_bytes,
                                                const std::vector<uint32_t>& overwritten) {
  std::vector<ProgramLoop::Operand> operands;
  operands.reserve(accesses.size());
  for (const Access& access : accesses) {
    operands.push_back({access.element_size(), access.strides, access.buffer, access.offset,
                        buffer_bytes[operands.size()]});
  }
  for (size_t k = 0; k < overwritten.size(); ++k) operands[k].overwritten = overwritten[k];
  return operands;
}

}  // namespace lanewise::graph
