// The cache of code, and the memory that it lies in.

#include "jit/code.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <atomic>
#include <cerrno>
#include <fstream>
#include <thread>

#include "kernels/elementwise/block_program.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

/// Each bit of `shape` chooses between adding `step` and subtracting it.
struct Walk {
  static constexpr int kSteps = 24;

  explicit Walk(uint32_t shape, float step = 1) : program(get_isa()) {
    Program::Value x = program.input(1, DataType::F32);
    for (int i = 0; i < kSteps; ++i) {
      x = program.apply(has(shape, i) ? Op::kAdd : Op::kSubtract, x,
                        program.constant(step, DataType::F32));
      distance += has(shape, i) ? step : -step;
    }
    program.output(0, x);
    program.finish();
  }

  std::shared_ptr<const jit::Code> code() const {
    ConstantWords constants;
    return jit::code_for(formula_of(program, {}, constants));
  }

  bool runs_right(const BlockProgram& ready) const {
    std::vector<float> from(100, 5), to(100);
    const ukernels::Rows operands[] = {{reinterpret_cast<std::byte*>(to.data()), 0, false},
                                       {reinterpret_cast<std::byte*>(from.data()), 0, false}};
    ready.run({1, 100, operands});
    return to == std::vector<float>(100, 5 + distance);
  }

  bool runs_right(bool as_generated) const {
    const BlockProgram ready(program, {});
    std::vector<std::string> names;
    ready.describe(names);
    return (names.size() == 1) == as_generated && runs_right(ready);
  }

  Program program;
  float distance = 0;
};

TEST_CASE("code is shared by programs that differ in their numbers, and the cache has a bound") {
  on_each_isa([] {
    if (!jit::is_enabled(get_isa())) return;
    const Walk walk(0);
    const std::weak_ptr<const jit::Code> unused = Walk(1).code();
    const BlockProgram ready(walk.program, {});
    CHECK(Walk(0, 0.25F).code() == walk.code());
    CHECK(Walk(0, 0.25F).runs_right(true));
    CHECK(!unused.expired());
    for (uint32_t shape = 2; shape < 1100; ++shape) Walk(shape).code();
    CHECK(unused.expired());
    CHECK(walk.runs_right(ready));
  });
}

/// Makes each later request of this process for executable pages fail, as hardened systems do.
bool give_up_executable_memory() {
  sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog program{std::size(filter), filter};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

TEST_CASE("threads generate and share code side by side") {
  std::atomic<int> wrong{0};
  const auto work = [&wrong] {
    for (uint32_t shape = 0; shape < 50; ++shape)
      wrong += int{!Walk(shape << 12).runs_right(jit::is_enabled(get_isa()))};
  };
  std::thread other(work);
  work();
  other.join();
  CHECK(wrong == 0);
}

TEST_SUITE("process") {
  TEST_CASE("code lies in private pages that cannot be written") {
    if (!jit::is_enabled(get_isa())) return;
    const auto code = Walk(3).code();
    const auto address = reinterpret_cast<uintptr_t>(code->pages.entry());
    std::ifstream maps("/proc/self/maps");
    std::string found;
    for (std::string line; std::getline(maps, line);) {
      const bool holds = std::stoull(line, nullptr, 16) <= address &&
                         address < std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
      if (holds) found = line.substr(line.find(' ') + 1, 4);
    }
    CHECK(found == "r-xp");
  }

  TEST_CASE("a process that is denied executable memory runs op by op") {
    CHECK(holds_in_child([] {
      return give_up_executable_memory() && Walk(5).runs_right(false) &&
             !jit::is_enabled(get_isa());
    }));
  }

  TEST_CASE("a child runs old and new code after a fork while another thread generates") {
    const bool generates = jit::is_enabled(get_isa());
    const Walk old(7);
    const BlockProgram ready(old.program, {});
    std::atomic<bool> stops{false};
    std::atomic<bool> is_right{true};
    std::thread generator([&] {
      for (uint32_t shape = 0; !stops; ++shape)
        is_right = is_right && Walk(shape).runs_right(generates);
    });
    for (uint32_t i = 0; i < 200; ++i)
      CHECK(
          holds_in_child([&] { return old.runs_right(ready) && Walk(~i).runs_right(generates); }));
    stops = true;
    generator.join();
    CHECK(is_right);
  }
}

}  // namespace
}  // namespace lanewise::test
