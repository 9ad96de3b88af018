#include "graph/schedule/grouping.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace lanewise::graph {
namespace {

// These two keep planning linear in the number of steps.
constexpr size_t kMostSteps = 128;
constexpr size_t kFarthestPass = 512;
// Joins may raise the peak of live temporaries by a quarter, and by this.
constexpr int64_t kSpareBytes = int64_t{1} << 20;

/// Starts with a pass for each step, and joins the users of one buffer after another: the largest
/// first, since a join may rule out later ones.
class Grouper {
 public:
  explicit Grouper(const Schedule& schedule)
      : schedule_(schedule),
        pass_of_(schedule.steps.size()),
        uses_(schedule.buffers.size()),
        users_(schedule.buffers.size()),
        is_rewritten_(schedule.buffers.size()),
        live_before_(schedule.steps.size() + 1) {
    std::vector<bool> is_read(schedule.buffers.size());
    std::iota(pass_of_.begin(), pass_of_.end(), 0);
    for (size_t place = 0; place < schedule.steps.size(); ++place) {
      const Step& step = schedule.steps[place];
      passes_.push_back(*tiling_for(schedule, {place}));
      for (size_t k = 0; k < step.accesses.size() && step.is_tiled(); ++k) {
        Uses& uses = uses_[step.accesses[k].buffer];
        if (uses.steps.empty() || uses.steps.back() != place) uses.steps.push_back(place);
        uses.bytes = std::max(uses.bytes, step.accesses[k].bytes_for(step.shape));
        uses.is_written = uses.is_written || step.writes(k);
      }
      for (size_t k = 0; k < step.accesses.size(); ++k) {
        const BufferId buffer = step.accesses[k].buffer;
        if (step.writes(k) && is_read[buffer]) is_rewritten_[buffer] = true;
        if (!step.writes(k)) is_read[buffer] = true;
        if (schedule.buffers[buffer].kind == Buffer::Kind::kTemporary)
          users_[buffer].push_back(place);
      }
    }
    std::vector<Tiling*> order;
    order.reserve(passes_.size());
    for (Tiling& pass : passes_) order.push_back(&pass);
    const Liveness unjoined = liveness_of(order, 0);
    std::copy(unjoined.after.begin(), unjoined.after.end(), live_before_.begin() + 1);
    most_live_ = unjoined.peak + (unjoined.peak / 4) + kSpareBytes;
  }

  std::vector<Tiling> run() {
    for (const Join& join : joins_in_order()) {
      const std::vector<size_t>& steps = join.uses->steps;
      if (!try_to_join(steps[join.index - 1], steps[join.index], join.uses->bytes) &&
          join.index > 1)
        try_to_join(steps[0], steps[join.index], join.uses->bytes);
    }
    // Later joins may have shrunk to a tile the temporaries that were in the way.
    for (const auto& [step, other_step, bytes] : std::exchange(too_large_, {}))
      try_to_join(step, other_step, bytes);
    passes_.erase(std::remove_if(passes_.begin(), passes_.end(),
                                 [](const Tiling& pass) { return pass.steps.empty(); }),
                  passes_.end());
    return std::move(passes_);
  }

 private:
  struct Uses {
    /// What is handed on is stored as well as loaded.
    int64_t gain() const { return bytes * (is_written ? 2 : 1); }

    std::vector<size_t> steps;
    int64_t bytes = 0;
    bool is_written = false;
  };

  /// Of a user of a buffer with the one before it.
  struct Join {
    const Uses* uses;
    size_t index;
    int round;
  };

  /// The bytes of the temporaries that cross passes.
  struct Liveness {
    int64_t peak = 0;
    /// For each pass.
    std::vector<int64_t> after;
  };

  /// If the steps of the passes from `first` on ran as these passes, of which there are as many.
  Liveness liveness_of(const std::vector<Tiling*>& order, size_t first) const {
    std::unordered_map<BufferId, std::pair<size_t, size_t>> spans;
    for (size_t index = 0; index < order.size(); ++index) {
      for (const size_t place : order[index]->steps) {
        for (const Access& access : schedule_.steps[place].accesses) {
          if (!users_[access.buffer].empty())
            spans.try_emplace(access.buffer, index, index).first->second.second = index;
        }
      }
    }
    std::vector<int64_t> taken(order.size());
    std::vector<int64_t> freed(order.size());
    for (const auto& [buffer, span] : spans) {
      bool starts = true;
      bool ends = true;
      for (const size_t place : users_[buffer]) {
        starts = starts && pass_of_[place] >= first;
        ends = ends && pass_of_[place] < first + order.size();
      }
      if (starts && ends && span.first == span.second) continue;
      // Far more than could be allocated, and yet no sum overflows.
      const auto bytes = static_cast<int64_t>(
          std::min(schedule_.buffers[buffer].info.total_size(), size_t{1} << 44));
      if (starts) taken[span.first] += bytes;
      if (ends) freed[span.second] += bytes;
    }
    Liveness liveness;
    int64_t live = live_before_[first];
    for (size_t index = 0; index < order.size(); ++index) {
      liveness.peak = std::max(liveness.peak, live + taken[index]);
      live += taken[index] - freed[index];
      liveness.after.push_back(live);
    }
    return liveness;
  }

  /// A join takes time for each of its steps. So those of equal gain make short runs first, which
  /// then join by pairs, as in a merge sort.
  std::vector<Join> joins_in_order() {
    constexpr size_t kRun = 8;
    std::sort(uses_.begin(), uses_.end(), [](const Uses& a, const Uses& b) {
      return a.gain() != b.gain() ? a.gain() > b.gain() : a.steps < b.steps;
    });
    std::vector<Join> joins;
    size_t equals = 0;
    for (const Uses& uses : uses_) {
      if (!uses.is_written && uses.bytes <= kLargestTileBytes) continue;
      if (!joins.empty() && joins.back().uses->gain() != uses.gain()) equals = 0;
      for (size_t index = 1; index < uses.steps.size(); ++index) {
        ++equals;
        joins.push_back({&uses, index, equals % kRun == 0 ? __builtin_ctzll(equals) : 0});
      }
    }
    const auto rank = [](const Join& join) {
      return std::tuple(-join.uses->gain(), join.round, join.uses, join.index);
    };
    std::sort(joins.begin(), joins.end(),
              [&](const Join& a, const Join& b) { return rank(a) < rank(b); });
    return joins;
  }

  /// Marks the passes from `first` to `last` that depend on the first or, going backward, on which
  /// the last depends.
  std::vector<bool> reached(size_t first, size_t last, bool goes_forward) const {
    std::vector<bool> is_reached(last - first + 1);
    std::vector<bool> is_link(schedule_.buffers.size() + 1);
    for (size_t i = 0; i < is_reached.size(); ++i) {
      const size_t pass = goes_forward ? first + i : last - i;
      bool is_linked = i == 0;
      for_each_access(pass, !goes_forward,
                      [&](BufferId buffer) { is_linked = is_linked || is_link[buffer]; });
      if (is_linked)
        for_each_access(pass, goes_forward, [&](BufferId buffer) { is_link[buffer] = true; });
      is_reached[pass - first] = is_linked;
    }
    return is_reached;
  }

  template <class Visit>
  void for_each_access(size_t pass, bool only_writes, Visit visit) const {
    for (const size_t place : passes_[pass].steps) {
      const Step& step = schedule_.steps[place];
      // Custom operators may have a state. They keep their order, as if all wrote one more buffer.
      const Apply* apply = step.applied();
      if (apply != nullptr && apply->node.op().is_custom()) visit(schedule_.buffers.size());
      for (size_t k = 0; k < (only_writes ? step.write_count : step.accesses.size()); ++k)
        visit(step.accesses[k].buffer);
      // To read a buffer is to hold back later writes of it, and of the outputs that overlap it.
      for (size_t k = step.write_count; only_writes && k < step.accesses.size(); ++k) {
        if (is_rewritten_[step.accesses[k].buffer]) visit(step.accesses[k].buffer);
        for (const Alias& alias : schedule_.buffers[step.accesses[k].buffer].aliases)
          visit(alias.buffer);
      }
    }
  }

  /// Joins the passes of two steps, with any that must run between them. Tiles may grow much
  /// larger than they were only for a buffer that is among the largest.
  bool try_to_join(size_t step, size_t other_step, int64_t shared_bytes) {
    const auto [first, last] = std::minmax({pass_of_[step], pass_of_[other_step]});
    if (first == last || last - first > kFarthestPass) return first == last;
    const std::vector<bool> follows = reached(first, last, true);
    const std::vector<bool> precedes = reached(first, last, false);
    const auto joins = [&, first = first, last = last](size_t pass) {
      return pass == first || pass == last || (follows[pass - first] && precedes[pass - first]);
    };
    std::vector<size_t> steps;
    int64_t most_tiles = 1;
    bool had_strips = false;
    for (size_t pass = first; pass <= last; ++pass) {
      if (!joins(pass)) continue;
      steps.insert(steps.end(), passes_[pass].steps.begin(), passes_[pass].steps.end());
      most_tiles = std::max(most_tiles, tile_count(passes_[pass].axes));
      had_strips = had_strips || passes_[pass].has_strips;
    }
    if (steps.size() > kMostSteps) return false;
    const auto dwarfs_it = [&](size_t place) {
      return largest_access(schedule_.steps[place]) / kNegligible > shared_bytes;
    };
    const bool may_grow_tiles = std::none_of(steps.begin(), steps.end(), dwarfs_it);
    std::optional<Tiling> joined = tiling_for(schedule_, std::move(steps));
    if (!joined || (!may_grow_tiles && 2 * tile_count(joined->axes) < most_tiles)) return false;
    // Walking down narrow strips costs more than a second pass over whole rows.
    const auto needs_strips = [this](size_t place) {
      const auto* work = std::get_if<KernelWork>(&schedule_.steps[place].work);
      return work != nullptr && work->needs_strips;
    };
    if (joined->has_strips && !had_strips &&
        std::none_of(joined->steps.begin(), joined->steps.end(), needs_strips))
      return false;

    // What the joined pass needs goes before it, and the rest after it.
    std::vector<Tiling*> order;
    for (const bool is_needed : {true, false}) {
      for (size_t pass = first; pass <= last; ++pass) {
        if (!joins(pass) && precedes[pass - first] == is_needed) order.push_back(&passes_[pass]);
      }
      if (is_needed) order.push_back(&*joined);
    }
    Tiling none;
    order.resize(last - first + 1, &none);
    const Liveness liveness = liveness_of(order, first);
    if (liveness.peak > most_live_) {
      too_large_.emplace_back(step, other_step, shared_bytes);
      return false;
    }

    std::copy(liveness.after.begin(), liveness.after.end(), &live_before_[first + 1]);
    std::vector<Tiling> reordered;
    reordered.reserve(order.size());
    for (Tiling* pass : order) reordered.push_back(std::move(*pass));
    for (size_t pass = first; pass <= last; ++pass) {
      passes_[pass] = std::move(reordered[pass - first]);
      for (const size_t place : passes_[pass].steps) pass_of_[place] = pass;
    }
    return true;
  }

  const Schedule& schedule_;
  /// In an order in which they can run. Joining leaves empty ones.
  std::vector<Tiling> passes_;
  std::vector<size_t> pass_of_;
  std::vector<Uses> uses_;
  /// For each temporary, the steps that access it.
  std::vector<std::vector<size_t>> users_;
  /// For each buffer, whether it is written after it has been read.
  std::vector<bool> is_rewritten_;
  /// For each pass, the bytes of the temporaries that are live when it starts.
  std::vector<int64_t> live_before_;
  int64_t most_live_ = 0;
  /// The arguments of the joins that would have exceeded that.
  std::vector<std::tuple<size_t, size_t, int64_t>> too_large_;
};

}  // namespace

std::vector<Tiling> group_into_passes(const Schedule& schedule) { return Grouper(schedule).run(); }

}  // namespace lanewise::graph
