#pragma once

#include <cstdint>

#include "core/tensor/view.h"
#include "kernels/common/cpu_kernel.h"
#include "lanewise/cpu_info.h"

namespace lanewise {

/// Copies between views that share no bytes.
class StridedCopier {
 public:
  /// `total_bytes` is the size of the whole destination, of which this copier may see a part.
  StridedCopier(Isa isa, size_t total_bytes);

  /// Every element of `shape`, of which there is at least one.
  void copy(const TensorShape& shape, const View& from, const View& to,
            const WindowSplitter* splitter = nullptr) const;

  /// The elements whose C-order indices run from `begin` to `end`, between any two shapes.
  void copy_range(int64_t begin, int64_t end, const TensorShape& from_shape, const View& from,
                  const TensorShape& to_shape, const View& to) const;

 private:
  void share(const TensorShape& shape, const View& from, const View& to,
             const WindowSplitter& splitter) const;

  Isa isa_;
  bool is_streaming_;
  bool prefetches_target_;
};

}  // namespace lanewise
