#pragma once

// The blocked product that matmul, convolution and Winograd share.

#include <cstddef>
#include <cstdint>

#include "core/platform/thread_scratch.h"
#include "kernels/elementwise/epilogue.h"
#include "ukernels/gemm/gemm.h"

namespace lanewise {

/// The left operand, A.
struct GemmLeft {
  std::byte* data;
  DataType type;
  int64_t row_stride;
  int64_t depth_stride;
  /// If these are given, they replace the strides, and the type is that of the sums.
  const int64_t* rows = nullptr;
  const int64_t* offsets = nullptr;
};

/// The right operand, B.
struct GemmRight {
  struct Axis {
    int64_t extent;
    int64_t stride;
  };

  /// Lets k run over one more axis, outside those so far.
  void add_outer_axis(int64_t extent, int64_t stride);

  std::byte* data;
  DataType type;
  int64_t col_stride;
  /// What k runs over, innermost first: a convolution's has its channels and its taps.
  Axis axes[4] = {{1, 0}};
  size_t axis_count = 1;
  /// What `GemmMethod::pack` made of its `packed_cols` columns, or null.
  const std::byte* packed = nullptr;
  int64_t packed_cols = 0;
  /// Whether a vector may be read from any of its elements on.
  bool has_slack = false;
};

/// The most rows and columns that a Gemm is given at once.
struct GemmBlocks {
  int64_t rows;
  int64_t cols;
};

/// What each int32 of a product's operands holds, if not one number.
enum class GemmWords : uint8_t { kNone, kPairs, kQuads };

/// All that decides the order of a product's sums, and so their bits. It follows from the whole
/// product, never from a part of it, the threads or the caches.
struct GemmMethod {
  enum class Form {
    kPanels,    ///< B is packed, unless it is small.
    kStreamed,  ///< A has few rows, so B is read in place, a few of its long rows at a time.
    kDots,      ///< One side is narrow, and both are read along k.
  };

  GemmMethod() = default;
  /// `sums` is a type that has GemmKernels.
  GemmMethod(Isa target, DataType sums, int64_t whole_depth, Form how = Form::kPanels,
             GemmWords words = GemmWords::kNone);

  /// Of the work of this many products of two numbers.
  Cost cost(double products) const { return {0, products * static_cast<double>(size) / 3}; }
  /// Blocks that suit the caches, and that divide evenly among the threads if there are `count`
  /// products of this shape. `is_buffered` means that the sums go to scratch memory.
  GemmBlocks blocks_for(int64_t rows, int64_t cols, int64_t count, int64_t threads, bool is_packed,
                        bool is_buffered) const;

  /// A constant is packed whole: for each block of k, each panel.
  size_t packed_bytes(int64_t cols) const;
  void pack(const GemmRight& b, int64_t cols, std::byte* to) const;
  /// The reverse: writes the elements of `b`.
  void unpack(const std::byte* from, int64_t cols, const GemmRight& b) const;
  /// Only `rows` values of k from `k` on, of the columns from `first_col` on.
  void pack_block(const GemmRight& b, int64_t k, int64_t rows, int64_t first_col, int64_t cols,
                  std::byte* to) const;
  int64_t panel_row_bytes() const { return kernels->tile_cols * size; }
  /// Of packed memory, for this many columns.
  int64_t row_bytes(int64_t cols) const;

  Isa isa = Isa::SCALAR;
  DataType type = DataType::UNKNOWN;
  int64_t size = 0;
  const ukernels::GemmKernels* kernels = nullptr;
  Form form = Form::kPanels;
  int64_t depth = 0;
  /// Sums are made for this many values of k at a time, and then added to those before.
  int64_t depth_block = 1;
};

/// Has the micro-kernels do the whole of an epilogue if they can, and tells whether they will.
/// `out` has the kernel's own bias. `block_of` gives the part of a target that the block of sums
/// goes with, whose data is null unless it is a matrix.
template <class BlockOf>
bool finish_in_registers(const Epilogue& epilogue, int64_t size, BlockOf block_of,
                         ukernels::GemmOutput& out) {
  const std::optional<Additions>& additions = epilogue.additions();
  if (!epilogue.is_store() && !additions) return false;
  const auto has_dense_rows = [size](const ukernels::Matrix& block) {
    return block.data != nullptr && block.col_stride == size;
  };
  const ukernels::Matrix target = block_of(0);
  if (!has_dense_rows(target)) return false;
  ukernels::GemmOutput direct = out;
  direct.data = target.data;
  direct.row_stride = target.row_stride;
  if (additions) {
    for (const size_t operand : additions->operands) {
      // An earlier one must be a bias.
      if (direct.addend.data != nullptr &&
          (direct.bias.data != nullptr || direct.addend.row_stride != 0))
        return false;
      if (direct.addend.data != nullptr) direct.bias = direct.addend;
      direct.addend = block_of(operand);
      if (!has_dense_rows(direct.addend)) return false;
    }
    direct.clamps = additions->clamps;
    direct.low = additions->low;
    direct.high = additions->high;
  }
  out = direct;
  return true;
}

/// One thread's memory for products by a method. It packs no block of B twice in a row.
class Gemm {
 public:
  Gemm(const GemmMethod& method, const GemmBlocks& blocks);

  /// `rows` of A times `cols` of B from `first_col` on. It replaces what `out` holds, whose
  /// bias may have any strides.
  void multiply(const GemmLeft& a, int64_t rows, const GemmRight& b, int64_t first_col,
                int64_t cols, const ukernels::GemmOutput& out, DataType bias_type);

 private:
  /// A block of B. Its first panel starts `skipped` columns early.
  struct Panels {
    const std::byte* data;
    int64_t row_stride;
    int64_t panel_stride;
    int64_t skipped;
    /// The last panel, if that is in the scratch memory and the others are not.
    const std::byte* last;
  };
  /// What a block's last panel fetches: what follows it in B, unless B is in L2 already.
  enum class Fetch { kNextPanel, kFirstPanel, kNextRows };
  struct Offsets {
    size_t right, left, bias, rows, offsets, end;
  };

  Offsets lay_out() const;
  template <class T = std::byte>
  T* memory(size_t offset) const {
    return reinterpret_cast<T*>(scratch_.data() + offset);
  }
  ukernels::Matrix dense_bias(const ukernels::Matrix& bias, DataType type, int64_t rows,
                              int64_t cols) const;
  Panels panels_of(const GemmRight& b, int64_t k, int64_t depth, int64_t first_col, int64_t cols,
                   int64_t rows);
  GemmLeft rows_of(const GemmLeft& a, int64_t row, int64_t rows, int64_t k, int64_t depth,
                   int64_t cols);
  void multiply_panels(const Panels& b, int64_t cols, Fetch fetch);

  const GemmMethod& method_;
  GemmBlocks blocks_;
  /// These rows of A stay in L2 while each panel meets them.
  int64_t row_step_;
  Offsets offsets_;
  ThreadScratch scratch_;
  // What the scratch memory holds: the strides of the tables, and the block of B.
  int64_t table_strides_[2] = {INT64_MIN, INT64_MIN};
  const std::byte* held_ = nullptr;
  int64_t held_box_[3] = {};
  /// The block of B that was used last, and so is in L2.
  const std::byte* last_panels_ = nullptr;
  /// Changed field by field, since copying it would take as long as a tiny product.
  ukernels::GemmPanel panel_{};
};

}  // namespace lanewise
