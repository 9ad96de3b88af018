#pragma once

// A model without shapes: lists of nodes, which are lowered to a Graph once those are known.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "graph/ir/graph.h"
#include "lanewise/primitive.h"

namespace lanewise::model {

/// What messages call it.
inline constexpr const char* kName = "Model";

/// A value of a network. The bodies share one numbering, so an inner one can name an outer's.
using ValueId = uint32_t;
/// An optional input or output that is left out.
inline constexpr ValueId kAbsent = std::numeric_limits<ValueId>::max();

class NodeContext;
class Symbol;
struct Body;

/// Gives a node's first output, and sets any others in the context.
using Lowering = Symbol (*)(NodeContext&);

// NOLINTNEXTLINE(misc-no-recursion): copies follow the bodies, whose depth the reader bounds.
struct ModelNode {
  enum class Kind : uint8_t {
    kPure,
    kRandom,
    kCustom,  ///< Its operator may have a state, and may need values to tell shapes.
    kIf,      ///< Its bodies are the two branches.
    kLoop,    ///< With the inputs, outputs and body of ONNX's Loop.
    kCall,    ///< Of one of the network's functions.
  };

  const std::string& type() const { return primitive->name(); }
  /// Whether it runs between plans, and has plans of its own.
  bool is_control() const { return kind >= Kind::kIf; }
  /// kAbsent past the last.
  ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kAbsent; }
  /// "node 'name' (Type)", safe to print.
  std::string label() const;

  /// Its type, its attributes, and its name as the instance name.
  std::shared_ptr<const Primitive> primitive;
  Lowering lower = nullptr;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  Kind kind = Kind::kPure;
  /// Whether it is lowered on float32 in place of the half types, and rounded once.
  bool widens = false;
  int64_t opset = 0;
  std::vector<Body> bodies = {};
  size_t callee = 0;
};

/// Nodes, each after those that it reads.
struct Body {  // NOLINT(misc-no-recursion)
  std::vector<ValueId> inputs;
  std::vector<ModelNode> nodes;
  std::vector<ValueId> outputs;
  /// What the file says of each output, which may be nothing.
  std::vector<TensorDesc> declared;
};

/// A constant, or a view of one, so that a transposed weight takes no memory of its own.
struct Weight {
  explicit operator bool() const { return tensor != nullptr; }

  graph::ConstantPtr tensor;
  std::shared_ptr<const graph::Selection> view = nullptr;
};

struct Network {
  size_t value_count() const { return constants.size(); }
  ValueId add_value(graph::ConstantPtr constant = nullptr) {
    constants.push_back({std::move(constant)});
    return static_cast<ValueId>(constants.size() - 1);
  }
  bool is_constant(ValueId value) const { return value != kAbsent && constants[value]; }

  Body main;
  /// They read only their inputs and constants, and hold no control nodes.
  std::vector<Body> functions;
  /// One for each value, and empty unless that is a constant.
  std::vector<Weight> constants;
};

/// Calls `visit` on each value that a node reads, or that is read inside its bodies.
template <class NodeType, class Visit>
void for_each_read(NodeType& node, const Visit& visit) {  // NOLINT(misc-no-recursion)
  for (auto& input : node.inputs) {
    if (input != kAbsent) visit(input);
  }
  for (auto& body : node.bodies) {
    for (auto& inner : body.nodes) for_each_read(inner, visit);
    for (auto& output : body.outputs) visit(output);
  }
}

/// Calls `visit` on a body, and then on each of those inside it.
template <class BodyType, class Visit>
void for_each_body(BodyType& body, const Visit& visit) {  // NOLINT(misc-no-recursion)
  visit(body);
  for (auto& node : body.nodes) {
    for (auto& inner : node.bodies) for_each_body(inner, visit);
  }
}

/// How often each value is read, by nodes and as an output.
std::vector<uint32_t> count_reads(const Network& network);

}  // namespace lanewise::model
