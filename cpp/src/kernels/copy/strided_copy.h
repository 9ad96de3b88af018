#pragma once

#include <cstdint>

#include "core/tensor/view.h"
#include "lanewise/cpu_info.h"

namespace lanewise {

/// Copies between views that share no bytes, on the calling thread.
class StridedCopier {
 public:
  /// `total_bytes` is the size of the whole destination, of which this copier may see a part.
  StridedCopier(Isa isa, size_t total_bytes);

  /// Every element of `shape`, of which there is at least one.
  void copy(const TensorShape& shape, const View& from, const View& to) const;

  /// The elements whose C-order indices run from `begin` to `end`, between any two shapes.
  void copy_range(int64_t begin, int64_t end, const TensorShape& from_shape, const View& from,
                  const TensorShape& to_shape, const View& to) const;

 private:
  Isa isa_;
  bool is_streaming_;
  bool prefetches_target_;
};

/// Whether copying a tensor takes no longer than handing work to another thread and back.
LANEWISE_INTERNAL bool is_brief_copy(const ITensorInfo& info);

/// Writes a tensor's elements in C order, on the calling thread. For a brief copy into new memory,
/// which would take less time than a CpuReshapeKernel's checks.
LANEWISE_INTERNAL void copy_to_dense(const ITensor& from, std::byte* to);

}  // namespace lanewise
