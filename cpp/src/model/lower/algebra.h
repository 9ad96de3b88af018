#pragma once

// NumPy's functions on symbols. A negative axis counts from the end, and a number takes the type of
// the symbol beside it. All throw Error for operands that they do not take.

#include <initializer_list>

#include "core/errors.h"
#include "model/lower/emitter.h"

namespace lanewise::model {

using Axes = PerAxis<int64_t>;

/// Throws "expected ...". Whoever lowers the node adds its name.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void expected(const Parts&... parts) {
  std::string message = "expected ";
  (message.append(text_of(parts)), ...);
  throw Error({ErrorCode::INVALID_VALUE, message});
}

/// Throws Error on overflow.
int64_t times(int64_t a, int64_t b);
/// The axes from `first` up to `last`.
Axes axes_from(size_t first, size_t last);
/// These axes of `x`, each once, from 0 and in order.
Axes distinct_axes(Symbol x, const Axes& axes);
/// The extents of some axes in a row.
TensorShape extents_from(const TensorShape& shape, size_t first, size_t last);
TensorShape joined(TensorShape first, const TensorShape& second);

// Views.

/// One extent may be -1.
Symbol reshape(Symbol x, const TensorShape& shape);
/// A matrix, whose rows are the axes before `axis`, which may be the rank.
Symbol flatten(Symbol x, size_t axis);
Symbol transpose(Symbol x, const Axes& axes);
Symbol move_axis(Symbol x, int64_t from, int64_t to);
Symbol unsqueeze(Symbol x, int64_t axis);
/// Broadcasts both ways, as ONNX's Expand does.
Symbol expand(Symbol x, const TensorShape& shape);
Symbol slice(Symbol x, int64_t axis, int64_t start, int64_t count, int64_t step = 1);
/// Without that axis.
Symbol select(Symbol x, int64_t axis, int64_t index);
Symbol flip(Symbol x, int64_t axis);
/// Turns an axis into `count` windows a `stride` apart, and adds a last axis along each.
Symbol windows(Symbol x, int64_t axis, int64_t count, int64_t stride, int64_t taps,
               int64_t dilation = 1);
/// A vector, to broadcast along an axis of `like`.
Symbol along(Symbol vector, int64_t axis, Symbol like);

// New values.

/// Of the type of `x`.
inline Symbol like(Symbol x, double value) { return x.emitter().scalar(value, x.type()); }
inline Symbol cast(Symbol x, DataType type) { return x.emitter().cast(x, type); }
/// As `like`, but it wraps as integers do. Null unless `x` is of integers and `value` is whole.
Symbol whole_like(Symbol x, double value);
/// A half type becomes float32.
Symbol widened(Symbol x);
/// 0 up to `count`, as int64.
Symbol iota(Emitter& emit, int64_t count);
/// The index along one axis of `like`, which broadcasts to that.
inline Symbol iota_along(int64_t axis, Symbol like) {
  return along(iota(like.emitter(), like.extent(axis)), axis, like);
}

/// The first output of a built-in. Inputs that are absent must come last.
Symbol call(const char* primitive, Symbols inputs,
            std::initializer_list<Attribute> attributes = {});
Symbol concat(const Symbols& parts, int64_t axis);
/// Negative indices count from the end.
Symbol take(Symbol table, Symbol indices, int64_t axis);
/// Along one axis, with a constant.
Symbol pad(Symbol x, int64_t axis, int64_t before, int64_t after, Symbol value);
/// By "Max", "Mean" and so on. A sum keeps the type.
Symbol reduce(const char* primitive, Symbol x, const Axes& axes, bool keeps_axes = true);
inline Symbol matmul(Symbol a, Symbol b) { return call("MatMul", {a, b}); }

// Elementwise.

inline Symbol apply(Op op, Symbol a, Symbol b = {}, Symbol c = {}) {
  return a.emitter().elementwise(op, a, b, c);
}
inline Symbol where(Symbol condition, Symbol x, Symbol y) {
  return apply(Op::kChoose, condition, x, y);
}
inline Symbol clip(Symbol x, double low, double high) {
  return apply(Op::kClip, x, like(x, low), like(x, high));
}
inline Symbol equal(Symbol a, Symbol b) { return apply(Op::kEqual, a, b); }
inline Symbol operator-(Symbol x) { return apply(Op::kNegative, x); }

#define LANEWISE_SYMBOL_OPERATOR(symbol, op)                                             \
  inline Symbol operator symbol(Symbol a, Symbol b) { return apply(op, a, b); }          \
  inline Symbol operator symbol(Symbol a, double b) { return apply(op, a, like(a, b)); } \
  inline Symbol operator symbol(double a, Symbol b) { return apply(op, like(b, a), b); }
LANEWISE_SYMBOL_OPERATOR(+, Op::kAdd)
LANEWISE_SYMBOL_OPERATOR(-, Op::kSubtract)
LANEWISE_SYMBOL_OPERATOR(*, Op::kMultiply)
LANEWISE_SYMBOL_OPERATOR(/, Op::kDivide)
LANEWISE_SYMBOL_OPERATOR(<, Op::kLess)
LANEWISE_SYMBOL_OPERATOR(<=, Op::kLessEqual)
LANEWISE_SYMBOL_OPERATOR(>, Op::kGreater)
LANEWISE_SYMBOL_OPERATOR(>=, Op::kGreaterEqual)
LANEWISE_SYMBOL_OPERATOR(&, Op::kBitwiseAnd)
#undef LANEWISE_SYMBOL_OPERATOR

}  // namespace lanewise::model
