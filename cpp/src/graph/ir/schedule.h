#pragma once

// What fusion makes of a graph: buffers, and the steps that fill them, in order.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "graph/ir/access.h"
#include "graph/ir/operation.h"
#include "kernels/elementwise/program_loop.h"
#include "ukernels/normalize/normalize.h"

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

  std::byte* constant_bytes() const { return reinterpret_cast<std::byte*>(constant->buffer()); }

  Kind kind;
  TensorInfo info;
  std::shared_ptr<const Tensor> constant;
  std::vector<Alias> aliases;
};

/// Runs a program.
struct MapWork {
  std::shared_ptr<const Program> program;
  ProgramLoop::Result result = ProgramLoop::Result::kStored;
  /// For each output, a bit for each access that reads exactly the bytes that it writes.
  std::vector<uint32_t> overwritten = {};
};
struct CopyWork {};
struct ReduceWork {
  Reduction op;
  double ddof = 0;
};
/// Runs one of the micro-kernels that are whole operators over long rows. Reads x, and then the
/// weight and bias that it has. All are contiguous along the last axis.
struct RowsWork {
  const char* name;
  ukernels::NormalizeTable::PassId pass;
  /// Nothing if it is the last access instead, which has the type of x.
  std::optional<double> epsilon = 0;
  bool has_weight = false;
  bool has_bias = false;
};
/// Reads the table, at index 0 of its axis, and then the indices.
struct TakeWork {
  size_t axis;
  size_t index_rank;
  int64_t extent;
  int64_t stride;
};
/// Runs a vertex on whole tensors. Its accesses each have the shape of their own description.
struct CallWork {
  std::variant<Apply, HostCall> callee;
  std::vector<TensorDesc> descs;
};

struct Step {  // NOLINT(bugprone-exception-escape): moving a variant of these does not throw.
  bool is_tiled() const { return !std::holds_alternative<CallWork>(work); }
  /// Null unless it calls an operator.
  const Apply* applied() const {
    const auto* call = std::get_if<CallWork>(&work);
    return call != nullptr ? std::get_if<Apply>(&call->callee) : nullptr;
  }
  bool writes(size_t access) const { return access < write_count; }

  std::variant<MapWork, CopyWork, ReduceWork, NormalizationInfo, RowsWork, TakeWork, CallWork> work;
  TensorShape shape;
  /// The axes along which positions affect each other, which no tile may cut.
  AxisSet whole_axes;
  /// What it writes, and then what it reads.
  std::vector<Access> accesses;
  size_t write_count;
  /// Of the vertices that it computes, in no order.
  std::vector<uint32_t> origins = {};
};

struct Schedule {
  /// The inputs come first, and then the outputs.
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
};

}  // namespace lanewise::graph
