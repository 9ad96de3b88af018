#include "kernels/reduce/shared_reduction.h"

#include <atomic>
#include <cstring>
#include <new>
#include <utility>

#include "core/errors.h"
#include "kernels/common/checks.h"
#include "kernels/reduce/tile_reducer.h"

namespace lanewise {
namespace {

using Sweep = TileReducer::Sweep;
using Tile = TileReducer::Tile;

// With fewer outputs than this, a thread's share would not fill its vectors and cache lines.
constexpr int64_t kOutputsWorthSplitting = 16;

/// A counter on a cache line of its own, then the means, then the values and extras of each part.
class Scratch {
 public:
  Scratch(const ITensor& tensor, int64_t outputs)
      : memory_(reinterpret_cast<std::byte*>(tensor.buffer())), outputs_(outputs) {}

  static int64_t size(int64_t parts, int64_t outputs) {
    return kCounterBytes + ((1 + (2 * parts)) * outputs * ukernels::kTotalSize);
  }

  void start(int64_t parts) const { new (memory_) std::atomic<int64_t>(parts); }
  /// Later parts cannot change the result, and may have been skipped.
  int64_t parts_needed() const { return counter().load(std::memory_order_relaxed); }
  void need_at_most(int64_t parts) const {
    for (int64_t needed = parts_needed(); parts < needed;) {
      if (counter().compare_exchange_weak(needed, parts)) return;
    }
  }

  std::byte* means(const Tile& tile) const { return at(kCounterBytes, tile); }
  ukernels::Totals totals(const Tile& tile, int64_t part) const {
    std::byte* values = at(size(part, outputs_), tile);
    return {values, values + (outputs_ * ukernels::kTotalSize)};
  }

 private:
  static constexpr int64_t kCounterBytes = 64;

  std::atomic<int64_t>& counter() const {
    return *std::launder(reinterpret_cast<std::atomic<int64_t>*>(memory_));
  }
  std::byte* at(int64_t array, const Tile& tile) const {
    return memory_ + array + (tile.outputs_before * ukernels::kTotalSize);
  }

  std::byte* memory_;
  int64_t outputs_;
};

/// What the steps have in common.
struct Job {
  Job(const ReductionConfig& given, const ITensorInfo& from, AxisSet axes, const ITensorInfo& to)
      : config(given),
        x(from),
        output(to),
        layout(config, x, axes, output, Window::of(output.tensor_shape())),
        scratch({Scratch::size(layout.part_count(), output.num_elements())}, DataType::U8),
        ends_early(config.can_stop_early && layout.tile_count() == 1) {}

  ReductionConfig config;
  TensorInfo x, output;
  ReductionLayout layout;
  TensorInfo scratch;
  bool ends_early;
};

/// Its window is over parts and tiles.
class PhaseKernel final : public ICPPKernel {
 public:
  enum class Kind { kStart, kReduceParts, kMergeParts };

  PhaseKernel(std::shared_ptr<const Job> job, Kind kind, Sweep sweep)
      : job_(std::move(job)), kind_(kind), sweep_(sweep) {
    configure(Window::of(
        {kind == Kind::kReduceParts ? job_->layout.part_count() : 1, job_->layout.tile_count()}));
  }

  void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& /*info*/) override {
    check_window(window);
    const char* op = to_string(job_->config.op);
    PackReader pack(op, tensors);
    const ITensor& x = pack.input(ACL_SRC, "x", job_->x, PackReader::InPlace::kRefused);
    const ITensor& output = pack.output(ACL_DST, "out", job_->output);
    const Scratch scratch(pack.output(ACL_INT, "scratch", job_->scratch),
                          job_->output.num_elements());
    if (x.info()->strides_in_bytes() != job_->x.strides_in_bytes() ||
        output.info()->strides_in_bytes() != job_->output.strides_in_bytes()) {
      throw Error(invalid_value(op, "expected the strides that were configured"));
    }
    if (kind_ == Kind::kStart) return scratch.start(job_->layout.part_count());

    TileReducer reducer(job_->config, job_->layout);
    for (int64_t part = window[0].start(); part < window[0].end(); ++part) {
      for (int64_t index = window[1].start(); index < window[1].end(); ++index) {
        const Tile tile = job_->layout.tile(index, x, output);
        kind_ == Kind::kReduceParts ? reduce_part(reducer, tile, part, scratch)
                                    : merge_parts(reducer, tile, scratch);
      }
    }
  }

  size_t get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const override {
    const ITensorInfo& read = kind_ == Kind::kReduceParts ? job_->x : job_->scratch;
    return iterations_worth_a_thread(read.num_elements() * read.element_size() /
                                     window().num_iterations_total());
  }

  const char* name() const override { return "SharedReduction"; }

 private:
  int64_t parts_needed(const Scratch& scratch) const {
    return job_->ends_early ? scratch.parts_needed() : job_->layout.part_count();
  }

  void reduce_part(TileReducer& reducer, const Tile& tile, int64_t part, Scratch scratch) const {
    if (part >= parts_needed(scratch)) return;
    if (sweep_ == Sweep::kSquares) reducer.set_means(scratch.means(tile), tile.width);
    const ukernels::Totals totals = reducer.reduce_part(tile, part, sweep_);
    reducer.copy(scratch.totals(tile, part), totals, tile.width);
    if (job_->ends_early && reducer.are_final(totals, tile.width)) scratch.need_at_most(part + 1);
  }

  void merge_parts(TileReducer& reducer, const Tile& tile, Scratch scratch) const {
    const ukernels::Totals whole = scratch.totals(tile, 0);
    for (int64_t part = 1; part < parts_needed(scratch); ++part) {
      reducer.merge(whole, scratch.totals(tile, part), tile.width);
    }
    if (!takes_ddof(job_->config.op) || sweep_ == Sweep::kSquares)
      return reducer.finish(tile, whole);
    reducer.take_means(whole, tile.width);
    std::memcpy(scratch.means(tile), whole.values, tile.width * ukernels::kTotalSize);
  }

  std::shared_ptr<const Job> job_;
  Kind kind_;
  Sweep sweep_;
};

}  // namespace

SharedReduction share_reduction(const ReductionConfig& config, const ITensorInfo& x, AxisSet axes,
                                const ITensorInfo& output, int threads) {
  const auto job = std::make_shared<const Job>(config, x, axes, output);
  const int64_t parts = job->layout.part_count();
  const int64_t pieces = parts * job->layout.tile_count();
  if (parts == 1 ||
      (pieces < threads && output.num_elements() >= pieces * kOutputsWorthSplitting)) {
    return {};
  }
  SharedReduction shared{{}, job->scratch};
  const auto add = [&](PhaseKernel::Kind kind, Sweep sweep) {
    shared.steps.push_back(std::make_unique<PhaseKernel>(job, kind, sweep));
  };
  if (job->ends_early) add(PhaseKernel::Kind::kStart, Sweep::kFirst);
  for (const Sweep sweep : {Sweep::kFirst, Sweep::kSquares}) {
    if (sweep == Sweep::kSquares && !takes_ddof(config.op)) break;
    add(PhaseKernel::Kind::kReduceParts, sweep);
    add(PhaseKernel::Kind::kMergeParts, sweep);
  }
  return shared;
}

}  // namespace lanewise
