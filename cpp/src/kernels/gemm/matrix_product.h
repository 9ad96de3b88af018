#pragma once

#include <algorithm>

#include "kernels/common/cpu_kernel.h"
#include "kernels/elementwise/epilogue.h"
#include "kernels/gemm/gemm.h"

namespace lanewise {

/// Makes a vector a matrix: puts an extent or a stride before the last `after` of them.
inline void insert_axis(PerAxis<int64_t>& values, size_t after, int64_t value) {
  values.push_back(value);
  std::rotate(values.end() - 1 - after, values.end() - 1, values.end());
}

/// A batch of matrix products. Each operand has a stride for each axis of `shape`.
struct MatrixProduct {
  /// Multiplies the transposes instead, in the other order.
  void transpose();
  /// Makes the matrices of a batch into more rows of one, if they share B and lie evenly.
  void join_rows();

  GemmLeft left() const;
  GemmRight right() const;

  /// Shares the blocks among the call's threads.
  void run(const GemmMethod& method, const Epilogue& epilogue, const KernelCall& call,
           const Cost& cost) const;

  /// The batch's axes, the rows and the columns.
  TensorShape shape;
  int64_t depth = 0;
  Elements a;
  Elements b;
  /// Along k.
  int64_t a_step = 0;
  int64_t b_step = 0;
  /// Its data is null if there is none. It varies along the rows or the columns, not both.
  Elements bias;
  Targets targets;
  /// B as `GemmMethod::pack` made it, or null. The product has its columns from `first_col` on.
  const std::byte* packed = nullptr;
  int64_t packed_cols = 0;
  int64_t first_col = 0;
};

/// The method that suits a whole product, whose rows have been joined.
GemmMethod method_for(const MatrixProduct& product, Isa isa, DataType sums, bool is_packed);

}  // namespace lanewise
