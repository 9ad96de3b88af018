// Convolution and pooling.

#include <algorithm>

#include "kernels/sliding/cpu_pool_kernel.h"
#include "ops/common/product_output.h"

namespace lanewise {
namespace {

/// From a name, an integer, or for each axis an integer or a pair.
void read_padding(const Attributes& op, SlidingOptions& options) {
  constexpr const char* kName = "padding";
  constexpr const char* kWanted =
      "same, same_lower, valid, an integer, or for each axis an integer or a pair";
  const Value* value = op.find(kName);
  if (value != nullptr && value->kind() == Value::Kind::STRING) {
    const std::string& name = value->as_string();
    if (name != "same" && name != "same_lower" && name != "valid")
      op.refuse(kName, kWanted, ErrorCode::INVALID_VALUE);
    if (name == "same") options.padding = SlidingOptions::Padding::kSameUpper;
    if (name == "same_lower") options.padding = SlidingOptions::Padding::kSameLower;
    return;
  }
  if (value == nullptr || value->kind() != Value::Kind::SEQUENCE) {
    options.before = options.after = op.integers(kName).value_or(options.before);
    return;
  }
  options.before = options.after = {};
  for (const ValuePtr& entry : value->as_sequence()) {
    const ValuePtrList pair =
        entry->kind() == Value::Kind::SEQUENCE ? entry->as_sequence() : ValuePtrList{entry, entry};
    const auto is_integer = [](const ValuePtr& each) {
      return each->kind() == Value::Kind::INTEGER;
    };
    if (pair.size() != 2 || !std::all_of(pair.begin(), pair.end(), is_integer))
      op.refuse(kName, kWanted);
    options.before.push_back(pair[0]->as_integer());
    options.after.push_back(pair[1]->as_integer());
  }
}

SlidingOptions sliding_options(const Attributes& op, const PerAxis<int64_t>& usual_stride) {
  SlidingOptions options;
  options.stride = op.integers("stride").value_or(usual_stride);
  options.dilation = op.integers("dilation").value_or(options.dilation);
  options.ceil_mode = op.flag("ceil_mode", false);
  read_padding(op, options);
  return options;
}

ConvOptions conv_options(const Attributes& op) {
  ConvOptions options{sliding_options(op, {1}), op.integer("groups", 1), op.activation()};
  options.allows_winograd = op.flag("fast_math", false);
  options.is_transposed = op.op() == "ConvTranspose";
  options.output_padding = op.integers("output_padding").value_or(options.output_padding);
  return options;
}

Status infer_conv(Inference& op) {
  const ConvOptions options = conv_options(op);
  const ShapeOut shape =
      CpuConvKernel::result_shape(op.shape(0), op.shape(1), op.shape(2), options);
  const auto quantized =
      options.is_transposed ? std::nullopt : quantized_product_output(op, "conv", shape);
  op.add_output(quantized ? *quantized
                          : TensorDesc(shape, CpuConvKernel::result_type(op.type(0), op.type(1),
                                                                         op.type(2), options)));
  return {};
}

std::unique_ptr<CpuKernel> configure_conv(const Configuration& call) {
  return configured_product<CpuConvKernel>(call.input(0), call.input(1), call.input(2),
                                           call.output(0), conv_options(call), call.epilogue);
}

PoolOptions pool_options(const Attributes& op) {
  const PerAxis<int64_t> size = op.required_integers("size");
  return {op.op() == "AvgPool", size, sliding_options(op, size),
          op.flag("count_include_pad", true)};
}

Status infer_pool(Inference& op) {
  const PoolOptions options = pool_options(op);
  CpuPoolKernel::check_type(op.type(0), options);
  op.add_output(op.type(0), op.shape(0) != nullptr
                                ? CpuPoolKernel::result_shape(*op.shape(0), options)
                                : ShapeOut());
  return {};
}

std::unique_ptr<CpuKernel> configure_pool(const Configuration& call) {
  return configured<CpuPoolKernel>(call.input(0), call.output(0), pool_options(call),
                                   call.epilogue);
}

}  // namespace

std::vector<BuiltIn> sliding_ops() {
  const std::vector<BuiltIn::Input> inputs{{"x"}, {"weight"}, {"bias", BuiltIn::kOptional}};
  std::vector<BuiltIn> ops{
      {"Conv",
       inputs,
       {"stride", "padding", "dilation", "groups", "activation", "fast_math", "out_quant"},
       infer_conv,
       configure_conv},
      {"ConvTranspose",
       inputs,
       {"stride", "padding", "output_padding", "dilation", "groups"},
       infer_conv,
       configure_conv},
      {"MaxPool",
       {{"x"}},
       {"size", "stride", "padding", "dilation", "ceil_mode"},
       infer_pool,
       configure_pool},
      {"AvgPool",
       {{"x"}},
       {"size", "stride", "padding", "dilation", "ceil_mode", "count_include_pad"},
       infer_pool,
       configure_pool}};
  for (BuiltIn& op : ops) op.traits = BuiltIn::kTakesEpilogue | BuiltIn::kKeepsLayout;
  return ops;
}

}  // namespace lanewise
