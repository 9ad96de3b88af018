// How matmul, convolution and their kin are called. Their references are slow, so they are small.

#include "call.h"

#include <algorithm>

namespace lanewise::fuzz {
namespace {

class Draw {
 public:
  Draw(Choices& choices, const std::string& name)
      : choose_(choices),
        type_(choices.pick({DataType::F32, DataType::F64, DataType::F16, DataType::BFLOAT16})) {
    call.primitive = Primitive(name);
  }

  void matmul() {
    if (choose_.one_in(3)) type_ = choose_.numeric_type();
    const int64_t depth = extent(70);
    const TensorShape batch = TensorShape::filled(choose_.between(0, 2), 2);
    for (const bool is_left : {true, false}) {
      TensorShape shape = choose_.narrowed(batch);
      shape.push_back(is_left ? extent(14) : depth);
      shape.push_back(is_left ? depth : extent(70));
      add_input(choose_.one_in(6) ? TensorShape{depth} : shape);
    }
  }

  void sliding(bool has_weights, bool is_transposed) {
    const int64_t groups = has_weights ? choose_.pick({1, 2, 9}) : extent(9);
    const int64_t inputs = choose_.pick({1, 3, 0});
    const int64_t outputs = extent(groups > 2 ? 2 : 18);
    const size_t rank = choose_.between(1, 3);
    TensorShape x{extent(2), has_weights ? groups * inputs : groups};
    TensorShape weight = is_transposed ? TensorShape{groups * inputs, outputs}
                                       : TensorShape{groups * outputs, inputs};
    const std::vector<int64_t> size = integers(rank, 1, 3);
    for (size_t axis = 0; axis < rank; ++axis) {
      x.push_back(2 + extent(rank == 1 ? 40 : rank == 2 ? 8 : 2));
      weight.push_back(std::clamp<int64_t>(size[axis], 0, 3));
    }
    add_input(x);
    set("stride", integers(rank, 1, 3));
    set("padding", integers(rank, 0, has_weights ? 2 : 1));
    if (choose_.one_in(2)) set("dilation", integers(rank, 1, 2));
    if (!has_weights) {
      set("size", size);
      set("ceil_mode", choose_.one_in(2));
      if (call.primitive.name() == "AvgPool") set("count_include_pad", choose_.one_in(2));
      return;
    }
    add_input(weight);
    call.inputs.back().info.set_are_values_constant(choose_.one_in(2));
    if (choose_.one_in(2)) add_input({groups * outputs});
    set("groups", groups);
    if (is_transposed && choose_.one_in(3)) set("output_padding", integers(rank, 0, 1));
  }

  void attention() {
    const int64_t heads = extent(2);
    const int64_t queries = extent(18);
    const int64_t keys = extent(12);
    const int64_t size = extent(5);
    add_input({heads * choose_.between(1, 2), queries, size});
    add_input({heads, keys, size});
    add_input({heads, keys, extent(7)});
    if (choose_.one_in(2)) add_input(choose_.narrowed({queries, keys}));
    set("causal", choose_.one_in(2));
    if (choose_.one_in(3)) set("scale", choose_.real());
  }

  void resize() {
    if (choose_.one_in(3)) type_ = choose_.numeric_type();
    add_input({extent(20), extent(40), extent(3)});
    set("axes", choose_.pick<std::vector<int64_t>>({{0, 1}, {1}, {-1, 0}}));
    set("size", integers(choose_.between(1, 2), 1, 30));
    set("mode", std::string(choose_.pick({"linear", "nearest", "cubic"})));
    set("antialias", choose_.one_in(3));
    set("align_corners", choose_.one_in(3));
  }

  void top_k() {
    call.inputs.emplace_back(choose_.info({extent(3), extent(100)}, choose_.numeric_type()));
    set("k", integers(1, 0, choose_.one_in(4) ? 100 : 3)[0]);
    if (choose_.one_in(3)) set("axis", choose_.axis(2));
  }

  Call call;

 private:
  int64_t extent(int64_t most) { return choose_.one_in(32) ? 0 : choose_.between(1, most); }

  std::vector<int64_t> integers(size_t count, int64_t low, int64_t high) {
    std::vector<int64_t> drawn(count);
    for (int64_t& each : drawn)
      each = choose_.one_in(40) ? choose_.extreme_integer() : choose_.between(low, high);
    return drawn;
  }

  template <class T>
  void set(const char* name, const T& value) {
    call.primitive.AddAttr(name, MakeValue(value));
  }

  void add_input(const TensorShape& shape) {
    test::Random random = choose_.random();
    test::Numbers values(61);
    for (test::Number& value : values)
      value = random.between(-8, 8) / (is_data_type_float(type_) ? 4.0 : 1);
    call.inputs.emplace_back(choose_.info(shape, choose_.mostly(type_)), values);
  }

  Choices& choose_;
  DataType type_;
};

}  // namespace

std::optional<Call> draw_product(Choices& choices, const std::string& name) {
  Draw draw(choices, name);
  if (name == "MatMul") draw.matmul();
  if (name == "Conv" || name == "ConvTranspose") draw.sliding(true, name != "Conv");
  if (name == "MaxPool" || name == "AvgPool") draw.sliding(false, false);
  if (name == "Attention") draw.attention();
  if (name == "Resize") draw.resize();
  if (name == "TopK") draw.top_k();
  return draw.call.inputs.empty() ? std::nullopt : std::optional(std::move(draw.call));
}

}  // namespace lanewise::fuzz
