#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "kernels/common/block_loop.h"
#include "kernels/elementwise/program.h"

namespace lanewise {

/// Runs any program, for a plan. It is configured once and run often, so it may spend time on
/// tables. Its operands have no slots: it runs unchecked.
class CpuProgramKernel final : public CpuKernel {
 public:
  struct Layout {
    int64_t element_size;
    Strides strides;
    BufferOffset location;
    /// Of the whole buffer, of which this kernel may cover a part.
    size_t buffer_bytes;
    /// For an output: a bit for each input operand that has exactly its bytes. It shares no others.
    uint32_t overwritten = 0;
  };

  enum class Result {
    kStored,
    /// The only output, of floats, goes to an operand of float64. Along the axes where that has no
    /// stride, the elements are summed: pairwise a few vectors at a time, and those sums in
    /// float64.
    kSummed,
  };

  /// Whether kSummed can run with these operands, and gains over storing and then summing.
  static bool can_sum(const TensorShape& shape, const std::vector<Layout>& layouts);

  /// `program` is finished, `shape` holds an element, and the first operand is an output.
  /// `total` counts the elements of all the runs that make up one call, which tells what set-up is
  /// worth its time.
  void configure(const Program& program, const TensorShape& shape, std::vector<Layout> layouts,
                 int64_t total, Result result = Result::kStored);

  std::string describe() const override;
  const char* name() const override { return "CpuProgramKernel"; }

 private:
  struct Planned;

  void compute(const KernelCall& call) const override;
  std::shared_ptr<const Planned> specialized_for(std::byte* const* origins) const;

  TensorShape shape_;
  std::vector<Layout> layouts_;
  int64_t total_ = 0;
  std::shared_ptr<const Planned> general_;
  // A function of a byte and of scalars can have a table, or products in place of its divisions,
  // only once those are known. These are such inputs, and the loop for their latest values.
  uint32_t scalars_ = 0;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Planned> latest_;
};

}  // namespace lanewise
