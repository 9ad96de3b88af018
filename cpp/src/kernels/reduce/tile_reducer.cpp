#include "kernels/reduce/tile_reducer.h"

#include <algorithm>
#include <cstring>

namespace lanewise {
namespace {

using ukernels::kTotalSize;
using ukernels::ReductionBlock;

int64_t word_at(const std::byte* words, int64_t index) {
  int64_t word = 0;
  std::memcpy(&word, words + (index * kTotalSize), kTotalSize);
  return word;
}

void set_word(std::byte* words, int64_t index, int64_t word) {
  std::memcpy(words + (index * kTotalSize), &word, kTotalSize);
}

}  // namespace

void TileReducer::reduce(const Tile& tile) {
  if (config_.stage.kind != ReductionStage::kWhole) return reduce_stage(tile);
  if (layout_.count() == 0) return reduce_nothing(tile);
  if (layout_.is_along() && layout_.is_banded()) return reduce_pixels(tile);
  if (layout_.is_one_block()) return reduce_one_block(tile);
  const Totals totals = reduce_parts(tile, Sweep::kFirst);
  if (!takes_ddof(config_.op)) return finish(tile, totals);
  take_means(totals, tile.width);
  set_means(totals.values, tile.width);
  finish(tile, reduce_parts(tile, Sweep::kSquares));
}

void TileReducer::reduce_stage(const Tile& tile) {
  const bool is_of_chunks = config_.stage.kind == ReductionStage::kChunks;
  const bool sums_squares = is_of_chunks && takes_ddof(config_.op);
  const ukernels::Matrix companion{tile.companion, 0, layout_.tile_axis().companion_stride};
  if (sums_squares) {
    config_.copies->copy(
        {1, tile.width, kTotalSize, companion, {stager_.buffer(0), 0, kTotalSize}});
    set_means(stager_.buffer(0), tile.width);
  }
  const Totals totals = reduce_parts(tile, sums_squares ? Sweep::kSquares : Sweep::kFirst);
  if (gives_index(config_.op) && is_of_chunks) {
    config_.copies->copy({1, tile.width, kTotalSize, {totals.values, 0, kTotalSize}, companion});
  } else if (gives_index(config_.op)) {
    for (int64_t i = 0; i < tile.width; ++i) {
      const int64_t chunk = word_at(totals.extras, i);
      const std::byte* within = companion.data + (i * companion.col_stride) +
                                (chunk * layout_.run_axis().companion_stride);
      set_word(totals.extras, i, (chunk * config_.stage.count) + word_at(within, 0));
    }
  }
  finish(tile, totals);
}

void TileReducer::reduce_nothing(const Tile& tile) {
  std::memset(results_.values, config_.op == Reduction::kAll ? 1 : 0, tile.width * kTotalSize);
  write_values(tile, results_.values, config_.totals);
}

void TileReducer::reduce_one_block(const Tile& tile) {
  const auto count = static_cast<double>(layout_.count());
  ReductionBlock block = block_of(layout_.count(), tile.width);
  if (takes_ddof(config_.op)) {
    ReductionBlock means = block;
    means.values = means_;
    means.divisor = count;
    feed_whole(tile, Sweep::kFirst, means);
    feed_whole(tile, Sweep::kSquares, block);
    return write_values(tile, block.values, config_.lanes);
  }
  if (config_.op == Reduction::kMean && !config_.sums_floats) {
    feed_whole(tile, Sweep::kFirst, block);
    return write_values(tile, block.values, config_.lanes);
  }
  if (config_.op == Reduction::kMean) block.divisor = count;
  std::byte*& results = gives_index(config_.op) ? block.indices : block.values;
  const DataType type = gives_index(config_.op) ? index_type() : config_.lanes;
  if (type == config_.output && is_output_dense(tile)) results = tile.output;
  feed_whole(tile, Sweep::kFirst, block);
  if (results != tile.output) write(tile, results, type);
}

void TileReducer::reduce_pixels(const Tile& tile) {
  constexpr int64_t kBands = 4;
  // Of each channel, at one visit to a band: enough to amortize a call, yet no stream goes idle.
  constexpr int64_t kVisitBytes = 384;
  const int64_t visit = kVisitBytes / config_.lane_size;
  const int64_t band = tile.width / (kBands * visit) * visit;

  ReductionBlock block = block_of(visit, layout_.count());
  block.stride = layout_.tile_axis().stride;
  if (config_.op == Reduction::kMean) block.divisor = static_cast<double>(layout_.count());
  block.is_streaming = layout_.streams_results();
  std::byte*& results = gives_index(config_.op) ? block.indices : block.values;
  const auto reduce_from = [&](int64_t first) {
    block.data = tile.input + (first * block.stride);
    results = tile.output + (first * layout_.tile_axis().step);
    config_.reducer.along(block);
  };
  for (int64_t at = 0; at < band; at += visit) {
    for (int64_t n = 0; n < kBands; ++n) reduce_from((n * band) + at);
  }
  static_assert(kBands * kVisitBytes <= kArrayBytes);
  block.rows = tile.width - (kBands * band);
  if (block.rows > 0) reduce_from(kBands * band);
  if (block.is_streaming) config_.copies->finish_streaming();
}

void TileReducer::feed_across(Sweep sweep, const std::byte* data, int64_t fold,
                              const ReductionBlock& block) {
  const Source source{data, layout_.run_axis().stride, layout_.tile_axis().stride};
  if (layout_.is_banded()) return stager_.across_bands(reducer(sweep), source, fold, block);
  stager_.across(reducer(sweep), source, fold, block);
}

/// `block` has a column for each output.
void TileReducer::feed_whole(const Tile& tile, Sweep sweep, ReductionBlock block) {
  if (!layout_.is_along()) return feed_across(sweep, tile.input, 1, block);
  std::swap(block.rows, block.cols);
  stager_.along(reducer(sweep), {tile.input, layout_.tile_axis().stride, layout_.run_axis().stride},
                block);
}

ukernels::Totals TileReducer::reduce_parts(const Tile& tile, Sweep sweep) {
  const Totals first = reduce_part(tile, 0, sweep);
  if (layout_.part_count() == 1) return first;
  const Totals whole = whole_.from(0);
  copy(whole, first, tile.width);
  for (int64_t part = 1; part < layout_.part_count() && !are_final(whole, tile.width); ++part) {
    merge(whole, reduce_part(tile, part, sweep), tile.width);
  }
  return whole;
}

ukernels::Totals TileReducer::reduce_part(const Tile& tile, int64_t part_index, Sweep sweep) {
  part_totals_ = 0;
  if (layout_.is_along()) {
    reduce_along(tile, layout_.part(part_index), sweep);
  } else if (layout_.runs_side_by_side() > 1) {
    search_side_by_side(tile, layout_.part(part_index));
  } else {
    reduce_across(tile, layout_.part(part_index), sweep);
  }
  // Unfold, by halves.
  for (int64_t folds = part_totals_ / tile.width; folds > 1; folds -= folds / 2) {
    merge(part_.from(0), part_.from((folds - (folds / 2)) * tile.width), folds / 2 * tile.width);
  }
  return part_.from(0);
}

/// The rows of a block are one segment of each output or, if folded, many segments of the only one.
void TileReducer::reduce_along(const Tile& tile, const Part& part, Sweep sweep) {
  const ReductionLayout::Axis& axis = layout_.run_axis();
  const int64_t segment = layout_.segment();
  const int64_t row_stride =
      layout_.fold() > 1 ? segment * axis.stride : layout_.tile_axis().stride;
  for (int64_t run_index = part.first_run; run_index < part.end_run; ++run_index) {
    const ReductionLayout::Run run = layout_.run(run_index);
    for (int64_t at = part.begin; at < part.end;) {
      const int64_t cols = std::min(segment, part.end - at);
      // An answer that comes early usually comes at once.
      const bool is_probe = config_.can_stop_early && at == part.begin;
      const int64_t folds = is_probe ? 1 : std::min(layout_.fold(), (part.end - at) / cols);
      const Source source{tile.input + run.offset + (at * axis.stride), row_stride, axis.stride};
      stager_.along(reducer(sweep), source, block_of(folds * tile.width, cols));
      add_results(folds, tile.width, [=, step = axis.step](int64_t nth, int64_t col) {
        return run.first_index + ((at + (nth * segment) + col) * step);
      });
      if (are_final(part_.from(0), tile.width)) return;
      at += folds * cols;
    }
  }
}

/// Results build up in the reducer's own type, for as many rows as is safe.
void TileReducer::reduce_across(const Tile& tile, const Part& part, Sweep sweep) {
  const ReductionLayout::Axis& axis = layout_.run_axis();
  const int64_t fold = layout_.fold();
  int64_t rows = 0;
  int64_t load = 0;  // Counts a short group as a whole one: either adds one link to a sum's chain.
  int64_t first = part.begin;
  const auto add_rows = [&](const std::byte* data, int64_t count, int64_t folds) {
    ReductionBlock block = block_of(count, folds * tile.width);
    block.rows_before = rows;
    feed_across(sweep, data, folds, block);
    rows += count;
    load += std::max(count, ukernels::kReductionGroup);
  };
  // Indices are asked for over one axis or all, so here they come from a single run.
  const auto flush = [&] {
    add_results(fold, tile.width,
                [=](int64_t nth, int64_t row) { return first + (row * fold) + nth; });
    first += rows * fold;
    rows = load = 0;
  };

  for (int64_t run_index = part.first_run; run_index < part.end_run; ++run_index) {
    const std::byte* data = tile.input + layout_.run(run_index).offset;
    int64_t at = part.begin;
    while (part.end - at >= fold) {
      const int64_t count = std::min((part.end - at) / fold, config_.tallest_column);
      if (load + count > config_.tallest_column) flush();
      add_rows(data + (at * axis.stride), count, fold);
      at += count * fold;
    }
    if (at < part.end) add_rows(data + (at * axis.stride), 1, part.end - at);
  }
  flush();
}

/// Each run is a column, and a fold of the only output.
void TileReducer::search_side_by_side(const Tile& tile, const Part& part) {
  const ReductionLayout::Axis& axis = layout_.run_axis();
  const int64_t side_by_side = layout_.runs_side_by_side();
  const ThreadScratch indices(ReductionLayout::kWidestTile * sizeof(int64_t));
  auto* first_indices = indices.as<int64_t>();
  for (int64_t first = part.first_run, cols = 0; first < part.end_run; first += cols) {
    cols = std::min(
        {layout_.widest_block(), part.end_run - first, side_by_side - (first % side_by_side)});
    const std::byte* data = tile.input + layout_.run(first).offset;
    layout_.list_first_indices(first, cols, first_indices);
    for (int64_t at = part.begin; at < part.end; at += config_.tallest_column) {
      stager_.across(config_.reducer,
                     {data + (at * axis.stride), axis.stride, layout_.run_spacing()}, 1,
                     block_of(std::min(part.end - at, config_.tallest_column), cols));
      add_results(cols, 1, [&](int64_t nth, int64_t row) {
        return first_indices[nth] + ((at + row) * axis.step);
      });
    }
  }
}

/// Widens the reducer's results, and merges them into the part's totals. `number(fold, index)`
/// says which element a search's index stands for.
template <class Number>
void TileReducer::add_results(int64_t folds, int64_t width, Number number) {
  const int64_t count = folds * width;
  Totals wide = part_totals_ == 0 ? part_.from(0) : Totals{stager_.buffer(0), stager_.buffer(1)};
  const auto widen = [&](const std::byte* from, DataType type, std::byte* to, DataType wide_type) {
    config_.casts->wrapping[slot_of(type)][slot_of(wide_type)](from, to, count);
  };
  widen(results_.values, config_.lanes, wide.values, config_.totals);
  if (config_.sums_floats) std::memset(wide.extras, 0, count * kTotalSize);
  if (gives_index(config_.op)) {
    widen(results_.extras, index_type(), wide.extras, DataType::S64);
    for (int64_t fold = 0, i = 0; fold < folds; ++fold) {
      for (const int64_t end = i + width; i < end; ++i) {
        set_word(wide.extras, i, number(fold, word_at(wide.extras, i)));
      }
    }
  }
  if (part_totals_ > 0) {
    merge(part_.from(0), wide, std::min(count, part_totals_));
    if (count > part_totals_) {
      const int64_t skipped = part_totals_ * kTotalSize;
      copy(part_.from(part_totals_), {wide.values + skipped, wide.extras + skipped},
           count - part_totals_);
    }
  }
  part_totals_ = std::max(part_totals_, count);
}

void TileReducer::copy(Totals into, Totals from, int64_t count) const {
  std::memcpy(into.values, from.values, count * kTotalSize);
  if (config_.sums_floats || gives_index(config_.op)) {
    std::memcpy(into.extras, from.extras, count * kTotalSize);
  }
}

void TileReducer::merge(Totals into, Totals from, int64_t count) const {
  config_.merge(into, from, count, config_.total_flip);
}

bool TileReducer::are_final(Totals totals, int64_t count) const {
  if (!config_.can_stop_early) return false;
  // A later run may hold a lower index.
  if (gives_index(config_.op) && layout_.run_axis().extent != layout_.count()) return false;
  for (int64_t i = 0; i < count; ++i) {
    if ((word_at(totals.values, i) != 0) != config_.seeks_greatest) return false;
  }
  return true;
}

void TileReducer::take_means(Totals sums, int64_t count) const {
  config_.table->correct(sums, count);
  config_.table->divide(sums.values, count, static_cast<double>(layout_.count()), false);
}

void TileReducer::set_means(const std::byte* means, int64_t count) {
  for (int64_t fold = 0; fold < layout_.fold(); ++fold) {
    std::memcpy(means_ + (fold * count * kTotalSize), means, count * kTotalSize);
  }
}

void TileReducer::finish(const Tile& tile, Totals totals) {
  if (gives_index(config_.op)) return write(tile, totals.extras, DataType::S64);
  if (config_.sums_floats) config_.table->correct(totals, tile.width);
  write_values(tile, totals.values, config_.totals);
}

/// Divides sums if the operator asks for it, and writes the results.
void TileReducer::write_values(const Tile& tile, std::byte* values, DataType type) {
  const ReductionStage& stage = config_.stage;
  if (stage.kind != ReductionStage::kChunks &&
      (config_.op == Reduction::kMean || takes_ddof(config_.op))) {
    const auto convert = [&](DataType to, std::byte* buffer) {
      if (to == type) return;
      config_.cast(type, to)(values, buffer, tile.width);
      values = buffer;
      type = to;
    };
    // As in NumPy, a sum wraps to an integer dtype before it is divided.
    if (!is_data_type_float(config_.output)) convert(config_.output, stager_.buffer(0));
    convert(DataType::F64, stager_.buffer(1));
    const auto count =
        static_cast<double>(stage.kind == ReductionStage::kMerge ? stage.count : layout_.count());
    const double divisor = count == 0 ? 0 : std::max(count - config_.ddof, 0.0);
    config_.table->divide(values, tile.width, divisor, config_.op == Reduction::kStd);
  }
  write(tile, values, type);
}

void TileReducer::write(const Tile& tile, const std::byte* results, DataType type) {
  const ukernels::Cast cast = config_.casts->wrapping[slot_of(type)][slot_of(config_.output)];
  if (is_output_dense(tile)) return cast(results, tile.output, tile.width);
  cast(results, stager_.buffer(0), tile.width);
  const auto size = static_cast<int64_t>(data_size_from_type(config_.output));
  config_.copies->copy({1,
                        tile.width,
                        size,
                        {stager_.buffer(0), 0, size},
                        {tile.output, 0, layout_.tile_axis().step}});
}

ReductionBlock TileReducer::block_of(int64_t rows, int64_t cols) {
  ReductionBlock block{};
  block.rows = rows;
  block.cols = cols;
  block.values = results_.values;
  block.indices = results_.extras;
  block.centers = means_;
  block.flip = config_.lane_flip;
  block.divisor = 1;
  return block;
}

DataType TileReducer::index_type() const {
  constexpr DataType kByLog2Size[] = {DataType::U8, DataType::U16, DataType::U32, DataType::S64};
  return layout_.is_along() ? DataType::S64 : kByLog2Size[__builtin_ctzll(config_.lane_size)];
}

bool TileReducer::is_output_dense(const Tile& tile) const {
  const auto size = static_cast<int64_t>(data_size_from_type(config_.output));
  return tile.width == 1 || layout_.tile_axis().step == size;
}

}  // namespace lanewise
