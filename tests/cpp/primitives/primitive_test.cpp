#include <cmath>
#include <limits>

#include "support/primitives.h"

namespace lanewise::primitive_tests {
namespace {

TEST_CASE("a Value holds each kind, and refuses to be read as another") {
  const Tensor tensor = floats({2}, {1, 2});
  CHECK(Value().kind() == Value::Kind::NONE);
  CHECK(MakeValue(true)->as_bool());
  CHECK(MakeValue(-3)->as_integer() == -3);
  CHECK(MakeValue(3U)->as_float() == 3.0);
  CHECK(MakeValue(0.5F)->as_float() == 0.5);
  CHECK(MakeValue("relu")->as_string() == "relu");
  CHECK(MakeValue(DataType::F16)->as_data_type() == DataType::F16);
  CHECK(MakeValue(TensorShape{2, -1})->as_sequence()[1]->as_integer() == -1);
  CHECK(elements_of(MakeValue(tensor)->as_tensor()) == std::vector<float>{1, 2});
  CHECK(MakeValue(ValuePtrList{MakeValue(1.0), MakeValue(std::vector{true}), MakeValue(tensor),
                               MakeValue(Value()), MakeValue(DataType::U8)})
            ->ToString() == "(1.0, (true,), tensor(float32, (2,)), none, uint8)");

  CHECK(error_of([] { Value(1.5).as_integer(); }) == "[Value] expected an integer, got a float");
  CHECK_THROWS_AS(MakeValue(std::numeric_limits<uint64_t>::max()), Error);
  CHECK_THROWS_AS(MakeValue(ValuePtrList{nullptr}), Error);
  CHECK_THROWS_AS(MakeValue(Tensor(TensorInfo({2}, DataType::F32))), Error);
}

TEST_CASE("Values are equal by kind and bits") {
  const Tensor a = floats({2}, {1, 2});
  const auto make = [&] {
    return ValuePtrList{MakeValue(Value()),
                        MakeValue(true),
                        MakeValue(1),
                        MakeValue(1.0),
                        MakeValue("1"),
                        MakeValue(0.0),
                        MakeValue(-0.0),
                        MakeValue(std::nan("")),
                        MakeValue(DataType::BOOL),
                        MakeValue(std::vector{1}),
                        MakeValue(std::vector{1, 1}),
                        MakeValue(a),
                        MakeValue(floats({2}, {1, 3})),
                        MakeValue(floats({1, 2}, {1, 2}))};
  };
  const ValuePtrList first = make();
  const ValuePtrList second = make();
  for (size_t i = 0; i < first.size(); ++i) {
    for (size_t j = 0; j < second.size(); ++j) {
      CHECK((*first[i] == *second[j]) == (i == j));
      CHECK((first[i]->hash() == second[j]->hash()) == (i == j));
    }
  }
}

TEST_CASE("a tensor Value is a dense copy") {
  const Tensor source = floats({2, 2}, {1, 2, 3, 4});
  source.info()->init({2, 2}, DataType::F32, Strides{4, 8});
  const ValuePtr value = MakeValue(source);
  std::memset(source.buffer(), 0, 16);
  CHECK(elements_of(value->as_tensor()) == std::vector<float>{1, 3, 2, 4});
}

TEST_CASE("a Primitive starts with its name, its flags and nothing else") {
  const Primitive plain("Op");
  const Named& named = plain;
  CHECK(named.name() == "Op");
  CHECK(named.ToString() == "Op");
  CHECK(plain.is_base());
  CHECK(plain.prim_type() == kPrimTypeBuiltIn);
  CHECK_FALSE((plain.has_signature() || plain.is_const_prim() || plain.HasAttr()));
  CHECK(plain.instance_name().empty());
  CHECK(plain.get_const_input_indexes().empty());
  CHECK(plain.GetAttrsText().empty());

  const Primitive other("Op", false, kPrimTypePyCheck);
  CHECK_FALSE(other.is_base());
  CHECK(other.prim_type() == kPrimTypePyCheck);
  CHECK(other.id() != plain.id());
}

TEST_CASE("PrimType decides HasPyEvaluator and IsCustomPrim") {
  Primitive op("Op");
  for (const PrimType type :
       {kPrimTypeBuiltIn, kPrimTypePyInfer, kPrimTypeUserCustom, kPrimTypePyCheck}) {
    op.set_prim_type(type);
    CHECK(op.HasPyEvaluator() == (type == kPrimTypePyInfer || type == kPrimTypeUserCustom));
    CHECK(op.IsCustomPrim() == (type == kPrimTypeUserCustom));
  }
}

TEST_CASE("attributes are added, merged, read and deleted") {
  Primitive op("Op");
  op.AddAttr("b", MakeValue("relu")).SetAttrs({{"a", MakeValue(1)}, {"c", MakeValue(2)}});
  op.set_attr("c", MakeValue(3));
  CHECK(op.GetAttrsText() == "[a=1, b=relu, c=3]");
  CHECK(op.attrs().size() == 3);
  CHECK(op.GetAttr("c")->as_integer() == 3);
  CHECK(op.RequireAttr("c", Value::Kind::FLOAT).as_float() == 3);
  CHECK(op.GetAttr("d") == nullptr);

  op.DelAttr("c").DelAttr("c").EraseAttr("a");
  CHECK((op.HasAttr() && op.HasAttr("b") && !op.HasAttr("a") && !op.HasAttr("c")));
  CHECK(error_of([&] { op.RequireAttr("a", Value::Kind::INTEGER); }) ==
        "[Op] expected an integer for attribute a, got only [b=relu]");
  CHECK(error_of([&] { op.RequireAttr("b", Value::Kind::INTEGER); }) ==
        "[Op] expected an integer for attribute b, got a string: relu");

  CHECK_THROWS_AS(op.AddAttr("x", nullptr), Error);
  CHECK_THROWS_AS(op.SetAttrs({{"x", MakeValue(1)}, {"y", nullptr}}), Error);
  CHECK(op.attrs().size() == 1);
}

TEST_CASE("only AddAttr is recorded, and only during a recording") {
  Primitive op("Op");
  const ValuePtr one = MakeValue(1);
  op.AddAttr("before", one).BeginRecordAddAttr();
  op.AddAttr("added", one).SetAttrs({{"merged", one}}).set_attr("set", one);
  op.EndRecordAddAttr();
  op.AddAttr("after", one);
  CHECK(op.evaluate_added_attrs() == AttrMap{{"added", one}});

  op.set_evaluate_added_attrs({{"replayed", one}});
  CHECK(op.evaluate_added_attrs() == AttrMap{{"replayed", one}});
  CHECK(op.attrs().size() == 6);
  op.BeginRecordAddAttr();
  CHECK(op.evaluate_added_attrs().empty());
}

TEST_CASE("copies and clones keep every flag and get a new id") {
  Primitive op("Op", false, kPrimTypePyInfer);
  op.set_evaluate_added_attrs({{"a", MakeValue(1)}});
  op.set_provider("mine");
  op.set_instance_name("first");
  op.set_const_prim(true);
  op.set_has_signature(true);
  op.set_const_input_indexes({1, 2});
  const PrimitivePtr assigned = primitive_of("Other");
  *assigned = op;
  for (const PrimitivePtr& copy : {op.Clone(), std::make_shared<Primitive>(op), assigned}) {
    CHECK(copy->id() != op.id());
    CHECK(*copy == op);
    CHECK((!copy->is_base() && copy->is_const_prim() && copy->has_signature()));
    CHECK(copy->prim_type() == kPrimTypePyInfer);
    CHECK(copy->instance_name() == "first");
    CHECK(copy->get_const_input_indexes() == std::vector<size_t>{1, 2});
    CHECK(copy->evaluate_added_attrs().size() == 1);
    copy->DelAttr("a");
    CHECK(op.HasAttr("a"));
  }
}

TEST_CASE("equality and hash ignore the order of insertion") {
  Primitive a("Op");
  Primitive b("Op");
  for (int i = 0; i < 20; ++i) {
    a.AddAttr(std::to_string(i), MakeValue(i));
    b.AddAttr(std::to_string(19 - i), MakeValue(19 - i));
  }
  CHECK((a == b && a.hash() == b.hash() && a.GetAttrsText() == b.GetAttrsText()));
  b.set_provider("mine");
  CHECK(a != b);
  CHECK(*primitive_of("Op", {{"a", MakeValue(1)}}) != *primitive_of("Op", {{"a", MakeValue(2)}}));
  CHECK(Primitive("Op") != Primitive("Other"));
}

static_assert(!std::is_constructible_v<Primitive, std::string, const char*> &&
              !std::is_constructible_v<Primitive, std::string, PrimType>);

TEST_CASE("a value that has been moved from cannot be read") {
  const Tensor tensor = floats({1}, {1});
  for (Value value : {Value(tensor), Value("text"), Value(std::vector{1, 2}), Value(1.5)}) {
    const Value copy = value;
    Value taken = std::move(value);
    CHECK(taken == copy);
    CHECK_THROWS_AS(value.ToString(), Error);
    CHECK_THROWS_AS(value.hash(), Error);
    CHECK_THROWS_AS(value.as_tensor(), Error);
    CHECK_THROWS_AS(static_cast<void>(value == copy), Error);
    value = std::move(taken);
    CHECK(value == copy);
    CHECK_THROWS_AS(taken.kind(), Error);
  }
}

TEST_CASE("a primitive that has been moved from is whole") {
  DoSignaturePrimitive wrapper("wrapper", primitive_of("Add"));
  const DoSignaturePrimitive other_wrapper = std::move(wrapper);
  CHECK((wrapper == other_wrapper && wrapper.function().name() == "Add"));
  PrimitiveC named("Add", {"x1", "x2"}, {"sum"});
  const PrimitiveC other_named = std::move(named);
  CHECK(named.input_names() == other_named.input_names());
}

TEST_CASE("a number takes the type of the tensors that it is promoted with") {
  const auto run = [](const std::string& name, const VectorRef& args) {
    return Primitive(name).RunComputeFunction(args);
  };
  for (const int64_t count : {2, 300'000}) {
    const auto filled = [count](float value) {
      return MakeValue(floats({count}, std::vector<float>(count, value)));
    };
    CHECK(*run("Multiply", {filled(3), MakeValue(0.5F)}) == *filled(1.5));
    CHECK(*run("Subtract", {MakeValue(1), filled(3)}) == *filled(-2));
    CHECK(*run("Clip", {filled(3), MakeValue(0), MakeValue(2.5)}) == *filled(2.5));
    CHECK(*run("Where", {MakeValue(false), filled(3), MakeValue(7.0)}) == *filled(7));
    CHECK(*run("LayerNorm", {filled(3), MakeValue(2.0), MakeValue(1)}) == *filled(1));
  }

  const auto bytes = [](const std::vector<uint8_t>& values, DataType type = DataType::U8) {
    return MakeValue(tensor_of({2}, type, values));
  };
  const auto doubles = [](const std::vector<double>& values) {
    return MakeValue(tensor_of({2}, DataType::F64, values));
  };
  const ValuePtr x = bytes({1, 200});
  CHECK(*run("Add", {x, MakeValue(100)}) == *bytes({101, 44}));
  CHECK(*run("Add", {x, MakeValue(0.5)}) == *doubles({1.5, 200.5}));
  CHECK(*run("Divide", {x, MakeValue(400)}) == *doubles({0.0025, 0.5}));
  CHECK(*run("Less", {x, MakeValue(256)}) == *bytes({1, 1}, DataType::BOOL));
  CHECK(*run("LogicalAnd", {x, MakeValue(256)}) == *bytes({1, 1}, DataType::BOOL));
  CHECK(*run("Clip", {x, MakeValue(-1), MakeValue(256)}) == *x);
  CHECK(error_of([&] { run("Add", {x, MakeValue(256)}); }) ==
        "[Add] expected input 1 to fit uint8, got 256");
  CHECK(run("Add", {MakeValue(1), MakeValue(2)})->ToString() == "tensor(int64, ())");

  const PrimitivePtr add = primitive_of("Add");
  add->set_signatures({{"x1", 0}, {"x2", 0, x}});
  const DoSignaturePrimitive wrapper("wrapper", add);
  CHECK(*wrapper.RunComputeFunction({x, MakeValue(1)}) == *bytes({2, 201}));
  CHECK(*wrapper.RunComputeFunction({MakeValue(1)}) == *bytes({2, 201}));
}

TEST_CASE("RunComputeFunction evaluates, or gives null without an implementation") {
  const ValuePtr x = MakeValue(floats({2}, {1, 2}));
  const BaseRef chosen =
      Primitive("Where").RunComputeFunction({MakeValue(false), x, MakeValue(7.0)});
  CHECK(elements_of(chosen->as_tensor()) == std::vector<float>{7, 7});

  const BaseRef both = primitive_of("AddMulAdd", {{"return_sum", MakeValue(true)}})
                           ->RunComputeFunction({x, x, x, x});
  CHECK(elements_of(both->as_sequence().at(0)->as_tensor()) == std::vector<float>{3, 10});
  CHECK(elements_of(both->as_sequence().at(1)->as_tensor()) == std::vector<float>{2, 4});

  CHECK(Primitive("NoSuchOp").RunComputeFunction({x}) == nullptr);
  CHECK_THROWS_AS(Primitive("Transpose").RunComputeFunction({MakeValue("text")}), Error);
  CHECK_THROWS_AS(Primitive("Transpose").RunComputeFunction({nullptr}), Error);
}

TEST_CASE("a PrimitiveC names its inputs and outputs") {
  struct Flatten : PrimitiveC {
    Flatten() : PrimitiveC("Reshape") {
      InitIOName({"x"}, {"flat"});
      AddAttr("shape", MakeValue(-1));
    }
  };
  const PrimitivePtr clone = Flatten().Clone();
  CHECK(dynamic_cast<PrimitiveC&>(*clone).input_names() == std::vector<std::string>{"x"});
  CHECK(*clone != Flatten());
  CHECK(*clone == *clone->Clone());
  const TensorDesc x({2, 3}, DataType::F32);
  CHECK(inferred(*clone, {x}) == Descs{{{6}, DataType::F32}});
  CHECK(error_of([&] { inferred(*clone, {x, x}); }) == "[Reshape] expected no inputs but x, got 2");

  PrimitiveC one_output("AddMulAdd", {}, {"y"});
  one_output.AddAttr("return_sum", MakeValue(true));
  const TensorDesc v({3}, DataType::F32);
  CHECK(error_of([&] { inferred(one_output, {x, x, v, v}); }) ==
        "[AddMulAdd] expected no outputs but y, got 2");
}

TEST_CASE("DoSignaturePrimitive checks arity, fills defaults and casts type groups") {
  const PrimitivePtr select = primitive_of("Select");
  select->set_signatures({{"cond"}, {"x", 0}, {"y", 0, MakeValue(300)}});
  DoSignaturePrimitive op("SignedSelect", select);
  CHECK(op.function() == *select);
  CHECK(*op.Clone() == op);
  CHECK(op != DoSignaturePrimitive("SignedSelect", primitive_of("Select")));
  CHECK(op != Primitive("SignedSelect"));

  const Tensor cond = tensor_of<uint8_t>({2}, DataType::BOOL, {1, 0});
  const Tensor x = tensor_of<uint8_t>({2}, DataType::U8, {200, 2});
  const Tensor y = tensor_of<int8_t>({2}, DataType::S8, {3, -4});
  const auto mixed = run_primitive(op, {&cond, &x, &y});
  CHECK(mixed.at(0).info()->data_type() == DataType::S16);
  CHECK(elements_of<int16_t>(mixed[0]) == std::vector<int16_t>{200, -4});
  CHECK(inferred(op, {{{kUnknown}, DataType::BOOL}, {{2}, DataType::S32}, {{2}, DataType::F32}}) ==
        Descs{{{2}, DataType::F64}});

  const Tensor no = tensor_of<uint8_t>({}, DataType::BOOL, {0});
  const Tensor one = floats({}, {1});
  CHECK(elements_of(run_primitive(op, {&no, &one}).at(0)) == std::vector<float>{300});
  CHECK(error_of([&] { run_primitive(op, {&cond, &x}); }) ==
        "[Select] expected the default of y to fit uint8, got 300");
  CHECK(error_of([&] { run_primitive(op, {&no}); }) ==
        "[Select] expected an input for x, got only 1 input(s)");
  CHECK(error_of([&] { run_primitive(op, {&no, &no, &no, &no}); }) ==
        "[Select] expected at most 3 input(s), got 4");

  select->set_has_signature(false);
  CHECK(error_of([&] { run_primitive(DoSignaturePrimitive("S", select), {&cond, &x, &y}); }) ==
        "[select] expected y of type uint8, got int8");
  CHECK_THROWS_AS(DoSignaturePrimitive("S", nullptr), Error);
}

TEST_CASE("DoSignaturePrimitive passes on attributes, and values that decide a shape") {
  const PrimitivePtr reshape = primitive_of("Reshape");
  DoSignaturePrimitive by_attribute("S", reshape);
  by_attribute.AddAttr("shape", MakeValue(-1));
  CHECK(inferred(by_attribute, {{{2, 2}, DataType::F32}}) == Descs{{{4}, DataType::F32}});

  reshape->set_signatures({{"x", 0}, {"shape", 0}});
  const Tensor x = tensor_of<int64_t>({2}, DataType::S64, {5, 6});
  const Tensor shape = tensor_of<int8_t>({2}, DataType::S8, {2, 1});
  const auto result = run_primitive(DoSignaturePrimitive("S", reshape), {&x, &shape});
  CHECK(result.at(0).info()->tensor_shape() == TensorShape{2, 1});
}

}  // namespace
}  // namespace lanewise::primitive_tests
