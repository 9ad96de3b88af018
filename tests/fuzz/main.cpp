// One input is one call of a built-in primitive or a public kernel, on one ISA.

#include <algorithm>

#include "checks.h"
#include "verdict.h"

namespace lanewise::fuzz {
namespace {

constexpr size_t kMostOperators = 128;
constexpr size_t kTypeCount = static_cast<size_t>(DataType::BYTES) + 1;

// Micro-kernels report no coverage, so libFuzzer is told which operators have run on which types.
[[gnu::section("__libfuzzer_extra_counters"),
  gnu::used]] uint8_t has_run[kMostOperators][kTypeCount];

uint64_t results_checked[kMostOperators];

/// A run in which nothing reaches a kernel proves nothing, so it says how far it got.
void report() {
  const size_t count = built_in_names().size();
  unsigned long long total = 0;
  for (const uint64_t each : results_checked) total += each;
  const auto reached =
      std::count_if(results_checked, results_checked + count, [](auto n) { return n > 0; });
  std::fprintf(stderr, "Checked %llu results, of %td out of %zu operators\n", total, reached,
               count);
}

size_t draw_operator(Choices& choices, bool is_kernel) {
  const std::vector<std::string>& names = built_in_names();
  if (is_kernel) {
    const char* name = choices.pick({"AddMulAdd", "Select", "Where", "Reshape", "AddMulAdd"});
    return std::find(names.begin(), names.end(), name) - names.begin();
  }
  // Elementwise ops share one engine, so the others get more turns.
  const bool skips_elementwise = choices.one_in(2);
  std::vector<size_t> eligible;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!skips_elementwise || !elementwise_op_named(names[i])) eligible.push_back(i);
  }
  return eligible[choices.between(0, eligible.size() - 1)];
}

void check_input(Choices& choices) {
  const std::vector<Isa>& isas = CPUInfo::get().available_isas();
  set_isa(isas[choices.between(0, isas.size() - 1)]);
  const bool is_kernel = choices.one_in(5);
  const size_t index = draw_operator(choices, is_kernel);
  Call call;
  const Status drawn = outcome_of([&] {
    call = draw_call(choices, built_in_names()[index]);
    if (!is_kernel && choices.one_in(8)) spoil(choices, call);
  });
  if (!drawn) return;
  call.trace();
  if (!(is_kernel ? check_kernel(choices, call) : check_primitive(choices, call))) return;
  has_run[index][static_cast<size_t>(call.inputs[0].info.data_type())] = 1;
  ++results_checked[index];
}

}  // namespace
}  // namespace lanewise::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  using namespace lanewise::fuzz;
  require(built_in_names().size() <= kMostOperators, "too many operators to count");
  lanewise::set_num_threads(1);
  return std::atexit(report);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  lanewise::fuzz::Choices choices(data, size);
  lanewise::fuzz::check_input(choices);
  return 0;
}
