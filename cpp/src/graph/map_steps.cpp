#include "graph/map_steps.h"

#include <algorithm>
#include <cstdlib>
#include <unordered_map>
#include <utility>

#include "graph/channels.h"
#include "graph/partition.h"

namespace lanewise::graph {
namespace {

constexpr size_t kMostOutputs = 8;
// Keeps the search for a partner linear.
constexpr size_t kGroupsToTry = 8;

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

/// Puts assignments over one shape together if they have a computed term in common.
std::vector<Assignments> by_shared_terms(const Terms& terms,
                                         const std::vector<Assignment>& assignments) {
  if (assignments.size() == 1) return {assignments};
  // A forest, in which each assignment points to itself or to an earlier one of its group.
  std::vector<size_t> parents(assignments.size());
  const auto first_with = [&parents](size_t index) {
    while (parents[index] != index) index = parents[index] = parents[parents[index]];
    return index;
  };
  std::unordered_multimap<TermId, size_t> owners;
  std::vector<TermId> pending;
  for (size_t index = 0; index < assignments.size(); ++index) {
    parents[index] = index;
    const auto has_this_shape = [&](const auto& owner) {
      return assignments[owner.second].shape == assignments[index].shape;
    };
    for (pending.push_back(assignments[index].term); !pending.empty();) {
      const TermId term = pending.back();
      pending.pop_back();
      if (terms.is_leaf(term) || terms.is_scalar(term)) continue;
      const auto [first, last] = owners.equal_range(term);
      if (const auto owner = std::find_if(first, last, has_this_shape); owner != last) {
        const size_t own = first_with(index);
        const size_t other = first_with(owner->second);
        parents[std::max(own, other)] = std::min(own, other);
        continue;
      }
      owners.emplace(term, index);
      pending.insert(pending.end(), terms.inputs_of(term).begin(), terms.inputs_of(term).end());
    }
  }
  std::vector<Assignments> groups(assignments.size());
  for (size_t index = 0; index < assignments.size(); ++index)
    groups[first_with(index)].push_back(assignments[index]);
  const auto is_empty = [](const Assignments& group) { return group.empty(); };
  groups.erase(std::remove_if(groups.begin(), groups.end(), is_empty), groups.end());
  return groups;
}

/// The first load that is not of one element, or null.
const Access* first_stream_of(const Terms& terms, const std::vector<TermId>& roots) {
  for (const TermId part : terms.parts_of(roots)) {
    if (terms.access_of(part) != nullptr && !terms.is_scalar(part)) return terms.access_of(part);
  }
  return nullptr;
}

bool gains_by_joining(const Terms& terms, const Assignments& group, const Assignments& next) {
  if (group[0].shape != next[0].shape || group.size() + next.size() > kMostOutputs) return false;
  const std::vector<TermId> roots = terms_of(group);
  const std::vector<TermId> next_roots = terms_of(next);
  std::vector<TermId> all = roots;
  all.insert(all.end(), next_roots.begin(), next_roots.end());
  const Terms::Size together = terms.size_of(all);
  if (!together.fits_a_program(all.size())) return false;
  if (together.streams < terms.size_of(roots).streams + terms.size_of(next_roots).streams ||
      are_interleaved(group[0].place, next[0].place))
    return true;
  const Access* stream = first_stream_of(terms, roots);
  const Access* next_stream = first_stream_of(terms, next_roots);
  return stream != nullptr && next_stream != nullptr && are_channels(*stream, *next_stream);
}

Step step_for(const Terms& terms, const Assignments& group) {
  const std::vector<TermId> roots = terms_of(group);
  Step step{CopyWork{}, group[0].shape, 0, {}, group.size(), terms.origins_of(roots)};
  const std::vector<Access> loads = terms.loads_of(roots);
  step.accesses.reserve(group.size() + loads.size());
  for (const Assignment& each : group) {
    step.accesses.push_back(each.place);
    if (terms.is_leaf(each.term)) step.origins.push_back(each.origin);
  }
  step.accesses.insert(step.accesses.end(), loads.begin(), loads.end());
  // A program writes a bool as 0 or 1, whatever it was.
  const bool is_copy = roots.size() == 1 && terms.access_of(roots[0]) != nullptr &&
                       group[0].place.type != DataType::BOOL;
  if (!is_copy) step.work = MapWork{std::make_shared<const Program>(terms.program_for(roots))};
  return step;
}

}  // namespace

std::vector<Step> steps_for(Terms& terms, const std::vector<Assignment>& assignments,
                            const NewTemporary& new_temporary) {
  std::vector<Assignments> groups;
  for (Assignments& next : by_shared_terms(terms, assignments)) {
    const auto first = groups.end() - std::min(groups.size(), kGroupsToTry);
    const auto group = std::find_if(first, groups.end(), [&](const Assignments& each) {
      return gains_by_joining(terms, each, next);
    });
    if (group == groups.end()) {
      groups.push_back(std::move(next));
    } else {
      group->insert(group->end(), next.begin(), next.end());
    }
  }
  std::vector<Step> steps;
  steps.reserve(groups.size());
  for (const Assignments& group : groups) {
    if (terms.size_of(terms_of(group)).fits_a_program(group.size())) {
      steps.push_back(step_for(terms, group));
      continue;
    }
    for (const Assignments& program : partition(terms, group, new_temporary))
      steps.push_back(step_for(terms, program));
  }
  return steps;
}

bool suits_summing_step(const Terms& terms, const Assignment& sums) {
  if (terms.type_of(sums.term) != DataType::F32 || terms.access_of(sums.term) != nullptr ||
      !terms.size_of({sums.term}).fits_a_program(1))
    return false;
  std::vector<Access> accesses = terms.loads_of({sums.term});
  accesses.insert(accesses.begin(), sums.place);
  const std::vector<size_t> any_sizes(accesses.size());
  return ProgramLoop::suits_sums(get_isa(), sums.shape, loop_operands(accesses, any_sizes));
}

Step summing_step_for(const Terms& terms, const Assignment& sums, AxisSet axes) {
  Step step = step_for(terms, {sums});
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
