#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kernels/elementwise/program.h"
#include "lanewise/tensor_shape.h"

namespace lanewise {

/// A program over strided operands: planned once, and then run many times, by any threads.
class ProgramLoop {
 public:
  struct Operand {
    int64_t element_size;
    Strides strides;
    /// Operands with the same number lie in one buffer, and their offsets give their distance.
    size_t buffer;
    int64_t offset;
    /// Of the whole buffer, of which this loop may cover a part.
    size_t buffer_bytes;
    /// For an output: a bit for each input operand that has exactly its bytes.
    uint32_t overwritten = 0;
  };

  enum class Result {
    kStored,
    /// The only output, of float32, goes to an operand of float64. Along the axes where that has no
    /// stride, the elements are summed: pairwise a few vectors at a time, and those sums in
    /// float64.
    kSummed,
  };

  /// Whether kSummed can run with these operands, and gains over storing and then summing.
  static bool suits_sums(Isa isa, const TensorShape& shape, const std::vector<Operand>& operands);

  /// `program` is finished, `shape` holds an element, and the first operand is an output.
  /// `total` counts the elements of all the runs that make up one call, which tells what set-up is
  /// worth its time.
  ProgramLoop(const Program& program, const TensorShape& shape, std::vector<Operand> operands,
              int64_t total, Result result = Result::kStored);

  /// `origins` has the address of each operand's element (0, ..., 0). An output shares bytes only
  /// with the inputs that it says it overwrites.
  void run(std::byte* const* origins) const;

  /// The micro-kernels that it calls, for people to read.
  std::string describe() const;

 private:
  struct Contents;
  class Specializer;

  std::shared_ptr<const Contents> contents_;
  /// Null unless the values of scalar inputs allow a faster loop than the contents.
  std::shared_ptr<Specializer> specializer_;
};

}  // namespace lanewise
