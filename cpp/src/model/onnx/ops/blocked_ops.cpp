// Microsoft's operators on weights that are quantized in blocks.

#include "core/rules/promotion.h"
#include "model/lower/products.h"
#include "model/lower/quantized.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

int64_t block_size_of(const NodeContext& at, std::optional<int64_t> usual = {}) {
  const int64_t size = at.positive("block_size", usual);
  if (size < 16 || (size & (size - 1)) != 0)
    expected("a block_size that is a power of two from 16 up, got ", size);
  return size;
}

BlockedWeights blocked_weights(const NodeContext& at, Symbol codes, Symbol scales,
                               Symbol zero_points) {
  const auto bits = static_cast<int>(at.integer("bits", 4));
  const int64_t cols = at.positive("N");
  const int64_t blocks = ((at.positive("K") - 1) / block_size_of(at)) + 1;
  if (codes.type() != DataType::U8) expected("uint8 for B, got ", codes.type());
  if (zero_points && zero_points.type() == DataType::U8)
    zero_points = slice(unpacked_codes(reshape(zero_points, {cols, -1}), bits), 1, 0, blocks);
  return {bits, reshape(codes, {cols, blocks, block_size_of(at) * bits / 8}),
          reshape(scales, {cols, blocks}),
          zero_points ? reshape(zero_points, {cols, blocks}) : Symbol()};
}

/// Activations stay floats at every `accuracy_level`, which only allows less.
Symbol multiply_blocks(NodeContext& at) {
  enum { kA, kB, kScales, kZeroPoints, kGroups, kBias };
  if (at[kA].extent(-1) != at.positive("K"))
    expected("A with rows of K = ", at.positive("K"), ", got shape ", at[kA].shape());

  const Symbol product =
      multiply_weights(at[kA], blocked_weights(at, at[kB], at[kScales], at[kZeroPoints]));
  return at[kBias] ? product + at[kBias] : product;
}

Symbol gather_blocks(NodeContext& at) {
  // Codes of ONNX's own 4-bit types were read as int8, and bytes may hold several.
  const bool is_packed = at[0].type() == DataType::U8;
  const int bits = is_packed ? static_cast<int>(at.integer("bits", 4)) : 8;
  const auto gathered_axis = static_cast<int64_t>(at[0].axis(at.integer("gather_axis", 0)));
  const auto blocked_axis = static_cast<int64_t>(at[0].axis(at.integer("quantize_axis", 1)));
  const int64_t block = block_size_of(at, 128);
  if (!is_integer(at[0].type()) || !is_integer(at[1].type()))
    expected("integers for data and indices");

  // An index that is out of range gives zeros.
  const auto extent = static_cast<double>(at[0].extent(gathered_axis));
  const Symbol given = cast(at[1], DataType::S64);
  const Symbol wrapped = where(given < 0, given + extent, given);
  const Symbol is_inside = (wrapped >= 0) & (wrapped < extent);
  const Symbol indices = reshape(where(is_inside, wrapped, like(given, 0)), {given.count()});
  const Symbol codes = unpacked_codes(take(at[0], indices, gathered_axis), bits);
  const auto parameter = [&](Symbol table, int own_bits) {
    const bool is_by_index = gathered_axis == blocked_axis;
    const Symbol rows = take(
        table,
        is_by_index ? apply(Op::kFloorDivide, indices, like(indices, static_cast<double>(block)))
                    : indices,
        gathered_axis);
    const Symbol each =
        slice(unpacked_codes(rows, own_bits), -1, 0,
              at[2].rank() - 1 == static_cast<size_t>(gathered_axis) ? indices.count()
                                                                     : at[2].extent(-1));
    return is_by_index ? each
                       : for_each_in_block(each, blocked_axis, block, codes.extent(blocked_axis));
  };
  const Symbol zero_points =
      at[3] ? parameter(at[3], bits) : like(codes, is_packed ? 1 << (bits - 1) : 0);
  const Symbol values = Quantization{parameter(at[2], 8), zero_points}.decode(codes);
  return reshape(where(along(is_inside, gathered_axis, values), values, like(values, 0)),
                 joined(joined(extents_from(values.shape(), 0, gathered_axis), given.shape()),
                        extents_from(values.shape(), gathered_axis + 1, values.rank())));
}

}  // namespace

OnnxOps blocked_ops() {
  return {
      {"com.microsoft.GatherBlockQuantized", "data indices scales zero_points? -> output",
       "bits=2|4|8 block_size gather_axis quantize_axis", gather_blocks},
      {"com.microsoft.MatMulNBits", "A B scales zero_points? - bias? -> Y",
       "accuracy_level bits=2|4|8 block_size K N weight_prepacked=0", multiply_blocks},
  };
}

}  // namespace lanewise::onnx
