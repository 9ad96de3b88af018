// The products with the input are made for all steps at once, and the rest is a Scan.

#include <functional>

#include "model/lower/scan.h"
#include "model/onnx/ops/checked.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

using Activation = std::function<Symbol(Symbol)>;

/// For all the directions in turn. Each takes the next alpha and beta only if it has a use for
/// them.
std::vector<Activation> activations_of(const NodeContext& at, std::vector<std::string> names,
                                       int64_t directions) {
  const size_t each = names.size();
  for (size_t k = each; k < each * directions; ++k) names.push_back(names[k - each]);
  if (at.find("activations") != nullptr) {
    const ValuePtrList& given =
        at.node.primitive->RequireAttr("activations", Value::Kind::SEQUENCE).as_sequence();
    if (given.size() != names.size()) expected(names.size(), " activations, got ", given.size());
    for (size_t k = 0; k < given.size(); ++k) names[k] = given[k]->as_string();
  }
  const auto taker = [&at](const char* name) {
    return [list = at.reals(name), next = size_t{0}](double usual) mutable {
      return next < list.size() ? list[next++] : usual;
    };
  };
  auto alpha = taker("activation_alpha");
  auto beta = taker("activation_beta");
  std::vector<Activation> functions;
  for (const std::string& name : names) {
    Activation& f = functions.emplace_back();
    for (const auto& [own, op] : {std::pair{"Sigmoid", Op::kSigmoid},
                                  {"Tanh", Op::kTanh},
                                  {"Relu", Op::kRelu},
                                  {"Softplus", Op::kSoftplus}}) {
      if (name == own) f = [op = op](Symbol x) { return apply(op, x); };
    }
    if (name == "Softsign") f = [](Symbol x) { return x / (1 + apply(Op::kAbs, x)); };
    if (name == "Elu") f = [a = alpha(1)](Symbol x) { return call("Elu", {x}, {{"alpha", a}}); };
    if (name == "LeakyRelu") f = [a = alpha(0.01)](Symbol x) { return where(x < 0, x * a, x); };
    if (name == "ThresholdedRelu")
      f = [a = alpha(1)](Symbol x) { return where(x >= a, x, like(x, 0)); };
    if (name == "Affine") f = [a = alpha(1), b = beta(0)](Symbol x) { return (x * a) + b; };
    if (name == "ScaledTanh")
      f = [a = alpha(1), b = beta(1)](Symbol x) { return a * apply(Op::kTanh, x * b); };
    if (name == "HardSigmoid")
      f = [a = alpha(0.2), b = beta(0.5)](Symbol x) { return clip((x * a) + b, 0, 1); };
  }
  return functions;
}

/// What one step of one direction sees.
struct Cell {
  /// Of a value whose last axis has all the gates.
  Symbol gate(Symbol all, int64_t index, int64_t count = 1) const {
    const int64_t size = states[0].extent(1);
    return slice(all, -1, index * size, count * size);
  }
  Symbol activate(size_t which, Symbol x) const {
    return activations[which](
        at.find("clip") != nullptr ? clip(x, -at.real("clip"), at.real("clip")) : x);
  }

  const NodeContext& at;
  const Activation* activations;
  /// The product with this step's input, and the input's bias.
  Symbol given;
  const Symbols& states;
  /// The recurrent weights, transposed; their bias; and the peepholes. The last two may be absent.
  Symbol weights;
  Symbol bias;
  Symbol peepholes;
};

Symbols lstm_step(const Cell& cell) {
  const Symbol old = cell.states[1];
  Symbol sums = matmul(cell.states[0], cell.weights) + cell.given;
  if (cell.bias) sums = sums + cell.bias;
  const auto opened = [&](int64_t index, Symbol memory) {
    const Symbol sum = cell.gate(sums, index);
    return cell.activate(0,
                         cell.peepholes ? sum + (cell.gate(cell.peepholes, index) * memory) : sum);
  };
  // The gates are in the order input, output, forget, cell.
  const Symbol input = opened(0, old);
  const Symbol forget = cell.at.is_set("input_forget") ? 1 - input : opened(2, old);
  const Symbol memory = (forget * old) + (input * cell.activate(1, cell.gate(sums, 3)));
  return {opened(1, memory) * cell.activate(2, memory), memory};
}

Symbols gru_step(const Cell& cell) {
  const Symbol old = cell.states[0];
  const bool resets_last = cell.at.is_set("linear_before_reset");
  const auto recurrent = [&cell](Symbol x, int64_t index, int64_t count) {
    const Symbol product = matmul(x, cell.gate(cell.weights, index, count));
    return cell.bias ? product + cell.gate(cell.bias, index, count) : product;
  };
  // The gates are in the order update, reset, hidden.
  const Symbol sums = recurrent(old, 0, resets_last ? 3 : 2);
  const Symbol update = cell.activate(0, cell.gate(cell.given, 0) + cell.gate(sums, 0));
  const Symbol reset = cell.activate(0, cell.gate(cell.given, 1) + cell.gate(sums, 1));
  const Symbol hidden = resets_last ? reset * cell.gate(sums, 2) : recurrent(reset * old, 2, 1);
  return {((1 - update) * cell.activate(1, cell.gate(cell.given, 2) + hidden)) + (update * old)};
}

struct Recurrence {
  int64_t gates;
  size_t states;
  std::vector<std::string> activations;
  Symbols (*step)(const Cell&);
};

Symbol recur(NodeContext& at, const Recurrence& kind) {
  enum { kX, kW, kR, kB, kLengths, kFirstState, kPeepholes = 7 };
  const bool is_batch_first = at.is_set("layout");
  const auto swapped = [is_batch_first](Symbol x) {
    return is_batch_first ? transpose(x, {1, 0, 2}) : x;
  };
  const Symbol x = swapped(at[kX]);
  const std::string direction = at.text("direction", "forward");
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  const int64_t size = at.integer("hidden_size", at[kR].extent(-1));
  const int64_t width = times(kind.gates, size);
  const auto check = [](Symbol input, const char* name, const TensorShape& shape) {
    if (input && input.shape() != shape)
      expected(name, " of shape ", shape, ", got ", input.shape());
  };
  check(x, "X", {x.extent(0), x.extent(1), x.extent(2)});
  check(at[kW], "W", {directions, width, x.extent(2)});
  check(at[kR], "R", {directions, width, size});
  check(at[kB], "B", {directions, 2 * width});
  check(at[kLengths], "sequence_lens", {x.extent(1)});
  check(at[kPeepholes], "P", {directions, 3 * size});
  const std::vector<Activation> activations = activations_of(at, kind.activations, directions);
  // A sequence that has ended keeps its states, and gives zeros.
  const Symbol is_active =
      at[kLengths] ? iota_along(0, x) < along(checked_below(at[kLengths], x.extent(0) + 1), 1, x)
                   : Symbol();

  std::vector<Symbols> results(1 + kind.states);
  for (int64_t way = 0; way < directions; ++way) {
    const auto own = [&](size_t input) { return at[input] ? select(at[input], 0, way) : Symbol(); };
    Symbol given = matmul(x, transpose(own(kW), {1, 0}));
    if (at[kB]) given = given + slice(own(kB), 0, 0, width);
    Scan scan{{given},
              {},
              {transpose(own(kR), {1, 0}), at[kB] ? slice(own(kB), 0, width, width) : Symbol(),
               own(kPeepholes)},
              way == 1 || direction == "reverse"};
    if (is_active) scan.sequences.push_back(is_active);
    for (size_t k = 0; k < kind.states; ++k) {
      const TensorShape shape{directions, x.extent(1), size};
      const Symbol initial =
          at[kFirstState + k] ? swapped(at[kFirstState + k]) : expand(like(x, 0), shape);
      check(initial, "an initial state", shape);
      scan.states.push_back(select(initial, 0, way));
    }
    Symbols outputs =
        scan.run([&](const Symbols& slices, const Symbols& states, const Symbols& shared) {
          Symbols next = kind.step({at, &activations[way * kind.activations.size()], slices[0],
                                    states, shared[0], shared[1], shared[2]});
          for (size_t k = 0; is_active && k < next.size(); ++k)
            next[k] = where(slices[1], next[k], states[k]);
          return next;
        });
    if (is_active) outputs[0] = where(is_active, outputs[0], like(x, 0));
    for (size_t k = 0; k < outputs.size(); ++k)
      results[k].push_back(unsqueeze(outputs[k], k == 0 ? 1 : 0));
  }
  for (size_t k = 1; k < results.size(); ++k) at.set(k, swapped(concat(results[k], 0)));
  return is_batch_first ? move_axis(concat(results[0], 1), 2, 0) : concat(results[0], 1);
}

Symbol lstm(NodeContext& at) { return recur(at, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step}); }
Symbol gru(NodeContext& at) { return recur(at, {3, 1, {"Sigmoid", "Tanh"}, gru_step}); }

}  // namespace

#define LANEWISE_RECURRENT                                                                      \
  "activations=Sigmoid|Tanh|Relu|Softplus|Softsign|Elu|LeakyRelu|ThresholdedRelu|Affine|"       \
  "ScaledTanh"                                                                                  \
  "|HardSigmoid activation_alpha activation_beta clip direction=forward|reverse|bidirectional " \
  "hidden_size layout=0|1 "

OnnxOps recurrent_ops() {
  return {
      {"GRU", "X W R B? sequence_lens? initial_h? -> Y? Y_h?",
       LANEWISE_RECURRENT "linear_before_reset", gru, OnnxOp::kWidens},
      {"LSTM", "X W R B? sequence_lens? initial_h? initial_c? P? -> Y? Y_h? Y_c?",
       LANEWISE_RECURRENT "input_forget", lstm, OnnxOp::kWidens},
  };
}

#undef LANEWISE_RECURRENT

}  // namespace lanewise::onnx
