#include "model/lower/quantized.h"

#include <algorithm>

#include "core/rules/promotion.h"
#include "kernels/gemm/cpu_mat_mul_kernel.h"
#include "kernels/quantized/cpu_byte_product_kernel.h"
#include "model/lower/apply_kernel.h"

namespace lanewise::model {
namespace {

/// A constant goes into the options, and anything else among the operands.
ByteZeroPoints zero_points_of(const Codes& codes, const TensorShape& shape, Symbols& operands) {
  const DataType type = codes.values.type();
  if (type != DataType::U8 && type != DataType::S8) expected("8-bit integers, got ", type);
  if (!codes.zero_point) return {};
  if (codes.zero_point.type() != type)
    expected("a zero point of ", type, ", got ", codes.zero_point.type());
  const Symbol zero_point =
      reshape(codes.zero_point, codes.zero_point.count() == 1 ? TensorShape{} : shape);
  if (expand(zero_point, codes.values.shape()).shape() != codes.values.shape())
    expected("a zero point that broadcasts to ", codes.values.shape(), ", got ",
             codes.zero_point.shape());
  if (const Weight known = zero_point.weight())
    return {zero_point.shape(),
            elements_as<int16_t>(known.view ? *select_from(*known.tensor, *known.view)
                                            : *known.tensor)};
  operands.push_back(zero_point);
  return {zero_point.shape(), {}};
}

Symbol apply_byte_product(Symbols operands, const TensorShape& shape,
                          const ByteProductOptions& options) {
  if (operands[0].count() == 0 || operands[1].count() == 0)
    return expand(operands[0].emitter().scalar(0, DataType::S32), shape);
  const auto configure = [options](const Configuration& call) {
    return std::make_unique<CpuByteProductKernel>(call.operands, options, call.epilogue);
  };
  const unsigned traits =
      BuiltIn::kTakesEpilogue | (options.conv ? unsigned{BuiltIn::kChannelsLast} : 0);
  return apply_kernel(options.conv ? "ConvInteger" : "MatMulInteger", std::move(operands),
                      {{shape, DataType::S32}}, traits, configure)[0];
}

}  // namespace

Symbol for_each_in_block(Symbol x, int64_t axis, int64_t block, int64_t extent) {
  const auto place = static_cast<int64_t>(x.axis(axis));
  if (block < 1 || x.extent(axis) != (extent == 0 ? 0 : ((extent - 1) / block) + 1))
    expected("a scale for each block of ", block, " of ", extent, " elements, got shape ",
             x.shape());
  TensorShape shape = x.shape();
  shape[place] *= std::min(block, extent);
  const Symbol repeated =
      expand(unsqueeze(x, place + 1),
             joined({std::min(block, extent)}, TensorShape::filled(x.rank() - place - 1, 1)));
  return slice(reshape(repeated, shape), axis, 0, extent);
}

Quantization Quantization::along_axis(Symbol x, Symbol scale, Symbol zero_point, int64_t axis,
                                      int64_t block) {
  const auto placed = [&](Symbol given) {
    if (!given || (block == 0 && given.count() == 1)) return given ? reshape(given, {}) : given;
    if (block != 0)
      return for_each_in_block(given, static_cast<int64_t>(x.axis(axis)), block, x.extent(axis));
    if (given.count() != x.extent(axis))
      expected("a scale and a zero point for each of ", x.extent(axis), " channels, got shape ",
               given.shape());
    return along(given, axis, x);
  };
  return {placed(scale), placed(zero_point)};
}

Symbol Quantization::decode(Symbol codes) const {
  const DataType type = compute_type_for(scale.type());
  // A float32 holds the difference of narrower codes exactly.
  const DataType exact = data_size_from_type(codes.type()) < 4 ? type : DataType::S64;
  const Symbol steps = zero_point && zero_point.number() != 0.0
                           ? cast(codes, exact) - cast(zero_point, exact)
                           : codes;
  return cast(cast(steps, type) * cast(scale, type), scale.type());
}

Symbol Quantization::encode(Symbol x, DataType usual) const {
  const DataType type = is_data_type_float(scale.type()) ? scale.type() : DataType::F32;
  const Symbol steps =
      apply(Op::kRint, cast(cast(x, type) / cast(scale, type), compute_type_for(type)));
  // The cast saturates.
  const bool is_shifted = zero_point && zero_point.number() != 0.0;
  return cast(is_shifted ? steps + cast(zero_point, steps.type()) : steps,
              zero_point ? zero_point.type() : usual);
}

Symbol multiply_codes(const Codes& a, const Codes& b) {
  const TensorShape shape = *CpuMatMulKernel::result_shape(&a.values.shape(), &b.values.shape());
  const Codes left{a.values.rank() == 1 ? unsqueeze(a.values, 0) : a.values, a.zero_point};
  const Codes right{b.values.rank() == 1 ? unsqueeze(b.values, 1) : b.values, b.zero_point};
  // A vector has one for each row, or column. Any other has its own axes.
  const auto shape_of = [](const Codes& codes, const TensorShape& if_vector) {
    return codes.zero_point && codes.zero_point.rank() > 1 ? codes.zero_point.shape() : if_vector;
  };
  Symbols operands{left.values, right.values};
  ByteProductOptions options;
  options.x_zero_points = zero_points_of(left, shape_of(left, {-1, 1}), operands);
  options.weight_zero_points = zero_points_of(right, shape_of(right, {-1}), operands);
  return reshape(
      apply_byte_product(
          operands, *CpuMatMulKernel::result_shape(&left.values.shape(), &right.values.shape()),
          options),
      shape);
}

Symbol convolve_codes(const Codes& x, const Codes& weights, const ConvOptions& conv) {
  const TensorShape shape =
      *CpuConvKernel::result_shape(&x.values.shape(), &weights.values.shape(), nullptr, conv);
  Symbols operands{x.values, weights.values};
  ByteProductOptions options;
  options.conv = conv;
  options.x_zero_points = zero_points_of(x, {}, operands);
  options.weight_zero_points =
      zero_points_of(weights, joined({-1}, TensorShape::filled(shape.size() - 1, 1)), operands);
  return apply_byte_product(operands, shape, options);
}

}  // namespace lanewise::model
