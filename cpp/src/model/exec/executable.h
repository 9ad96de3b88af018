#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "core/lru_cache.h"
#include "model/exec/segment.h"

namespace lanewise::model {

/// A network that is ready to run, with the segments that were used last. Any threads may share it.
class Executable {
 public:
  explicit Executable(Network optimized);

  const Network& network() const { return network_; }
  const Lifetimes& lifetimes() const { return lifetimes_; }

  /// What the segment that starts a body, or follows a control node, is planned for.
  const std::vector<ValueId>& reads_from(const Body& body, size_t position) const {
    return first_reads_.at(body.nodes.data() + position);
  }
  /// `reads` are those of the segment before, or else those above.
  std::shared_ptr<const Segment> segment_for(const Body& body, size_t position,
                                             const std::vector<ValueId>& reads, const Frame& frame,
                                             IRuntimeContext* context) const;

 private:
  const Network network_;
  const Lifetimes lifetimes_;
  std::unordered_map<const ModelNode*, std::vector<ValueId>> first_reads_;
  mutable LruCache<Segment> segments_;
  /// Those of functions, whose shapes rarely come again once a run has ended.
  mutable LruCache<Segment> passing_segments_;
};

}  // namespace lanewise::model
