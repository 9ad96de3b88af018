// How each family of built-ins is called.

#include <algorithm>
#include <numeric>

#include "call.h"
#include "core/tensor/quantization.h"
#include "verdict.h"

namespace lanewise::fuzz {
namespace {

class Draw {
 public:
  Draw(Choices& choices, const std::string& name) : choose_(choices), name_(name) {
    call_.primitive = Primitive(name);
  }

  Call call() && {
    if (const auto op = elementwise_op_named(name_)) {
      elementwise(*op);
    } else if (is({"Astype", "Quantize", "Dequantize"})) {
      conversion();
    } else if (is({"Sum", "Mean", "Var", "Std", "Max", "Min", "Argmax", "Argmin", "Any", "All"})) {
      reduction();
    } else if (is({"Softmax", "LogSoftmax", "LayerNorm", "RmsNorm"})) {
      normalization();
    } else if (is({"Select", "Where"})) {
      select();
    } else if (is({"AddMulAdd"})) {
      add_mul_add();
    } else if (is({"Reshape"})) {
      reshape();
    } else if (is({"Transpose"})) {
      transpose();
    } else if (is({"Take"})) {
      take();
    } else if (is({"Slice"})) {
      slice();
    } else if (is({"Concat", "Split"})) {
      parts();
    } else if (is({"Expand"})) {
      expand();
    } else if (is({"Tile", "Pad"})) {
      enlarge();
    } else if (auto product = draw_product(choose_, name_)) {
      return std::move(*product);
    } else {
      fail("no draw for ", name_);
    }
    return std::move(call_);
  }

 private:
  bool is(std::initializer_list<const char*> names) const {
    return std::find(names.begin(), names.end(), name_) != names.end();
  }

  template <class T>
  void set(const char* name, const T& value) {
    call_.primitive.AddAttr(name, MakeValue(value));
  }

  TensorInfo add_input(const TensorShape& shape, DataType type, test::Numbers values = {}) {
    const TensorShape drawn = choose_.mostly(shape);
    const TensorInfo info = choose_.info(drawn, choose_.mostly(type));
    return call_.inputs.emplace_back(info, std::move(values)).info;
  }

  DataType code_type() {
    return choose_.pick({DataType::QASYMM8, DataType::QASYMM8_SIGNED, DataType::QASYMM16,
                         DataType::QASYMM16_SIGNED});
  }
  DataType float_type() {
    return choose_.pick({DataType::F32, DataType::F16, DataType::BFLOAT16, DataType::F64});
  }

  /// `count` different axes, in any order and counted from either end.
  std::vector<int64_t> axes(size_t rank, size_t count) {
    std::vector<int64_t> all(rank);
    std::iota(all.begin(), all.end(), 0);
    for (size_t i = 0; i < count; ++i) {
      std::swap(all[i], all[choose_.between(i, rank - 1)]);
      if (choose_.one_in(3)) all[i] -= static_cast<int64_t>(rank);
    }
    all.resize(count);
    if (choose_.one_in(32)) all.push_back(choose_.axis(rank));
    return all;
  }

  void set_quantization(const char* name, DataType type, const TensorShape& shape) {
    const QuantizationInfo drawn = choose_.quantization(type, shape);
    ValuePtrList parts{MakeValue(drawn.scale()), MakeValue(drawn.offset()),
                       MakeValue(storage_type(type))};
    if (drawn.axis()) parts.push_back(MakeValue(static_cast<int64_t>(*drawn.axis())));
    set(name, parts);
  }

  void elementwise(Op op) {
    const bool has_parameter = info_of(op).rule == TypeRule::kActivation;
    const TensorShape shape = choose_.shape();
    const DataType type = choose_.numeric_type();
    for (size_t i = 0; i < (has_parameter ? 1 : info_of(op).arity); ++i) {
      const TensorShape own = choose_.narrowed(shape);
      // A negative exponent anywhere would end most calls early.
      const bool is_exponent = op == Op::kPower && i == 1 && choose_.one_in(2);
      add_input(own, choose_.one_in(3) ? choose_.numeric_type() : type,
                is_exponent ? test::Numbers{2, 0, 3, 1, 67} : test::Numbers{});
    }
    if (!choose_.one_in(2)) return;
    if (has_parameter) set(op == Op::kElu ? "alpha" : "slope", choose_.real());
    if (is({"Add", "Subtract", "Multiply"})) set("saturate", true);
    if (op == Op::kGelu) set("approximate", std::string("tanh"));
  }

  void conversion() {
    const TensorShape shape = choose_.shape();
    add_input(shape, is({"Dequantize"}) ? code_type() : choose_.numeric_type());
    if (is({"Quantize"})) return set_quantization("q", code_type(), shape);
    set("dtype", choose_.mostly(is({"Astype"}) ? choose_.numeric_type() : float_type()));
    if (is({"Astype"})) set("saturate", choose_.one_in(2));
  }

  void reduction() {
    const TensorShape shape = choose_.shape();
    add_input(shape, choose_.numeric_type());
    if (is({"Argmax", "Argmin"}) || choose_.one_in(2)) {
      if (!choose_.one_in(4)) set("axis", choose_.axis(shape.size()));
    } else {
      set("axis", axes(shape.size(), choose_.between(0, shape.size())));
    }
    set("keepdims", choose_.one_in(2));
    if (is({"Sum", "Mean"}) && choose_.one_in(3)) set("dtype", choose_.numeric_type());
    if (is({"Var", "Std"}) && choose_.one_in(2)) set("ddof", choose_.real());
  }

  void normalization() {
    const TensorShape shape = choose_.shape(1);
    const DataType type = choose_.one_in(3) ? choose_.numeric_type() : float_type();
    add_input(shape, type);
    if (is({"Softmax", "LogSoftmax"})) return set("axis", choose_.axis(shape.size()));
    const auto listed =
        axes(shape.size(), choose_.one_in(2) ? choose_.between(0, shape.size()) : 1);
    set("axis", listed);
    if (choose_.one_in(2)) set("eps", choose_.real());
    TensorShape group;
    const auto rank = static_cast<int64_t>(shape.size());
    for (int64_t axis = 0; axis < rank; ++axis) {
      const auto is_it = [&](int64_t each) { return each == axis || each == axis - rank; };
      if (std::any_of(listed.begin(), listed.end(), is_it)) group.push_back(shape[axis]);
    }
    for (int64_t left = choose_.between(0, is({"LayerNorm"}) ? 2 : 1); left > 0; --left) {
      const TensorShape own = choose_.narrowed(group);
      add_input(own, choose_.one_in(4) ? choose_.numeric_type() : type);
    }
  }

  void select() {
    const bool broadcasts = is({"Where"});
    const TensorShape shape = choose_.shape();
    const auto own_shape = [&] { return broadcasts ? choose_.narrowed(shape) : shape; };
    const bool picks_rows = !broadcasts && !shape.empty() && choose_.one_in(3);
    const DataType flags = broadcasts && choose_.one_in(4)
                               ? choose_.numeric_type()
                               : choose_.pick({DataType::BOOL, DataType::U8});
    add_input(picks_rows ? TensorShape{shape[0]} : own_shape(), flags);
    const DataType type = choose_.any_type();
    const TensorInfo x = add_input(own_shape(), type);
    const TensorShape y_shape = own_shape();
    if (choose_.one_in(broadcasts ? 3 : 16)) {
      add_input(y_shape, choose_.any_type());
    } else {
      call_.inputs.emplace_back(choose_.info_like(x, y_shape));
    }
  }

  void add_mul_add() {
    const TensorShape shape = choose_.shape(1);
    const bool is_quantized = choose_.one_in(3);
    const DataType type =
        is_quantized ? choose_.pick({DataType::QASYMM8, DataType::QASYMM8_SIGNED}) : float_type();
    const size_t axis = choose_.between(0, shape.size() - 1);
    set("axis", choose_.one_in(8) ? choose_.axis(shape.size()) : static_cast<int64_t>(axis));
    for (int i = 0; i < 2; ++i) add_input(shape, type);
    for (int i = 0; i < 2; ++i) {
      add_input({shape[axis]}, choose_.pick({DataType::F32, type, DataType::F16,
                                             is_quantized ? code_type() : DataType::BFLOAT16}));
    }
    set("return_sum", choose_.one_in(2));
    if (is_quantized) set_quantization("out_quant", type, {});
    if (is_quantized && call_.flag("return_sum")) set_quantization("sum_quant", type, {});

    const auto [function, parameters] =
        choose_.pick<std::pair<const char*, int>>({{"identity", 0},
                                                   {"relu", 0},
                                                   {"bounded_relu", 1},
                                                   {"relu6", 0},
                                                   {"clip", 2},
                                                   {"leaky_relu", 1},
                                                   {"linear", 2},
                                                   {"abs", 0},
                                                   {"square", 0},
                                                   {"sqrt", 0},
                                                   {"sigmoid", 0},
                                                   {"tanh", 2},
                                                   {"softplus", 0},
                                                   {"elu", 1},
                                                   {"swish", 1},
                                                   {"silu", 0},
                                                   {"hard_swish", 0},
                                                   {"gelu", 0}});
    ValuePtrList parts{MakeValue(std::string(function))};
    for (int i = 0; i < parameters; ++i) parts.push_back(MakeValue(choose_.real()));
    if (choose_.one_in(2)) set("activation", parts);
  }

  void reshape() {
    const TensorShape shape = choose_.shape();
    add_input(shape, choose_.any_type());
    const bool can_factorise =
        std::all_of(shape.begin(), shape.end(), [](auto n) { return n < 1 << 14; }) &&
        TensorInfo(shape, DataType::U8).num_elements() > 0;
    TensorShape target = choose_.mostly(can_factorise ? choose_.random().reshaped(shape) : shape);
    if (!target.empty() && choose_.one_in(3)) target[choose_.between(0, target.size() - 1)] = -1;
    if (!choose_.one_in(4)) return set("shape", target);
    add_input({static_cast<int64_t>(target.size())}, choose_.pick({DataType::S64, DataType::S16}),
              {target.begin(), target.end()});
  }

  void transpose() {
    const TensorShape shape = choose_.shape();
    add_input(shape, choose_.any_type());
    if (!choose_.one_in(4)) set("axes", axes(shape.size(), shape.size()));
  }

  void take() {
    const TensorShape shape = choose_.shape(1);
    add_input(shape, choose_.one_in(4) ? DataType::BYTES : choose_.numeric_type());
    const size_t axis = choose_.between(0, shape.size() - 1);
    set("axis", choose_.one_in(8) ? choose_.axis(shape.size()) : static_cast<int64_t>(axis));
    test::Random random = choose_.random();
    const int64_t extent = std::clamp<int64_t>(shape[axis], 1, 1 << 20);
    test::Numbers indices(61);
    for (test::Number& index : indices) index = random.between(-extent, extent - 1);
    if (choose_.one_in(8)) {
      const int64_t stray = choose_.pick({extent, -extent - 1, choose_.extreme_integer()});
      indices[choose_.between(0, 60)] = stray;
    }
    const auto type =
        static_cast<DataType>(choose_.between(slot_of(DataType::U8), slot_of(DataType::S64)));
    add_input(choose_.shape(), type, indices);
  }

  /// Mostly from `low` to `high`.
  std::vector<int64_t> integers(size_t count, int64_t low, int64_t high) {
    std::vector<int64_t> drawn(count);
    for (int64_t& each : drawn)
      each = choose_.one_in(24) ? choose_.extreme_integer() : choose_.between(low, high);
    return drawn;
  }

  void slice() {
    const TensorShape shape = choose_.shape();
    add_input(shape, choose_.any_type());
    const size_t count = choose_.between(0, shape.size());
    set("starts", integers(count, -6, 6));
    set("ends", integers(count, -9, 70));
    if (choose_.one_in(2)) set("steps", integers(count, -3, 4));
    if (choose_.one_in(2)) set("axes", axes(shape.size(), count));
  }

  void parts() {
    TensorShape shape = choose_.shape(1);
    const TensorInfo x = add_input(shape, choose_.any_type());
    const size_t axis = choose_.between(0, shape.size() - 1);
    set("axis", choose_.one_in(8) ? choose_.axis(shape.size()) : static_cast<int64_t>(axis));
    std::vector<int64_t> sizes{shape[axis]};
    for (int64_t left = choose_.between(0, 7); left > 0; --left) {
      shape[axis] = choose_.between(0, std::min<int64_t>(sizes[0], 40));
      sizes[0] -= shape[axis];
      sizes.push_back(shape[axis]);
      if (is({"Concat"})) call_.inputs.emplace_back(choose_.info_like(x, choose_.mostly(shape)));
    }
    if (is({"Split"})) set("sizes", sizes);
  }

  void expand() {
    const TensorShape shape = choose_.shape();
    add_input(choose_.narrowed(shape), choose_.any_type());
    set("shape", choose_.one_in(2) ? shape : choose_.narrowed(shape));
  }

  void enlarge() {
    const TensorShape shape = choose_.shape();
    const TensorInfo x = add_input(shape, choose_.any_type());
    if (is({"Tile"})) return set("repeats", integers(shape.size(), choose_.one_in(8) ? 0 : 1, 3));
    set("before", integers(shape.size(), 0, 9));
    set("after", integers(shape.size(), 0, 9));
    if (choose_.one_in(4)) {
      call_.inputs.emplace_back(choose_.info_like(x, {}));
    } else {
      set("mode", std::string(choose_.pick({"constant", "edge", "reflect", "symmetric", "wrap"})));
    }
  }

  Choices& choose_;
  const std::string& name_;
  Call call_;
};

}  // namespace

Call draw_call(Choices& choices, const std::string& name) { return Draw(choices, name).call(); }

void spoil(Choices& choices, Call& call) {
  const int64_t how = choices.between(0, 7);
  if (how == 7) return call.inputs.pop_back();
  if (how == 6) {
    const DataType type = choices.any_type();
    call.inputs.emplace_back(choices.info(choices.shape(), type));
    return;
  }
  std::vector<std::string> names;
  for (const auto& attribute : call.primitive.attrs()) names.push_back(attribute.first);
  std::sort(names.begin(), names.end());
  names.emplace_back(choices.pick(
      {"axis",      "axes",      "shape",  "dtype", "ddof",        "eps",        "keepdims",
       "q",         "saturate",  "slope",  "alpha", "approximate", "activation", "return_sum",
       "out_quant", "sum_quant", "starts", "steps", "sizes",       "before",     "mode"}));
  const std::string& name = names[choices.between(0, names.size() - 1)];
  const ValuePtr old = call.primitive.GetAttr(name);
  if (how == 5) {
    call.primitive.DelAttr(name);
  } else if (how >= 3 && old && old->kind() == Value::Kind::SEQUENCE &&
             !old->as_sequence().empty()) {
    ValuePtrList items = old->as_sequence();
    const size_t place = choices.between(0, items.size() - 1);
    items[place] = choices.value();
    call.primitive.AddAttr(name, MakeValue(items));
  } else {
    call.primitive.AddAttr(name, choices.value());
  }
}

}  // namespace lanewise::fuzz
