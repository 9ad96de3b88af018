#pragma once

#include "check.h"

namespace primitives {

using namespace lanewise;

inline void use_values() {
  using Kind = Value::Kind;
  const Tensor tensor = tensor_of({2}, {1, 2});
  const ValuePtrList items{MakeValue(true),
                           MakeValue(2),
                           MakeValue(0.5),
                           MakeValue("relu"),
                           MakeValue(tensor),
                           MakeValue(DataType::F16),
                           MakeValue(TensorShape{2, 3})};
  const Kind kinds[] = {Kind::BOOL,   Kind::INTEGER,   Kind::FLOAT,   Kind::STRING,
                        Kind::TENSOR, Kind::DATA_TYPE, Kind::SEQUENCE};
  for (size_t i = 0; i < items.size(); ++i) CHECK(items[i]->kind() == kinds[i]);
  CHECK(items[0]->as_bool() && items[1]->as_integer() == 2 && items[2]->as_float() == 0.5);
  CHECK(items[3]->as_string() == "relu" && values_of(items[4]->as_tensor()) == Floats{1, 2});
  CHECK(items[5]->as_data_type() == DataType::F16 && Value(items).as_sequence().size() == 7);
  const Value pair(std::vector<int>{2, 3});
  CHECK(pair == *items[6] && pair.hash() == items[6]->hash() && pair.ToString() == "(2, 3)");
  CHECK(Value() != pair && Value().kind() == Kind::NONE);
  CHECK(to_string(Kind::INTEGER) == std::string("an integer"));
}

inline void use_descriptions() {
  const Tensor tensor = tensor_of({2}, {1, 2});
  const TensorDesc known = TensorDesc::constant(tensor);
  CHECK(known == TensorDesc(*tensor.info()) && known.value == &tensor && known.is_shape_known());
  CHECK(known.to_info().total_size() == 8 && known.shape == TensorShape{2});
  CHECK(known.data_type == DataType::F32 && known.quantization.empty());
  CHECK(known.opaque_size == 0 && known.opaque_name.empty() && known != TensorDesc());
  CHECK(to_string(known.with_shape({2, TensorDesc::kUnknown})) == "float32 (2, ?)");
  CHECK(known.with_shape(std::nullopt) == TensorDesc(std::nullopt, DataType::F32));
}

inline void use_attributes_and_flags() {
  Primitive op("Op", /*is_base=*/false, PrimType::kPrimTypePyInfer);
  CHECK(op.name() == static_cast<const Named&>(op).ToString() && !op.is_base());
  CHECK(op.HasPyEvaluator() && !op.IsCustomPrim() && !op.HasAttr());
  for (const PrimType type : {kPrimTypeBuiltIn, kPrimTypePyCheck, kPrimTypeUserCustom}) {
    op.set_prim_type(type);
    CHECK(op.prim_type() == type);
  }

  const ValuePtr one = MakeValue(1);
  op.BeginRecordAddAttr();
  op.AddAttr("a", one).SetAttrs(AttrMap{{"b", one}, {"c", one}}).DelAttr("b").set_attr("d", one);
  op.EndRecordAddAttr();
  op.EraseAttr("c");
  CHECK(op.GetAttrsText() == "[a=1, d=1]" && op.evaluate_added_attrs().size() == 1);
  op.set_evaluate_added_attrs({{"e", one}});
  CHECK(op.attrs().size() == 3 && op.HasAttr("e") && op.GetAttr("b") == nullptr);

  op.set_provider("me");
  op.set_instance_name("first");
  op.set_const_prim(true);
  op.set_has_signature(true);
  op.set_const_input_indexes({1});
  const PrimitivePtr twin = op.Clone();
  CHECK(*twin == op && twin->hash() == op.hash() && twin->id() != op.id() && op != Primitive("Op"));
  CHECK(twin->provider() == "me" && twin->instance_name() == "first" && twin->is_const_prim());
  CHECK(twin->has_signature() && twin->get_const_input_indexes().at(0) == 1);
}

struct ScalePrimitive : PrimitiveC {
  ScalePrimitive() : PrimitiveC("Scale") { InitIOName({"x"}, {"y"}); }
};

struct ScaleRule : KernelInterface {
  Status Infer(std::vector<TensorDesc>* inputs, std::vector<TensorDesc>* outputs,
               const Primitive* /*primitive*/) override {
    outputs->push_back(inputs->at(0));
    return {};
  }
  Status Infer(std::vector<TensorDesc>* inputs, std::vector<TensorDesc>* outputs,
               const Primitive* primitive, const Kernel* kernel) override {
    return KernelInterface::Infer(inputs, outputs, primitive, kernel);
  }
};

struct Scale : Kernel {
  bool accepts_any_layout() const override { return false; }
  Status Prepare() override {
    factor = static_cast<float>(primitive()->RequireAttr("factor", Value::Kind::FLOAT).as_float());
    return {};
  }
  Status ReSize() override {
    count = inputs()[0]->info()->num_elements();
    return {};
  }
  Status Execute() override {
    const Floats x = values_of(*inputs()[0]);
    auto* y = reinterpret_cast<float*>(outputs()[0]->buffer());
    scheduler().parallel_for(count, [&](size_t i) { y[i] = x[i] * factor; });
    return {};
  }

  float factor = 0;
  size_t count = 0;
};

}  // namespace primitives

LANEWISE_PLUGIN(ops) {
  ops.push_back(lanewise::define_op<primitives::ScaleRule, primitives::Scale>("me", "Scale"));
}

namespace primitives {

inline void use_the_registry() {
  const PluginInfo& plugin = *lanewise_plugin();
  CHECK(plugin.version == std::string(LANEWISE_VERSION));
  CHECK(plugin.standard_library == std::string(LANEWISE_STANDARD_LIBRARY));
  std::vector<OpDefinition> ops;
  plugin.define_ops(ops);
  const OpDefinition& op = ops.at(0);
  CHECK(op.provider == "me" && op.shape_rule && op.make_kernel() && op.const_input_indexes.empty());
  register_op(op);
  register_op(op, /*replace=*/true);
  CHECK(providers_of(op.name).at(0) == "me" && providers_of("Add").at(0) == kBuiltInProvider);
  CHECK(thrown_by([] { load_library("./missing.so", false); }) == ErrorCode::LOAD_FAILED);
}

inline void use_inference_and_running() {
  ScalePrimitive op;
  op.AddAttr("factor", MakeValue(3.0));
  CHECK(op.input_names() == PrimitiveC("Op", {"x"}, {}).input_names());
  CHECK(op.output_names().at(0) == "y");
  const Tensor x = tensor_of({2}, {1, 2});
  std::vector<TensorDesc> described;
  PrimitivePtr resolved;
  CHECK(infer_primitive(op, {TensorDesc({2}, DataType::F32)}, &described, &resolved));
  CHECK(described.at(0) == TensorDesc(*x.info()) && resolved->attrs() == op.attrs());

  Host host;
  Tensor y = std::move(run_primitive(op, {&x}, &host).at(0));
  CHECK(values_of(y) == Floats{3, 6});
  run_primitive_into(op, {&y}, {&y});
  CHECK(values_of(y) == Floats{9, 18});

  const std::unique_ptr<Kernel> kernel = create_kernel(op);
  kernel->set_primitive(resolved);
  kernel->set_context(&host);
  kernel->set_inputs({&x});
  kernel->set_outputs({&y});
  CHECK(kernel->Prepare() && kernel->ReSize() && kernel->Execute());
  CHECK(kernel->context() == &host && values_of(y) == Floats{3, 6});
}

inline void use_signatures() {
  const auto add = std::make_shared<Primitive>("Add");
  add->set_signatures({{"x1", 0}, {"x2", 0, MakeValue(10)}});
  const DoSignaturePrimitive add_ten("AddTen", add);
  const Signature& second = add_ten.function().signatures().at(1);
  CHECK(second.name == "x2" && second.type_group != Signature::kNoGroup && second.default_value);
  const BaseRef sum = add_ten.RunComputeFunction(VectorRef{MakeValue(tensor_of({2}, {1, 2}))});
  CHECK(values_of(sum->as_tensor()) == Floats{11, 12});
}

inline void use_all() {
  use_values();
  use_descriptions();
  use_attributes_and_flags();
  use_the_registry();
  use_inference_and_running();
  use_signatures();
}

}  // namespace primitives
