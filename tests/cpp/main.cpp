// Options, besides doctest's own:
//   --isa=NAME         test this ISA alone, rather than every available one
//   --expect-isa=NAME  fail unless the library chooses this ISA by itself
//   --expect-byte-sums fail unless that has an instruction that sums products of bytes
//   --without-amx      have Linux refuse AMX, so that AVX-512 VNNI is tested
//   --effort=PERCENT   scale the number of random cases (100)
//   --seed=N           draw other random cases (0)
//   --bochs            allow for that emulator's rounding: see support/emulator.h
//
// Suites that an emulator may leave out, with --test-suite-exclude:
//   large        tensors of megabytes
//   guard-pages  buffers that touch an unmapped page
//   process      fork, affinity and resource limits

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <csignal>
#include <iostream>
#include <optional>
#include <string>

#include "core/platform/cpu_features.h"
#include "support/emulator.h"
#include "support/options.h"

namespace {

std::optional<std::string> value_of(const std::string& argument, const std::string& prefix) {
  if (argument.compare(0, prefix.size(), prefix) != 0) return std::nullopt;
  return argument.substr(prefix.size());
}

/// Linux refuses it while a signal stack is too small for its registers.
void refuse_amx() {
  static char memory[8192];
  stack_t stack{};
  stack.ss_sp = memory;
  stack.ss_size = sizeof(memory);
  if (sigaltstack(&stack, nullptr) != 0 || lanewise::may_use_amx())
    throw std::runtime_error("the library may still use AMX");
}

void read_option(const std::string& argument) {
  using namespace lanewise;
  test::Options& options = test::options();
  if (const auto name = value_of(argument, "--isa=")) {
    options.isas = {available_isa_named(*name, "--isa")};
  } else if (const auto expected = value_of(argument, "--expect-isa=")) {
    const std::string chosen = to_string(get_isa());
    if (chosen != *expected) throw std::runtime_error("the library chose " + chosen);
  } else if (argument == "--expect-byte-sums") {
    if (!sums_byte_products(get_isa())) throw std::runtime_error("the library sums no bytes");
  } else if (argument == "--without-amx") {
    refuse_amx();
  } else if (const auto effort = value_of(argument, "--effort=")) {
    options.effort = std::stoi(*effort);
  } else if (const auto seed = value_of(argument, "--seed=")) {
    options.seed = std::stoull(*seed);
  } else if (argument == "--bochs") {
    test::float16_ties_go_away = true;
    test::uint32_loses_last_bit = true;
    test::x87_is_rough = true;
  }
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    try {
      read_option(argv[i]);
    } catch (const std::exception& error) {
      std::cerr << argv[i] << ": " << error.what() << "\n";
      return 2;
    }
  }
  std::cout << "ISAs under test:";
  for (const lanewise::Isa isa : lanewise::test::options().isas) std::cout << " " << to_string(isa);
  std::cout << std::endl;
  return doctest::Context(argc, argv).run();
}
