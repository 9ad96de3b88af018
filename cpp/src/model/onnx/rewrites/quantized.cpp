// Float operators between DequantizeLinear and QuantizeLinear nodes, made to work on the codes.

#include <algorithm>

#include "core/tensor/view.h"
#include "model/lower/products.h"
#include "model/onnx/ops/quantized_ops.h"
#include "model/onnx/rewrites/matcher.h"

namespace lanewise::onnx {
namespace {

const ITensorInfo* constant_info(const Matcher& match, ValueId value) {
  return match.network.is_constant(value) && !match.network.constants[value].view
             ? &match.network.constants[value].tensor->info()
             : nullptr;
}

/// A DequantizeLinear from 8 bits to float32, with one scale or else one for each index of `axis`.
const ModelNode* decoder_of(const Matcher& match, ValueId value, std::optional<int64_t> axis = {}) {
  const ModelNode* node = match.maker_of(value, "DequantizeLinear");
  if (node == nullptr) return nullptr;
  const Attributes attributes(*node->primitive);
  const ITensorInfo* scale = constant_info(match, node->inputs[1]);
  const ITensorInfo* codes = constant_info(match, node->inputs[0]);
  const ITensorInfo* typed = codes != nullptr ? codes : constant_info(match, node->input(2));
  if (scale == nullptr || scale->data_type() != DataType::F32 || scale->num_dimensions() > 1 ||
      typed == nullptr || typed->element_size() != 1 || attributes.integer("block_size", 0) != 0 ||
      attributes.find("output_dtype") != nullptr)
    return nullptr;
  if (scale->num_elements() == 1) return node;
  // Weights that were floats have yet to be quantized.
  const ModelNode* encoder = match.maker_of(node->inputs[0], "QuantizeLinear");
  if (encoder != nullptr) codes = constant_info(match, encoder->inputs[0]);
  if (!axis || codes == nullptr || codes->num_dimensions() < 2) return nullptr;
  const auto rank = static_cast<int64_t>(codes->num_dimensions());
  const int64_t own = attributes.integer("axis", 1);
  return own == *axis || own == *axis + rank || own == *axis - rank ? node : nullptr;
}

void multiply_on_codes(Matcher& match, ModelNode& node, std::vector<ModelNode>& before) {
  const bool is_conv = node.type() == "Conv";
  bool is_transposed =
      node.type() == "Gemm" && Attributes(*node.primitive).integer("transB", 0) != 0;
  ValueId weights = node.inputs[1];
  if (const ModelNode* transpose = match.maker_of(weights, "Transpose");
      !is_conv && transpose != nullptr &&
      Attributes(*transpose->primitive).integers("perm") == Axes{1, 0}) {
    weights = transpose->inputs[0];
    is_transposed = !is_transposed;
  }
  const ModelNode* left = decoder_of(match, node.inputs[0]);
  const ModelNode* right = decoder_of(match, weights, is_conv ? 0 : is_transposed ? -2 : -1);
  if (left == nullptr || right == nullptr) return;
  const auto primitive = std::make_shared<Primitive>("Quantized" + node.type());
  primitive->SetAttrs(node.primitive->attrs()).AddAttr("transB", MakeValue(is_transposed ? 1 : 0));
  primitive->set_instance_name(node.primitive->instance_name());
  node.primitive = primitive;
  node.lower = is_conv ? dequantized_conv : dequantized_product;
  // A node of their own lets the scales be multiplied once, at load.
  ModelNode scales{primitive,
                   [](NodeContext& at) { return at[0] * at[1]; },
                   {left->input(1), right->input(1)},
                   {match.network.add_value()}};
  node.inputs = {left->input(0),    kAbsent,         left->input(2), right->input(0),
                 scales.outputs[0], right->input(2), node.input(2)};
  before.push_back(std::move(scales));
}

/// Its inputs are those of a DequantizeLinear of (k, columns), and its outputs BlockedWeights.
Symbol blocks_of_codes(NodeContext& at) {
  const int64_t block = at.integer("block_size");
  const int64_t bits = at.integer("bits");
  const int64_t cols = at[0].extent(1);
  const int64_t blocks = ((at[0].extent(0) - 1) / block) + 1;
  const auto by_block = [&](Symbol x) { return transpose(expand(x, {blocks, cols}), {1, 0}); };
  const auto made_unsigned = [&](Symbol x) {
    return cast(x, DataType::S16) + (x.type() == DataType::S8 ? 1 << (bits - 1) : 0);
  };
  at.set(1, by_block(at[1]));
  if (at[2]) at.set(2, by_block(made_unsigned(at[2])));
  const Symbol codes = cast(made_unsigned(at[0]), DataType::U8);
  const Symbol whole = pad(codes, 0, 0, (blocks * block) - codes.extent(0), like(codes, 0));
  const Symbol bytes = reshape(whole, {blocks, block * bits / 8, 8 / bits, cols});
  const Symbol low = select(bytes, 2, 0);
  return transpose(bits == 8 ? low : low + (select(bytes, 2, 1) * 16), {2, 0, 1});
}

Symbol multiply_by_blocks(NodeContext& at) {
  if (at[0].type() != DataType::F32 || at[0].extent(-1) != at.integer("K"))
    expected("float32 rows of ", at.integer("K"), ", got ", at[0].type(), " of shape ",
             at[0].shape());
  return multiply_weights(at[0], {static_cast<int>(at.integer("bits")), at[1], at[2], at[3]});
}

/// Tensors of int4 and uint4 were read as bytes.
bool fits_four_bits(const graph::ConstantTensor& codes) {
  const auto values = codes.values();
  const auto* const first = reinterpret_cast<const uint8_t*>(origin_of(*values));
  const int shift = codes.info().data_type() == DataType::S8 ? 8 : 0;
  return std::all_of(first, first + codes.info().num_elements(),
                     [shift](uint8_t code) { return static_cast<uint8_t>(code + shift) < 16; });
}

/// Where only a MatMul's weights are quantized, by column or in blocks along k, they stay narrow.
void multiply_on_narrow_weights(Matcher& match, ModelNode& node, std::vector<ModelNode>& before) {
  constexpr int64_t kFewestWeights = 4096;
  constexpr int64_t kUsualBlock = 128;
  const ModelNode* decoder = match.maker_of(node.inputs[1], "DequantizeLinear");
  if (decoder == nullptr) return;
  const ITensorInfo* codes = constant_info(match, decoder->inputs[0]);
  const ITensorInfo* scales = constant_info(match, decoder->inputs[1]);
  const ITensorInfo* zeros = constant_info(match, decoder->input(2));
  const Attributes attributes(*decoder->primitive);
  if (codes == nullptr || scales == nullptr || codes->num_dimensions() != 2 ||
      codes->num_elements() < kFewestWeights || scales->data_type() != DataType::F32 ||
      attributes.find("output_dtype") != nullptr)
    return;
  const auto [depth, cols] = std::pair(codes->tensor_shape()[0], codes->tensor_shape()[1]);
  const DataType type = codes->data_type();
  const int64_t given = attributes.integer("block_size", 0);
  const int64_t axis = attributes.integer("axis", 1);
  const bool has_blocks = given >= 16 && given <= depth && (given & (given - 1)) == 0 &&
                          (axis == 0 || axis == -2) &&
                          scales->tensor_shape() == TensorShape{((depth - 1) / given) + 1, cols};
  const bool is_by_column =
      given == 0 && (axis == 1 || axis == -1) && scales->tensor_shape() == TensorShape{cols};
  const bool has_zeros = zeros != nullptr && zeros->data_type() == type &&
                         zeros->tensor_shape() == scales->tensor_shape() &&
                         (type == DataType::S8 || type == DataType::U8);
  const bool needs_no_zeros = decoder->input(2) == kAbsent && type == DataType::S8;
  if (!(has_blocks || is_by_column) || !(has_zeros || needs_no_zeros) || cols == 1) return;

  const bool is_narrower = fits_four_bits(*match.network.constants[decoder->inputs[0]].tensor);
  std::vector<ValueId> inputs{node.inputs[0]};
  while (inputs.size() < (has_zeros ? 4 : 3)) inputs.push_back(match.network.add_value());
  match.replace(node, "BlockedMatMul", multiply_by_blocks, inputs,
                {{"K", depth},
                 {"bits", is_narrower ? 4 : 8},
                 {"block_size", has_blocks ? given : kUsualBlock}});
  // A node of their own lets them be folded.
  before.push_back(
      {node.primitive, blocks_of_codes, decoder->inputs, {inputs.begin() + 1, inputs.end()}});
}

/// A positive scale keeps the order of the codes.
void pool_on_codes(Matcher& match, ModelNode& node, std::vector<ModelNode>& before) {
  const ModelNode* decoder = decoder_of(match, node.inputs[0]);
  if (decoder == nullptr || node.outputs.size() != 1 || !(match.number(decoder->inputs[1]) > 0.0))
    return;
  ModelNode& pool = before.emplace_back(node);
  pool.inputs = {decoder->inputs[0]};
  pool.outputs = {match.network.add_value()};
  const std::vector<ValueId> outputs = node.outputs;
  node = *decoder;
  node.inputs[0] = pool.outputs[0];
  node.outputs = outputs;
}

/// Decoding and then encoding in the same way changes no code.
void cancel_round_trip(Matcher& match, ModelNode& node) {
  const ModelNode* decoder = decoder_of(match, node.inputs[0]);
  const ITensorInfo* zero_point = constant_info(match, node.input(2));
  if (decoder == nullptr || zero_point == nullptr || node.inputs[1] != decoder->inputs[1] ||
      node.input(2) != decoder->input(2) || node.primitive->HasAttr("precision"))
    return;
  const double scale = match.number(node.inputs[1]).value_or(0);
  if (scale > 1e-30 && scale < 1e30)
    match.replace(node, "Identity", find_op("Identity")->lower, {decoder->inputs[0]});
}

/// Its inputs are the bytes of MatMulNBits' zero points.
Symbol unpacked_zero_points(NodeContext& at) {
  const int64_t blocks = ((at.positive("K") - 1) / at.positive("block_size")) + 1;
  const Symbol codes = unpacked_codes(reshape(at[0], {at.positive("N"), -1}),
                                      static_cast<int>(at.integer("bits", 4)));
  return cast(slice(codes, 1, 0, blocks), DataType::S16);
}

}  // namespace

void rewrite_quantized(Matcher& match, ModelNode& node, std::vector<ModelNode>& before) {
  const std::string type = node.type();
  if (type == "Conv" || type == "MatMul" || type == "Gemm") multiply_on_codes(match, node, before);
  if (node.type() == "MatMul") multiply_on_narrow_weights(match, node, before);
  if (type == "MaxPool") pool_on_codes(match, node, before);
  if (type == "QuantizeLinear") cancel_round_trip(match, node);
  // A node of their own lets them be folded, and so packed with the weights.
  if (const ITensorInfo* zeros = constant_info(match, node.input(3));
      type == "MatMulNBits" && zeros != nullptr && zeros->data_type() == DataType::U8) {
    ModelNode& unpack = before.emplace_back(node);
    unpack.lower = unpacked_zero_points;
    unpack.inputs = {node.inputs[3]};
    unpack.outputs = {node.inputs[3] = match.network.add_value()};
  }
}

}  // namespace lanewise::onnx
