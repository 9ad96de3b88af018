#include "kernels/top_k/cpu_top_k_kernel.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/errors.h"
#include "core/platform/thread_scratch.h"
#include "core/rules/elementwise_types.h"
#include "core/tensor/view.h"
#include "kernels/common/box_grid.h"
#include "kernels/common/checks.h"
#include "kernels/elementwise/epilogue.h"
#include "ukernels/top_k/top_k.h"

namespace lanewise {
namespace {

constexpr const char* kOp = "top_k";

/// Finds the largest elements of rows, as type T. A vector search passes over all that cannot beat
/// the k-th largest so far, which soon is nearly all.
template <class T>
class Selector {
 public:
  struct Candidate {
    T value;
    int64_t index;
  };

  Selector(Isa isa, ukernels::FindAbove find, DataType type, int64_t k)
      : isa_(isa),
        find_(find),
        type_(type),
        k_(k),
        candidates_(((2 * k) + kChunk) * sizeof(Candidate)),
        chunk_(kChunk * sizeof(T)),
        positions_(kChunk * sizeof(int32_t)) {}

  /// Gives k of them, in order.
  const Candidate* select(const Elements& row, int64_t length) {
    Candidate* const best = candidates_.as<Candidate>();
    const bool is_sorted = k_ <= kFew;
    int64_t count = 0;
    T threshold{};
    // Chunks grow, since the threshold rises ever more slowly.
    for (int64_t start = 0, size = 0; start < length; start += size) {
      size = std::min({start < k_ ? k_ - start : std::max(start, kWidestVector - start), kChunk,
                       length - start});
      const std::byte* values = row.data + (start * row.strides[0]);
      if (row.type != type_ || row.strides[0] != int64_t{sizeof(T)}) {
        convert(isa_, {size}, {row.address({start}), row.type, row.strides},
                {chunk_.data(), type_, {sizeof(T)}});
        values = chunk_.data();
      }
      auto* const positions = positions_.as<int32_t>();
      const int64_t found = start < k_ ? size : find_(values, size, &threshold, positions);
      for (int64_t i = 0; i < found; ++i) {
        const int64_t position = start < k_ ? i : positions[i];
        Candidate next{{}, start + position};
        std::memcpy(&next.value, values + (position * sizeof(T)), sizeof(T));
        is_sorted ? insert(next, best, count) : void(best[count++] = next);
      }
      if (count < k_ || (!is_sorted && start >= k_ && count < 2 * k_)) continue;
      if (!is_sorted) std::nth_element(best, best + k_ - 1, best + count, ComesFirst());
      count = k_;
      threshold = best[k_ - 1].value;
      if (is_nan(threshold)) break;
    }
    if (!is_sorted) {
      std::nth_element(best, best + k_ - 1, best + count, ComesFirst());
      std::sort(best, best + k_, ComesFirst());
    }
    return best;
  }

 private:
  static constexpr int64_t kChunk = 2048;
  /// So few are kept in order all along.
  static constexpr int64_t kFew = 64;

  static bool is_nan(T value) {
    return std::is_floating_point_v<T> && std::isnan(static_cast<double>(value));
  }
  static bool beats(T a, T b) { return !(a <= b) && !is_nan(b); }
  struct ComesFirst {
    bool operator()(const Candidate& a, const Candidate& b) const {
      return a.index < b.index ? !beats(b.value, a.value) : beats(a.value, b.value);
    }
  };

  /// Candidates come by rising index.
  void insert(const Candidate& next, Candidate* best, int64_t& count) const {
    int64_t place = count;
    for (; place > 0 && beats(next.value, best[place - 1].value); --place)
      best[place] = best[place - 1];
    best[place] = next;
    count = std::min(count + 1, k_);
  }

  Isa isa_;
  ukernels::FindAbove find_;
  DataType type_;
  int64_t k_;
  ThreadScratch candidates_;
  ThreadScratch chunk_;
  ThreadScratch positions_;
};

}  // namespace

ShapeOut CpuTopKKernel::result_shape(ShapeIn x, DataType type, int64_t k, int64_t axis) {
  check_numeric(kOp, "x", type).throw_if_error();
  if (k < 0) throw Error(invalid_value(kOp, "expected k of at least 0, got ", k));
  if (x == nullptr) return std::nullopt;
  size_t along = 0;
  normalize_axis(kOp, axis, x->size(), along).throw_if_error();
  TensorShape shape = *x;
  if (shape[along] != kUnknownExtent && k > shape[along])
    throw Error(invalid_value(kOp, "expected k of at most ", shape[along], " for shape ", shape,
                              ", got ", k));
  shape[along] = k;
  return shape;
}

void CpuTopKKernel::configure(const ITensorInfo* x, ITensorInfo* values, ITensorInfo* indices,
                              int64_t k, int64_t axis) {
  check_input(kOp, "x", x).throw_if_error();
  const TensorShape shape = *result_shape(&x->tensor_shape(), x->data_type(), k, axis);
  check_output_like(kOp, values, shape, x->data_type(), *x);
  check_output_like(kOp, indices, shape, DataType::S64, *x);
  axis_ = axis < 0 ? axis + shape.size() : axis;
  start(kOp);
  declare(Role::kOutput, ACL_DST_0, "values", *values);
  declare(Role::kOutput, ACL_DST_1, "indices", *indices);
  declare(Role::kSeparateInput, ACL_SRC, "x", *x);
  // Each result is the last of several candidates, with a mispredicted branch for each.
  constexpr size_t kResultBytes = 2048;
  Cost cost = moving(kResultBytes) * values->num_elements();
  if (k > 0) cost += moving(x->element_size()) * x->num_elements();
  finish(Window::of(shape), values->strides_in_bytes(), cost);
}

void CpuTopKKernel::compute(const KernelCall& call) const {
  const Window& window = window_of(call);
  const auto operand = [&](size_t k) {
    return elements_of(info_in(call, k), call.origins[k], window.num_dimensions());
  };
  const Elements x = operand(kX);
  const Elements values = operand(kValues);
  const Elements indices = operand(kIndices);
  BoxGrid rows(shape_of(window));
  rows.box = TensorShape::filled(rows.box.size(), 1);
  rows.whole[axis_] = 1;

  const auto select_as = [&](auto zero, DataType type, ukernels::FindAbove find) {
    share_tasks(call, cost(), rows.count(), [&](int64_t begin, int64_t end) {
      Selector<decltype(zero)> selector(isa(), find, type, window[axis_].end());
      for (int64_t task = begin; task < end; ++task) {
        Coordinates at = rows[task].start;
        for (size_t axis = 0; axis < at.size(); ++axis)
          at[axis] += axis != axis_ ? window[axis].start() : 0;
        const Elements row{x.address(at), x.type, {x.strides[axis_]}};
        const auto* best = selector.select(row, configured(kX).tensor_shape()[axis_]);
        std::byte* const value = values.address(at);
        std::byte* const index = indices.address(at);
        for (int64_t rank = window[axis_].start(); rank < window[axis_].end(); ++rank) {
          std::memcpy(value + (rank * values.strides[axis_]),
                      row.data + (best[rank].index * row.strides[0]), x.size());
          std::memcpy(index + (rank * indices.strides[axis_]), &best[rank].index, sizeof(int64_t));
        }
      }
    });
  };
  const ukernels::TopKTable& table = *ukernels::top_ks_for(isa());
  if (x.type == DataType::F64) return select_as(double{}, x.type, table.f64);
  if (is_data_type_float(x.type)) return select_as(float{}, DataType::F32, table.f32);
  if (x.type == DataType::U64) return select_as(uint64_t{}, x.type, table.u64);
  if (x.type == DataType::S64 || x.type == DataType::U32)
    return select_as(int64_t{}, DataType::S64, table.s64);
  select_as(int32_t{}, DataType::S32, table.s32);
}

}  // namespace lanewise
