#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/internal.h"
#include "lanewise/itensor.h"
#include "ukernels/take/take.h"

namespace lanewise {

/// What DenseOp is to the elementwise ops: the commonest take, from a dense table with dense int64
/// indices into a new output.
class LANEWISE_INTERNAL DenseTake {
 public:
  /// Nothing for any other call, valid or not, and for one that is worth splitting.
  static std::optional<DenseTake> match(const ITensor& table, const ITensor& indices, int64_t axis,
                                        size_t threads);

  /// The result has at least one axis and one element.
  const TensorInfo& result() const { return result_; }
  /// Whether it takes no longer than handing work to another thread and back.
  bool is_brief() const { return is_brief_; }
  /// `out` is dense, and shares no bytes with the inputs. Throws Error on meeting an index out of
  /// range.
  void run(std::byte* out) const;

 private:
  DenseTake(const ITensor& table, const ITensor& indices, size_t axis);

  const ukernels::TakeTable& takes_;
  TensorInfo result_;
  std::byte* table_;
  const std::byte* indices_;
  int64_t count_;
  // The table as three axes, of which the last is in bytes.
  int64_t rows_ = 1;
  int64_t extent_;
  int64_t slice_bytes_;
  bool is_brief_ = false;
};

}  // namespace lanewise
