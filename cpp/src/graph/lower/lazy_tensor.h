#pragma once

#include <optional>
#include <vector>

#include "graph/lower/expr_pool.h"

namespace lanewise::graph {

/// A box of a value, and the expression that gives its elements by the box's own positions.
struct Piece {
  Box box;
  ExprId expr;
};

/// A value as it could be computed, before anything has been.
///
/// A view changes the strides of its loads, and a write replaces a part of its pieces, so neither
/// costs anything at run time.
struct LazyTensor {
  TensorShape shape;
  DataType type = DataType::UNKNOWN;
  /// Each position is in exactly one. An empty value has none.
  std::vector<Piece> pieces;
  /// The part of an output that will hold it, where it may as well be kept.
  std::optional<Access> home;
  /// All that later values use of it, if that is not most of it.
  std::optional<Box> needed;
  /// That of its vertex, if it has one.
  std::optional<uint32_t> origin = std::nullopt;
};

/// The expressions of several values over one box.
struct JointPiece {
  Box box;
  ExprPool::Inputs exprs;
};

LazyTensor lazy_tensor(const TensorShape& shape, DataType type, ExprId expr);

// These give nothing where the result has no such form, or too many pieces. Operands that are each
// one load from dense memory in C order always have a view.

std::optional<LazyTensor> mapped(ExprPool& exprs, const LazyTensor& base, const AxisMap& map,
                                 const TensorShape& shape);
std::optional<LazyTensor> viewed(ExprPool& exprs, const LazyTensor& base,
                                 const Selection& selection);
/// To replace every n-th index of a piece leaves n - 1 pieces. n may be at most `widest_step`.
std::optional<LazyTensor> updated(ExprPool& exprs, const LazyTensor& base, const LazyTensor& value,
                                  const Selection& selection, int64_t widest_step);
/// Broadcasts the operands to a shape that is not empty, and cuts it wherever one of them is cut.
std::optional<std::vector<JointPiece>> joined(ExprPool& exprs,
                                              const std::vector<LazyTensor*>& operands,
                                              const TensorShape& shape);

/// A box of a value, by the box's own positions.
LazyTensor cropped(ExprPool& exprs, const LazyTensor& value, const Box& box);
/// The reverse, for a box with steps of 1. The rest of the shape is zero.
LazyTensor embedded(ExprPool& exprs, const LazyTensor& part, const Box& box,
                    const TensorShape& shape);

}  // namespace lanewise::graph
