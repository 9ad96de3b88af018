#include "kernels/normalize/cpu_normalize_kernel.h"

#include <algorithm>
#include <cstring>

#include "core/errors.h"
#include "core/platform/thread_scratch.h"
#include "core/rules/op_costs.h"
#include "core/rules/promotion.h"
#include "kernels/common/checks.h"

namespace lanewise {
namespace {

using ukernels::GroupState;
using Table = ukernels::NormalizeTable;

struct PassSequence {
  int count;
  Table::PassId passes[3];
  /// All of them at once, for long rows.
  std::optional<Table::PassId> overlapped;
};

const PassSequence& passes_of(Normalization op) {
  static constexpr PassSequence kSequences[] = {
      {3, {Table::kMax, Table::kExp, Table::kScale}, Table::kSoftmaxRows},
      {3, {Table::kMax, Table::kLogExpSum, Table::kShift}, std::nullopt},
      {3, {Table::kMean, Table::kVariance, Table::kStandardize}, Table::kLayerNormRows},
      {2, {Table::kMeanSquare, Table::kScale}, Table::kRmsNormRows},
  };
  return kSequences[static_cast<size_t>(op)];
}

/// A phase reads only what the one before it saved.
constexpr int kSavedPhases = 2;

Status check_arguments(const ITensorInfo* x, const ITensorInfo* weight, const ITensorInfo* bias,
                       const ITensorInfo* output, const NormalizationInfo& info, TensorInfo& like) {
  const char* op = to_string(info.op);
  LANEWISE_RETURN_ON_ERROR(check_input(op, "x", x));
  if (weight != nullptr) {
    if (!takes_weight(info.op)) return invalid_value(op, "expected no weight, got one");
    LANEWISE_RETURN_ON_ERROR(check_input(op, "weight", weight));
  }
  if (bias != nullptr) {
    if (!takes_bias(info.op)) return invalid_value(op, "expected no bias, got one");
    LANEWISE_RETURN_ON_ERROR(check_input(op, "bias", bias));
  }
  const auto type_of = [](const ITensorInfo* tensor) {
    return tensor != nullptr ? tensor->data_type() : DataType::UNKNOWN;
  };
  const auto shape_of = [](const ITensorInfo* tensor) {
    return tensor != nullptr ? &tensor->tensor_shape() : nullptr;
  };
  DataType type = DataType::UNKNOWN;
  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(
      normalization_type(info.op, x->data_type(), type_of(weight), type_of(bias), type));
  LANEWISE_RETURN_ON_ERROR(
      normalization_shape(info, shape_of(x), shape_of(weight), shape_of(bias), shape));
  like.init({}, type);
  return check_output(op, "out", output, *shape, like);
}

}  // namespace

// Defined here so that value-initialising a kernel does not zero its storage.
CpuNormalizeKernel::CpuNormalizeKernel() = default;

void CpuNormalizeKernel::configure(const ITensorInfo* x, const ITensorInfo* weight,
                                   const ITensorInfo* bias, ITensorInfo* output,
                                   const NormalizationInfo& info) {
  TensorInfo like;
  check_arguments(x, weight, bias, output, info, like).throw_if_error();
  const TensorShape& shape = x->tensor_shape();
  fill_in_output(*output, shape, like);
  start(to_string(info.op));
  declare(Role::kOutput, ACL_DST, "out", *output);
  declare(Role::kInput, ACL_SRC_0, "x", *x);
  if (weight != nullptr) declare(Role::kSeparateInput, ACL_SRC_1, "weight", *weight);
  if (bias != nullptr) declare(Role::kSeparateInput, ACL_SRC_2, "bias", *bias);
  info_ = info;
  const Table& table = *ukernels::normalizers_for(isa());
  passes_ = like.data_type() == DataType::F64 ? &table.float64 : &table.float32;

  PerAxis<size_t> axes;
  group_axes(info, shape.size(), axes).throw_if_error();
  Window groups = Window::of(shape);
  plan_.reset();
  if (x->num_elements() > 0) {
    for (const size_t axis : axes) groups.set(axis, {0, shape[axis], shape[axis]});
    const ITensorInfo* const infos[] = {x, output, weight, bias};
    plan_.emplace(infos, axes, passes_->lanes, passes_of(info.op).overlapped.has_value());
  }
  // Each pass but the first takes about as long as a division.
  const size_t size = data_size_from_type(compute_type_for(like.data_type()));
  Cost each = moving(2 * size);
  each.operations = static_cast<double>(kDivisionCost * size * (passes_of(info.op).count - 1));
  finish(groups, output->strides_in_bytes(), each * x->num_elements());
}

int CpuNormalizeKernel::phase_count() const {
  return passes_of(info_.op).count + (is_norm() ? 1 : 0);
}

void CpuNormalizeKernel::compute(const KernelCall& call) const {
  require_configured_strides(call);
  GroupLoop::Tensors tensors{{}, {}, call.upcoming};
  for (size_t k = 0; k < operands().size(); ++k) {
    constexpr NormalizePlan::Operand kBySlot[] = {NormalizePlan::kX, NormalizePlan::kWeight,
                                                  NormalizePlan::kBias};
    const auto operand = k == 0 ? NormalizePlan::kOut : kBySlot[operands()[k].slot];
    tensors.infos[operand] = &configured(k);
    tensors.origins[operand] = call.origins[k];
  }
  const int64_t segments = segment_count();
  if (segments == 1) {
    const size_t least = std::max<size_t>(least_iterations(), plan_->groups_per_thread);
    return call.split(window_of(call), axis_spacing(), least, [&](const Window& part) {
      GroupLoop loop(*plan_, tensors, part, isa());
      run_groups(loop);
    });
  }
  // Each batch keeps a state for each segment, in each saved phase.
  const ThreadScratch saved(kSavedPhases * segments * GroupState::kFields *
                            plan_->state_pitch_of_all_batches());
  for (int phase = 0; phase < phase_count(); ++phase) {
    call.split(Window::of({is_checking(phase) ? 1 : segments}), {}, 1, [&](const Window& part) {
      GroupLoop loop(*plan_, tensors, window(), isa());
      run_segments(loop, phase, part[0], saved.data());
    });
  }
}

void CpuNormalizeKernel::run_groups(GroupLoop& loop) const {
  const PassSequence& sequence = passes_of(info_.op);
  const int last = sequence.count - 1;
  loop.for_each_batch([&] {
    if (sequence.overlapped && plan_->overlaps) {
      return loop.sweep(passes_->passes[*sequence.overlapped], 0, GroupLoop::kIsLast,
                        info_.epsilon);
    }
    for (int pass = 0; pass < last; ++pass) {
      run_pass(loop, pass, 0, plan_->piece_count);
      pass_at(loop, pass).finalize(loop.state(), plan_->group_size, info_.epsilon);
    }
    run_pass(loop, last, 0, plan_->piece_count, rescale_if_out_of_range(loop));
  });
}

const ukernels::GroupPass& CpuNormalizeKernel::pass_at(const GroupLoop& loop, int pass) const {
  const Table::PassId chosen = passes_of(info_.op).passes[pass];
  return passes_->passes[chosen == Table::kExp && !loop.keeps_results() ? Table::kExpSum : chosen];
}

void CpuNormalizeKernel::run_pass(GroupLoop& loop, int pass, int64_t first_piece, int64_t end_piece,
                                  bool is_rescaled) const {
  const bool is_last = pass == passes_of(info_.op).count - 1;
  const bool reads_results = is_rescaled || (is_last && info_.op == Normalization::kSoftmax);
  for (int64_t piece = first_piece; piece < end_piece; ++piece) {
    if (reads_results && !loop.keeps_results()) {
      loop.sweep(passes_->passes[is_rescaled ? Table::kRescale : Table::kExp], piece,
                 GroupLoop::kStartsTotals);
    }
    loop.sweep(pass_at(loop, pass), piece,
               (piece == first_piece ? GroupLoop::kStartsTotals : 0U) |
                   (reads_results ? GroupLoop::kReadsResults : 0U) |
                   (is_last ? GroupLoop::kIsLast : 0U));
  }
}

/// Given a norm's final statistics, measures the batch again if a group's squares overflowed or
/// underflowed. If so, the last pass must run as rescaled.
bool CpuNormalizeKernel::rescale_if_out_of_range(GroupLoop& loop) const {
  const GroupState& state = loop.state();
  if (!is_norm() || passes_->are_in_range(state)) return false;
  const int64_t pieces = plan_->piece_count;
  const ukernels::GroupPass& magnitude = passes_->passes[Table::kMagnitude];
  for (int64_t piece = 0; piece < pieces; ++piece) {
    loop.sweep(magnitude, piece, piece == 0 ? GroupLoop::kStartsTotals : 0U);
  }
  magnitude.finalize(state, plan_->group_size, info_.epsilon);
  for (int64_t piece = 0; piece < pieces && loop.keeps_results(); ++piece) {
    loop.sweep(passes_->passes[Table::kRescale], piece, 0);
  }
  // The pieces are added up by segment, as at first, so that the other groups keep their bits.
  const int64_t segments = plan_->segment_count;
  const int64_t bytes = GroupState::kFields * state.pitch;
  const ThreadScratch merged(bytes);
  const GroupState totals{merged.data(), state.pitch, state.groups};
  for (int pass = 0; pass < passes_of(info_.op).count - 1; ++pass) {
    for (int64_t segment = 0; segment < segments; ++segment) {
      run_pass(loop, pass, segment * pieces / segments, (segment + 1) * pieces / segments, true);
      if (segment == 0) std::memcpy(totals.data, state.data, bytes);
      if (segment > 0) pass_at(loop, pass).merge(totals, state.data);
    }
    std::memcpy(state.data, totals.data, bytes);
    pass_at(loop, pass).finalize_rescaled(state, plan_->group_size, info_.epsilon);
  }
  return true;
}

/// A phase is one pass. It finalizes the totals that the phase before left for every segment, and
/// leaves its own. A norm finalizes its last totals in a phase of their own, since it may then have
/// to read all of x again, before any thread overwrites that.
void CpuNormalizeKernel::run_segments(GroupLoop& loop, int phase, const Window::Dimension& segments,
                                      std::byte* scratch) const {
  const int64_t count = plan_->segment_count;
  const bool is_last = phase == phase_count() - 1;
  const int pass = is_last ? passes_of(info_.op).count - 1 : phase;
  loop.for_each_batch([&] {
    const GroupState& state = loop.state();
    const int64_t bytes = GroupState::kFields * state.pitch;
    const auto saved = [bytes, count, start = scratch](int by, int64_t segment) {
      return start + ((((by % kSavedPhases) * count) + segment) * bytes);
    };
    scratch += kSavedPhases * count * bytes;

    bool is_rescaled = false;
    if (phase > 0) std::memcpy(state.data, saved(phase - 1, 0), bytes);
    if (is_last && is_norm()) {
      is_rescaled = *saved(phase - 1, 1) != std::byte{0};
    } else if (phase > 0) {
      const ukernels::GroupPass& before = pass_at(loop, phase - 1);
      for (int64_t other = 1; other < count; ++other) before.merge(state, saved(phase - 1, other));
      before.finalize(state, plan_->group_size, info_.epsilon);
    }
    if (is_checking(phase)) {
      // It leaves one state, and in place of the second whether that is of rescaled groups.
      *saved(phase, 1) = static_cast<std::byte>(rescale_if_out_of_range(loop));
      std::memcpy(saved(phase, 0), state.data, bytes);
      return;
    }
    for (int64_t segment = segments.start(); segment < segments.end(); ++segment) {
      const int64_t pieces = plan_->piece_count;
      run_pass(loop, pass, segment * pieces / count, (segment + 1) * pieces / count, is_rescaled);
      if (!is_last) std::memcpy(saved(phase, segment), state.data, bytes);
    }
  });
}

}  // namespace lanewise
