#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_set>
#include <vector>

#include "fuse/finalizers.h"
#include "fuse/tape.h"

namespace lanewise::python {

/// Operations on fewer elements are NumPy's: it is done with them before a plan could start.
inline constexpr int64_t kSmallestFusedWork = 16384;
inline constexpr int64_t kHugeWork = int64_t{1} << 28;

/// What holds for one call of a fused function, and for the functions that it calls.
struct Mode {
  /// For `fallback=False`.
  bool is_strict = false;
  /// The `Log` of lanewise/_fuse/explain.py, or null.
  py::object log;
  /// Of the fused function's module, whose other functions are always followed.
  py::object globals;
  /// How many instrumented frames are running.
  int depth = 0;

  int64_t smallest_work = kSmallestFusedWork;
  /// In microseconds: what making this call's plans would take, less what they save.
  double planning_debt = 0;
  std::unordered_set<size_t> plans_used;

  /// The latest extents that came from values, such as the number that a mask selected.
  std::vector<int64_t> changing_extents;

  /// How often in a row a loop or a function has started with no call deferred in between.
  struct Streak {
    const void* place;
    int64_t deferred_calls;
    int length;
  };
  std::vector<Streak> streaks;
  int64_t deferred_calls = 0;

  Finalizers finalizers;

  /// Whether a bool scalar has been computed, whose use in an `if` interrupts fusion.
  bool has_computed_truth = false;
  /// The first error that strictness raised. The call fails with it even if the body catches it.
  py::object refusal;
};

/// One thread's state. Whenever code runs that is neither instrumented nor known to be harmless,
/// the tape is empty.
class Session {
 public:
  static Session& current();

  /// Whether an instruction without a large operand may run unexamined.
  bool is_idle() const { return tape.empty() && !mode.is_strict; }
  bool is_large(int64_t work) const { return work >= (mode.is_strict ? 1 : mode.smallest_work); }
  bool has_huge_work() const { return counts_.has_huge_call; }
  /// Whether `np.errstate` asks for more than a warning.
  bool reports_errors();

  /// Computes the lazy arrays that are still referred to, and does the pending writes. A returned
  /// view that is all that is left of an array becomes a C-contiguous array itself.
  void flush();
  /// Tells `explain` that NumPy or other code takes over here. `cause` is a function or a phrase.
  void explain(py::handle cause, py::handle reason = Py_None) const;
  /// Flushes before code that may use any array.
  void flush_for(py::handle cause);
  /// For something that needs the values of an array. It throws if the mode is strict.
  void refuse_if_strict(py::handle cause, py::handle reason = Py_None);

  /// NumPy knows its two bool scalars by address, so no lazy object can become one. The body must
  /// get this in place of a lazy bool scalar.
  bool is_lazy_truth(py::handle value) const;
  py::object computed_truth(py::object lazy);

  /// For an object that runs code as it dies.
  void follow_finalizer(py::handle object);

  /// After a call has been added to the tape, and after NumPy has made an array.
  void count_call(const Fragment& fragment, int64_t elements);
  void count_array(py::handle result);
  /// At the top of a loop, and before a call on arrays. They flush a tape that has grown too long,
  /// or that holds on to too much.
  void flush_between_iterations();
  void flush_if_long();
  /// At the top of a loop or a function. Whether to run it plain, as its last few turns deferred
  /// nothing. If so, nothing is pending any more.
  bool stops_following(const void* place);

  Mode mode;
  Tape tape;

 private:
  struct Counts {
    size_t small_calls = 0;
    int64_t new_bytes = 0;
    double elements = 0;
    bool has_huge_call = false;
  };

  void compute();
  void charge_for_plan();

  Counts counts_;  // Since the last flush.
  /// NumPy's floating-point settings as last seen, and whether they need each operation to run. The
  /// reference is never given back, as a thread ends without the GIL.
  PyObject* error_state_ = nullptr;
  bool reports_errors_ = false;
};

}  // namespace lanewise::python
