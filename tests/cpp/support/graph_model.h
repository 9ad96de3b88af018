#pragma once

// A graph of int32 values, beside a plain evaluation of each: one element at a time, with no
// fusion. Integers wrap, so every order of work gives the same result.

#include <cstdint>
#include <list>
#include <string>
#include <vector>

#include "graph/exec/plan.h"
#include "support/array.h"
#include "support/random.h"

namespace lanewise::test {

class GraphModel {
 public:
  struct Item {
    graph::Id id;
    TensorShape shape;
    std::vector<int32_t> elements;  ///< In C order.
  };

  explicit GraphModel(Random& random) : random_(random) {}

  /// Random elements from 0 to `highest`, with random strides.
  Item input(const TensorShape& shape, int32_t highest = 99);
  Item dense_input(const TensorShape& shape);
  Item scalar(int32_t value);
  /// "Add", "Multiply", "Maximum" or "Remainder", the last by positive numbers.
  Item binary(const std::string& name, const Item& a, const Item& b);
  /// "Sum", "Max" or "Argmax", which keep their axes.
  Item reduce(const std::string& name, const Item& x, const PerAxis<int64_t>& axes);
  Item take(const Item& table, const Item& indices);
  Item view(const Item& base, const graph::Selection& selection);
  Item update(const Item& base, const Item& value, const graph::Selection& selection);

  graph::Graph& graph() { return graph_; }
  /// Checks the outputs of a plan for random strides, and that it writes nothing beside them.
  /// Returns its explanation.
  std::string check(const std::vector<Item>& outputs);

  /// An output that goes to some elements of an input.
  struct Write {
    Item value;
    size_t input;
    graph::Selection selection;
    bool is_offset_known = true;
  };
  /// The same with more outputs, which overwrite inputs but not each other. The selections must
  /// have strides in their inputs' layouts.
  std::string check(const std::vector<Item>& outputs, const std::vector<Write>& writes);

 private:
  Item input(const TensorShape& shape, const Strides& strides, int32_t highest);

  Random& random_;
  graph::Graph graph_;
  std::list<Array> inputs_;
};

}  // namespace lanewise::test
