// Forks while another thread makes the process's first use of the library, which the child then
// uses.

#include <lanewise/lanewise.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <thread>

using namespace lanewise;

namespace {

void use_cache() { empty_cache(); }
void use_isa() { get_isa(); }
void use_kernel_table() { CpuAddMulAddKernel::get_available_kernels(); }
void use_pool() {
  default_scheduler().parallel_for(2, [](size_t) {});
}
void use_registry() {
  std::vector<TensorDesc> outputs;
  infer_primitive(Primitive("Abs"), {TensorDesc({2}, DataType::F32)}, &outputs).throw_if_error();
}

template <class Work>
bool succeeds_in_child(Work work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

bool survives_fork(void (*use)(), useconds_t delay) {
  std::atomic<bool> has_started{false};
  std::thread([&] {
    has_started = true;
    use();
  }).detach();
  while (!has_started) std::this_thread::yield();
  if (delay > 0) usleep(delay);
  return succeeds_in_child([use] {
    alarm(20);
    use();
    return true;
  });
}

}  // namespace

// This process never uses the library itself, so each trial starts afresh.
int main() {
  for (const auto use : {use_registry, use_cache, use_isa, use_kernel_table, use_pool}) {
    for (useconds_t delay = 0; delay < 200; delay += 10) {
      if (!succeeds_in_child([=] { return survives_fork(use, delay); })) return 1;
    }
  }
  std::puts("ok");
}
