#include "kernels/attention/cpu_attention_kernel.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/errors.h"
#include "core/tensor/view.h"
#include "kernels/attention/query_rows.h"
#include "kernels/common/box_grid.h"
#include "kernels/common/checks.h"

namespace lanewise {
namespace {

constexpr const char* kOp = "attention";

bool may_be_equal(int64_t a, int64_t b) {
  return a == b || a == kUnknownExtent || b == kUnknownExtent;
}

int64_t heads_in(const TensorShape& shape) { return shape.size() > 2 ? shape.end()[-3] : 1; }

ukernels::Matrix matrix_of(const Elements& tensor, size_t row_axis, std::byte* data = nullptr) {
  return {data, tensor.strides[row_axis], tensor.strides.end()[-1]};
}

}  // namespace

DataType CpuAttentionKernel::result_type(DataType q, DataType k, DataType v, DataType mask,
                                         const AttentionOptions& options) {
  if (!is_data_type_float(q) || !is_data_type_float(k) || !is_data_type_float(v))
    throw Error(invalid_type(kOp, "expected floats for q, k and v, got ", q, ", ", k, " and ", v));
  // Integers could mean either kind of mask.
  if (mask != DataType::UNKNOWN && mask != DataType::BOOL && !is_data_type_float(mask))
    throw Error(invalid_type(kOp, "expected bools or floats for mask, got ", mask));
  const DataType type = promote_types(promote_types(q, k), v);
  const double largest = type == DataType::F64 ? std::numeric_limits<double>::max()
                                               : std::numeric_limits<float>::max();
  if (options.scale && !(std::abs(*options.scale) <= largest))
    throw Error(invalid_value(kOp, "expected a finite scale, got ", *options.scale));
  return type;
}

ShapeOut CpuAttentionKernel::result_shape(ShapeIn q, ShapeIn k, ShapeIn v, ShapeIn mask) {
  for (const ShapeIn each : {q, k, v}) {
    if (each != nullptr && each->size() < 2)
      throw Error(
          invalid_value(kOp, "expected q, k and v of shape (..., length, size), got ", *each));
  }
  if (q == nullptr || k == nullptr || v == nullptr) return std::nullopt;
  if (!may_be_equal(q->end()[-1], k->end()[-1]))
    throw Error(invalid_value(kOp, "expected q and k of one size, got ", *q, " and ", *k));
  if (!may_be_equal(k->end()[-2], v->end()[-2]))
    throw Error(invalid_value(kOp, "expected k and v of one length, got ", *k, " and ", *v));
  ShapeOut shape = TensorShape(q->begin(), q->size() - 2);
  for (const ShapeIn each : {k, v}) {
    TensorShape batch(each->begin(), each->size() - 2);
    const int64_t heads = heads_in(*each);
    // Each head may serve a group of q's.
    if (heads > 1 && heads_in(*q) > 1 && heads_in(*q) % heads != 0)
      throw Error(invalid_value(kOp, "expected the heads of k and v to divide the ", heads_in(*q),
                                " of q, got ", heads));
    if (heads > 1 && heads_in(*q) != 1) batch.end()[-1] = 1;
    broadcast_shape(kOp, each == k ? "the batch of k" : "the batch of v", &batch, shape)
        .throw_if_error();
  }
  shape->push_back(q->end()[-2]);
  shape->push_back(k->end()[-2]);
  for (size_t back = 1; mask != nullptr && back <= mask->size(); ++back) {
    const int64_t extent = *(mask->end() - back);
    if (back > shape->size() || (extent != 1 && !may_be_equal(extent, *(shape->end() - back))))
      throw Error(
          invalid_value(kOp, "expected a mask that broadcasts to ", *shape, ", got ", *mask));
  }
  shape->end()[-1] = v->end()[-1];
  return shape;
}

void CpuAttentionKernel::configure(const ITensorInfo* q, const ITensorInfo* k, const ITensorInfo* v,
                                   const ITensorInfo* mask, ITensorInfo* output,
                                   const AttentionOptions& options, const FusedProgram* fused) {
  const std::pair<const char*, const ITensorInfo*> inputs[] = {
      {"q", q}, {"k", k}, {"v", v}, {"mask", mask}};
  const int count = mask != nullptr ? 4 : 3;
  for (int i = 0; i < count; ++i)
    check_input(kOp, inputs[i].first, inputs[i].second).throw_if_error();
  const DataType type =
      result_type(q->data_type(), k->data_type(), v->data_type(),
                  mask != nullptr ? mask->data_type() : DataType::UNKNOWN, options);
  const TensorShape shape =
      *result_shape(&q->tensor_shape(), &k->tensor_shape(), &v->tensor_shape(),
                    mask != nullptr ? &mask->tensor_shape() : nullptr);
  check_output_like(kOp, output, shape, type, *q);
  start(kOp);
  declare(Role::kOutput, ACL_DST, "out", *output);
  for (int i = 0; i < count; ++i)
    declare(Role::kSeparateInput, ACL_SRC + i, inputs[i].first, *inputs[i].second);
  options_ = options;
  const int64_t size = q->tensor_shape().end()[-1];
  if (!options.scale)
    options_.scale = 1 / std::sqrt(static_cast<double>(std::max<int64_t>(size, 1)));
  method_ = GemmMethod(isa(), compute_type_for(type), size);
  epilogue_.emplace(isa(), method_.type, type, std::nullopt, fused);
  lane_axis_ = shape.size() - 2;
  tile_ = method_.kernels->tile_cols;
  has_rows_ = false;
  // A lone query, as in decoding, shares its tile with those of the heads that have its keys.
  if (shape.size() > 2 && shape[lane_axis_] == 1 && output->num_elements() > 0) {
    const int64_t heads = shape[--lane_axis_];
    const int64_t group =
        std::gcd(heads / heads_in(k->tensor_shape()), heads / heads_in(v->tensor_shape()));
    tile_ = group <= tile_ ? group : std::gcd(group, tile_);
    has_rows_ = tile_ <= QueryRows::kMost && size > 0 && k->tensor_shape().end()[-2] > 0;
  }

  Cost cost = epilogue_->cost() * output->num_elements();
  if (output->num_elements() > 0) {
    // A score's exponential takes as long as this many products.
    constexpr double kSoftmaxCost = 16;
    const int64_t queries = output->num_elements() / shape.end()[-1];
    const double lanes =
        has_rows_ ? 2
                  : std::max(1.0, method_.kernels->lanes /
                                      static_cast<double>(std::min(tile_, shape[lane_axis_])));
    cost += method_.cost(
        lanes * static_cast<double>(queries) * static_cast<double>(k->tensor_shape().end()[-2]) *
        (kSoftmaxCost + static_cast<double>(size) + static_cast<double>(shape.end()[-1])));
  }
  if (has_rows_) cost += moving(k->element_size()) * (k->num_elements() + v->num_elements());
  finish(Window::of(shape), output->strides_in_bytes(), cost);
}

void CpuAttentionKernel::compute(const KernelCall& call) const {
  const Window& window = window_of(call);
  const TensorShape& whole = configured(kOut).tensor_shape();
  const size_t rank = whole.size();
  const auto input = [&](size_t index) {
    if (index == operands().size())
      return Elements{nullptr, DataType::UNKNOWN, Strides::filled(rank, 0)};
    return elements_of(info_in(call, index), call.origins[index], rank);
  };
  const Elements q = input(kQ);
  const Elements k = input(kK);
  const Elements v = input(kV);
  const Elements mask = input(kMask);
  const Targets targets = epilogue_->targets(call, info_in(call, kOut), operands().size());
  const TensorShape shape = shape_of(window);
  const HeadLayout layout{{matrix_of(q, lane_axis_), matrix_of(k, rank - 2), matrix_of(v, rank - 2),
                           matrix_of(mask, lane_axis_)},
                          q.type,
                          k.type,
                          v.type,
                          mask.type,
                          method_.depth,
                          shape[rank - 1],
                          *options_.scale,
                          options_.hidden_score,
                          options_.undefined_weights};

  // Tiles lie on one grid over all the queries, so that no window changes which keys one takes.
  const int64_t first_query = window[lane_axis_].start();
  const int64_t skipped = first_query % tile_;
  BoxGrid grid(shape);
  grid.whole[lane_axis_] += skipped;
  std::fill(grid.box.begin(), grid.box.end() - 1, 1);
  grid.box[lane_axis_] = std::min(tile_, grid.whole[lane_axis_]);
  // A lone query is the last, and so sees every key.
  const bool is_causal = options_.is_causal && whole[rank - 2] > 1;
  const int64_t keys = configured(kK).tensor_shape().end()[-2];
  const int64_t past = keys - whole[rank - 2];

  share_tasks(call, cost(), grid.count(), [&](int64_t begin, int64_t end) {
    std::optional<QueryRows> rows;
    std::optional<QueryTile> queries;
    if (has_rows_) rows.emplace(method_, layout, tile_, keys);
    if (!has_rows_) queries.emplace(method_, layout);
    for (int64_t task = begin; task < end; ++task) {
      Box box = grid[task];
      const int64_t tile_end = first_query - skipped + box.start[lane_axis_] + tile_;
      (box.start[lane_axis_] == 0 ? box.shape : box.start)[lane_axis_] -= skipped;
      Coordinates at(box.start.begin(), rank - 1);
      for (size_t axis = 0; axis < at.size(); ++axis) at[axis] += window[axis].start();
      const auto head_of = [&](const Elements& tensor, size_t index, int64_t feature) {
        Coordinates own = at;
        own[rank - 2] = 0;
        own.push_back(feature);
        if (rank > 2) own[rank - 3] /= whole[rank - 3] / heads_in(configured(index).tensor_shape());
        return matrix_of(tensor, rank - 2, tensor.address(own));
      };
      const Head head{matrix_of(q, lane_axis_, q.address(at)), head_of(k, kK, 0),
                      head_of(v, kV, window[rank - 1].start()),
                      matrix_of(mask, lane_axis_, mask.address(at))};
      const ukernels::Matrix results =
          rows        ? rows->attend(head, box.shape[lane_axis_])
          : is_causal ? queries->attend(head, box.shape[lane_axis_],
                                        std::min(keys, tile_end + past), at[rank - 2] + past)
                      : queries->attend(head, box.shape[lane_axis_], keys, keys);
      Elements sums{results.data, method_.type, Strides::filled(rank, results.col_stride)};
      sums.strides[lane_axis_] = results.row_stride;
      epilogue_->run(box.start, box.shape, sums, targets);
    }
  });
}

}  // namespace lanewise
