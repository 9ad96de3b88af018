#include "kernels/gemm/matrix_product.h"

#include <algorithm>
#include <utility>

#include "kernels/common/box_grid.h"

namespace lanewise {
namespace {

template <class Product, class Visit>
void for_each_operand(Product& product, Visit visit) {
  for (auto* operand : {&product.a, &product.b, &product.bias}) visit(*operand);
  for (auto& target : product.targets) visit(target);
}

int64_t by_row(const Elements& operand) { return operand.strides.end()[-2]; }
int64_t by_col(const Elements& operand) { return operand.strides.end()[-1]; }

/// Runs the blocks of a product: for each of the batch, each block of columns, each block of rows.
class BlockedProduct {
 public:
  BlockedProduct(const MatrixProduct& product, const GemmMethod& method, const Epilogue& epilogue,
                 int64_t threads)
      : product_(product),
        method_(method),
        epilogue_(epilogue),
        rows_(product.shape.end()[-2]),
        cols_(product.shape.end()[-1]) {
    for (size_t axis = 0; axis + 2 < product.shape.size(); ++axis) batch_ *= product.shape[axis];
    is_symmetric_ = is_own_transpose();
    ukernels::GemmOutput first{};
    is_buffered_ = !aim(Coordinates::filled(product.shape.size(), 0), first);
    blocks_ = method.blocks_for(rows_, cols_, is_symmetric_ ? threads : batch_, threads,
                                product.packed != nullptr, is_buffered_);
    // Narrow blocks follow the diagonal closely.
    if (is_symmetric_)
      blocks_.cols = std::min(blocks_.cols, round_up(cols_ / 8, method.kernels->tile_cols));
    row_blocks_ = divide_up(rows_, blocks_.rows);
    col_blocks_ = divide_up(cols_, blocks_.cols);
  }

  int64_t task_count() const { return batch_ * col_blocks_ * row_blocks_; }

  void run(int64_t begin, int64_t end) const {
    const int64_t pitch = round_up(blocks_.cols * method_.size,
                                   blocks_.cols >= method_.kernels->lanes ? kCacheLineBytes : 1);
    const ThreadScratch sums(is_buffered_ ? blocks_.rows * pitch : 0);
    Gemm gemm(method_, blocks_);
    GemmLeft a = product_.left();
    GemmRight b = product_.right();
    const DataType bias_type = product_.bias.data != nullptr ? product_.bias.type : method_.type;

    const size_t rank = product_.shape.size();
    Coordinates at = product_.shape;
    // In a dense batch, the next matrix follows each but the last.
    const int64_t matrix_bytes = product_.depth * cols_ * b.col_stride;
    const bool is_dense = rank > 2 && product_.b_step == cols_ * b.col_stride &&
                          product_.b.strides[rank - 3] == matrix_bytes &&
                          matrix_bytes >= kCacheLineBytes;
    int64_t row_block = begin % row_blocks_;
    int64_t col_block = begin / row_blocks_ % col_blocks_;
    int64_t matrix = begin / row_blocks_ / col_blocks_;
    for (size_t axis = rank - 2; axis-- > 0; matrix /= product_.shape[axis])
      at[axis] = matrix % product_.shape[axis];
    for (int64_t task = begin; task < end; ++task) {
      const int64_t row = at[rank - 2] = row_block * blocks_.rows;
      const int64_t col = at[rank - 1] = first_col_of(col_block);
      const int64_t cols = std::min(blocks_.cols, cols_ - col);
      const int64_t rows = std::min(blocks_.rows, (is_symmetric_ ? col + cols : rows_) - row);
      if (rows > 0) {
        a.data = product_.a.address(at);
        b.data = product_.b.address(at) - (col * b.col_stride);
        b.has_slack = is_dense && at[rank - 3] + 1 < product_.shape[rank - 3];
        ukernels::GemmOutput out{sums.data(), pitch};
        aim(at, out);
        gemm.multiply(a, rows, b, product_.first_col + col, cols, out, bias_type);
        if (is_buffered_) finish(at, rows, cols, {out.data, out.row_stride, method_.size});
        if (is_symmetric_ && row < col) {
          Coordinates mirrored = at;
          std::swap(mirrored[rank - 2], mirrored[rank - 1]);
          finish(mirrored, cols, std::min(rows, col - row),
                 {out.data, method_.size, out.row_stride});
        }
      }
      if (++row_block < row_blocks_) continue;
      row_block = 0;
      if (++col_block < col_blocks_) continue;
      col_block = 0;
      for (size_t axis = rank - 2; axis-- > 0;) {
        if (++at[axis] < product_.shape[axis]) break;
        at[axis] = 0;
      }
    }
  }

 private:
  /// Sets what is done to the sums of a block. False if they stay where `out` says, for the
  /// epilogue.
  bool aim(const Coordinates& at, ukernels::GemmOutput& out) const {
    if (product_.bias.data != nullptr)
      out.bias = {product_.bias.address(at), by_row(product_.bias), by_col(product_.bias)};
    epilogue_.set_clamp(out);
    const auto block_of = [&](size_t operand) -> ukernels::Matrix {
      const Elements& target = product_.targets[operand];
      return {target.address(at), rows_ > 1 ? by_row(target) : 0,
              cols_ > 1 ? by_col(target) : method_.size};
    };
    // A mirror image is made of bare sums.
    return (epilogue_.is_store() || !is_symmetric_) &&
           finish_in_registers(epilogue_, method_.size, block_of, out);
  }

  /// Each sum of such a product has the bits of its mirror image, so half of them will do.
  bool is_own_transpose() const {
    const MatrixProduct& p = product_;
    return p.a.data == p.b.data && p.a.type == p.b.type && p.a_step == p.b_step &&
           by_row(p.a) == by_col(p.b) && rows_ == cols_ && batch_ == 1 &&
           cols_ >= 2 * method_.kernels->tile_cols && p.depth >= kWidestVector &&
           p.bias.data == nullptr && p.packed == nullptr;
  }

  /// Tall and short blocks of a triangle take turns, so that any stretch of tasks has its share.
  int64_t first_col_of(int64_t block) const {
    if (is_symmetric_) block = block % 2 == 0 ? block / 2 : col_blocks_ - 1 - (block / 2);
    return block * blocks_.cols;
  }

  void finish(const Coordinates& at, int64_t rows, int64_t cols,
              const ukernels::Matrix& block) const {
    TensorShape shape = TensorShape::filled(at.size() - 2, 1);
    Elements sums{block.data, method_.type, Strides::filled(at.size() - 2, 0)};
    for (const int64_t extent : {rows, cols}) shape.push_back(extent);
    for (const int64_t stride : {block.row_stride, block.col_stride})
      sums.strides.push_back(stride);
    epilogue_.run(at, shape, sums, product_.targets);
  }

  const MatrixProduct& product_;
  const GemmMethod& method_;
  const Epilogue& epilogue_;
  int64_t rows_;
  int64_t cols_;
  int64_t batch_ = 1;
  bool is_buffered_;
  bool is_symmetric_;
  GemmBlocks blocks_;
  int64_t row_blocks_;
  int64_t col_blocks_;
};

}  // namespace

void MatrixProduct::transpose() {
  std::swap(shape.end()[-2], shape.end()[-1]);
  for_each_operand(
      *this, [](Elements& each) { std::swap(each.strides.end()[-2], each.strides.end()[-1]); });
  std::swap(a, b);
  std::swap(a_step, b_step);
}

void MatrixProduct::join_rows() {
  int64_t& rows = shape.end()[-2];
  for (size_t axis = shape.size() - 2; axis-- > 0;) {
    if (shape[axis] == 1) continue;
    bool is_even = b.strides[axis] == 0 && bias.strides[axis] == 0;
    for_each_operand(*this, [&](const Elements& each) {
      is_even &= rows == 1 || each.strides[axis] == rows * by_row(each);
    });
    if (!is_even) continue;
    if (rows == 1)
      for_each_operand(*this, [&](Elements& each) { each.strides.end()[-2] = each.strides[axis]; });
    rows *= std::exchange(shape[axis], 1);
  }
}

GemmLeft MatrixProduct::left() const { return {a.data, a.type, by_row(a), a_step}; }

GemmRight MatrixProduct::right() const {
  return {b.data, b.type, by_col(b), {{depth, b_step}}, 1, packed, packed_cols};
}

void MatrixProduct::run(const GemmMethod& method, const Epilogue& epilogue, const KernelCall& call,
                        const Cost& cost) const {
  const BlockedProduct blocks(*this, method, epilogue, threads_for(call, cost));
  share_tasks(call, cost, blocks.task_count(),
              [&blocks](int64_t begin, int64_t end) { blocks.run(begin, end); });
}

GemmMethod method_for(const MatrixProduct& product, Isa isa, DataType sums, bool is_packed) {
  using Form = GemmMethod::Form;
  const GemmMethod panels(isa, sums, product.depth);
  const int64_t rows = product.shape.end()[-2];
  const int64_t cols = product.shape.end()[-1];
  const int64_t lanes = panels.kernels->lanes;
  const int64_t few_rows = 3 * panels.kernels->tile_rows;
  if (is_packed) return panels;
  // A dot ends in a sum across lanes. That costs what transposing B for panels does, for each row.
  const bool b_has_columns =
      product.b_step == product.b.size() && by_col(product.b) != product.b.size();
  const bool spares_packing = b_has_columns && rows <= few_rows && product.depth >= rows * lanes;
  const bool spares_lanes = 4 * cols <= lanes && product.depth >= 4 * lanes;
  if (spares_packing || spares_lanes) return {isa, sums, product.depth, Form::kDots};
  constexpr int64_t kLongRowBytes = 1024;
  const bool has_long_rows = product.b.type == sums && by_col(product.b) == panels.size &&
                             cols * panels.size >= kLongRowBytes;
  return rows <= 2 * panels.kernels->tile_rows && has_long_rows
             ? GemmMethod(isa, sums, product.depth, Form::kStreamed)
             : panels;
}

}  // namespace lanewise
