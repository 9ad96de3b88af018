#pragma once

#include <cstddef>
#include <cstdint>

#include "core/rules/reduction_rules.h"
#include "kernels/reduce/reduction_config.h"
#include "lanewise/itensor.h"
#include "lanewise/window.h"

namespace lanewise {

/// The order in which a reduction walks its input.
///
/// Outputs are worked on in *tiles*, side by side along one kept axis. The elements of an output
/// form *runs* along one reduced axis, and a long reduction is cut into *parts* that threads can
/// share. All that affects rounding follows from the whole input's shape and strides, and never
/// from the window, the output's strides or the number of threads.
class ReductionLayout {
 public:
  /// Sizes of TileReducer's buffers, which blocks must fit.
  static constexpr int64_t kWidestTile = 1024;
  static constexpr int64_t kStageBytes = int64_t{16} * 1024;

  struct Axis {
    int64_t extent;
    int64_t stride;  ///< In the input.
    /// Of a kept axis, its stride in the output. Of a reduced one, what it adds to an index.
    int64_t step;
    int64_t companion_stride;
  };

  /// The addresses of elements (0, ..., 0).
  struct Origins {
    const std::byte* x;
    std::byte* output;
    std::byte* companion;  ///< Any address, if there is none.
  };

  struct Tile {
    const std::byte* input;
    std::byte* output;
    std::byte* companion;
    int64_t width;
    int64_t outputs_before;  ///< In the tiles that precede it.
  };

  /// The elements from `begin` to `end` of each of some runs.
  struct Part {
    int64_t first_run;
    int64_t end_run;
    int64_t begin;
    int64_t end;
  };

  struct Run {
    int64_t offset;  ///< Bytes from a tile's input.
    int64_t first_index;
  };

  /// `window` holds at least one output. A companion has a stride for each axis of x.
  ReductionLayout(const ReductionConfig& config, const ITensorInfo& x, AxisSet axes,
                  const ITensorInfo& output, const Window& window, const Strides& companion = {});

  /// The elements of one output.
  int64_t count() const { return count_; }
  const Axis& run_axis() const { return reduced_[0]; }
  const Axis& tile_axis() const { return kept_[0]; }
  /// Whether vectors lie along runs, rather than across a tile.
  bool is_along() const { return is_along_; }
  /// A search of all axes can lay vectors across this many neighbouring runs, which are evenly
  /// spaced. Otherwise 1.
  int64_t runs_side_by_side() const { return runs_side_by_side_; }
  /// Bytes between those runs.
  int64_t run_spacing() const { return reduced_[1].stride; }
  /// The most of them in one block.
  int64_t widest_block() const { return widest_block_; }
  /// Along runs: the length of the segments that they are cut into.
  int64_t segment() const { return segment_; }
  /// Each output of a narrow tile has this many totals, so that they still fill vectors.
  int64_t fold() const { return fold_; }
  /// Whether a reducer gives an output at one go, with no need of totals.
  bool is_one_block() const { return is_one_block_; }
  /// Whether the input is read from several far-apart bands in turn. One core draws half as much
  /// again from DRAM through a few long streams as through one, or through many short ones.
  /// Along runs, this is only for pixels whose results need no buffer, so a tile has any width.
  bool is_banded() const { return is_banded_; }
  /// Whether the results of banded pixels should bypass the caches.
  bool streams_results() const { return streams_results_; }

  int64_t tile_count() const { return tile_count_; }
  Tile tile(int64_t index, const Origins& origins) const;
  int64_t part_count() const { return run_groups_ * cuts_; }
  Part part(int64_t index) const;
  Run run(int64_t index) const;
  /// The `first_index` of each of some runs side by side.
  void list_first_indices(int64_t first_run, int64_t count, int64_t* indices) const;

 private:
  using Axes = PerAxis<Axis>;

  bool choose_runs_side_by_side(const ReductionConfig& config);
  void choose_direction(const ReductionConfig& config, const Axes& all_kept);
  void choose_fold(const ReductionConfig& config, const Axis& across);
  void choose_parts(const ReductionConfig& config, const Axis& across, int64_t outputs);
  void choose_tile_axis(Axes& kept) const;
  bool suits_bands(const ReductionConfig& config, const Axis& across, int64_t bytes) const;
  int64_t widest_tile(const ReductionConfig& config, const Axis& across) const;

  int64_t input_offset_ = 0;  // From the origins to the first tile.
  int64_t output_offset_ = 0;
  int64_t companion_offset_ = 0;
  Axes reduced_;  // Both innermost first, with at least one axis.
  Axes kept_;
  int64_t count_ = 1;
  int64_t runs_ = 1;
  int64_t runs_side_by_side_ = 1;
  int64_t widest_block_ = 1;
  bool is_along_ = true;
  bool is_one_block_ = false;
  bool is_banded_ = false;
  bool streams_results_ = false;
  int64_t segment_;
  int64_t fold_ = 1;
  int64_t run_groups_ = 1;
  int64_t cuts_ = 1;
  int64_t tile_width_;
  int64_t tiles_per_row_;
  int64_t tile_count_;
};

}  // namespace lanewise
