#include "graph/lower/map_steps.h"

#include <algorithm>
#include <cstdlib>
#include <unordered_map>
#include <utility>

#include "graph/lower/channels.h"
#include "graph/lower/partition.h"
#include "graph/lower/term_order.h"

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

/// Puts assignments over one shape together if they have a computed expression in common.
std::vector<Assignments> by_shared_exprs(const ExprPool& exprs,
                                         const std::vector<Assignment>& assignments) {
  if (assignments.size() == 1) return {assignments};
  // A forest, in which each assignment points to itself or to an earlier one of its group.
  std::vector<size_t> parents(assignments.size());
  const auto first_with = [&parents](size_t index) {
    while (parents[index] != index) index = parents[index] = parents[parents[index]];
    return index;
  };
  std::unordered_multimap<ExprId, size_t> owners;
  std::vector<ExprId> pending;
  for (size_t index = 0; index < assignments.size(); ++index) {
    parents[index] = index;
    const auto has_this_shape = [&](const auto& owner) {
      return assignments[owner.second].shape == assignments[index].shape;
    };
    for (pending.push_back(assignments[index].expr); !pending.empty();) {
      const ExprId expr = pending.back();
      pending.pop_back();
      if (exprs.is_leaf(expr) || exprs.is_scalar(expr)) continue;
      const auto [first, last] = owners.equal_range(expr);
      if (const auto owner = std::find_if(first, last, has_this_shape); owner != last) {
        const size_t own = first_with(index);
        const size_t other = first_with(owner->second);
        parents[std::max(own, other)] = std::min(own, other);
        continue;
      }
      owners.emplace(expr, index);
      pending.insert(pending.end(), exprs.inputs_of(expr).begin(), exprs.inputs_of(expr).end());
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
const Access* first_stream_of(const ExprPool& exprs, const std::vector<ExprId>& roots) {
  for (const ExprId part : exprs.parts_of(roots)) {
    if (exprs.access_of(part) != nullptr && !exprs.is_scalar(part)) return exprs.access_of(part);
  }
  return nullptr;
}

bool gains_by_joining(const ExprPool& exprs, const Assignments& group, const Assignments& next) {
  if (group[0].shape != next[0].shape || group.size() + next.size() > kMostOutputs) return false;
  const std::vector<ExprId> roots = exprs_of(group);
  const std::vector<ExprId> next_roots = exprs_of(next);
  std::vector<ExprId> all = roots;
  all.insert(all.end(), next_roots.begin(), next_roots.end());
  const ExprPool::Size together = exprs.size_of(all);
  if (!together.fits_a_program(all.size())) return false;
  if (together.streams < exprs.size_of(roots).streams + exprs.size_of(next_roots).streams ||
      are_interleaved(group[0].place, next[0].place))
    return true;
  const Access* stream = first_stream_of(exprs, roots);
  const Access* next_stream = first_stream_of(exprs, next_roots);
  return stream != nullptr && next_stream != nullptr && are_channels(*stream, *next_stream);
}

Step step_for(const ExprPool& exprs, const Assignments& group) {
  const std::vector<ExprId> roots = exprs_of(group);
  Step step{CopyWork{}, group[0].shape, 0, {}, group.size(), exprs.origins_of(roots)};
  const std::vector<Access> loads = exprs.loads_of(roots);
  step.accesses.reserve(group.size() + loads.size());
  for (const Assignment& each : group) {
    step.accesses.push_back(each.place);
    if (exprs.is_leaf(each.expr)) step.origins.push_back(each.origin);
  }
  step.accesses.insert(step.accesses.end(), loads.begin(), loads.end());
  // A program writes a bool as 0 or 1, whatever it was.
  const bool is_copy = roots.size() == 1 && exprs.access_of(roots[0]) != nullptr &&
                       group[0].place.type != DataType::BOOL;
  if (is_copy) return step;
  const TermOrder order = order_with_least_pressure(exprs, roots);
  step.work = MapWork{std::make_shared<const Program>(exprs.program_for(roots, order.ids))};
  return step;
}

}  // namespace

std::vector<Step> steps_for(ExprPool& exprs, const std::vector<Assignment>& assignments,
                            const NewTemporary& new_temporary) {
  std::vector<Assignments> groups;
  for (Assignments& next : by_shared_exprs(exprs, assignments)) {
    const auto first = groups.end() - std::min(groups.size(), kGroupsToTry);
    const auto group = std::find_if(first, groups.end(), [&](const Assignments& each) {
      return gains_by_joining(exprs, each, next);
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
    if (exprs.size_of(exprs_of(group)).fits_a_program(group.size())) {
      steps.push_back(step_for(exprs, group));
      continue;
    }
    for (const Assignments& program : partition(exprs, group, new_temporary))
      steps.push_back(step_for(exprs, program));
  }
  return steps;
}

bool can_sum_as_computed(const ExprPool& exprs, const Assignment& sums) {
  if (exprs.access_of(sums.expr) != nullptr || !exprs.size_of({sums.expr}).fits_a_program(1))
    return false;
  std::vector<Access> accesses = exprs.loads_of({sums.expr});
  accesses.insert(accesses.begin(), sums.place);
  const std::vector<size_t> any_sizes(accesses.size());
  return CpuProgramKernel::can_sum(sums.shape, layouts_of(accesses, any_sizes));
}

Step summing_step_for(const ExprPool& exprs, const Assignment& sums, AxisSet axes) {
  Step step = step_for(exprs, {sums});
  std::get<MapWork>(step.work).result = CpuProgramKernel::Result::kSummed;
  step.whole_axes = axes;
  return step;
}

std::vector<CpuProgramKernel::Layout> layouts_of(const std::vector<Access>& accesses,
                                                 const std::vector<size_t>& buffer_bytes,
                                                 const std::vector<uint32_t>& overwritten) {
  std::vector<CpuProgramKernel::Layout> operands;
  operands.reserve(accesses.size());
  for (const Access& access : accesses) {
    operands.push_back({access.element_size(),
                        access.strides,
                        {access.buffer, access.offset},
                        buffer_bytes[operands.size()]});
  }
  for (size_t k = 0; k < overwritten.size(); ++k) operands[k].overwritten = overwritten[k];
  return operands;
}

}  // namespace lanewise::graph
