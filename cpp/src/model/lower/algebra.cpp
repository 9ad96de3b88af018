#include "model/lower/algebra.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/rules/promotion.h"
#include "core/rules/reduction_rules.h"
#include "core/rules/shape_rules.h"
#include "core/tensor/view.h"
#include "ops/common/built_in.h"

namespace lanewise::model {
namespace {

Selection whole(Symbol x) { return graph::everything(x.shape()); }

/// Nothing unless they are constants that match, and the result is small.
ConstantPtr fold_concat(const Symbols& parts, size_t axis) {
  TensorShape shape = parts[0].shape();
  int64_t total = 0;
  for (const Symbol part : parts) {
    if (!part.constant() || part.type() != parts[0].type() || part.rank() != shape.size() ||
        part.count() > kSmallCount || total > kSmallCount)
      return nullptr;
    total += shape[axis] = part.shape()[axis];
    if (part.shape() != shape) return nullptr;
  }
  shape[axis] = total;
  if (count_of(shape) > kSmallCount || count_of(shape) == 0) return nullptr;
  const int64_t rows = count_of(extents_from(shape, 0, axis));
  return make_constant(shape, parts[0].type(), [&](std::byte* memory) {
    for (int64_t row = 0; row < rows; ++row) {
      for (const Symbol part : parts) {
        const size_t bytes = part.constant()->info().total_size() / rows;
        std::memcpy(memory, origin_of(*part.constant()->values()) + (row * bytes), bytes);
        memory += bytes;
      }
    }
  });
}

}  // namespace

int64_t times(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > INT64_MAX / 4 || product < INT64_MIN / 4)
    expected("sizes below 2^61, got ", a, " times ", b);
  return product;
}

Axes axes_from(size_t first, size_t last) {
  Axes axes;
  for (size_t axis = first; axis < last; ++axis) axes.push_back(static_cast<int64_t>(axis));
  return axes;
}

Axes distinct_axes(Symbol x, const Axes& axes) {
  AxisSet chosen = 0;
  for (const int64_t axis : axes) chosen |= AxisSet{1} << x.axis(axis);
  Axes distinct;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (contains(chosen, axis)) distinct.push_back(static_cast<int64_t>(axis));
  }
  return distinct;
}

TensorShape extents_from(const TensorShape& shape, size_t first, size_t last) {
  if (first > last || last > shape.size()) expected("more axes, got shape ", shape);
  return {shape.begin() + first, last - first};
}

TensorShape joined(TensorShape first, const TensorShape& second) {
  for (const int64_t extent : second) first.push_back(extent);
  return first;
}

Symbol reshape(Symbol x, const TensorShape& shape) {
  if (shape == x.shape()) return x;
  TensorShape resolved;
  reshape_shape(&x.shape(), shape, resolved).throw_if_error();
  return x.emitter().view(x, graph::everything(resolved));
}

Symbol flatten(Symbol x, size_t axis) {
  return reshape(x, {count_of(extents_from(x.shape(), 0, axis)),
                     count_of(extents_from(x.shape(), axis, x.rank()))});
}

Symbol transpose(Symbol x, const Axes& axes) {
  PerAxis<size_t> order;
  normalize_permutation(axes, x.rank(), order).throw_if_error();
  return x.emitter().view(x, {permuted(x.shape(), order), permuted(whole(x).strides, order)});
}

Symbol move_axis(Symbol x, int64_t from, int64_t to) {
  Axes axes = axes_from(0, x.rank());
  int64_t* const source = axes.begin() + x.axis(from);
  int64_t* const target = axes.begin() + x.axis(to);
  source < target ? std::rotate(source, source + 1, target + 1)
                  : std::rotate(target, source, source + 1);
  return transpose(x, axes);
}

Symbol unsqueeze(Symbol x, int64_t axis) {
  size_t place = 0;
  normalize_axis("unsqueeze", axis, x.rank() + 1, place).throw_if_error();
  TensorShape shape = joined(x.shape(), {1});
  std::rotate(shape.begin() + place, shape.end() - 1, shape.end());
  return reshape(x, shape);
}

Symbol expand(Symbol x, const TensorShape& shape) {
  if (std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent < 0; }))
    expected("no negative extent, got ", shape);
  ShapeOut result = shape;
  broadcast_shape("expand", "x", &x.shape(), result).throw_if_error();
  if (*result == x.shape()) return x;
  return x.emitter().view(
      x, {*result, broadcast_strides(TensorInfo(x.shape(), DataType::U8), result->size())});
}

Symbol slice(Symbol x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  const size_t along = x.axis(axis);
  const auto is_inside = [&](int64_t index) { return index >= 0 && index < x.shape()[along]; };
  if (count < 0 || (count > 0 && !(is_inside(start) && is_inside(start + times(count - 1, step)))))
    expected("a part of axis ", along, " of ", x.shape(), ", got ", count, " from ", start);
  Selection part = whole(x);
  part.shape[along] = count;
  part.offset = count > 0 ? start * part.strides[along] : 0;
  part.strides[along] *= count > 1 ? step : 1;
  return x.emitter().view(x, part);
}

Symbol select(Symbol x, int64_t axis, int64_t index) {
  const size_t along = x.axis(axis);
  const int64_t extent = x.shape()[along];
  if (index < -extent || index >= extent) {
    throw Error({ErrorCode::OUT_OF_RANGE, "expected an index into an axis of extent " +
                                              text_of(extent) + ", got " + text_of(index)});
  }
  const Selection all = whole(x);
  const auto without = [along](const TensorShape& values) {
    return joined(extents_from(values, 0, along), extents_from(values, along + 1, values.size()));
  };
  return x.emitter().view(x, {without(all.shape), without(all.strides),
                              (index < 0 ? index + extent : index) * all.strides[along]});
}

Symbol flip(Symbol x, int64_t axis) {
  return slice(x, axis, x.extent(axis) - 1, x.extent(axis), -1);
}

Symbol windows(Symbol x, int64_t axis, int64_t count, int64_t stride, int64_t taps,
               int64_t dilation) {
  const size_t along = x.axis(axis);
  if (std::min({count, stride, taps, dilation}) < 1 ||
      times(count - 1, stride) + times(taps - 1, dilation) >= x.shape()[along])
    expected("windows inside axis ", along, " of ", x.shape(), ", got ", count, " of ", taps);
  Selection all = whole(x);
  all.shape.push_back(taps);
  all.strides.push_back(taps > 1 ? all.strides[along] * dilation : 0);
  all.shape[along] = count;
  all.strides[along] *= count > 1 ? stride : 0;
  return x.emitter().view(x, all);
}

Symbol along(Symbol vector, int64_t axis, Symbol like) {
  TensorShape shape = TensorShape::filled(like.rank() - like.axis(axis), 1);
  shape[0] = vector.count();
  return reshape(vector, shape);
}

Symbol whole_like(Symbol x, double value) {
  if (!is_integer(x.type()) || value != std::trunc(value) || std::abs(value) >= 0x1p63) return {};
  return cast(x.emitter().scalar(value, DataType::S64), x.type());
}

Symbol widened(Symbol x) { return cast(x, compute_type_for(x.type())); }

// NOLINTNEXTLINE(misc-no-recursion): each level divides the count by a thousand.
Symbol iota(Emitter& emit, int64_t count) {
  // Longer ones are sums of two short ones, so that no plan holds much of them.
  constexpr int64_t kRow = 1024;
  if (count <= 4 * kRow) {
    std::vector<int64_t> indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    return emit.constant(indices);
  }
  const Symbol rows = unsqueeze(iota(emit, ((count - 1) / kRow) + 1) * kRow, 1);
  return slice(reshape(rows + iota(emit, kRow), {-1}), 0, 0, count);
}

Symbol call(const char* primitive, Symbols inputs, std::initializer_list<Attribute> attributes) {
  while (!inputs.back()) inputs.pop_back();
  return inputs[0].emitter().apply(Node(built_in_primitive(primitive, attributes)), inputs)[0];
}

Symbol concat(const Symbols& parts, int64_t axis) {
  const size_t along = parts[0].axis(axis);
  if (parts.size() == 1) return parts[0];
  if (ConstantPtr folded = fold_concat(parts, along))
    return parts[0].emitter().constant(std::move(folded));
  return call("Concat", parts, {{"axis", along}});
}

Symbol take(Symbol table, Symbol indices, int64_t axis) {
  if (!is_integer(indices.type())) expected("integers for indices, got ", indices.type());
  const size_t along = table.axis(axis);
  if (!indices.constant() || indices.count() != 1)
    return call("Take", {table, indices}, {{"axis", along}});
  return reshape(select(table, axis, elements_as<int64_t>(*indices.constant())[0]),
                 joined(joined(extents_from(table.shape(), 0, along), indices.shape()),
                        extents_from(table.shape(), along + 1, table.rank())));
}

Symbol pad(Symbol x, int64_t axis, int64_t before, int64_t after, Symbol value) {
  if (before == 0 && after == 0) return x;
  Axes widths[] = {Axes::filled(x.rank(), 0), Axes::filled(x.rank(), 0)};
  widths[0][x.axis(axis)] = before;
  widths[1][x.axis(axis)] = after;
  return call("Pad", {x, value}, {{"before", widths[0]}, {"after", widths[1]}});
}

Symbol reduce(const char* primitive, Symbol x, const Axes& axes, bool keeps_axes) {
  const bool would_widen = std::string_view(primitive) == "Sum" && is_integer(x.type());
  const Symbol result = call(primitive, {x}, {{"axis", axes}, {"keepdims", keeps_axes}});
  return would_widen ? cast(result, x.type()) : result;
}

}  // namespace lanewise::model
