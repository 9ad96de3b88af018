// Measures the error of each vector maths function on each ISA that this CPU has.

#include <charconv>
#include <cstdio>
#include <optional>
#include <string_view>

#include "checks.h"
#include "ukernels/table.h"

namespace accuracy {

LANEWISE_FOR_EACH_BUILT_ISA(LANEWISE_DECLARE_ONE_TABLE, Loops, kLoops)

namespace {

constexpr const char* kUsage =
    "usage: accuracy [--stride N] [--samples N] [FUNCTION...]\n"
    "  --stride N   sweep every Nth float32 (default 1, at most 65535; 0 skips the sweep)\n"
    "  --samples N  seeded arguments for each function and type (default 4194304)\n";

struct Options {
  uint16_t stride = 1;
  uint64_t samples = uint64_t{1} << 22U;
  std::vector<Function> functions;
};

Isas native_isas() {
  Isas isas{{"scalar", &scalar::kLoops}};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("sse4.1")) isas.push_back({"sse", &sse::kLoops});
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    isas.push_back({"avx2", &avx2::kLoops});
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    isas.push_back({"avx512", &avx512::kLoops});
  }
#elif defined(__aarch64__)
  isas.push_back({"neon", &neon::kLoops});
#endif
  return isas;
}

template <class Number>
bool parse_number(std::string_view text, Number& number) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && stop == text.data() + text.size();
}

bool parse_function(std::string_view name, std::vector<Function>& functions) {
  for (size_t i = 0; i < kFunctionCount; ++i) {
    if (name != kRules[i].name) continue;
    functions.push_back(static_cast<Function>(i));
    return true;
  }
  return false;
}

std::optional<Options> parse(const std::vector<std::string_view>& words) {
  Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool has_value = i + 1 < words.size();
    if (words[i] == "--stride" && has_value) {
      if (!parse_number(words[++i], options.stride)) return std::nullopt;
    } else if (words[i] == "--samples" && has_value) {
      if (!parse_number(words[++i], options.samples)) return std::nullopt;
    } else if (!parse_function(words[i], options.functions)) {
      return std::nullopt;
    }
  }
  if (options.functions.empty()) {
    for (size_t i = 0; i < kFunctionCount; ++i)
      options.functions.push_back(static_cast<Function>(i));
  }
  return options;
}

bool check(const Options& options) {
  const Isas isas = native_isas();
  bool passed = true;
  for (const Function function : options.functions) {
    if (is_unary(function) && options.stride != 0) passed &= sweep(isas, function, options.stride);
    passed &= sample<float>(isas, function, options.samples);
    passed &= sample<double>(isas, function, options.samples);
    passed &= exact_cases<float>(isas, function);
    passed &= exact_cases<double>(isas, function);
  }
  std::puts(passed ? "Every bound holds." : "FAILED");
  return passed;
}

}  // namespace
}  // namespace accuracy

int main(int argc, char** argv) {
  const auto options = accuracy::parse({argv + 1, argv + argc});
  if (!options) {
    std::fputs(accuracy::kUsage, stderr);
    return 2;
  }
  return accuracy::check(*options) ? 0 : 1;
}
