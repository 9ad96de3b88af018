#include "ukernels/add_mul_add.h"

#include "simd/codecs.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;
using Job = detail::AddMulAddBlock;

constexpr double kInfinity = __builtin_inf();

template <class Codec>
struct Codecs {
  Codec x1, x2, sum, out;
};

template <bool HasSum, bool IsSplat, class Codec, class Activation>
void run_rows(const Block block, const Codecs<Codec> codecs, const Activation activation) {
  using T = typename Codec::Compute;
  struct Result {
    typename Codec::Stored sum, out;
  };

  for (int64_t row = 0; row < block.rows; ++row) {
    const auto start = [&](Job::Operand operand) {
      return block.operands[operand].data + (row * block.operands[operand].stride);
    };
    const std::byte* x1 = start(Job::kX1);
    const std::byte* x2 = start(Job::kX2);
    const std::byte* mul = start(Job::kMul);
    const std::byte* add = start(Job::kAdd);
    std::byte* sum = HasSum ? start(Job::kSum) : nullptr;
    std::byte* out = start(Job::kOut);
    const Vec<T> row_mul = load_scalar<T>(mul);
    const Vec<T> row_add = load_scalar<T>(add);

    const auto compute = [&](auto at) LANEWISE_INLINE_LAMBDA {
      auto sums = codecs.x1.decode(x1, at);
      auto results = codecs.x2.decode(x2, at);
      for (int part = 0; part < Codec::kParts; ++part) {
        const auto here = at.skip(part * Codec::kPartLanes);
        sums[part] = sums[part] + results[part];
        results[part] = activation((sums[part] * (IsSplat ? row_mul : load<T>(mul, here))) +
                                   (IsSplat ? row_add : load<T>(add, here)));
      }
      return Result{HasSum ? codecs.sum.encode(sums) : 0, codecs.out.encode(results)};
    };
    const auto write = [&](auto at, const Result& result) LANEWISE_INLINE_LAMBDA {
      if (HasSum) store_first<Codec::kLanes>(sum, at, result.sum);
      store_first<Codec::kLanes>(out, at, result.out);
    };
    map_row<Codec::kLanes, Codec::kParts == 1 ? 2 : 1>(block.cols, compute, write);
  }
}

template <class Codec, class Activation>
void run(const Job& job, const Codecs<Codec>& codecs, Activation activation) {
  const bool is_splat = job.block.operands[Job::kMul].is_splat;
  if (job.has_sum && is_splat) return run_rows<true, true>(job.block, codecs, activation);
  if (job.has_sum) return run_rows<true, false>(job.block, codecs, activation);
  if (is_splat) return run_rows<false, true>(job.block, codecs, activation);
  run_rows<false, false>(job.block, codecs, activation);
}

constexpr auto kIdentity = [](auto v) { return v; };

template <class Codec>
void run_float(const Job& job) {
  using T = typename Codec::Compute;
  const Codecs<Codec> codecs{};
  const Vec<T> low = static_cast<T>(job.low);
  const Vec<T> high = static_cast<T>(job.high);
  if (job.high != kInfinity) {
    run(job, codecs, [low, high](Vec<T> v) { return at_most(at_least(v, low), high); });
  } else if (job.low != -kInfinity) {
    run(job, codecs, [low](Vec<T> v) { return at_least(v, low); });
  } else {
    run(job, codecs, kIdentity);
  }
}

template <class Code>
void run_quantized(const Job& job) {
  using Codec = QuantizedCodec<Code>;
  const auto codec = [](Affine affine) { return Codec(affine.scale, affine.zero_point); };
  Codecs<Codec> codecs{codec(job.x1), codec(job.x2), codec(job.sum), codec(job.out)};
  codecs.out.clamp_to(static_cast<float>(job.low), static_cast<float>(job.high));
  run(job, codecs, kIdentity);
}

}  // namespace

constexpr AddMulAddTable add_mul_add = {
    run_float<PlainCodec<float>>, run_float<PlainCodec<double>>, run_float<HalfCodec>,
    run_float<BFloat16Codec>,     run_quantized<uint8_t>,        run_quantized<int8_t>,
};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
