#pragma once

// For kernels that compute blocks of sums in scratch memory: how those reach the output.

#include <memory>
#include <optional>
#include <vector>

#include "kernels/common/cpu_kernel.h"
#include "kernels/elementwise/additions.h"
#include "kernels/elementwise/program.h"
#include "kernels/elementwise/reusable_program.h"
#include "lanewise/activation_layer_info.h"
#include "ukernels/gemm/gemm.h"

namespace lanewise {

/// Numbers in memory, one for each position of some shape.
struct Elements {
  int64_t size() const { return static_cast<int64_t>(data_size_from_type(type)); }
  std::byte* address(const Coordinates& position) const {
    int64_t offset = 0;
    for (size_t axis = 0; axis < position.size(); ++axis) offset += position[axis] * strides[axis];
    return data + offset;
  }

  std::byte* data = nullptr;
  DataType type = DataType::UNKNOWN;
  Strides strides;
};

/// A tensor that broadcasts to `rank` axes.
Elements elements_of(const ITensorInfo& info, std::byte* origin, size_t rank);

/// Copies and casts. The shape holds an element.
void convert(Isa isa, const TensorShape& shape, const Elements& from, const Elements& to);

/// An elementwise program that takes a kernel's results, which are then never stored. Its operands
/// have the output's shape, and their origins follow the kernel's own.
struct FusedProgram {
  const Program* program;
  std::vector<Elements> operands;
  /// The operand that stands for the results.
  size_t result_operand;
};

/// What an epilogue reads and writes, by the positions of the output. The first is written.
using Targets = InlineVector<Elements, 4>;

/// Runs a finished program on operands of one shape, which holds an element.
void run_program(const Program& program, const TensorShape& shape, const Targets& operands);

/// An activation, rounding to the output's type, and then perhaps a fused program. It runs on each
/// block of sums while that is in the caches.
class Epilogue {
 public:
  /// The terms and the operands that a kernel may add to a fused program.
  static constexpr size_t kOwnTerms = 24;
  static constexpr size_t kOwnOperands = 2;

  /// A kernel that gives an activation, even the identity, has micro-kernels that clamp. They do so
  /// in place of the activation or of the fused program, if that is all it does.
  Epilogue(Isa isa, DataType sums, DataType result,
           const std::optional<ActivationLayerInfo>& activation = std::nullopt,
           const FusedProgram* fused = nullptr);

  /// Whether sums need only be stored in the first target.
  bool is_store() const { return is_store_; }
  /// Sets the bounds of a micro-kernel's job.
  template <class Job>
  void set_clamp(Job& job) const {
    job.clamps = clamps_;
    job.low = low_;
    job.high = high_;
  }
  /// Nothing unless that is all it does. A kernel may do so in registers instead of calling `run`.
  const std::optional<Additions>& additions() const { return additions_; }
  /// For one element.
  Cost cost() const { return program_->program().cost(); }

  /// From the first position of the call's window on. `own_count` counts the kernel's operands.
  Targets targets(const KernelCall& call, const ITensorInfo& output, size_t own_count) const;
  /// For a box that starts at `start` of the targets.
  void run(const Coordinates& start, const TensorShape& shape, const Elements& sums,
           const Targets& targets) const;

  /// The fused program's ops, for people to read. Empty if there is none.
  std::string describe() const;

 private:
  std::shared_ptr<const ReusableProgram> program_;
  std::vector<Elements> fused_;
  std::optional<Additions> additions_;
  size_t sums_operand_ = 1;
  bool is_store_;
  bool clamps_ = false;
  double low_;
  double high_;
};

}  // namespace lanewise
