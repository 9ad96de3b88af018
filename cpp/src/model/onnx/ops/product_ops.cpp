#include <cmath>

#include "core/rules/promotion.h"
#include "model/lower/attention.h"
#include "model/lower/products.h"
#include "model/onnx/ops/einsum.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

Symbol matrix_product(NodeContext& at) {
  const Symbol attention = written_attention(at[0], at[1]);
  return attention ? attention : multiply_weights(at[0], at[1]);
}

Symbol gemm(NodeContext& at) {
  const auto matrix = [&at](size_t k, const char* flag) {
    const bool takes_any_rank = k == 0 && at.node.opset >= 29;
    if (at[k].rank() != 2 && !takes_any_rank) expected("a matrix, got shape ", at[k].shape());
    return at.is_set(flag) && at[k].rank() > 1 ? move_axis(at[k], -1, -2) : at[k];
  };
  // A float64 does not hold every integer.
  const bool is_whole =
      whole_like(at[0], at.real("alpha", 1)) && whole_like(at[0], at.real("beta", 1));
  const auto scaled = [&](Symbol x, const char* name) {
    const double factor = at.real(name, 1);
    if (factor == 1) return x;
    if (is_whole) return x * whole_like(at[0], factor);
    return (is_integer(x.type()) ? cast(x, DataType::F64) : widened(x)) * factor;
  };
  // A product of halves may be in their range only once it is scaled.
  const bool scales = at.real("alpha", 1) != 1 || (at[2] && at.real("beta", 1) != 1);
  const auto operand = [&](size_t k, const char* flag) {
    return scales ? widened(matrix(k, flag)) : matrix(k, flag);
  };
  const Symbol product =
      scaled(multiply_weights(operand(0, "transA"), operand(1, "transB")), "alpha");
  // As in BLAS, a C with a factor of 0 is not read.
  const Symbol sum = at[2] && at.real("beta", 1) != 0 ? product + scaled(at[2], "beta") : product;
  if (sum.shape() != product.shape())
    expected("a C that broadcasts to ", product.shape(), ", got ", at[2].shape());
  return cast(sum, at[0].type());
}

Symbol einstein_sum(NodeContext& at) { return einsum(at.text("equation"), at.inputs); }

/// Its rows are the parts of each sample, and its columns the two parts of each frequency.
Symbol fourier_matrix(Emitter& emit, int64_t length, int64_t parts, int64_t bins, DataType type) {
  std::vector<double> cosines(length);
  std::vector<double> sines(length);
  for (int64_t k = 0; k < length; ++k) {
    const double angle = 2 * M_PI * static_cast<double>(k) / static_cast<double>(length);
    // Exact at the quarters, since models take the phases of bins that should be real.
    cosines[k] = 4 * k % length == 0 ? std::round(std::cos(angle)) : std::cos(angle);
    sines[k] = 4 * k % length == 0 ? std::round(std::sin(angle)) : std::sin(angle);
  }
  std::vector<double> matrix;
  matrix.reserve(length * parts * bins * 2);
  for (int64_t row = 0; row < length * parts; ++row) {
    for (int64_t bin = 0; bin < bins; ++bin) {
      const int64_t k = row / parts * bin % length;
      const bool is_real = row % parts == 0;
      matrix.insert(matrix.end(),
                    {is_real ? cosines[k] : sines[k], is_real ? -sines[k] : cosines[k]});
    }
  }
  return emit.constant(matrix, type, TensorShape{length * parts, bins * 2});
}

/// A product, which at the usual lengths is as fast as a fast transform.
Symbol short_time_fourier(NodeContext& at) {
  constexpr int64_t kLongestFrame = 4096;
  const Symbol signal = at[0].rank() == 2 ? unsqueeze(at[0], 2) : at[0];
  const int64_t parts = signal.extent(-1);
  if (signal.rank() != 3 || parts < 1 || parts > 2)
    expected("a real or complex signal, got shape ", signal.shape());
  const int64_t step = at.integer_in(1);
  const int64_t length = at[3] ? at.integer_in(3) : at[2] ? at[2].count() : signal.extent(1);
  if (step < 1 || length < 1 || length > std::min(kLongestFrame, signal.extent(1)))
    expected("frames that fit the signal, of at most ", kLongestFrame, " samples, got ", length,
             " every ", step);
  const int64_t count = ((signal.extent(1) - length) / step) + 1;
  Symbol frames = windows(signal, 1, count, step, length);
  if (at[2]) frames = frames * reshape(at[2], {length});
  frames = reshape(move_axis(frames, 2, 3), {signal.extent(0), count, length * parts});
  const int64_t bins = at.is_set("onesided", true) ? (length / 2) + 1 : length;
  return reshape(matmul(frames, fourier_matrix(at.emit, length, parts, bins, signal.type())),
                 {signal.extent(0), count, bins, 2});
}

}  // namespace

OnnxOps product_ops() {
  return {
      {"Einsum", "inputs* -> output", "equation", einstein_sum},
      {"Gemm", "A B C? -> Y", "alpha beta transA transB", gemm},
      {"MatMul", "A B -> Y", "", matrix_product},
      {"STFT", "signal frame_step window? frame_length? -> output", "onesided", short_time_fourier,
       OnnxOp::kWidens},
  };
}

}  // namespace lanewise::onnx
