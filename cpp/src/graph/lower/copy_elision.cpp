#include "graph/lower/copy_elision.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lanewise::graph {
namespace {

/// Whether an access has each byte of a dense buffer once, in ascending order along each axis.
bool covers_buffer(const Buffer& buffer, const Access& access, const TensorShape& shape) {
  const auto bytes = static_cast<int64_t>(buffer.info.total_size());
  return access.offset == 0 && access.lowest_offset(shape) == 0 &&
         access.span_for(shape) == bytes && count_of(shape) * access.element_size() == bytes;
}

}  // namespace

void elide_copies(Schedule& schedule) {
  const std::vector<Buffer>& buffers = schedule.buffers;
  std::vector<size_t> first_user(buffers.size(), schedule.steps.size());
  std::vector<size_t> last_user(buffers.size());
  for (size_t place = 0; place < schedule.steps.size(); ++place) {
    for (const Access& access : schedule.steps[place].accesses) {
      first_user[access.buffer] = std::min(first_user[access.buffer], place);
      last_user[access.buffer] = place;
    }
  }
  std::vector<BufferId> renamed(buffers.size());
  std::iota(renamed.begin(), renamed.end(), 0);
  std::vector<Step> kept;
  kept.reserve(schedule.steps.size());
  // Backward, so that a chain of copies ends up in its last buffer.
  for (size_t place = schedule.steps.size(); place-- > 0;) {
    Step& step = schedule.steps[place];
    if (std::holds_alternative<CopyWork>(step.work)) {
      const Access& to = step.accesses[0];
      const Access& from = step.accesses[1];
      if (buffers[from.buffer].kind == Buffer::Kind::kTemporary &&
          last_user[from.buffer] == place && first_user[to.buffer] == place &&
          buffers[to.buffer].aliases.empty() && to.strides == from.strides &&
          covers_buffer(buffers[from.buffer], from, step.shape) &&
          covers_buffer(buffers[to.buffer], to, step.shape)) {
        renamed[from.buffer] = renamed[to.buffer];
        continue;
      }
    }
    for (Access& access : step.accesses) access.buffer = renamed[access.buffer];
    kept.push_back(std::move(step));
  }
  std::reverse(kept.begin(), kept.end());
  schedule.steps = std::move(kept);
}

}  // namespace lanewise::graph
