#include "kernels/normalize/cpu_normalize_kernel.h"

#include <algorithm>
#include <cstring>

#include "core/errors.h"
#include "core/platform/thread_scratch.h"
#include "kernels/common/checks.h"
#include "kernels/normalize/group_loop.h"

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

constexpr const char* kNames[] = {"x", "out", "weight", "bias"};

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

// Defined here so that value-initialising a kernel does not zero every unused axis.
CpuNormalizeKernel::CpuNormalizeKernel() = default;

Status CpuNormalizeKernel::validate(const ITensorInfo* x, const ITensorInfo* weight,
                                    const ITensorInfo* bias, const ITensorInfo* output,
                                    const NormalizationInfo& info) {
  TensorInfo like;
  return check_arguments(x, weight, bias, output, info, like);
}

void CpuNormalizeKernel::configure(const ITensorInfo* x, const ITensorInfo* weight,
                                   const ITensorInfo* bias, ITensorInfo* output,
                                   const NormalizationInfo& info) {
  TensorInfo like;
  check_arguments(x, weight, bias, output, info, like).throw_if_error();
  const TensorShape& shape = x->tensor_shape();
  fill_in_output(*output, shape, like);
  const ITensorInfo* const operands[] = {x, output, weight, bias};
  for (int k = 0; k < NormalizePlan::kOperandCount; ++k) {
    operands_[k] = operands[k] != nullptr ? TensorInfo(*operands[k]) : TensorInfo();
  }
  info_ = info;
  isa_ = get_isa();
  phase_ = 0;
  const Table& table = *ukernels::normalizers_for(isa_);
  passes_ = like.data_type() == DataType::F64 ? &table.float64 : &table.float32;

  PerAxis<size_t> axes;
  group_axes(info, shape.size(), axes).throw_if_error();
  groups_ = Window::of(shape);
  plan_.reset();
  if (x->num_elements() > 0) {
    for (const size_t axis : axes) groups_.set(axis, {0, shape[axis], shape[axis]});
    plan_.emplace(operands, axes, passes_->lanes, passes_of(info.op).overlapped.has_value());
  }
  if (has_segments()) return IKernel::configure(Window::of({plan_->segment_count}));
  IKernel::configure(groups_, output->strides_in_bytes());
}

int CpuNormalizeKernel::phase_count() const {
  return has_segments() ? passes_of(info_.op).count + (is_norm() ? 1 : 0) : 1;
}

void CpuNormalizeKernel::set_phase(int phase) {
  if (phase < 0 || phase >= phase_count()) {
    throw Error(invalid_value(name(), "expected a phase below ", phase_count(), ", got ", phase));
  }
  phase_ = phase;
  if (has_segments())
    IKernel::configure(Window::of({is_checking_phase() ? 1 : plan_->segment_count}));
}

TensorInfo CpuNormalizeKernel::scratch_info() const {
  if (!has_segments()) return {{0}, DataType::U8};
  // Each batch keeps a state for each segment, in each saved phase.
  const int64_t states = kSavedPhases * plan_->segment_count;
  return {{states * GroupState::kFields * plan_->state_pitch_of_all_batches()}, DataType::U8};
}

void CpuNormalizeKernel::run_op(ITensorPack& tensors, const Window& window,
                                const ThreadInfo& /*info*/) {
  check_window(window);
  const char* op = to_string(info_.op);
  PackReader pack(op, tensors);
  const auto optional = [&](int slot, NormalizePlan::Operand k) {
    if (!operands_[k].is_initialized()) return static_cast<const ITensor*>(nullptr);
    return &pack.input(slot, kNames[k], operands_[k], PackReader::InPlace::kRefused);
  };
  const ITensor* x = &pack.input(ACL_SRC_0, "x", operands_[NormalizePlan::kX]);
  const ITensor* weight = optional(ACL_SRC_1, NormalizePlan::kWeight);
  const ITensor* bias = optional(ACL_SRC_2, NormalizePlan::kBias);
  const ITensor* output = &pack.output(ACL_DST, "out", operands_[NormalizePlan::kOut]);
  const ITensor* const operands[] = {x, output, weight, bias};
  if (window.num_iterations_total() == 0) return;
  for (int k = 0; k < NormalizePlan::kOperandCount; ++k) {
    if (operands[k] == nullptr) continue;
    const Strides& strides = operands[k]->info()->strides_in_bytes();
    if (strides == operands_[k].strides_in_bytes()) continue;
    throw Error(invalid_value(op, "expected ", kNames[k], " with strides ",
                              operands_[k].strides_in_bytes(), ", got ", strides));
  }

  GroupLoop loop(*plan_, operands, isa_);
  if (has_segments()) {
    const ITensor& scratch = pack.output(ACL_INT, "scratch", scratch_info());
    return run_segments(loop, window[0], reinterpret_cast<std::byte*>(scratch.buffer()));
  }
  const PassSequence& sequence = passes_of(info_.op);
  const int last = sequence.count - 1;
  loop.for_each_batch(window, [&] {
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
void CpuNormalizeKernel::run_segments(GroupLoop& loop, const Window::Dimension& segments,
                                      std::byte* scratch) const {
  const int64_t count = plan_->segment_count;
  const bool is_last = phase_ == phase_count() - 1;
  const int pass = is_last ? passes_of(info_.op).count - 1 : phase_;
  loop.for_each_batch(groups_, [&] {
    const GroupState& state = loop.state();
    const int64_t bytes = GroupState::kFields * state.pitch;
    const auto saved = [bytes, count, start = scratch](int phase, int64_t segment) {
      return start + ((((phase % kSavedPhases) * count) + segment) * bytes);
    };
    scratch += kSavedPhases * count * bytes;

    bool is_rescaled = false;
    if (phase_ > 0) std::memcpy(state.data, saved(phase_ - 1, 0), bytes);
    if (is_last && is_norm()) {
      is_rescaled = *saved(phase_ - 1, 1) != std::byte{0};
    } else if (phase_ > 0) {
      const ukernels::GroupPass& before = pass_at(loop, phase_ - 1);
      for (int64_t other = 1; other < count; ++other) before.merge(state, saved(phase_ - 1, other));
      before.finalize(state, plan_->group_size, info_.epsilon);
    }
    if (is_checking_phase()) {
      // It leaves one state, and in place of the second whether that is of rescaled groups.
      *saved(phase_, 1) = static_cast<std::byte>(rescale_if_out_of_range(loop));
      std::memcpy(saved(phase_, 0), state.data, bytes);
      return;
    }
    for (int64_t segment = segments.start(); segment < segments.end(); ++segment) {
      const int64_t pieces = plan_->piece_count;
      run_pass(loop, pass, segment * pieces / count, (segment + 1) * pieces / count, is_rescaled);
      if (!is_last) std::memcpy(saved(phase_, segment), state.data, bytes);
    }
  });
}

size_t CpuNormalizeKernel::get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const {
  if (!plan_ || has_segments()) return default_mws;
  // Each pass costs about as much as moving an element in and out.
  const size_t bytes = data_size_from_type(plan_->compute_type) * passes_of(info_.op).count;
  const size_t elements = iterations_worth_a_thread(bytes);
  return std::max<size_t>(elements / plan_->group_size, plan_->groups_per_thread);
}

}  // namespace lanewise
