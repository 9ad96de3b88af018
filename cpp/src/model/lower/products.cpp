#include "model/lower/products.h"

#include "core/rules/promotion.h"
#include "kernels/narrow/cpu_narrow_mat_mul_kernel.h"
#include "model/lower/algebra.h"
#include "model/lower/apply_kernel.h"

namespace lanewise::model {
namespace {

using ukernels::NarrowType;

bool sums_in_float32(Symbol a) {
  return compute_type_for(a.type()) == DataType::F32 && a.rank() > 0 && a.count() > 0;
}

Symbol multiply_narrow(Symbol a, Symbols weights, int64_t cols, NarrowType type) {
  const Symbol matrix = flatten(a, a.rank() - 1);
  weights.insert(weights.begin(), matrix);
  const auto configure = [type](const Configuration& call) {
    return std::make_unique<CpuNarrowMatMulKernel>(call.operands, type, call.epilogue);
  };
  const Symbol product =
      apply_kernel("MatMul", weights, {{TensorShape{matrix.extent(0), cols}, a.type()}},
                   BuiltIn::kTakesEpilogue, configure)[0];
  return reshape(product, joined(extents_from(a.shape(), 0, a.rank() - 1), {cols}));
}

/// A constant, or a view of one. One of a single element becomes a literal, which cannot be packed.
bool is_in_place(Symbol x) {
  if (x.constant()) return x.count() > 1;
  return x.selection() != nullptr && x.operand(0).constant() && x.operand(0).count() > 1;
}

}  // namespace

Symbol multiply_weights(Symbol a, Symbol b) {
  // A model may store its weights narrow and cast them itself.
  const bool is_widened =
      b.is("Astype") && b.type() == DataType::F32 && is_half(b.operand(0).type());
  const Symbol stored = is_widened ? b.operand(0) : b;
  const Weight weight = stored.weight();
  if (!weight || !weight.tensor->is_large_weight() || b.rank() != 2 || b.type() != a.type() ||
      !sums_in_float32(a) || a.extent(-1) != b.extent(0) ||
      !(is_half(stored.type()) || weight.tensor->is_exact_in_bfloat16()))
    return matmul(a, b);
  return multiply_narrow(
      a, {stored}, b.extent(1),
      stored.type() == DataType::F16 ? NarrowType::kFloat16 : NarrowType::kBFloat16);
}

Symbol unpacked_codes(Symbol bytes, int bits) {
  if (bits == 8) return bytes;
  const Symbol shifts = cast(iota(bytes.emitter(), 8 / bits) * bits, DataType::U8);
  const Symbol codes = apply(Op::kRightShift, unsqueeze(bytes, -1), shifts) & ((1 << bits) - 1);
  return reshape(codes, joined(extents_from(bytes.shape(), 0, bytes.rank() - 1),
                               {bytes.extent(-1) * 8 / bits}));
}

Symbol BlockedWeights::values(int64_t depth) const {
  const DataType type = compute_type_for(scales.type());
  const Symbol steps = cast(unpacked_codes(codes, bits), type);
  const Symbol centred =
      zero_points ? steps - cast(unsqueeze(zero_points, -1), type) : steps - (1 << (bits - 1));
  return transpose(slice(flatten(centred * cast(unsqueeze(scales, -1), type), 1), 1, 0, depth),
                   {1, 0});
}

Symbol multiply_weights(Symbol a, const BlockedWeights& weights) {
  const auto& [bits, codes, scales, zero_points] = weights;
  // The kernel reads the codes as words.
  const bool has_words =
      codes.constant() || (is_in_place(codes) && codes.selection()->strides[2] == 1);
  if (bits < 4 || !sums_in_float32(a) || !has_words || !is_in_place(codes) ||
      !is_in_place(scales) || (zero_points && !is_in_place(zero_points)))
    return cast(matmul(a, weights.values(a.extent(-1))), a.type());
  return multiply_narrow(a, {codes, scales, zero_points}, codes.extent(0),
                         bits == 4 ? NarrowType::kCodes4 : NarrowType::kCodes8);
}

}  // namespace lanewise::model
