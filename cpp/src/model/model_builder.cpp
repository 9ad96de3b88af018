#include "lanewise/model_builder.h"

#include <algorithm>
#include <utility>

#include "lanewise/run_primitive.h"
#include "model/lower/node_context.h"
#include "model/model_state.h"
#include "ops/common/built_in.h"
#include "ops/run/node_for.h"
#include "ops/run/weak_numbers.h"

namespace lanewise {

/// A model that is being built. Its values are not named, so inference tells what they are.
struct model::Draft {
  Description model;
  /// One for each value.
  std::vector<TensorDesc> descs;
};

namespace {

constexpr const char* kBuilder = "ModelBuilder";

model::ValueId add_value(model::Draft& draft, TensorDesc desc,
                         const model::ConstantPtr& constant = nullptr) {
  if (!is_numeric(desc.data_type))
    throw Error(invalid_type(kBuilder, "expected a bool, integer or float type, got ", desc));
  // Shape rules may look at a small constant.
  desc.value = constant && !constant->is_large_weight() ? constant->values().get() : nullptr;
  draft.descs.push_back(std::move(desc));
  return draft.model.network.add_value(constant);
}

}  // namespace

ModelValue::ModelValue(std::shared_ptr<model::Draft> draft, uint32_t id)
    : draft_(std::move(draft)), id_(id) {}

TensorDesc ModelValue::desc() const {
  if (!draft_) throw Error(invalid_type(kBuilder, "expected a tensor, got a number"));
  return draft_->descs[id_].with_shape(draft_->descs[id_].shape);
}

ModelValue ModelValue::apply(const char* name, const std::vector<ModelValue>& inputs) {
  const auto tensor = std::find_if(inputs.begin(), inputs.end(),
                                   [](const ModelValue& each) { return each.draft_; });
  if (tensor == inputs.end())
    throw Error(invalid_type(kBuilder, "expected a tensor, got only numbers"));
  return ModelBuilder(tensor->draft_).apply(built_in_primitive(name), inputs);
}

ModelValue operator+(const ModelValue& a, const ModelValue& b) {
  return ModelValue::apply("Add", {a, b});
}
ModelValue operator-(const ModelValue& a, const ModelValue& b) {
  return ModelValue::apply("Subtract", {a, b});
}
ModelValue operator*(const ModelValue& a, const ModelValue& b) {
  return ModelValue::apply("Multiply", {a, b});
}
ModelValue operator/(const ModelValue& a, const ModelValue& b) {
  return ModelValue::apply("Divide", {a, b});
}
ModelValue operator-(const ModelValue& x) { return ModelValue::apply("Negative", {x}); }

ModelBuilder::ModelBuilder() : ModelBuilder(std::make_shared<model::Draft>()) {}
ModelBuilder::ModelBuilder(std::shared_ptr<model::Draft> draft) : draft_(std::move(draft)) {}
ModelBuilder::~ModelBuilder() = default;

uint32_t ModelBuilder::id_of(const ModelValue& value) const {
  if (value.draft_ == draft_) return value.id_;
  throw Error(invalid_value(kBuilder, "expected a tensor of this builder, got ",
                            value.draft_ ? "one of another" : "none"));
}

ModelValue ModelBuilder::input(const std::string& name, const TensorShape& shape, DataType type) {
  std::vector<ModelPort>& ports = draft_->model.inputs;
  if (std::any_of(ports.begin(), ports.end(),
                  [&name](const ModelPort& port) { return port.name == name; }))
    throw Error(invalid_value(kBuilder, "expected a new name for an input, got ", name, " again"));
  if (std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent < kUnknown; }))
    throw Error(invalid_value(kBuilder, "expected extents from 0 up, or kUnknown, got ", shape));
  const model::ValueId value = add_value(*draft_, {shape, type});
  ports.push_back({name, {shape, type}, std::vector<std::string>(shape.size())});
  draft_->model.network.main.inputs.push_back(value);
  return {draft_, value};
}

ModelValue ModelBuilder::constant(const ITensor& tensor) {
  check_allocated(kBuilder, {"constant", draft_->descs.size()}, &tensor).throw_if_error();
  const TensorDesc desc(*tensor.info());
  return {draft_, add_value(*draft_, desc,
                            is_numeric(desc.data_type) ? model::constant_from(tensor) : nullptr)};
}

std::vector<ModelValue> ModelBuilder::apply_all(const Primitive& primitive,
                                                const std::vector<ModelValue>& inputs) {
  // The numbers' types follow from the tensors' alone, so one element stands for each of those.
  ValuePtrList arguments;
  for (const ModelValue& input : inputs) {
    const uint64_t zero = 0;
    arguments.push_back(input.number_
                            ? input.number_
                            : MakeValue(Tensor::wrap(
                                  &zero, TensorInfo({}, draft_->descs[id_of(input)].data_type))));
  }
  const size_t given = arguments.size();
  arguments = numbers_as_tensors(primitive, std::move(arguments));

  model::ModelNode node{clone_of(primitive), model::lower_primitive, {}, {}};
  if (!node_for(primitive).op().built_in) node.kind = model::ModelNode::Kind::kCustom;
  std::vector<TensorDesc> descs;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const bool is_tensor = index < given && !inputs[index].number_;
    node.inputs.push_back(
        id_of(is_tensor ? inputs[index] : constant(arguments[index]->as_tensor())));
    descs.push_back(draft_->descs[node.inputs.back()]);
  }
  std::vector<TensorDesc> results;
  const Status status = infer_primitive(primitive, descs, &results);
  if (status.error_code() != ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME || results.empty())
    status.throw_if_error();
  std::vector<ModelValue> outputs;
  outputs.reserve(results.size());
  for (const TensorDesc& result : results)
    outputs.push_back({draft_, node.outputs.emplace_back(add_value(*draft_, result))});
  draft_->model.network.main.nodes.push_back(std::move(node));
  return outputs;
}

ModelValue ModelBuilder::apply(const Primitive& primitive, const std::vector<ModelValue>& inputs) {
  const std::vector<ModelValue> outputs = apply_all(primitive, inputs);
  if (outputs.size() == 1) return outputs[0];
  throw Error(invalid_value(kBuilder, "expected one output of ", primitive.name(), ", got ",
                            outputs.size(), ": use apply_all"));
}

ModelValue ModelBuilder::cast(const ModelValue& x, DataType type) {
  return apply(built_in_primitive("Astype", {{"dtype", type}}), {x});
}

Model ModelBuilder::build(const std::vector<ModelValue>& outputs,
                          const ModelOptions& options) const {
  model::Description built = draft_->model;
  for (const ModelValue& output : outputs) {
    built.network.main.outputs.push_back(id_of(output));
    const TensorDesc desc = output.desc();
    built.outputs.push_back({"output" + text_of(built.outputs.size()), desc,
                             std::vector<std::string>(desc.shape ? desc.shape->size() : 0)});
  }
  return Model(std::make_shared<model::ModelState>(std::move(built), options));
}

}  // namespace lanewise
