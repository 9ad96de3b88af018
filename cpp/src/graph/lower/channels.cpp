#include "graph/lower/channels.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

namespace lanewise::graph {
namespace {

// Less than this is not worth a step of its own.
constexpr int64_t kSmallestPlaneBytes = 4096;

bool is_constant(const std::vector<Buffer>& buffers, const Access& load) {
  return buffers[load.buffer].kind == Buffer::Kind::kConstant;
}

std::optional<size_t> channel_axis_of(const std::vector<Access>& loads, const Assignment& whole) {
  std::optional<size_t> channel_axis;
  size_t images = 0;
  for (const Access& load : loads) {
    if (load.bytes_for(whole.shape) > kMostChannels * load.element_size()) {
      if (load.element_size() != 1 || ++images > 1) return std::nullopt;
      continue;
    }
    for (size_t axis = 0; axis < whole.shape.size(); ++axis) {
      if (load.strides[axis] == 0) continue;
      if (channel_axis.value_or(axis) != axis) return std::nullopt;
      channel_axis = axis;
    }
  }
  const bool makes_planes = images == 1 && channel_axis &&
                            whole.shape[*channel_axis] <= kMostChannels &&
                            std::abs(whole.place.strides[*channel_axis]) >= kSmallestPlaneBytes;
  return makes_planes ? channel_axis : std::nullopt;
}

}  // namespace

std::vector<Assignment> by_channel(ExprPool& exprs, const std::vector<Buffer>& buffers,
                                   const Assignment& whole) {
  const std::optional<size_t> axis = channel_axis_of(exprs.loads_of({whole.expr}), whole);
  if (!axis) return {whole};
  std::vector<Assignment> planes;
  Box box = whole_box(whole.shape);
  for (int64_t channel = 0; channel < whole.shape[*axis]; ++channel) {
    box[*axis] = {channel, 1, 1};
    const AxisMap map = axis_map_of(box);
    const ExprId expr = exprs.with_loads(whole.expr, [&](const Access& load) {
      const Access part = load.through(map);
      if (!is_constant(buffers, load) || !part.is_one_element()) return exprs.load(part);
      const ConstantTensor::Values values = buffers[load.buffer].constant->values();
      return exprs.literal(origin_of(*values) + part.offset, part.type);
    });
    planes.push_back({shape_of(box), expr, whole.place.through(map), whole.origin});
  }
  return planes;
}

}  // namespace lanewise::graph
