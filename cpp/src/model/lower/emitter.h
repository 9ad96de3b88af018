#pragma once

// What lowerings write a Graph with. Shape arithmetic is worked out on the way, and a chain of
// views becomes one, so neither reaches the graph.

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "core/rules/elementwise_ops.h"
#include "graph/ir/boxes.h"
#include "lanewise/detail/inline_vector.h"
#include "model/ir/constants.h"
#include "model/ir/network.h"

namespace lanewise::model {

using graph::count_of;
using graph::Selection;

class Emitter;

/// A tensor of known shape and type, which its Emitter will compute. Null for an absent one.
class Symbol {
 public:
  Symbol() = default;
  explicit operator bool() const { return entry_ != nullptr; }
  bool operator==(const Symbol& other) const { return entry_ == other.entry_; }

  Emitter& emitter() const;
  const TensorShape& shape() const;
  DataType type() const;
  size_t rank() const { return shape().size(); }
  int64_t count() const { return count_of(shape()); }
  /// A negative axis counts from the end. Throws Error if there is no such axis.
  size_t axis(int64_t given) const;
  int64_t extent(int64_t given) const { return shape()[axis(given)]; }

  /// Null unless it is a constant.
  const ConstantPtr& constant() const;
  /// The value of a constant with one element.
  std::optional<double> number() const;
  /// Empty unless it is a constant, or a view of one.
  Weight weight() const;

  // For matching patterns.
  /// Null unless it is a view, of `operand(0)`.
  const Selection* selection() const;
  /// Null unless a primitive made it. Valid until the next value is added.
  const Primitive* made_by() const;
  bool is(std::string_view primitive) const;
  Symbol operand(size_t index) const;

 private:
  friend class Emitter;
  struct Entry;

  explicit Symbol(Entry* entry) : entry_(entry) {}

  Entry* entry_ = nullptr;
};

using Symbols = std::vector<Symbol>;

struct Symbol::Entry {
  Entry(Emitter* owner, const TensorShape& extents, DataType element)
      : emitter(owner), type(element), view{extents, {}} {}

  Emitter* emitter;
  DataType type;
  bool is_view = false;
  /// Its shape is that of any symbol.
  Selection view;
  ConstantPtr constant;
  detail::InlineVector<Symbol, 3> operands;
  /// Constants and views enter the graph only when something there reads them.
  std::optional<graph::Id> id;
};

inline Emitter& Symbol::emitter() const { return *entry_->emitter; }
inline const TensorShape& Symbol::shape() const { return entry_->view.shape; }
inline DataType Symbol::type() const { return entry_->type; }
inline const ConstantPtr& Symbol::constant() const { return entry_->constant; }
inline Symbol Symbol::operand(size_t index) const { return entry_->operands[index]; }
inline const Selection* Symbol::selection() const {
  return entry_->is_view ? &entry_->view : nullptr;
}

/// Every function throws Error for what its primitive refuses.
class Emitter {
 public:
  /// For about so many nodes.
  explicit Emitter(IRuntimeContext* context, size_t nodes = 0) : graph_(context) {
    graph_.reserve(nodes);
  }
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  ~Emitter() = default;

  Symbol input(const TensorShape& shape, DataType type);
  Symbol constant(ConstantPtr tensor);
  Symbol constant(const Weight& weight);
  Symbol scalar(double value, DataType type);
  /// A vector, unless a shape is given.
  template <class T>
  Symbol constant(const std::vector<T>& elements, DataType type = data_type_of<T>(),
                  const std::optional<TensorShape>& shape = {}) {
    return constant(constant_from(elements.data(), data_type_of<T>(),
                                  shape.value_or(TensorShape{int64_t(elements.size())}), type));
  }

  /// The selection must lie inside `base`.
  Symbol view(Symbol base, const Selection& selection);
  /// For an op without parameters, on as many operands as it takes.
  Symbol elementwise(Op op, Symbol a, Symbol b = {}, Symbol c = {});
  Symbol cast(Symbol x, DataType type);
  Symbols apply(Node node, const Symbols& inputs);

  /// Two uint64 words for each run: new random bits, and the number of earlier draws. They are the
  /// graph's input `random_input()`.
  Symbol random_key();
  std::optional<size_t> random_input() const { return random_input_; }

  void set_origin(uint32_t origin) { graph_.set_origin(origin); }
  IRuntimeContext* context() const { return graph_.context(); }
  /// The graph of all its inputs and these outputs, with nothing that they do not need. No
  /// symbol can be added or matched afterwards.
  graph::Graph finish(const Symbols& outputs);

 private:
  friend class Symbol;

  Symbol add(const TensorShape& shape, DataType type);
  graph::Id id_of(Symbol symbol);

  graph::Graph graph_;
  std::deque<Symbol::Entry> entries_;
  Symbol random_key_;
  std::optional<size_t> random_input_;
};

}  // namespace lanewise::model
