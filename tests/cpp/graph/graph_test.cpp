#include <algorithm>
#include <utility>

#include "graph/ir/boxes.h"
#include "graph/passes/simplify.h"
#include "support/graph_model.h"
#include "support/serial_host.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using graph::everything;
using graph::Selection;
using Item = GraphModel::Item;

/// Slices, reversals and a permutation, perhaps of a reshape: no element twice.
Selection random_selection(Random& random, const TensorShape& base, bool may_reshape = true) {
  Selection selection = everything(may_reshape && random.one_in(3) ? random.reshaped(base) : base);
  for (size_t axis = 0; axis < selection.shape.size(); ++axis) {
    int64_t& extent = selection.shape[axis];
    if (extent == 0 || random.one_in(2)) continue;
    const int64_t step = random.pick({1, 1, 1, 2, 3, 11});
    const int64_t start =
        random.between(0, random.one_in(2) ? std::min<int64_t>(extent - 1, 2) : extent - 1);
    const int64_t most = ((extent - 1 - start) / step) + 1;
    extent = random.one_in(2) ? most : random.between(1, most);
    selection.offset += start * selection.strides[axis];
    selection.strides[axis] *= step;
    if (!random.one_in(4)) continue;
    selection.offset += (extent - 1) * selection.strides[axis];
    selection.strides[axis] *= -1;
  }
  if (selection.shape.size() > 1 && random.one_in(4)) {
    const size_t axis = random.between(1, static_cast<int64_t>(selection.shape.size()) - 1);
    std::swap(selection.shape[0], selection.shape[axis]);
    std::swap(selection.strides[0], selection.strides[axis]);
  }
  return selection;
}

bool broadcasts_to(const TensorShape& operand, const TensorShape& shape) {
  if (operand.size() > shape.size()) return false;
  return std::equal(operand.begin(), operand.end(), shape.end() - operand.size(),
                    [](int64_t own, int64_t extent) { return own == 1 || own == extent; });
}

class RandomGraph {
 public:
  RandomGraph(Random& random, const TensorShape& shape) : random_(random), model_(random) {
    items_.push_back(model_.input(shape));
  }

  void grow() {
    const Item x = random_.one_in(3) ? any_item() : items_.back();
    const int64_t kind = random_.between(0, 9);
    const bool has_rows = !x.shape.empty() && !x.elements.empty();
    if (kind <= 1) {
      items_.push_back(model_.view(x, random_selection(random_, x.shape)));
    } else if (kind <= 3) {
      const Selection selection = random_selection(random_, x.shape);
      const Item old = model_.view(x, selection);
      items_.push_back(
          model_.update(x, random_.one_in(2) ? combined(old) : model_.input(old.shape), selection));
    } else if (kind <= 5 && has_rows) {
      const Item total = reduced(x);
      items_.push_back(random_.one_in(3) ? total : model_.binary("Add", x, total));
    } else if (kind == 6 && has_rows && x.shape.size() < 6) {
      const Item table =
          model_.binary("Add", model_.input({7, random_.between(1, 2)}), model_.scalar(1));
      items_.push_back(model_.take(table, model_.binary("Remainder", x, model_.scalar(7))));
    } else {
      items_.push_back(combined(x));
    }
  }

  void check() {
    std::vector<Item> outputs{items_.back()};
    while (random_.one_in(2)) outputs.push_back(any_item());
    model_.check(outputs);
  }

  /// Adds inputs that are the same shape as the first, to be overwritten.
  void add_targets(size_t count) {
    while (items_.size() < count) items_.push_back(model_.input(items_[0].shape));
  }

  /// Writes to each of the first `count` inputs something that depends on them.
  void check_in_place(size_t count) {
    std::vector<GraphModel::Write> writes;
    const TensorShape shape = items_[0].shape;
    const Selection part = random_selection(random_, shape, false);
    for (size_t input = 0; input < count; ++input) {
      const Selection selection = random_.one_in(2) ? everything(shape) : part;
      Item value = any_item();
      if (value.shape != shape) value = items_[random_.bits() % count];
      value = model_.view(value, random_.one_in(4) ? moved(selection, shape) : selection);
      for (int64_t left = random_.between(0, 2); left > 0; --left) value = combined(value);
      items_.push_back(value);
      writes.push_back({value, input, selection, !random_.one_in(6)});
    }
    std::vector<Item> outputs;
    while (random_.one_in(2)) outputs.push_back(any_item());
    model_.check(outputs, writes);
  }

 private:
  /// As many elements of the same base, from its start or else backward.
  Selection moved(Selection selection, const TensorShape& base) {
    if (random_.one_in(2)) {
      selection.offset = graph::count_of(base) - 1 - selection.offset;
      for (int64_t& stride : selection.strides) stride = -stride;
      return selection;
    }
    selection.offset = 0;
    for (int64_t& stride : selection.strides) stride = std::abs(stride);
    return selection;
  }

  Item any_item() { return items_[random_.bits() % items_.size()]; }

  Item combined(const Item& x) {
    if (random_.one_in(4)) return model_.binary("Remainder", x, model_.scalar(1009));
    Item other = any_item();
    if (!broadcasts_to(other.shape, x.shape)) {
      TensorShape shape = x.shape;
      for (int64_t& extent : shape) extent = random_.one_in(3) ? 1 : extent;
      other = model_.input(shape);
    }
    return model_.binary(random_.pick({"Add", "Multiply", "Maximum"}), x, other);
  }

  Item reduced(const Item& x) {
    const auto rank = static_cast<int64_t>(x.shape.size());
    PerAxis<int64_t> axes{random_.between(0, rank - 1)};
    if (random_.one_in(4)) return model_.reduce("Argmax", x, axes);
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (axis != axes[0] && random_.one_in(3)) axes.push_back(axis);
    }
    return model_.reduce(random_.pick({"Sum", "Max"}), x, axes);
  }

  Random& random_;
  GraphModel model_;
  std::vector<Item> items_;
};

void check_random_graph(Random& random, const TensorShape& shape) {
  RandomGraph graph(random, shape);
  for (int64_t left = random.between(1, 10); left > 0; --left) graph.grow();
  graph.check();
}

void check_random_writes(Random& random, const TensorShape& shape) {
  if (graph::count_of(shape) == 0) return;
  RandomGraph graph(random, shape);
  const size_t targets = random.between(1, 3);
  graph.add_targets(targets);
  for (int64_t left = random.between(0, 6); left > 0; --left) graph.grow();
  graph.check_in_place(targets);
}

bool starts_with(const std::string& text, const std::string& start) {
  return text.rfind(start, 0) == 0;
}

TEST_CASE("plans of small random graphs match a plain evaluation") {
  on_each_isa([] {
    for (int seed = 0; seed < scaled(200); ++seed) {
      CAPTURE(seed);
      Random random(seed);
      check_random_graph(random, random.shape(2000));
    }
  });
}

TEST_CASE("plans of many tiles and chunks match a plain evaluation" *
          doctest::test_suite("large")) {
  for (int seed = 0; seed < scaled(60); ++seed) {
    CAPTURE(seed);
    Random random(seed);
    check_random_graph(
        random, random.pick<TensorShape>(
                    {{150001}, {523, 301}, {3, 40007}, {40007, 3}, {6, 90, 12, 22}, {2, 70000}}));
  }
}

TEST_CASE("small random plans read their inputs before they overwrite them") {
  on_each_isa([] {
    for (int seed = 0; seed < scaled(300); ++seed) {
      CAPTURE(seed);
      Random random(seed);
      check_random_writes(random, random.shape(2000));
    }
  });
}

TEST_CASE("plans of many tiles read their inputs before they overwrite them" *
          doctest::test_suite("large")) {
  for (int seed = 0; seed < scaled(100); ++seed) {
    CAPTURE(seed);
    Random random(seed);
    check_random_writes(random, random.pick<TensorShape>(
                                    {{150001}, {400, 400}, {3, 40007}, {40007, 3}, {60, 50, 50}}));
  }
}

TEST_CASE("several outputs may overwrite parts of one flat input") {
  for (int seed = 0; seed < scaled(60); ++seed) {
    CAPTURE(seed);
    Random random(seed);
    GraphModel model(random);
    const int64_t rows = random.pick({1, 5, 300});
    const int64_t cols = random.pick({3, 67, 301});
    const Item flat = model.dense_input({4 * rows * cols});
    // Four blocks, four groups of columns, or four channels.
    const int layout = random.pick({0, 1, 2});
    const Strides strides[] = {{cols, 1}, {4 * cols, 1}, {4 * cols, 4}};
    const int64_t distances[] = {rows * cols, cols, 1};
    const auto part = [&](int64_t index) {
      return Selection{{rows, cols}, strides[layout], index * distances[layout]};
    };
    const bool is_shifted = random.one_in(3);
    const auto any_part = [&] {
      Selection selection = part(random.between(0, 2));
      if (is_shifted) selection.offset += random.between(0, distances[layout]);
      return model.view(flat, selection);
    };
    std::vector<GraphModel::Write> writes;
    Item value = any_part();
    for (int64_t index = 0; index < 3; ++index) {
      value = random.one_in(4) ? any_part() : model.binary("Add", value, any_part());
      writes.push_back({value, 0, part(index)});
    }
    const std::string plan = model.check({}, writes);
    if (layout == 0 && !is_shifted) CHECK(plan.find("no temporaries") != std::string::npos);
  }
}

TEST_CASE("writes in place need a temporary only where tiles would disturb each other") {
  const TensorShape shape{400, 500};
  const Selection all = everything(shape);
  const auto plan_of = [&](const auto& writes_for) {
    Random random(4);
    GraphModel model(random);
    const Item a = model.dense_input(shape);
    const Item b = model.dense_input(shape);
    return model.check({}, writes_for(model, a, b));
  };
  using Writes = std::vector<GraphModel::Write>;
  const auto is_one_pass = [&](const auto& writes_for) {
    return starts_with(plan_of(writes_for), "1 pass, no temporaries");
  };
  CHECK(is_one_pass([&](GraphModel& model, const Item& a, const Item& b) {
    return Writes{{model.binary("Add", a, b), 0, all}, {model.binary("Multiply", a, b), 1, all}};
  }));
  CHECK(is_one_pass([&](GraphModel& /*model*/, const Item& a, const Item& b) {
    return Writes{{b, 0, all}, {a, 1, all}};
  }));
  CHECK(is_one_pass([&](GraphModel& model, const Item& a, const Item& /*b*/) {
    return Writes{{model.binary("Add", a, model.reduce("Sum", a, {1})), 0, all}};
  }));
  // Along rows, and then across them.
  CHECK(is_one_pass([&](GraphModel& model, const Item& a, const Item& /*b*/) {
    return Writes{{model.view(a, {{400, 499}, {500, 1}, 0}), 0, {{400, 499}, {500, 1}, 1}}};
  }));
  CHECK(starts_with(
      plan_of([&](GraphModel& model, const Item& a, const Item& /*b*/) {
        return Writes{{model.view(a, {{399, 499}, {500, 1}, 0}), 0, {{399, 499}, {500, 1}, 501}}};
      }),
      "2 passes, 1 temporary"));
  const std::string scaled = plan_of([&](GraphModel& model, const Item& a, const Item& /*b*/) {
    return Writes{{model.binary("Add", a, model.reduce("Max", a, {0, 1})), 0, all}};
  });
  CHECK(scaled.find("800000 bytes") == std::string::npos);
  CHECK(starts_with(plan_of([&](GraphModel& /*model*/, const Item& a, const Item& /*b*/) {
                      return Writes{{a, 0, all}};
                    }),
                    "no passes"));
}

TEST_CASE("explain gives each pass the origins of what it computes") {
  graph::Graph graph;
  const graph::Id x = graph.input({1000, 1000}, DataType::F32);
  const auto apply = [&](uint32_t origin, const char* name, const std::vector<graph::Id>& inputs) {
    graph.set_origin(origin);
    return graph.apply(Primitive(name), inputs)[0];
  };
  const graph::Id peak = apply(5, "Max", {x});
  const graph::Id quotient = apply(9, "Divide", {x, peak});
  graph.set_outputs({apply(7, "Add", {quotient, apply(8, "Divide", {x, peak})})});
  const graph::Plan plan(graph::simplify(graph), {{4000, 4}}, {std::nullopt});
  std::vector<std::vector<uint32_t>> asked;
  const std::string text = plan.explain([&](const std::vector<uint32_t>& origins) {
    asked.push_back(origins);
    return " (here)";
  });
  CHECK(asked == std::vector<std::vector<uint32_t>>{{5}, {7, 9}});
  CHECK(text.find("tiles (here)\n") != std::string::npos);
}

TEST_CASE("the memory of a plan counts its constants") {
  graph::Graph graph;
  const Array table(TensorInfo({100000}, DataType::U8));
  graph.set_outputs({graph.constant(table)});
  const size_t bytes = graph::Plan(graph, {}, {std::nullopt}).memory_bytes();
  CHECK(bytes > 100000);
  CHECK(bytes < 200000);
}

TEST_CASE("a reduction that is broadcast back makes one pass and no temporary") {
  Random random(1);
  GraphModel model(random);
  const Item x = model.binary("Multiply", model.input({300, 200}), model.scalar(3));
  CHECK(starts_with(model.check({model.binary("Add", x, model.reduce("Sum", x, {1}))}),
                    "1 pass, no temporaries"));
}

TEST_CASE("a chain longer than a program is still one pass") {
  Random random(2);
  GraphModel model(random);
  const Item x = model.input({40});
  Item sum = x;
  for (int term = 0; term < 500; ++term)
    sum = model.binary("Add", sum, term % 10 == 0 ? model.input({40}) : x);
  CHECK(starts_with(model.check({sum}), "1 pass, no temporaries"));
}

TEST_CASE("reductions over all pairs of short rows match a plain evaluation") {
  on_each_isa([] {
    for (int seed = 0; seed < scaled(40); ++seed) {
      CAPTURE(seed);
      Random random(seed);
      GraphModel model(random);
      const int64_t width = random.pick({2, 3, 8, 31});
      const int64_t others = random.pick({2, 16, 70});
      const int64_t rows = random.between(9000, 40000) / (width * others);
      const Item pairs =
          model.binary("Multiply", model.input({rows, 1, width}), model.input({others, width}));
      const Item totals = model.reduce(random.pick({"Sum", "Sum", "Max", "Argmax"}), pairs,
                                       {random.pick({0, 1, 2, 2})});
      model.check({model.reduce("Argmax", totals, {1}),
                   model.reduce("Sum", model.binary("Multiply", pairs, totals), {1})});
    }
  });
}

TEST_CASE("long random formulas with many outputs match a plain evaluation") {
  for (int seed = 0; seed < scaled(40); ++seed) {
    CAPTURE(seed);
    Random random(seed);
    GraphModel model(random);
    const auto shape = random.pick<TensorShape>({{}, {7}, {9, 30}, {9, 30}, {20011}});
    std::vector<Item> items{model.input(shape), model.input(shape)};
    const auto recent = [&](int64_t reach) {
      const auto count = static_cast<int64_t>(items.size());
      return items[count - random.between(1, std::min(reach, count))];
    };
    const int64_t reach = random.pick({3, 10, 300});
    for (int64_t left = random.between(50, 300); left > 0; --left) {
      const Item other =
          random.one_in(5) ? model.input(random.one_in(2) ? shape : TensorShape()) : recent(reach);
      items.push_back(model.binary(random.pick({"Add", "Add", "Multiply"}), recent(3), other));
    }
    std::vector<Item> outputs;
    for (int64_t left = random.between(0, 40); left > 0; --left) outputs.push_back(recent(reach));
    model.check(outputs,
                {{items.back(), 0, everything(shape)}, {recent(300), 1, everything(shape)}});
  }
}

TEST_CASE("simplifying folds constants, merges equal values and drops unused ones") {
  Random random(3);
  GraphModel model(random);
  const Item x = model.input({5});
  const Item six = model.binary("Multiply", model.scalar(2), model.scalar(3));
  model.binary("Maximum", x, x);
  const Item result = model.binary("Multiply", model.binary("Add", x, six),
                                   model.binary("Add", x, model.scalar(6)));
  model.check({result});
  // x, 6, their sum and its square.
  CHECK(graph::simplify(model.graph()).size() == 4);
}

/// Whether a primitive of one constant becomes a constant.
bool is_folded(const Primitive& primitive, const TensorInfo& info,
               IRuntimeContext* host = nullptr) {
  const Array constant(info);
  graph::Graph graph(host);
  graph.set_outputs(graph.apply(primitive, {graph.constant(constant)}));
  const graph::Graph simple = graph::simplify(graph);
  return simple.desc(simple.outputs()[0]).value != nullptr;
}

TEST_CASE("a large constant is not folded into a wider type") {
  const Primitive to_floats("Astype", {{"dtype", DataType::F32}});
  const QuantizationInfo scale(0.5F);
  CHECK(!is_folded(to_floats, {{100'000}, DataType::F16}));
  CHECK(!is_folded(Primitive("Dequantize"), {{100'000}, DataType::QASYMM8, scale}));
  CHECK(is_folded(to_floats, {{100'000}, DataType::F64}));
  CHECK(is_folded(Primitive("Dequantize"), {{256}, DataType::QASYMM8, scale}));
}

TEST_CASE("a user's operator is folded only if it asks to be, wrapped or not") {
  struct Rule : KernelInterface {
    using KernelInterface::Infer;
    Status Infer(std::vector<TensorDesc>* inputs, std::vector<TensorDesc>* outputs,
                 const Primitive*) override {
      *outputs = *inputs;
      return {};
    }
  };
  struct Counter : Kernel {
    Status Execute() override {
      *outputs()[0]->data<int32_t>() = ++calls;
      return {};
    }
    int calls = 0;
  };
  register_op(define_op<Rule, Counter>("tests", "Counter"), /*replace=*/true);
  const auto counter = std::make_shared<Primitive>("Counter");
  const TensorInfo info({}, DataType::S32);
  CHECK(!is_folded(*counter, info));
  CHECK(!is_folded(DoSignaturePrimitive("Wrapped", counter), info));
  counter->set_const_prim(true);
  CHECK(is_folded(*counter, info));
}

TEST_CASE("constants are copied and folded on the host's threads") {
  const TensorInfo large({1 << 18}, DataType::S32);
  SerialHost copying(2);
  graph::Graph(&copying).constant(Array(large));
  CHECK(copying.tasks > 0);
  SerialHost folding(2);
  CHECK(is_folded(Primitive("Negative"), large, &folding));
  CHECK(folding.tasks > copying.tasks);
}

TEST_CASE("promotion casts an operator's inputs to their common type") {
  graph::Graph graph;
  graph.set_outputs(graph.apply(Primitive("Add"),
                                {graph.input({3}, DataType::U8), graph.input({3}, DataType::S8)}));
  const graph::Graph promoted = graph::promote_inputs(graph);
  for (const graph::Id input : promoted[promoted.outputs()[0]].inputs)
    CHECK(promoted.desc(input).data_type == DataType::S16);
}

TEST_CASE("a graph refuses what would reach outside a value") {
  graph::Graph graph;
  const graph::Id x = graph.input({4, 3}, DataType::F32);
  const graph::Id row = graph.input({3}, DataType::F32);
  check_failure(thrown_by([&] { graph.view(x, {{3}, {1}, 10}); }), ErrorCode::INVALID_VALUE,
                "inside");
  check_failure(thrown_by([&] { graph.view(x, {{3}, {-1}, 1}); }), ErrorCode::INVALID_VALUE,
                "inside");
  check_failure(thrown_by([&] { graph.update(x, row, {{3}, {0}, 0}); }), ErrorCode::INVALID_VALUE,
                "once");
  check_failure(thrown_by([&] { graph.update(x, row, {{2}, {1}, 0}); }), ErrorCode::INVALID_VALUE,
                "to write");
  check_failure(thrown_by([&] { graph.reinterpret(x, DataType::F64); }), ErrorCode::INVALID_VALUE,
                "whole");
  check_failure(thrown_by([&] { graph.reinterpret(7, DataType::F32); }), ErrorCode::INVALID_VALUE,
                "below");
  CHECK(graph.size() == 2);
}

}  // namespace
}  // namespace lanewise::test
