#include "model/onnx/ops/quantized_ops.h"

#include "core/rules/promotion.h"
#include "kernels/quantized/cpu_byte_product_kernel.h"
#include "model/lower/quantized.h"
#include "model/onnx/ops/onnx_op.h"
#include "model/onnx/ops/sliding_ops.h"

namespace lanewise::onnx {
namespace {

Quantization quantization_of(const NodeContext& at) {
  return Quantization::along_axis(at[0], at[1], at[2], at.integer("axis", 1),
                                  at.integer("block_size", 0));
}

Symbol quantize_linear(NodeContext& at) {
  Quantization quantization = quantization_of(at);
  quantization.scale = cast(quantization.scale, at.data_type("precision", at[1].type()));
  const DataType type = at.data_type("output_dtype", at[2] ? at[2].type() : DataType::U8);
  if (at[2] && at[2].type() != type)
    expected("a zero point of the output_dtype ", type, ", got ", at[2].type());
  return quantization.encode(at[0], type);
}

Symbol dequantize_linear(NodeContext& at) {
  Quantization quantization = quantization_of(at);
  const DataType type = at.data_type("output_dtype", at[1].type());
  quantization.scale = cast(quantization.scale, promote_types(type, at[1].type()));
  return cast(quantization.decode(at[0]), type);
}

/// Of the range that holds all of `x`, and zero.
Quantization quantization_for(Symbol x) {
  const Symbol zero = like(x, 0);
  const Symbol low = x.count() > 0 ? apply(Op::kMinimum, call("Min", {x}), zero) : zero;
  const Symbol high = x.count() > 0 ? apply(Op::kMaximum, call("Max", {x}), zero) : zero;
  const Symbol scale = where(equal(low, high), like(x, 1), (high - low) / 255);
  return {scale, cast(apply(Op::kRint, -low / scale), DataType::U8)};
}

Symbol dynamic_quantize_linear(NodeContext& at) {
  const Quantization quantization = quantization_for(at[0]);
  at.set(1, quantization.scale);
  at.set(2, quantization.zero_point);
  return quantization.encode(at[0]);
}

Symbol integer_product(NodeContext& at) { return multiply_codes({at[0], at[2]}, {at[1], at[3]}); }

Symbol integer_conv(NodeContext& at) {
  return convolve_codes({at[0], at[2]}, {at[1], at[3]}, conv_options(at, at[0], at[1]));
}

/// Times two scales. The first may be absent, and the second one for each channel along an axis.
Symbol scaled_sums(Symbol sums, Symbol x_scale, Symbol weight_scale, int64_t axis) {
  const auto placed = [&](Symbol scale, int64_t own_axis) {
    const Symbol wide = cast(scale, DataType::F32);
    return scale.count() == 1  ? reshape(wide, {})
           : scale.rank() == 1 ? along(wide, own_axis, sums)
                               : wide;
  };
  const Symbol scale = placed(weight_scale, axis);
  return cast(sums, DataType::F32) * (x_scale ? placed(x_scale, -2) * scale : scale);
}

/// From the scale at this input and the zero point after it, for a whole tensor.
Quantization per_tensor(const NodeContext& at, size_t scale) {
  return {reshape(cast(at[scale], DataType::F32), {}),
          at[scale + 1] ? reshape(at[scale + 1], {}) : Symbol()};
}

Symbol linear_conv(NodeContext& at) {
  Symbol sums = convolve_codes({at[0], at[2]}, {at[3], at[5]}, conv_options(at, at[0], at[3]));
  if (at[8]) sums = sums + along(at[8], 1, sums);
  return per_tensor(at, 6).encode(scaled_sums(sums, at[1], at[4], 1));
}

Symbol linear_product(NodeContext& at) {
  return per_tensor(at, 6).encode(
      scaled_sums(multiply_codes({at[0], at[2]}, {at[3], at[5]}), at[1], at[4], -1));
}

/// The codes at an input, transposed if an attribute of Gemm says so.
Codes matrix_of(const NodeContext& at, size_t input, const char* flag) {
  const Symbol given = at[input];
  return {at.is_set(flag) && given.rank() > 1 ? move_axis(given, -1, -2) : given, at[input + 2]};
}

Symbol times_attribute(const NodeContext& at, Symbol x, const char* name) {
  return at.real(name, 1) != 1 ? x * at.real(name) : x;
}

Symbol linear_gemm(NodeContext& at) {
  const Symbol sums = multiply_codes(matrix_of(at, 0, "transA"), matrix_of(at, 3, "transB"));
  const Symbol y =
      times_attribute(at, scaled_sums(at[6] ? sums + at[6] : sums, at[1], at[4], -1), "alpha");
  return at[7] ? per_tensor(at, 7).encode(y, at[0].type()) : y;
}

/// For sums too long for int32: a file that multiplies floats does not mean them to wrap.
Symbol steps_of(const Codes& codes) {
  const Symbol wide = cast(codes.values, DataType::F32);
  return codes.zero_point ? wide - cast(codes.zero_point, DataType::F32) : wide;
}

Symbol with_bias(Symbol y, Symbol bias) { return bias ? y + bias : y; }

Symbol product_to_float(NodeContext& at) {
  return with_bias(
      cast(scaled_sums(multiply_codes({at[0], at[4]}, {at[1], at[5]}), at[2], at[3], -1),
           at[2].type()),
      at[6]);
}

Symbol dynamic_product(NodeContext& at) {
  const Quantization own = quantization_for(at[0]);
  return with_bias(scaled_sums(multiply_codes({own.encode(at[0]), own.zero_point}, {at[1], at[3]}),
                               own.scale, at[2], -1),
                   at[4]);
}

// Microsoft's other quantized operators decode, compute in float32 and encode, all in one loop.

Symbol decoded(const NodeContext& at, size_t codes) {
  return per_tensor(at, codes + 1).decode(at[codes]);
}

template <Op kOp>
Symbol linear_binary(NodeContext& at) {
  return per_tensor(at, 6).encode(apply(kOp, decoded(at, 0), decoded(at, 3)), at[0].type());
}

template <Symbol (*kFunction)(const NodeContext&, Symbol)>
Symbol linear_unary(NodeContext& at) {
  return per_tensor(at, 3).encode(kFunction(at, decoded(at, 0)), at[0].type());
}

Symbol sigmoid_of(const NodeContext& /*at*/, Symbol x) { return apply(Op::kSigmoid, x); }
Symbol leaky_relu_of(const NodeContext& at, Symbol x) {
  return call("LeakyRelu", {x}, {{"slope", at.real("alpha", 0.01F)}});
}

Symbol softmax_of(const NodeContext& at, Symbol x) {
  const int64_t axis = at.integer("axis", -1);
  if (at.integer("opset") >= 13) return call("Softmax", {x}, {{"axis", axis}});
  return reshape(call("Softmax", {flatten(x, x.axis(axis))}, {{"axis", 1}}), x.shape());
}

Symbol global_mean_of(const NodeContext& at, Symbol x) {
  const size_t first = x.axis(at.is_set("channels_last") ? 1 : 2);
  return reduce("Mean", x, axes_from(first, first + x.rank() - 2));
}

Symbol linear_concat(NodeContext& at) {
  if (at.inputs.size() % 3 != 2) expected("codes, a scale and a zero point for each input");
  Symbols parts;
  for (size_t codes = 2; codes < at.inputs.size(); codes += 3)
    parts.push_back(per_tensor(at, 0).encode(decoded(at, codes)));
  return concat(parts, at.integer("axis"));
}

Symbol linear_where(NodeContext& at) {
  return per_tensor(at, 7).encode(where(at[0], decoded(at, 1), decoded(at, 4)));
}

}  // namespace

Symbol dequantized_conv(NodeContext& at) {
  const ConvOptions options = conv_options(at, at[0], at[3]);
  const bool may_wrap = at[3].count() > at[3].extent(0) * CpuByteProductKernel::kMostExactTerms;
  const Symbol sums =
      may_wrap ? convolve(steps_of({at[0], at[2]}),
                          steps_of({at[3], at[5] ? along(at[5], 0, at[3]) : at[5]}), {}, options)
               : convolve_codes({at[0], at[2]}, {at[3], at[5]}, options);
  const Symbol y = scaled_sums(sums, at[1], at[4], 1);
  return at[6] ? y + along(at[6], 1, y) : y;
}

Symbol dequantized_product(NodeContext& at) {
  const Codes a = matrix_of(at, 0, "transA");
  const Codes b = matrix_of(at, 3, "transB");

  const bool may_wrap = a.values.extent(-1) > CpuByteProductKernel::kMostExactTerms;
  const Symbol sums = may_wrap ? matmul(steps_of(a), steps_of(b)) : multiply_codes(a, b);
  const Symbol y = times_attribute(at, scaled_sums(sums, at[1], at[4], -1), "alpha");
  return at[6] && at.real("beta", 1) != 0 ? y + times_attribute(at, at[6], "beta") : y;
}

OnnxOps quantized_ops() {
  constexpr const char* kQuantize = "x y_scale y_zero_point? -> y";
  constexpr const char* kDequantize = "x x_scale x_zero_point? -> y";
  constexpr const char* kUnary = "X X_scale X_zero_point? Y_scale Y_zero_point? -> Y";
  constexpr const char* kBinary =
      "A A_scale A_zero_point? B B_scale B_zero_point? C_scale C_zero_point? -> C";
  return {
      {"ConvInteger", "x w x_zero_point? w_zero_point? -> y", LANEWISE_WINDOW "group",
       integer_conv},
      {"DequantizeLinear", kDequantize, "axis block_size output_dtype:type", dequantize_linear},
      {"DynamicQuantizeLinear", "x -> y y_scale y_zero_point", "", dynamic_quantize_linear},
      {"MatMulInteger", "A B a_zero_point? b_zero_point? -> Y", "", integer_product},
      {"QLinearConv", "x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point B? -> y",
       LANEWISE_WINDOW "group", linear_conv},
      {"QLinearMatMul", "a a_scale a_zero_point b b_scale b_zero_point y_scale y_zero_point -> y",
       "", linear_product},
      // `saturate` is for float8 alone.
      {"QuantizeLinear", kQuantize, "axis block_size output_dtype:type precision:type saturate",
       quantize_linear},
      {"com.microsoft.DequantizeLinear", kDequantize, "axis", dequantize_linear},
      {"com.microsoft.DynamicQuantizeMatMul", "A B b_scale b_zero_point? bias? -> Y", "",
       dynamic_product},
      {"com.microsoft.MatMulIntegerToFloat",
       "A B a_scale b_scale a_zero_point? b_zero_point? bias? -> Y", "", product_to_float},
      {"com.microsoft.QGemm",
       "A a_scale a_zero_point B b_scale b_zero_point C? y_scale? y_zero_point? -> Y",
       "alpha transA transB", linear_gemm},
      {"com.microsoft.QLinearAdd", kBinary, "", linear_binary<Op::kAdd>},
      {"com.microsoft.QLinearAveragePool", kUnary,
       LANEWISE_WINDOW "ceil_mode channels_last=0 count_include_pad",
       linear_unary<average_pool_of>},
      {"com.microsoft.QLinearConcat", "Y_scale Y_zero_point inputs* -> Y", "axis", linear_concat},
      {"com.microsoft.QLinearGlobalAveragePool", kUnary, "channels_last",
       linear_unary<global_mean_of>},
      {"com.microsoft.QLinearLeakyRelu", kUnary, "alpha", linear_unary<leaky_relu_of>},
      {"com.microsoft.QLinearMul", kBinary, "", linear_binary<Op::kMultiply>},
      {"com.microsoft.QLinearSigmoid", kUnary, "", linear_unary<sigmoid_of>},
      {"com.microsoft.QLinearSoftmax", kUnary, "axis opset", linear_unary<softmax_of>},
      {"com.microsoft.QLinearWhere",
       "condition X x_scale x_zero_point Y y_scale y_zero_point z_scale z_zero_point -> Z", "",
       linear_where},
      {"com.microsoft.QuantizeLinear", kQuantize, "axis", quantize_linear},
  };
}

}  // namespace lanewise::onnx
