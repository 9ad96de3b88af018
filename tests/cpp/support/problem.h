#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lanewise/icpp_kernel.h"
#include "support/array.h"
#include "support/random.h"

namespace lanewise::test {

/// A kernel's tensors, with what each of their bytes should be after a run. Every check runs on
/// each ISA under test, and fails if any other byte changes.
class Problem {
 public:
  using KernelMaker = std::function<std::unique_ptr<ICPPKernel>()>;
  /// Arithmetic may give any NaN for a NaN; a copy keeps its bits.
  enum class Nans { kAny, kExact };

  Problem(Random& random, Placement placement) : random_(random), placement_(placement) {}

  /// A new tensor in a slot of the pack.
  Array& add(int slot, const ITensorInfo& info);
  /// Puts an input in an output's slot too.
  Array& alias(int slot, Array& input);
  void expect(const Array& output, Bytes elements, Nans nans);
  /// Call last, once the inputs are filled in.
  void finish(KernelMaker make_kernel, const std::string& options = "");

  /// The whole window in one call.
  void check_whole();
  /// A random partition: after the first part, and after all.
  void check_parts();
  /// On the pool, with the kernel's own `get_mws` or split as finely as the scheduler will.
  void check_threads(int threads, bool splits_finely);
  /// All three.
  void check_every_way();

 private:
  struct Entry {
    Entry(const ITensorInfo& info, Placement placement, size_t misalignment)
        : array(info, placement, misalignment) {}

    Array array;
    int slot = 0;
    Bytes before;
    Bytes expected;  ///< Dense; empty for an input.
    Nans nans = Nans::kExact;
  };

  void on_fresh_kernels(const std::function<void(ICPPKernel&)>& body);
  /// Empty if the outputs are right inside `window`, and every other byte is as it was.
  std::string mismatch(const Window& window) const;

  Random& random_;
  Placement placement_;
  std::deque<Entry> entries_;
  ITensorPack pack_;
  KernelMaker make_kernel_;
  std::string description_;
};

}  // namespace lanewise::test
