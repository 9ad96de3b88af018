#include "ukernels/add_mul_add/add_mul_add.h"

#include "core/platform/thread_scratch.h"
#include "simd/convert/codecs.h"
#include "ukernels/add_mul_add/bfloat16_pairs.h"
#include "ukernels/add_mul_add/code_estimator.h"
#include "ukernels/row_cursor.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using Job = detail::AddMulAddBlock;

constexpr double kInfinity = __builtin_inf();

template <class Codec>
struct Codecs {
  Codec x1, x2, sum, out;
};

/// In place of a CodeEstimator or BFloat16Pairs, which compute most steps more quickly than a
/// codec.
struct NoShortcut {};

template <bool HasSum, bool IsSplat, class Codec, class Activation, class Shortcut>
void run_rows(const Block block, const Codecs<Codec> codecs, const Activation activation,
              Shortcut shortcut) {
  using T = typename Codec::Compute;
  using Stored = typename Codec::Stored;
  constexpr bool kHasShortcut = !kIs<Shortcut, NoShortcut>;
  constexpr int kUnroll = Codec::kParts > 1 ? 1 : HasSum ? 2 : 4;
  struct Result {
    Stored sum, out;
  };

  const bool streams = block.operands[Job::kOut].is_streaming &&
                       suits_streaming(block.cols * sizeof(typename Stored::Lane));
  RowCursor<HasSum ? Job::kSum + 1 : Job::kSum> start(block);
  [[maybe_unused]] bool takes_shortcut = false;
  for (int64_t row = 0; row < block.rows; ++row, start.advance()) {
    const std::byte* x1 = start(Job::kX1);
    const std::byte* x2 = start(Job::kX2);
    const std::byte* muls = start(Job::kMul);
    const std::byte* adds = start(Job::kAdd);
    const RowWriter sum(HasSum ? start(Job::kSum) : nullptr, streams);
    const RowWriter out(start(Job::kOut), streams);
    const auto mul = row_reader<T, IsSplat>(muls);
    const auto add = row_reader<T, IsSplat>(adds);
    if constexpr (kHasShortcut) {
      if (row == 0 || block.operands[Job::kMul].stride != 0) {
        takes_shortcut = shortcut.template prepare<IsSplat>(muls, adds, block.cols);
      }
    }

    const auto compute = [&](auto at) LANEWISE_INLINE_LAMBDA {
      // Clang 14 discards the body only for a condition that does not depend on `at`.
      if constexpr (kHasShortcut) {
        if constexpr (!kIs<decltype(at), Partial>) {
          Stored quick;
          if (__builtin_expect(
                  takes_shortcut && shortcut.template compute<IsSplat>(x1, x2, at, quick), 1))
            return Result{0, quick};
        }
      }
      auto sums = codecs.x1.decode(x1, at);
      auto results = codecs.x2.decode(x2, at);
      for (int part = 0; part < Codec::kParts; ++part) {
        const auto here = at.skip(part * Codec::kPartLanes);
        sums[part] = sums[part] + results[part];
        results[part] = activation((sums[part] * mul(here)) + add(here));
      }
      return Result{HasSum ? codecs.sum.encode(sums) : 0, codecs.out.encode(results)};
    };
    const auto write = [&](auto at, const Result& result) LANEWISE_INLINE_LAMBDA {
      if (HasSum) sum.write<Codec::kLanes>(at, result.sum);
      out.write<Codec::kLanes>(at, result.out);
    };
    map_row<Codec::kLanes, kUnroll>(block.cols, compute, write);
  }
}

/// For planes of a few vectors, such as 7 by 7, where `map_row`'s cases would take a fifth of the
/// time.
template <class Codec, class Activation>
void run_small_planes(const Block block, const Activation activation) {
  using T = typename Codec::Compute;
  const Overlapping last{{block.cols - Codec::kLanes}};
  RowCursor<Job::kSum> start(block);
  for (int64_t left = block.rows; left > 0; --left, start.advance()) {
    const Vec<T> mul = load_scalar<T>(start(Job::kMul));
    const Vec<T> add = load_scalar<T>(start(Job::kAdd));
    const auto compute = [&](Whole at) LANEWISE_INLINE_LAMBDA {
      const Codec codec;
      const Vec<T> sum =
          codec.decode(start(Job::kX1), at)[0] + codec.decode(start(Job::kX2), at)[0];
      return codec.encode({activation((sum * mul) + add)});
    };
    // First, since the output may be an input.
    const auto last_result = compute(last);
    for (Whole at{0}; at.index < last.index; at = at.skip(Codec::kLanes))
      store_first<Codec::kLanes>(start(Job::kOut), at, compute(at));
    store_first<Codec::kLanes>(start(Job::kOut), last, last_result);
  }
}

template <class Codec>
bool has_small_planes(const Block& block) {
  constexpr int64_t kMostSteps = 16;
  return block.operands[Job::kMul].is_splat && !block.operands[Job::kOut].is_streaming &&
         block.cols >= Codec::kLanes && block.cols < kMostSteps * Codec::kLanes;
}

template <bool HasSum, class... Arguments>
void run(const Block& block, const Arguments&... arguments) {
  if (block.operands[Job::kMul].is_splat) return run_rows<HasSum, true>(block, arguments...);
  run_rows<HasSum, false>(block, arguments...);
}

/// For a shortcut, which keeps RowTerms and gives no sum.
template <class Codec, class... Arguments>
void run_in_strips(const Block& block, const Codecs<Codec>& codecs, const Arguments&... arguments) {
  const auto [rows, cols, given] = block;
  const int64_t width = given[Job::kMul].is_splat ? cols : kMostTermCols;
  Rows operands[Job::kSum];
  for (int64_t left = 0; left < cols; left += width) {
    for (int k = 0; k < Job::kSum; ++k) {
      const bool is_coefficient = k == Job::kMul || k == Job::kAdd;
      operands[k] = given[k];
      operands[k].data +=
          left * (is_coefficient ? sizeof(float) : sizeof(typename Codec::Stored::Lane));
    }
    run<false>({rows, cols - left < width ? cols - left : width, operands}, codecs, arguments...);
  }
}

constexpr auto kIdentity = [](auto v) { return v; };

template <class Codec>
void run_float(const Job& job) {
  using T = typename Codec::Compute;
  const Vec<T> low = static_cast<T>(job.low);
  const Vec<T> high = static_cast<T>(job.high);
  const auto run_with = [&job](auto activation) {
    if (job.has_sum) return run<true>(job.block, Codecs<Codec>{}, activation, NoShortcut{});
    if constexpr (kIs<Codec, BFloat16Codec>) {
      const ThreadScratch scratch(sizeof(RowTerms<2>));
      auto& terms = *scratch.as<RowTerms<2>>();
      run_in_strips(job.block, Codecs<Codec>{}, activation, BFloat16Pairs(activation, terms));
    } else if (has_small_planes<Codec>(job.block)) {
      run_small_planes<Codec>(job.block, activation);
    } else {
      run<false>(job.block, Codecs<Codec>{}, activation, NoShortcut{});
    }
  };
  if (job.high != kInfinity) {
    run_with([low, high](Vec<T> v) { return at_most(at_least(v, low), high); });
  } else if (job.low != -kInfinity) {
    run_with([low](Vec<T> v) { return at_least(v, low); });
  } else {
    run_with(kIdentity);
  }
}

template <class Code>
void run_quantized(const Job& job) {
  using Codec = QuantizedCodec<Code>;
  const auto codec = [](Affine affine) { return Codec(affine.scale, affine.zero_point); };
  Codecs<Codec> codecs{codec(job.x1), codec(job.x2), codec(job.sum), codec(job.out)};
  codecs.out.clamp_to(static_cast<float>(job.low), static_cast<float>(job.high));
  if (job.has_sum) return run<true>(job.block, codecs, kIdentity, NoShortcut{});
  const ThreadScratch scratch(sizeof(RowTerms<4>));
  auto& terms = *scratch.as<RowTerms<4>>();
  run_in_strips(job.block, codecs, kIdentity, CodeEstimator<Code>(job, codecs.out, terms));
}

}  // namespace

constexpr AddMulAddTable add_mul_add = {
    run_float<PlainCodec<float>>, run_float<PlainCodec<double>>, run_float<HalfCodec>,
    run_float<BFloat16Codec>,     run_quantized<uint8_t>,        run_quantized<int8_t>,
};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
