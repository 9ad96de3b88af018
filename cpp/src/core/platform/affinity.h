#pragma once

#include <cstddef>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

namespace lanewise {

/// The cores of the process: those that the calling thread may run on, unless OpenMP has bound that
/// thread to one of its places, as OMP_PROC_BIND asks. Then they are the cores of all its places.
class Affinity {
 public:
  Affinity();

  unsigned count() const;
  /// Lets a new thread run on all of them, where it would inherit only its creator's.
  void apply_to(std::thread& thread) const;

#ifdef __linux__
  struct Mask {
    cpu_set_t sets[8];  // 8192 cores, the most that Linux can be built for.
  };

 private:
  Mask mask_{};
  bool is_inherited_ = true;
#endif
};

/// Moves a thread that waits for this thread's core to another, if it may use more than `taken`
/// cores. It stays free to return.
void move_off_this_core(std::thread::native_handle_type thread, size_t taken) noexcept;

}  // namespace lanewise
