#pragma once

#include "lanewise/cpu_info.h"
#include "lanewise/data_type.h"
#include "lanewise/detail/cpu_kernel.h"

namespace lanewise {

enum class KernelSelectionType {
  Preferred,  ///< The best micro-kernel, even if this build lacks it.
  Supported,  ///< The best micro-kernel that this build has.
};

/// What a micro-kernel is chosen by. `isa` is the widest that may be used.
struct DataTypeISASelectorData {
  DataType dt;
  Isa isa;
};

/// A kernel with a table of micro-kernels.
///
/// `Derived::get_available_kernels()` lists them, best first. Each entry has a predicate
/// `is_selected(selector)` and a pointer `ukernel`, null where it was not compiled in.
template <class Derived>
class ICpuKernel : public detail::CpuKernel {
 public:
  /// The first entry that suits `selector`, or null.
  template <class SelectorType>
  static const auto* get_implementation(
      const SelectorType& selector,
      KernelSelectionType selection_type = KernelSelectionType::Supported) {
    const auto& entries = Derived::get_available_kernels();
    for (const auto& entry : entries) {
      const bool usable =
          entry.ukernel != nullptr || selection_type == KernelSelectionType::Preferred;
      if (usable && entry.is_selected(selector)) return &entry;
    }
    return static_cast<decltype(&*entries.begin())>(nullptr);
  }
};

}  // namespace lanewise
