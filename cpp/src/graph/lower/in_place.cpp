#include "graph/lower/in_place.h"

#include <algorithm>
#include <utility>

#include "core/tensor/overlap.h"
#include "graph/ir/layouts.h"

namespace lanewise::graph {
namespace {

const Alias* alias_between(const std::vector<Buffer>& buffers, const Access& write,
                           const Access& read) {
  for (const Alias& alias : buffers[write.buffer].aliases) {
    if (alias.buffer == read.buffer) return &alias;
  }
  return nullptr;
}

/// For two accesses over one shape.
bool have_same_bytes(const Access& write, const Access& read, const Alias& alias) {
  return alias.offset && *alias.offset + write.offset == read.offset &&
         write.strides == read.strides && write.element_size() == read.element_size();
}

/// Whether a step from `first` on needs what this write of that step replaces. A program takes
/// care of the inputs that it overwrites exactly, and `overwritten` gets a bit for each.
bool is_early(const Schedule& schedule, size_t first, size_t write, uint32_t& overwritten) {
  for (size_t place = first; place < schedule.steps.size(); ++place) {
    const Step& reader = schedule.steps[place];
    for (size_t read = reader.write_count; read < reader.accesses.size(); ++read) {
      const std::optional<Hazard> hazard =
          hazard_between(schedule.buffers, schedule.steps[first], write, reader, read);
      if (!hazard) continue;
      if (place != first || !hazard->is_exact) return true;
      overwritten |= 1U << read;
    }
  }
  return false;
}

}  // namespace

std::optional<Hazard> hazard_between(const std::vector<Buffer>& buffers, const Step& writer,
                                     size_t write, const Step& reader, size_t read) {
  const Access& to = writer.accesses[write];
  const Access& from = reader.accesses[read];
  const Alias* alias = alias_between(buffers, to, from);
  if (alias == nullptr) return std::nullopt;
  if (!alias->offset || reader.gathers_from(read) || !reader.is_tiled()) return Hazard{};
  if (writer.shape == reader.shape && have_same_bytes(to, from, *alias))
    return Hazard{true, alias->offset};
  const int64_t distance =
      *alias->offset + to.lowest_offset(writer.shape) - from.lowest_offset(reader.shape);
  // Most parts of one buffer lie apart, which is quicker to see.
  if (distance >= from.span_for(reader.shape) || -distance >= to.span_for(writer.shape) ||
      !share_bytes(from.info_for(reader.shape), to.info_for(writer.shape), distance))
    return std::nullopt;
  return Hazard{false, alias->offset};
}

bool changes_nothing(const std::vector<Buffer>& buffers, const ExprPool& exprs,
                     const Assignment& assignment) {
  const Access* read = exprs.access_of(assignment.expr);
  const Alias* alias = read != nullptr ? alias_between(buffers, assignment.place, *read) : nullptr;
  return alias != nullptr && have_same_bytes(assignment.place, *read, *alias);
}

void postpone_early_writes(Schedule& schedule) {
  std::vector<Step> copies;
  for (size_t place = 0; place < schedule.steps.size(); ++place) {
    Step& step = schedule.steps[place];
    for (size_t write = 0; write < step.write_count; ++write) {
      Access& output = step.accesses[write];
      if (schedule.buffers[output.buffer].aliases.empty()) continue;
      uint32_t overwritten = 0;
      if (is_early(schedule, place, write, overwritten)) {
        const TensorInfo info = dense_info(step.shape, output.type, output.strides);
        const Access temporary = access_to(schedule.buffers.size(), info);
        schedule.buffers.push_back({Buffer::Kind::kTemporary, info, nullptr, {}});
        copies.push_back({CopyWork{}, step.shape, 0, {output, temporary}, 1, step.origins});
        output = temporary;
      } else if (auto* map = std::get_if<MapWork>(&step.work)) {
        map->overwritten.resize(step.write_count);
        map->overwritten[write] = overwritten;
      }
    }
  }
  for (Step& copy : copies) schedule.steps.push_back(std::move(copy));
}

}  // namespace lanewise::graph
