#pragma once

#include <cstddef>
#include <cstdint>

#include "core/platform/thread_scratch.h"
#include "kernels/reduce/reduction_layout.h"
#include "kernels/reduce/reduction_stager.h"

namespace lanewise {

/// Reduces the tiles of a layout on one thread, in buffers of its own.
class TileReducer {
 public:
  using Tile = ReductionLayout::Tile;
  using Totals = ukernels::Totals;

  /// var and std read their elements twice: for the means, and then for the squared deviations.
  enum class Sweep { kFirst, kSquares };

  TileReducer(const ReductionConfig& config, const ReductionLayout& layout)
      : config_(config), layout_(layout), stager_(config, scratch_.data() + kOwnBytes) {}

  /// Writes a tile's outputs.
  void reduce(const Tile& tile);

  // The steps of `reduce`, for threads that share a tile. Parts must be merged in order.

  /// The totals stay valid until the next call.
  Totals reduce_part(const Tile& tile, int64_t part_index, Sweep sweep);
  void copy(Totals into, Totals from, int64_t count) const;
  void merge(Totals into, Totals from, int64_t count) const;
  /// Whether no later element can change these totals.
  bool are_final(Totals totals, int64_t count) const;
  /// Turns the values of the first pass into means.
  void take_means(Totals sums, int64_t count) const;
  /// Sets the means that the second pass subtracts.
  void set_means(const std::byte* means, int64_t count);
  /// Writes a tile's outputs from its totals, which it overwrites.
  void finish(const Tile& tile, Totals totals);

 private:
  using Part = ReductionLayout::Part;
  using Source = ReductionStager::Source;

  static constexpr int64_t kArrayBytes = ReductionLayout::kWidestTile * ukernels::kTotalSize;
  /// Three Arrays, and the means.
  static constexpr int64_t kOwnBytes = 7 * kArrayBytes;

  struct Arrays {
    Totals from(int64_t index) const {
      const int64_t offset = index * ukernels::kTotalSize;
      return {values + offset, extras + offset};
    }

    std::byte* values;
    std::byte* extras = values + kArrayBytes;
  };

  void reduce_stage(const Tile& tile);
  void reduce_nothing(const Tile& tile);
  void reduce_one_block(const Tile& tile);
  void reduce_pixels(const Tile& tile);
  void feed_across(Sweep sweep, const std::byte* data, int64_t fold,
                   const ukernels::ReductionBlock& block);
  void feed_whole(const Tile& tile, Sweep sweep, ukernels::ReductionBlock block);
  Totals reduce_parts(const Tile& tile, Sweep sweep);
  void reduce_along(const Tile& tile, const Part& part, Sweep sweep);
  void reduce_across(const Tile& tile, const Part& part, Sweep sweep);
  void search_side_by_side(const Tile& tile, const Part& part);
  template <class Number>
  void add_results(int64_t folds, int64_t width, Number number);
  void write_values(const Tile& tile, std::byte* values, DataType type);
  void write(const Tile& tile, const std::byte* results, DataType type);

  const ukernels::Reducer& reducer(Sweep sweep) const {
    return sweep == Sweep::kFirst ? config_.reducer : config_.table->squares;
  }
  ukernels::ReductionBlock block_of(int64_t rows, int64_t cols);
  DataType index_type() const;
  bool is_output_dense(const Tile& tile) const;

  const ReductionConfig& config_;
  const ReductionLayout& layout_;
  const ThreadScratch scratch_{kOwnBytes + (2 * ReductionLayout::kStageBytes)};
  ReductionStager stager_;
  int64_t part_totals_ = 0;                // How many of `part_` are in use.
  const Arrays results_{scratch_.data()};  // What the reducer gives.
  const Arrays part_{results_.extras + kArrayBytes};
  const Arrays whole_{part_.extras + kArrayBytes};
  std::byte* const means_ = whole_.extras + kArrayBytes;
};

}  // namespace lanewise
