#include "graph/lower/builder.h"

#include <algorithm>
#include <unordered_map>

#include "core/rules/elementwise_types.h"
#include "core/tensor/quantization.h"
#include "graph/ir/layouts.h"
#include "graph/lower/channels.h"
#include "graph/lower/copy_elision.h"
#include "graph/lower/epilogues.h"
#include "graph/lower/in_place.h"
#include "graph/lower/map_steps.h"
#include "graph/lower/short_rows.h"

namespace lanewise::graph {
namespace {

// The elements of temporaries that a lazy value may keep live. Its largest does not count,
// since the next value is likely to read that as well.
constexpr double kMostHeldPerElement = 2;
constexpr double kFewHeld = 32768;
// If its copy cannot be elided, patching writes the patched elements twice.
constexpr int64_t kElementsPerPatched = 8;

Strides order_of_loads(const TensorShape& shape, const Box& box, const std::vector<Access>& loads) {
  std::vector<TensorInfo> infos;
  infos.reserve(loads.size());
  for (const Access& each : loads) infos.push_back(each.info_for(shape_of(box)));
  return order_following(shape, infos);
}

}  // namespace

Access Builder::add_buffer(Buffer::Kind kind, const ITensorInfo& info, ConstantPtr constant) {
  schedule_.buffers.push_back({kind, info, std::move(constant), {}});
  return access_to(schedule_.buffers.size() - 1, info);
}

void Builder::add_overlap(BufferId input, BufferId output, std::optional<int64_t> offset) {
  schedule_.buffers[input].aliases.push_back({output, offset});
  schedule_.buffers[output].aliases.push_back({input, offset});
}

Access Builder::temporary(const TensorShape& shape, DataType type, const Strides& order) {
  temporary_elements_ += static_cast<double>(count_of(shape));
  return add_buffer(Buffer::Kind::kTemporary, dense_info(shape, type, order));
}

Access Builder::place_for(const std::optional<Access>& home, const TensorShape& shape,
                          DataType type, const Strides& order) {
  const bool goes_home = home && home->type == type && !overlaps_an_input(home->buffer) &&
                         filled_outputs_.insert(home->buffer).second;
  return goes_home ? *home : temporary(shape, type, order);
}

LazyTensor Builder::load(const Access& access, const TensorShape& shape) {
  return lazy_tensor(shape, access.type, exprs_.load(access));
}

LazyTensor Builder::constant(const ConstantPtr& tensor) {
  const ITensorInfo& info = tensor->info();
  const DataType type = storage_type(info.data_type());
  if (info.num_elements() == 1)
    return lazy_tensor(info.tensor_shape(), type,
                       exprs_.literal(origin_of(*tensor->values()), type));
  return load(add_buffer(Buffer::Kind::kConstant, info, tensor), info.tensor_shape());
}

LazyTensor Builder::scalar(double value, DataType type) {
  return lazy_tensor({}, type, exprs_.literal(value, type));
}

LazyTensor Builder::combine(const std::vector<LazyTensor*>& operands, const TensorShape& shape,
                            DataType type, const Combine& combine_exprs) {
  LazyTensor result{shape, type, {}, {}, {}};
  if (count_of(shape) == 0) return result;
  const bool is_cut = std::any_of(operands.begin(), operands.end(),
                                  [](const LazyTensor* value) { return value->pieces.size() > 1; });
  for (LazyTensor* operand : operands) {
    if (is_cut || operand->shape != shape) keep_if_large(*operand);
  }
  // Each round makes one more operand a single piece.
  for (;;) {
    if (const auto joints = joined(exprs_, operands, shape)) {
      for (const JointPiece& joint : *joints)
        result.pieces.push_back({joint.box, combine_exprs(joint.exprs)});
      return result;
    }
    keep(**std::max_element(operands.begin(), operands.end(),
                            [](const LazyTensor* a, const LazyTensor* b) {
                              return a->pieces.size() < b->pieces.size();
                            }));
  }
}

LazyTensor Builder::apply(Op op, const std::vector<LazyTensor*>& operands,
                          const TensorShape& shape) {
  DataType given[kMaxArity] = {};
  for (size_t i = 0; i < operands.size(); ++i) given[i] = operands[i]->type;
  OpTypes types{};
  resolve_types(op, given, types).throw_if_error();
  return combine(operands, shape, types.result, [&](const ExprPool::Inputs& arguments) {
    return exprs_.apply(op, types.argument, arguments);
  });
}

LazyTensor Builder::cast(LazyTensor& value, DataType type, ConvertPolicy policy) {
  return combine({&value}, value.shape, type, [&](const ExprPool::Inputs& arguments) {
    return exprs_.cast(arguments[0], type, policy);
  });
}

LazyTensor Builder::view(LazyTensor& base, const Selection& selection) {
  if (auto direct = viewed(exprs_, base, selection)) return std::move(*direct);
  keep_dense(base);
  return *viewed(exprs_, base, selection);
}

LazyTensor Builder::update(LazyTensor& base, const LazyTensor& value, const Selection& selection) {
  // Many interleaved pieces are slower to compute than their whole. Those of a constant are mostly
  // replaced in turn, and those of an input that is updated in place need no step.
  const auto is_cheap = [this](const Piece& piece) {
    const Access* access = exprs_.access_of(piece.expr);
    return exprs_.is_scalar(piece.expr) ||
           (access != nullptr && !schedule_.buffers[access->buffer].aliases.empty());
  };
  const int64_t widest_step =
      kMostChannels * (!base.pieces.empty() && is_cheap(base.pieces[0]) ? 2 : 1);
  if (auto direct = updated(exprs_, base, value, selection, widest_step)) return std::move(*direct);
  const Access whole = temporary(base.shape, base.type);
  Access part{whole.buffer, whole.type, selection.offset * whole.element_size(), selection.strides};
  for (size_t axis = 0; axis < selection.shape.size(); ++axis) {
    part.strides[axis] *= selection.shape[axis] > 1 ? whole.element_size() : 0;
  }
  LazyTensor written = value;
  if (count_of(selection.shape) < count_of(base.shape)) {
    // If the copy is the last step to read the base, it can be elided.
    const Access* old = stored(base);
    if (old != nullptr && loads_temporary(value, old->buffer))
      keep_in(written, temporary(value.shape, value.type));
    store({{base, whole}});
  }
  store({{written, part}});
  return load(whole, base.shape);
}

const Access* Builder::stored(const LazyTensor& value) const {
  return value.pieces.size() == 1 ? exprs_.access_of(value.pieces[0].expr) : nullptr;
}

Strides Builder::order_of(const LazyTensor& value) const {
  if (value.pieces.empty()) return {};
  const Piece& largest = *std::max_element(
      value.pieces.begin(), value.pieces.end(), [](const Piece& a, const Piece& b) {
        return count_of(shape_of(a.box)) < count_of(shape_of(b.box));
      });
  const std::vector<Access> loads = exprs_.loads_of({largest.expr});
  const Strides order = order_of_loads(value.shape, largest.box, loads);
  if (value.pieces.size() > 1 || exprs_.is_leaf(largest.expr)) return order;
  const std::optional<size_t> axis = longer_inner_axis(value.shape, order, loads, false);
  return axis ? with_innermost(order, *axis) : order;
}

std::optional<LazyTensor> Builder::with_long_rows(const LazyTensor& value) {
  if (value.pieces.size() != 1 || exprs_.is_leaf(value.pieces[0].expr)) return std::nullopt;
  const Piece& whole = value.pieces[0];
  const std::vector<Access> loads = exprs_.loads_of({whole.expr});
  const Strides order = order_of_loads(value.shape, whole.box, loads);
  const std::optional<size_t> axis = longer_inner_axis(value.shape, order, loads, true);
  if (!axis) return std::nullopt;
  std::unordered_map<ExprId, ExprId> packed;
  for (const Access& each : loads) {
    if (runs_along(each, *axis)) continue;
    TensorShape shape = value.shape;
    for (size_t i = 0; i < shape.size(); ++i) shape[i] = each.strides[i] != 0 ? shape[i] : 1;
    const Access place = temporary(shape, each.type, with_innermost(order, *axis));
    add_step({CopyWork{}, shape, 0, {place, each}, 1});
    packed.emplace(exprs_.load(each), exprs_.load(place));
  }
  const ExprId expr = exprs_.with_loads(whole.expr, [&](const Access& each) {
    const ExprId given = exprs_.load(each);
    const auto found = packed.find(given);
    return found != packed.end() ? found->second : given;
  });
  return lazy_tensor(value.shape, value.type, expr);
}

int64_t Builder::cost_of(const LazyTensor& value) const {
  int64_t cost = 0;
  for (const Piece& piece : value.pieces) cost = std::max(cost, exprs_.size_of({piece.expr}).cost);
  return cost;
}

Access Builder::keep_in(LazyTensor& value, const Access& place) {
  store({{value, place}});
  value.pieces = load(place, value.shape).pieces;
  return place;
}

Access Builder::keep(LazyTensor& value) {
  if (const Access* access = stored(value)) return *access;
  return keep_in(value, place_for(value.home, value.shape, value.type, order_of(value)));
}

Access Builder::keep_dense(LazyTensor& value) {
  const Access* access = stored(value);
  if (access != nullptr && is_in_c_order(*access, value.shape)) return *access;
  const bool suits = value.home && is_in_c_order(*value.home, value.shape);
  return keep_in(value, place_for(suits ? value.home : std::nullopt, value.shape, value.type));
}

void Builder::keep_if_large(LazyTensor& value) {
  const auto is_large = [this](const Piece& piece) {
    return !exprs_.is_leaf(piece.expr) && !exprs_.size_of({piece.expr}).fits_a_program(1);
  };
  if (std::any_of(value.pieces.begin(), value.pieces.end(), is_large)) keep(value);
}

void Builder::keep_needed(LazyTensor& value) {
  if (!value.needed) {
    keep(value);
    return;
  }
  LazyTensor part = cropped(exprs_, value, *value.needed);
  keep(part);
  value.pieces = embedded(exprs_, part, *value.needed, value.shape).pieces;
}

std::vector<BufferId> Builder::temporaries_of(const LazyTensor& value) const {
  std::vector<ExprId> roots;
  roots.reserve(value.pieces.size());
  for (const Piece& piece : value.pieces) roots.push_back(piece.expr);
  std::vector<BufferId> buffers;
  for (const ExprId part : exprs_.parts_of(roots)) {
    const Access* access = exprs_.access_of(part);
    if (access != nullptr && schedule_.buffers[access->buffer].kind == Buffer::Kind::kTemporary)
      buffers.push_back(access->buffer);
  }
  std::sort(buffers.begin(), buffers.end());
  buffers.erase(std::unique(buffers.begin(), buffers.end()), buffers.end());
  return buffers;
}

bool Builder::loads_temporary(const LazyTensor& value, BufferId buffer) const {
  const std::vector<BufferId> buffers = temporaries_of(value);
  return std::binary_search(buffers.begin(), buffers.end(), buffer);
}

void Builder::release_temporaries(LazyTensor& value) {
  const double allowed =
      (kMostHeldPerElement * static_cast<double>(count_of(value.shape))) + kFewHeld;
  if (temporary_elements_ <= allowed) return;
  double held = 0;
  double largest = 0;
  for (const BufferId buffer : temporaries_of(value)) {
    const auto count = static_cast<double>(schedule_.buffers[buffer].info.num_elements());
    held += count;
    largest = std::max(largest, count);
  }
  if (held - largest > allowed) {
    // Such as a running total, which would hold each of its addends.
    keep_needed(value);
  } else if (value.home && largest > allowed * kMostChannels && !is_filled(value.home->buffer)) {
    // Outputs are otherwise stored last.
    keep_in(value, place_for(value.home, value.shape, value.type, order_of(value)));
  }
}

bool Builder::store_by_patching(const LazyTensor& value, const Access& place) {
  if (value.pieces.size() < 2 || overlaps_an_input(place.buffer)) return false;
  const auto size = [](const Box& box) { return count_of(shape_of(box)); };
  const Piece& largest =
      *std::max_element(value.pieces.begin(), value.pieces.end(),
                        [&](const Piece& a, const Piece& b) { return size(a.box) < size(b.box); });
  const Access* source = exprs_.access_of(largest.expr);
  if (source == nullptr || schedule_.buffers[source->buffer].kind != Buffer::Kind::kTemporary)
    return false;
  const Access whole = access_to(source->buffer, schedule_.buffers[source->buffer].info);
  if (schedule_.buffers[whole.buffer].info.tensor_shape() != value.shape ||
      whole.type != place.type || whole.strides != place.strides)
    return false;

  std::vector<Store> patches;
  int64_t patched = 0;
  for (const Piece& piece : value.pieces) {
    const AxisMap map = axis_map_of(piece.box);
    if (piece.expr == exprs_.load(whole.through(map))) continue;
    patches.emplace_back(lazy_tensor(shape_of(piece.box), value.type, piece.expr),
                         place.through(map));
    patches.back().first.origin = value.origin;
    patched += size(piece.box);
  }
  if (patched > count_of(value.shape) / kElementsPerPatched) return false;
  for (auto& [patch, part] : patches) {
    if (loads_temporary(patch, whole.buffer)) keep_in(patch, temporary(patch.shape, patch.type));
  }
  LazyTensor unpatched = load(whole, value.shape);
  unpatched.origin = value.origin;
  store({{unpatched, place}});
  store(patches);
  return true;
}

void Builder::store(const std::vector<Store>& stores) {
  std::vector<Assignment> assignments;
  for (const auto& [value, place] : stores) {
    for (const Piece& piece : value.pieces) {
      const Assignment whole{shape_of(piece.box), piece.expr, place.through(axis_map_of(piece.box)),
                             value.origin.value_or(exprs_.origin())};
      if (changes_nothing(schedule_.buffers, exprs_, whole)) continue;
      for (const Assignment& part : by_channel(exprs_, schedule_.buffers, whole))
        assignments.push_back(part);
    }
  }
  const auto new_temporary = [this](const TensorShape& shape, DataType type, const Strides& order) {
    return temporary(shape, type, order);
  };
  for (Step& step : steps_for(exprs_, assignments, new_temporary))
    schedule_.steps.push_back(std::move(step));
}

void Builder::add_step(Step step) {
  step.origins.push_back(exprs_.origin());
  schedule_.steps.push_back(std::move(step));
}

Schedule Builder::finish() {
  std::vector<bool> is_wanted;
  is_wanted.reserve(schedule_.buffers.size());
  for (const Buffer& buffer : schedule_.buffers)
    is_wanted.push_back(buffer.kind == Buffer::Kind::kOutput);
  std::vector<Step> live;
  live.reserve(schedule_.steps.size());
  for (auto step = schedule_.steps.rbegin(); step != schedule_.steps.rend(); ++step) {
    const auto writes = step->accesses.begin() + step->write_count;
    if (std::none_of(step->accesses.begin(), writes,
                     [&](const Access& each) { return is_wanted[each.buffer]; })) {
      continue;
    }
    for (const Access& access : step->accesses) is_wanted[access.buffer] = true;
    live.push_back(std::move(*step));
  }
  std::reverse(live.begin(), live.end());
  schedule_.steps = std::move(live);
  elide_copies(schedule_);
  fuse_epilogues(schedule_);
  postpone_early_writes(schedule_);
  schedule_.buffers.shrink_to_fit();
  return std::move(schedule_);
}

}  // namespace lanewise::graph
