#include "kernels/gemm/gemm.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/platform/system_limits.h"
#include "kernels/common/block_sizes.h"
#include "kernels/common/box_grid.h"
#include "kernels/gemm/cpu_mat_mul_kernel.h"

namespace lanewise {
namespace {

using Form = GemmMethod::Form;

/// The length of the parts when `count` is cut evenly into those of at most about `most`.
int64_t even_part(int64_t count, int64_t most, int64_t unit) {
  return round_up(divide_up(count, divide_up(count, most)), unit);
}

int64_t row_step_for(const GemmMethod& method, int64_t rows) {
  constexpr int64_t kMostRows = 128;
  if (rows <= method.kernels->tile_rows) return rows;
  const int64_t fitting = divide_up(level2_cache_bytes() / 4, method.depth_block * method.size);
  return std::min(rows, even_part(rows, std::min(kMostRows, fitting), method.kernels->tile_rows));
}

/// Of the size that is given, or else of any.
bool has_equal_steps(const int64_t* table, int64_t count, std::optional<int64_t> given = {}) {
  if (count < 2) return true;
  const int64_t step = given.value_or(table[1] - table[0]);
  const auto differs = [step](int64_t a, int64_t b) { return b - a != step; };
  return std::adjacent_find(table, table + count, differs) == table + count;
}

/// Calls `visit(address, done, count)` for each run of evenly spaced values of k.
template <class Visit>
void for_each_run(const GemmRight& b, int64_t k, int64_t depth, Visit visit) {
  for (int64_t done = 0, count = 0; done < depth; done += count) {
    int64_t offset = 0;
    int64_t left = k + done;
    for (size_t axis = 0; axis + 1 < b.axis_count; left /= b.axes[axis++].extent)
      offset += left % b.axes[axis].extent * b.axes[axis].stride;
    offset += left * b.axes[b.axis_count - 1].stride;
    count = b.axis_count == 1
                ? depth
                : std::min(depth - done, b.axes[0].extent - ((k + done) % b.axes[0].extent));
    visit(b.data + offset, done, count);
  }
}

}  // namespace

void GemmRight::add_outer_axis(int64_t extent, int64_t stride) {
  Axis& inner = axes[axis_count - 1];
  if (inner.extent == 1) {
    inner = {extent, stride};
  } else if (extent == 1 || stride == inner.extent * inner.stride) {
    inner.extent *= extent;
  } else {
    axes[axis_count++] = {extent, stride};
  }
}

GemmMethod::GemmMethod(Isa target, DataType sums, int64_t whole_depth, Form how, GemmWords words)
    : isa(target),
      type(sums),
      size(static_cast<int64_t>(data_size_from_type(sums))),
      kernels(CpuMatMulKernel::get_implementation(
                  CpuMatMulKernel::Selector{sums, target, words, whole_depth})
                  ->ukernel),
      form(how),
      depth(whole_depth) {
  // A panel streams from L2, so it may be long, and the sums are then rarely stored.
  constexpr int64_t kLongestPanel = 768;
  constexpr int64_t kLongestDot = 4096;
  const int64_t most = form == Form::kPanels     ? kLongestPanel
                       : form == Form::kStreamed ? ukernels::kStreamedRows
                                                 : kLongestDot;
  depth_block = depth <= most ? std::max<int64_t>(depth, 1) : even_part(depth, most, 8);
}

int64_t GemmMethod::row_bytes(int64_t cols) const {
  return divide_up(cols, kernels->tile_cols) * panel_row_bytes();
}

GemmBlocks GemmMethod::blocks_for(int64_t rows, int64_t cols, int64_t count, int64_t threads,
                                  bool is_packed, bool is_buffered) const {
  const int64_t tile_cols = kernels->tile_cols;
  // B is packed again for each block of rows, if it does not fit at once.
  const bool repacks = !is_packed && depth > depth_block;
  // Each block has a cost of its own, so narrow ones are taller.
  const int64_t usual_rows = std::clamp<int64_t>(level2_cache_bytes() / 4 / size / cols, 204, 512);
  const int64_t most_rows = std::min<int64_t>(rows, !repacks      ? usual_rows
                                                    : is_buffered ? 1024
                                                                  : 16384);
  // A tall A is read again for each block of B, which had then better be wide.
  int64_t most_cols = level2_cache_bytes() / 4 * (rows > 512 ? 3 : 1) / size / depth_block;
  if (is_buffered || form == Form::kStreamed)
    most_cols = std::min(most_cols, level2_cache_bytes() / (repacks ? 1 : 4) / size / most_rows);
  most_cols = std::max(round_down(most_cols, tile_cols), tile_cols);
  GemmBlocks blocks{even_part(rows, most_rows, kernels->tile_rows),
                    even_part(cols, most_cols, tile_cols)};

  const auto is_even = [&] {
    const int64_t tasks = count * divide_up(rows, blocks.rows) * divide_up(cols, blocks.cols);
    return divides_evenly(tasks, threads);
  };
  const auto cut_again = [](int64_t& block, int64_t whole, int64_t unit) {
    block = std::min(even_part(whole, divide_up(whole, divide_up(whole, block) + 1), unit),
                     block - unit);
  };
  // Threads that share rows each read all of A, and those that share columns each pack B.
  const int64_t col_unit = std::min<int64_t>(2 * kernels->lanes, tile_cols);
  while (!is_even()) {
    const bool can_cut_rows = blocks.rows > 2 * kernels->tile_rows;
    if (blocks.cols > tile_cols &&
        (!can_cut_rows || rows <= 2 * blocks.cols || blocks.cols < cols)) {
      cut_again(blocks.cols, cols, col_unit);
    } else if (can_cut_rows) {
      cut_again(blocks.rows, rows, kernels->tile_rows);
    } else {
      break;
    }
  }
  return {std::min(blocks.rows, rows), std::min(blocks.cols, cols)};
}

size_t GemmMethod::packed_bytes(int64_t cols) const {
  // A window may start inside a panel, and then reads past the end of its rows.
  return (depth * row_bytes(cols)) + kCacheLineBytes;
}

void GemmMethod::pack(const GemmRight& b, int64_t cols, std::byte* to) const {
  for (int64_t k = 0; k < depth; k += depth_block)
    pack_block(b, k, std::min(depth_block, depth - k), 0, cols, to + (k * row_bytes(cols)));
}

void GemmMethod::unpack(const std::byte* from, int64_t cols, const GemmRight& b) const {
  const int64_t width = kernels->tile_cols;
  const int64_t pitch = panel_row_bytes();
  for (int64_t k = 0; k < depth; k += depth_block) {
    const int64_t rows = std::min(depth_block, depth - k);
    for_each_run(b, k, rows, [&](std::byte* to, int64_t done, int64_t count) {
      for (int64_t col = 0; col < cols; col += width) {
        const std::byte* const panel =
            from + (k * row_bytes(cols)) + (((col / width * rows) + done) * pitch);
        convert(isa, {count, std::min(width, cols - col)},
                {const_cast<std::byte*>(panel), type, {pitch, size}},
                {to + (col * b.col_stride), b.type, {b.axes[0].stride, b.col_stride}});
      }
    });
  }
}

void GemmMethod::pack_block(const GemmRight& b, int64_t k, int64_t rows, int64_t first_col,
                            int64_t cols, std::byte* to) const {
  const int64_t width = kernels->tile_cols;
  const int64_t pitch = panel_row_bytes();
  const int64_t stride = b.axes[0].stride;
  const bool is_plain = b.type == type && (b.col_stride == size || cols == 1);
  // Lanes that nobody fills could hold subnormal numbers, which are slow.
  if (!is_plain && cols % kernels->lanes != 0)
    std::memset(to + (cols / width * rows * pitch), 0, rows * pitch);
  for_each_run(b, k, rows, [&](std::byte* from, int64_t done, int64_t count) {
    from += first_col * b.col_stride;
    if (is_plain)
      return kernels->pack(from, stride, count, cols, to + (done * pitch), rows * pitch);
    for (int64_t col = 0; col < cols; col += width) {
      const ukernels::Matrix source{from + (col * b.col_stride), stride, b.col_stride};
      std::byte* const panel = to + (((col / width * rows) + done) * pitch);
      const int64_t used = std::min(width, cols - col);
      b.type == type ? ukernels::copies_for(isa)->copy(
                           {count, used, size, source, {panel, pitch, size}, false, false})
                     : convert(isa, {count, used}, {source.data, b.type, {stride, b.col_stride}},
                               {panel, type, {pitch, size}});
    }
  });
}

Gemm::Gemm(const GemmMethod& method, const GemmBlocks& blocks)
    : method_(method),
      blocks_(blocks),
      row_step_(row_step_for(method, blocks.rows)),
      offsets_(lay_out()),
      scratch_(offsets_.end) {}

Gemm::Offsets Gemm::lay_out() const {
  int64_t end = 0;
  const auto take = [&end](int64_t bytes) -> size_t {
    return std::exchange(end, end + round_up(bytes, kCacheLineBytes));
  };
  const int64_t depth = method_.depth_block;
  return {take(depth * method_.row_bytes(blocks_.cols)),
          take(row_step_ * ((depth * method_.size) + (2 * kCacheLineBytes))),
          take(std::max(blocks_.rows, blocks_.cols) * method_.size),
          take(row_step_ * int64_t{sizeof(int64_t)}),
          take(depth * int64_t{sizeof(int64_t)}),
          take(0)};
}

ukernels::Matrix Gemm::dense_bias(const ukernels::Matrix& bias, DataType type, int64_t rows,
                                  int64_t cols) const {
  const int64_t size = method_.size;
  if (type == method_.type && (bias.col_stride == 0 || bias.col_stride == size)) return bias;
  const bool by_col = bias.col_stride != 0;
  convert(method_.isa, {by_col ? cols : rows},
          {bias.data, type, {by_col ? bias.col_stride : bias.row_stride}},
          {memory(offsets_.bias), method_.type, {size}});
  return {memory(offsets_.bias), by_col ? 0 : size, by_col ? size : 0};
}

/// For dots, each column is a panel.
Gemm::Panels Gemm::panels_of(const GemmRight& b, int64_t k, int64_t depth, int64_t first_col,
                             int64_t cols, int64_t rows) {
  const int64_t size = method_.size;
  const int64_t width = method_.kernels->tile_cols;
  const int64_t pitch = method_.panel_row_bytes();
  std::byte* const own = memory(offsets_.right);
  if (depth == 0) return {own, 0, 0, 0, nullptr};
  if (b.packed != nullptr) {
    return {b.packed + (k * method_.row_bytes(b.packed_cols)) + (first_col / width * depth * pitch),
            pitch, depth * pitch, first_col % width, nullptr};
  }
  const int64_t box[] = {k, first_col, cols};
  const bool is_held =
      std::exchange(held_, b.data) == b.data && std::equal(box, box + 3, held_box_);
  std::copy_n(box, 3, held_box_);
  const int64_t stride = b.axes[0].stride;
  const bool is_plain = b.type == method_.type && b.axis_count == 1;
  const auto corner = [&] { return b.data + (k * stride) + (first_col * b.col_stride); };

  if (method_.form == Form::kDots) {
    if (is_plain && stride == size) return {corner(), size, b.col_stride, 0, nullptr};
    if (!is_held)
      convert(method_.isa, {cols, depth}, {corner(), b.type, {b.col_stride, stride}},
              {own, method_.type, {depth * size, size}});
    return {own, size, depth * size, 0, nullptr};
  }
  // Unless all of it stays in L1, rows that are not aligned cost each tile what packing does once.
  constexpr int64_t kSmallBytes = 8 * 1024;
  const bool is_read_rarely = blocks_.rows <= 2 * method_.kernels->tile_rows ||
                              (rows <= row_step_ && depth * std::abs(stride) <= kSmallBytes);
  if (is_plain && b.col_stride == size && is_read_rarely) {
    // Both widths are powers of two, and a division takes as long as a tiny product.
    const bool is_ragged = !b.has_slack && (cols & (method_.kernels->lanes - 1)) != 0;
    if (is_ragged)
      method_.pack_block(b, k, depth, first_col + (cols & -width), cols & (width - 1), own);
    held_ = nullptr;
    return {corner(), stride, pitch, 0, is_ragged ? own : nullptr};
  }
  if (!is_held) method_.pack_block(b, k, depth, first_col, cols, own);
  return {own, pitch, depth * pitch, 0, nullptr};
}

/// With tables, and for dots with strides too.
GemmLeft Gemm::rows_of(const GemmLeft& a, int64_t row, int64_t rows, int64_t k, int64_t depth,
                       int64_t cols) {
  const int64_t size = method_.size;
  const auto gather = method_.kernels->gather;
  // An odd number of cache lines, so that rows do not share a set of L1.
  const int64_t pitch = round_up(method_.depth_block * size, kCacheLineBytes) | kCacheLineBytes;
  const GemmLeft copy{memory(offsets_.left), method_.type, pitch, size};
  GemmLeft block{a.data + (row * a.row_stride) + (k * a.depth_stride), a.type, a.row_stride,
                 a.depth_stride};
  if (a.rows != nullptr) {
    block = {a.data, a.type, 0, 0, a.rows + row, a.offsets + k};
    if (gather == nullptr ||
        (has_equal_steps(block.rows, rows) && has_equal_steps(block.offsets, depth, size)))
      return block;
    gather({rows, cols, depth, block.data, block.rows, block.offsets, nullptr, 0, {}}, copy.data,
           pitch);
    block = copy;
  }
  // Far-apart values of k would each take a cache line, again for each panel.
  const bool gains_by_copy = method_.form == Form::kDots || gather != nullptr ||
                             (std::abs(block.depth_stride) > kCacheLineBytes &&
                              rows > method_.kernels->tile_rows && cols > method_.kernels->lanes);
  if (depth > 0 && (block.type != method_.type || (block.depth_stride != size && gains_by_copy))) {
    convert(method_.isa, {rows, depth}, {block.data, a.type, {a.row_stride, a.depth_stride}},
            {copy.data, copy.type, {pitch, size}});
    block = copy;
  }
  auto* const row_table = memory<int64_t>(offsets_.rows);
  auto* const offsets = memory<int64_t>(offsets_.offsets);
  block.rows = row_table;
  block.offsets = offsets;
  if (method_.form == Form::kDots) return block;
  if (std::exchange(table_strides_[0], block.row_stride) != block.row_stride) {
    for (int64_t i = 0; i < row_step_; ++i) row_table[i] = i * block.row_stride;
  }
  if (std::exchange(table_strides_[1], block.depth_stride) != block.depth_stride) {
    for (int64_t i = 0; i < method_.depth_block; ++i) offsets[i] = i * block.depth_stride;
  }
  return block;
}

/// For the rows that `panel_` has, from their first column on.
void Gemm::multiply_panels(const Panels& b, int64_t cols, Fetch fetch) {
  ukernels::GemmPanel& panel = panel_;
  std::byte* const out = panel.out.data;
  std::byte* const bias = panel.out.bias.data;
  std::byte* const addend = panel.out.addend.data;
  const ukernels::GemmKernels& kernels = *method_.kernels;
  const int64_t pitch = method_.panel_row_bytes();
  int64_t col = 0;
  if (method_.form == Form::kStreamed && b.panel_stride == pitch && b.skipped == 0 &&
      panel.rows <= kernels.tile_rows && panel.depth == ukernels::kStreamedRows &&
      bias == nullptr && addend == nullptr && !panel.out.clamps) {
    col = panel.cols = cols - (cols % kernels.tile_cols);
    panel.b = b.data;
    kernels.stream(panel);
  }
  const std::byte* next = b.data + (col * method_.size);
  for (int64_t skipped = b.skipped; col < cols; col += panel.cols, skipped = 0) {
    panel.out.data = out + (col * method_.size);
    panel.out.bias.data = bias + (col * panel.out.bias.col_stride);
    panel.out.addend.data = addend + (col * panel.out.addend.col_stride);
    panel.cols = std::min(kernels.tile_cols - skipped, cols - col);
    const bool ends = col + panel.cols == cols;
    const bool is_apart = ends && b.last != nullptr;
    panel.b = is_apart ? b.last : next + (skipped * method_.size);
    panel.b_stride = is_apart ? pitch : b.row_stride;
    next += b.panel_stride;
    // Past a constant's last panel lies its next block.
    panel.upcoming = next;
    panel.upcoming_bytes = b.row_stride == pitch ? b.panel_stride : 0;
    if (ends && fetch == Fetch::kFirstPanel) panel.upcoming = b.data;
    if (ends && fetch == Fetch::kNextRows) {
      const int64_t last_row = panel.a_rows[panel.rows - 1];
      panel.upcoming = panel.a + last_row + panel.a_offsets[panel.depth - 1];
      panel.upcoming_bytes = last_row - panel.a_rows[0];
    }
    kernels.panel(panel);
  }
}

void Gemm::multiply(const GemmLeft& a, int64_t rows, const GemmRight& b, int64_t first_col,
                    int64_t cols, const ukernels::GemmOutput& out, DataType bias_type) {
  ukernels::GemmPanel& panel = panel_;
  ukernels::GemmOutput& part = panel.out;
  part.row_stride = out.row_stride;
  part.low = out.low;
  part.high = out.high;
  for (int64_t k = 0; k == 0 || k < method_.depth; k += method_.depth_block) {
    const int64_t depth = panel.depth = std::min(method_.depth_block, method_.depth - k);
    const Panels panels = panels_of(b, k, depth, first_col, cols, rows);
    const bool is_repeated = std::exchange(last_panels_, panels.data) == panels.data;
    const bool finishes = k + depth == method_.depth;
    part.accumulates = k > 0;
    part.clamps = finishes && out.clamps;
    part.bias = finishes && out.bias.data != nullptr ? dense_bias(out.bias, bias_type, rows, cols)
                                                     : ukernels::Matrix{};
    part.addend = finishes ? out.addend : ukernels::Matrix{};
    std::byte* const bias = part.bias.data;
    std::byte* const addend = part.addend.data;
    for (int64_t row = 0; row < rows; row += row_step_) {
      const int64_t count = panel.rows = std::min(row_step_, rows - row);
      const GemmLeft left = rows_of(a, row, count, k, depth, cols);
      part.data = out.data + (row * out.row_stride);
      part.bias.data = bias + (row * part.bias.row_stride);
      part.addend.data = addend + (row * part.addend.row_stride);
      if (method_.form == Form::kDots) {
        method_.kernels->dots({count, cols, depth, left.data, left.row_stride, panels.data,
                               panels.panel_stride, part});
        continue;
      }
      panel.a = left.data;
      panel.a_rows = left.rows;
      panel.a_offsets = left.offsets;
      panel.b_stride = panels.row_stride;
      Fetch fetch = Fetch::kNextPanel;
      if (row > 0 || is_repeated) {
        const int64_t span = left.rows[count - 1] - left.rows[0];
        if (row + count < rows) fetch = Fetch::kFirstPanel;
        // Rows with wide gaps would be fetched mostly in vain.
        if (span > 0 && span <= 2 * count * depth * method_.size) fetch = Fetch::kNextRows;
      }
      multiply_panels(panels, cols, fetch);
    }
  }
}

}  // namespace lanewise
