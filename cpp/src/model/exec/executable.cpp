#include "model/exec/executable.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/platform/fork.h"
#include "core/platform/pinned_isa.h"
#include "core/tensor/view.h"
#include "graph/exec/plan_cache.h"

namespace lanewise::model {
namespace {

// Some dozens of shapes of a small transformer. The weights are shared, and do not count.
constexpr size_t kSegmentCacheBytes = size_t{32} << 20;

constexpr size_t kPassingCacheBytes = size_t{1} << 20;

std::mutex segments_mutex;
const HeldAcrossFork<segments_mutex> kSegmentsForkHandlers;

}  // namespace

Executable::Executable(Network optimized)
    : network_(std::move(optimized)),
      lifetimes_(network_),
      segments_(kSegmentCacheBytes, &segments_mutex),
      passing_segments_(kPassingCacheBytes, &segments_mutex) {
  const auto add = [this](const Body& body) {
    for (size_t position = 0; position < body.nodes.size(); ++position) {
      if (position == 0 || body.nodes[position - 1].is_control())
        first_reads_[&body.nodes[position]] = lifetimes_.reads_from(body, position);
    }
  };
  for_each_body(network_.main, add);
  std::for_each(network_.functions.begin(), network_.functions.end(), add);
}

std::shared_ptr<const Segment> Executable::segment_for(const Body& body, size_t position,
                                                       const std::vector<ValueId>& reads,
                                                       const Frame& frame,
                                                       IRuntimeContext* context) const {
  const Isa isa = get_isa();
  graph::Key key;
  key.add(reinterpret_cast<intptr_t>(&body), position, isa, registry_generation());
  for (const ValueId value : reads) {
    const Slot& slot = frame.at(value);
    const ITensorInfo& info = slot.info();
    key.add_layout({info.data_type(), info.tensor_shape(), info.strides_in_bytes(), 0});
    key.add(slot.known != nullptr);
    if (!slot.known) continue;
    // A weight is known by its identity.
    slot.known->is_large_weight() ? key.add(slot.known->serial())
                                  : key.add_bytes(origin_of(*slot.values()), info.total_size());
  }
  const auto is_it = [&body](const Body& function) { return &function == &body; };
  LruCache<Segment>& cache =
      std::any_of(network_.functions.begin(), network_.functions.end(), is_it) ? passing_segments_
                                                                               : segments_;
  if (auto found = cache.find(key.bytes())) return found;
  const PinnedIsa pinned(isa);
  auto made = std::make_shared<const Segment>(network_, lifetimes_, body, position, frame, context);
  return cache.add(key.bytes(), made, made->memory_bytes());
}

}  // namespace lanewise::model
