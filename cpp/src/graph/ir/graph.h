#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/internal.h"
#include "graph/ir/constant_tensor.h"
#include "lanewise/tensor_desc.h"
#include "registry/node.h"

namespace lanewise::graph {

/// What messages call it.
inline constexpr const char* kName = "fuse";

/// A value of a graph. It comes after the values that it is made of.
using Id = uint32_t;

/// Some elements of a value, numbered in C order: the one at position p is `offset + p · strides`.
/// One of these describes any slice, transpose, broadcast or reshape, or a chain of them.
struct Selection {
  TensorShape shape;
  Strides strides;
  int64_t offset = 0;
};

// What makes a value.

struct Input {
  size_t index;
};
struct Constant {
  ConstantPtr tensor;
};
/// Elements that nothing has written yet.
struct Empty {};
struct Apply {
  Node node;
  InferredPtr inferred;
};
/// A later output of the Apply that is its input, which stands for the first.
struct LaterOutput {
  size_t index;
};
struct View {
  Selection selection;
};
/// The first input, with the second in place of the selected elements.
struct Update {
  Selection selection;
};
/// The same bytes as another type.
struct Reinterpret {};

struct Vertex {  // NOLINT(bugprone-exception-escape): moving a variant of these does not throw.
  std::variant<Input, Constant, Empty, Apply, LaterOutput, View, Update, Reinterpret> op;
  std::vector<Id> inputs;
  TensorDesc desc;
  /// The host's number for the source line that made it, which only `Plan::explain` looks at.
  uint32_t origin = 0;
};

/// An output that shares bytes with an input.
struct Overlap {
  size_t input;
  size_t output;
  /// The address of the output's element (0, ..., 0) less the input's. Nothing if it is unknown,
  /// and may change between runs.
  std::optional<int64_t> offset;
};

/// A function of tensors with known shapes, in which no value ever changes.
///
/// Each value is inferred as it is added, and what is refused throws Error and adds nothing. Types
/// are numeric; a quantized one goes only from `reinterpret` to `apply` and back.
class LANEWISE_INTERNAL Graph {
 public:
  /// Constants are copied and folded on the context's threads. Null means the default scheduler.
  explicit Graph(IRuntimeContext* context = nullptr) : context_(context) {}

  Id input(const TensorShape& shape, DataType type);
  /// Keeps a copy.
  Id constant(const ITensor& tensor);
  /// Keeps a reference. The tensor may have any strides.
  Id borrow(ConstantPtr constant);
  Id empty(const TensorShape& shape, DataType type);
  /// Throws NOT_KNOWN_UNTIL_RUN_TIME if a shape depends on values. A built-in that only moves
  /// elements becomes views and updates.
  std::vector<Id> apply(const Primitive& primitive, const std::vector<Id>& inputs);
  std::vector<Id> apply(Node node, const std::vector<Id>& inputs);
  Id view(Id base, const Selection& selection);
  /// `value` has the type of `base` and the selection's shape. No element may be selected twice.
  Id update(Id base, Id value, const Selection& selection);
  /// With elements of another size, the last axis grows or shrinks.
  Id reinterpret(Id value, DataType type, const QuantizationInfo& quantization = {});

  /// Every vertex that is added from now on gets this origin.
  void set_origin(uint32_t origin) { origin_ = origin; }
  /// For a caller that can tell about how many vertices will come. They are costly to move.
  void reserve(size_t count) { vertices_.reserve(count); }
  /// Adds a vertex unchecked, for passes that copy one graph into another.
  Id add(Vertex vertex);
  /// A value may be listed twice, or be an input: each output still gets memory of its own.
  void set_outputs(std::vector<Id> outputs);

  /// Drops the values that no output depends on, and numbers the rest anew. Inputs stay.
  void remove_dead_values();

  IRuntimeContext* context() const { return context_; }
  size_t size() const { return vertices_.size(); }
  const Vertex& operator[](Id id) const { return vertices_[id]; }
  /// Throws Error if there is no such value.
  const TensorDesc& desc(Id id) const;
  std::vector<TensorDesc> descs_of(const std::vector<Id>& ids) const;
  const std::vector<Id>& inputs() const { return inputs_; }
  const std::vector<Id>& outputs() const { return outputs_; }

 private:
  std::vector<Id> add_with_outputs(Vertex vertex, const std::vector<TensorDesc>& outputs);

  std::vector<Id> assemble(const Node& node, const std::vector<Id>& inputs,
                           const std::vector<TensorDesc>& outputs);

  IRuntimeContext* context_;
  std::vector<Vertex> vertices_;
  std::vector<Id> inputs_;
  std::vector<Id> outputs_;
  uint32_t origin_ = 0;
};

}  // namespace lanewise::graph
