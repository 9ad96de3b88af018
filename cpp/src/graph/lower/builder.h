#pragma once

#include <functional>
#include <map>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graph/ir/schedule.h"
#include "graph/lower/lazy_tensor.h"

namespace lanewise::graph {

/// Makes lazy values of others, and adds a step to its schedule only where one must be put in
/// memory. An operand that is put there is changed to a load, so that later uses find it.
class Builder {
 public:
  using Combine = std::function<ExprId(const ExprPool::Inputs&)>;
  /// A value, and where its elements go.
  using Store = std::pair<LazyTensor, Access>;

  /// Buffers and steps are costly to move, so room is made for a graph of this size.
  explicit Builder(size_t vertices) {
    schedule_.buffers.reserve(vertices);
    schedule_.steps.reserve(vertices);
  }

  ExprPool& exprs() { return exprs_; }
  const ExprPool& exprs() const { return exprs_; }

  Access add_buffer(Buffer::Kind kind, const ITensorInfo& info, ConstantPtr constant = nullptr);
  /// `offset` goes from the input's element (0, ..., 0) to the output's.
  void add_overlap(BufferId input, BufferId output, std::optional<int64_t> offset);
  bool overlaps_an_input(BufferId output) const {
    return !schedule_.buffers[output].aliases.empty();
  }
  /// Dense, with its axes in the order of these strides, or else in C order.
  Access temporary(const TensorShape& shape, DataType type, const Strides& order = {});
  /// `home` if that has the type and is free to be written, and else a temporary.
  Access place_for(const std::optional<Access>& home, const TensorShape& shape, DataType type,
                   const Strides& order = {});
  bool is_filled(BufferId output) const { return filled_outputs_.count(output) != 0; }

  LazyTensor load(const Access& access, const TensorShape& shape);
  LazyTensor constant(const ConstantPtr& tensor);
  LazyTensor scalar(double value, DataType type);
  /// Broadcasts the operands to `shape`, and combines their expressions.
  LazyTensor combine(const std::vector<LazyTensor*>& operands, const TensorShape& shape,
                     DataType type, const Combine& combine_exprs);
  LazyTensor apply(Op op, const std::vector<LazyTensor*>& operands, const TensorShape& shape);
  LazyTensor cast(LazyTensor& value, DataType type, ConvertPolicy policy = ConvertPolicy::WRAP);
  LazyTensor view(LazyTensor& base, const Selection& selection);
  LazyTensor update(LazyTensor& base, const LazyTensor& value, const Selection& selection);

  /// Null unless the value is one load.
  const Access* stored(const LazyTensor& value) const;
  /// Strides that tell the order in which to compute the value: that of its loads in memory, unless
  /// they allow longer rows.
  Strides order_of(const LazyTensor& value) const;
  /// The same elements, from copies of those loads that would keep its rows short. Nothing if they
  /// are long already, or the copies would be large.
  std::optional<LazyTensor> with_long_rows(const LazyTensor& value);
  /// What computing an element costs, in additions.
  int64_t cost_of(const LazyTensor& value) const;
  /// Puts the value in memory unless it is there.
  Access keep(LazyTensor& value);
  /// The same, dense and in C order.
  Access keep_dense(LazyTensor& value);
  /// For a value whose expressions are about to be copied with other loads. A loop of views would
  /// otherwise copy ever larger ones.
  void keep_if_large(LazyTensor& value);
  /// Computes only what is needed of it.
  void keep_needed(LazyTensor& value);
  /// Computes the value now if deferring it would keep temporaries live that are much larger.
  void release_temporaries(LazyTensor& value);
  /// If the value is a temporary with a few elements replaced, stores it as a copy, which may be
  /// elided, and then those elements.
  bool store_by_patching(const LazyTensor& value, const Access& place);
  /// None of the values may load what these stores write, and no two may write one element.
  void store(const std::vector<Store>& stores);

  /// For the vertex that is being lowered.
  void add_step(Step step);
  /// Values that lowerings have made and may want again, by keys of their own.
  std::map<std::vector<int64_t>, LazyTensor>& known() { return known_; }

  /// Without the steps whose results nothing reads.
  Schedule finish();

 private:
  Access keep_in(LazyTensor& value, const Access& place);
  /// Each once.
  std::vector<BufferId> temporaries_of(const LazyTensor& value) const;
  bool loads_temporary(const LazyTensor& value, BufferId buffer) const;

  ExprPool exprs_;
  Schedule schedule_;
  std::map<std::vector<int64_t>, LazyTensor> known_;
  std::unordered_set<BufferId> filled_outputs_;
  /// Of all temporaries so far.
  double temporary_elements_ = 0;
};

}  // namespace lanewise::graph
