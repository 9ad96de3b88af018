#pragma once

// What fusion makes of a graph: buffers, and the steps that fill them, in order.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "core/tensor/view.h"
#include "graph/ir/access.h"
#include "graph/ir/operation.h"
#include "kernels/elementwise/cpu_program_kernel.h"

namespace lanewise::graph {

// A tile's intermediates must stay in L2. Tiles that fit L1 lose more between steps than they gain.
inline constexpr int64_t kTileBytes = int64_t{64} * 1024;
inline constexpr int64_t kLargestTileBytes = int64_t{256} * 1024;
// For the prefetchers' sake, a tile takes the first of these runs of a row that it has room for.
inline constexpr int64_t kPageRunBytes = 4096;
inline constexpr int64_t kLongRunBytes = 1024;
inline constexpr int64_t kShortRunBytes = 256;

/// Another buffer that shares bytes with one: an input for an output, and the reverse.
struct Alias {
  BufferId buffer;
  /// From the input's element (0, ..., 0) to the output's, if that is known.
  std::optional<int64_t> offset;
};

struct Buffer {
  enum class Kind { kInput, kOutput, kConstant, kTemporary };

  Kind kind;
  TensorInfo info;
  ConstantPtr constant;
  std::vector<Alias> aliases;
};

/// Runs a program.
struct MapWork {
  std::shared_ptr<const Program> program;
  CpuProgramKernel::Result result = CpuProgramKernel::Result::kStored;
  /// For each output, a bit for each access that reads exactly the bytes that it writes.
  std::vector<uint32_t> overwritten = {};
};
struct CopyWork {};
struct Tile;

/// Runs an operator's kernel, tile by tile. The kernel's operands are the step's accesses.
struct KernelWork {
  std::function<std::unique_ptr<CpuKernel>(const Tile&)> configure;
  /// A bit for each access that only gives a starting point: the kernel may read all of its buffer.
  uint32_t gathered = 0;
  /// Whether it has no other way than tall and narrow tiles.
  bool needs_strips = false;
};

/// Runs a vertex on whole tensors. Its accesses each have the shape of their own description.
struct CallWork {
  Apply callee;
  std::vector<TensorDesc> descs;
  /// A program that takes the callee's one result, which then has no memory. The step's
  /// accesses are the program's outputs, the callee's inputs, and the program's other inputs.
  std::shared_ptr<const Program> epilogue = nullptr;

  size_t result_operand = 0;
};

struct Step {  // NOLINT(bugprone-exception-escape): moving a variant of these does not throw.
  bool is_tiled() const { return !std::holds_alternative<CallWork>(work); }
  /// Null unless it calls an operator.
  const Apply* applied() const {
    const auto* call = std::get_if<CallWork>(&work);
    return call != nullptr ? &call->callee : nullptr;
  }
  bool writes(size_t access) const { return access < write_count; }
  bool gathers_from(size_t access) const {
    const auto* kernel = std::get_if<KernelWork>(&work);
    return kernel != nullptr && has(kernel->gathered, access);
  }

  std::variant<MapWork, CopyWork, KernelWork, CallWork> work;
  TensorShape shape;
  /// The axes along which positions affect each other, which no tile may cut.
  AxisSet whole_axes;
  /// What it writes, and then what it reads.
  std::vector<Access> accesses;
  size_t write_count;
  /// Of the vertices that it computes, in no order.
  std::vector<uint32_t> origins = {};
};

/// A box of a step's positions.
struct Tile {
  TensorInfo info(size_t access) const { return step.accesses[access].info_for(shape); }
  /// For an access that has one element for all the positions of the step's whole axes.
  TensorInfo collapsed_info(size_t access) const {
    return step.accesses[access].info_for(collapsed(shape, step.whole_axes));
  }
  /// An access along some of the axes alone.
  TensorInfo info_along(size_t access, AxisSet axes) const {
    TensorShape extents;
    Strides strides;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (!contains(axes, axis)) continue;
      extents.push_back(shape[axis]);
      strides.push_back(step.accesses[access].strides[axis]);
    }
    return {extents, step.accesses[access].type, strides};
  }

  const Step& step;
  const TensorShape& shape;
};

struct Schedule {
  /// The inputs come first, and then the outputs.
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
};

}  // namespace lanewise::graph
