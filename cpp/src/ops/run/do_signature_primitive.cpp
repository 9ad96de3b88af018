#include "lanewise/do_signature_primitive.h"

#include <algorithm>
#include <list>
#include <map>

#include "core/errors.h"
#include "core/rules/weak_scalars.h"
#include "ops/common/cast.h"
#include "ops/run/node_for.h"
#include "registry/call.h"

namespace lanewise {
namespace {

/// A wrapper's function, with the arguments that its signature makes of the given ones.
class SignedCall {
 public:
  /// Values are cast only with a scheduler. Without one, an argument that is cast loses its value.
  SignedCall(const Primitive& wrapper, std::vector<TensorDesc> given, IScheduler* scheduler)
      : function_(clone_of(static_cast<const DoSignaturePrimitive&>(wrapper).function())),
        arguments_(std::move(given)),
        given_count_(arguments_.size()) {
    function_->SetAttrs(wrapper.attrs());
    if (!function_->has_signature()) return;
    fill_defaults();
    cast_groups(scheduler);
  }

  Node node() const { return node_for(*function_); }
  const std::vector<TensorDesc>& arguments() const { return arguments_; }

 private:
  const std::string& op() const { return function_->name(); }
  const Signature& parameter(size_t index) const { return function_->signatures()[index]; }
  bool is_weak(size_t index) const {
    return index >= given_count_ && parameter(index).default_value->kind() != Value::Kind::TENSOR;
  }

  void fill_defaults() {
    const size_t count = function_->signatures().size();
    if (given_count_ > count) {
      throw Error(invalid_type(op(), "expected at most ", count, " input(s), got ", given_count_));
    }
    for (size_t i = given_count_; i < count; ++i) {
      const ValuePtr& value = parameter(i).default_value;
      if (!value) {
        throw Error(invalid_type(op(), "expected an input for ", parameter(i).name, ", got only ",
                                 given_count_, " input(s)"));
      }
      arguments_.push_back(TensorDesc::constant(
          is_weak(i) ? owned_.emplace_back(scalar_tensor(*value)) : value->as_tensor()));
    }
  }

  DataType common_type(const std::vector<size_t>& group) const {
    // Bool promotes to any other type, so it is where both start.
    DataType strong = DataType::BOOL;
    DataType weak = DataType::BOOL;
    for (const size_t i : group) {
      const DataType type = arguments_[i].data_type;
      if (!is_numeric(type)) {
        throw Error(invalid_type(op(), "expected ", parameter(i).name,
                                 " of a type that can be promoted, got ", arguments_[i]));
      }
      DataType& common = is_weak(i) ? weak : strong;
      common = promote_types(common, type);
    }
    return promote_weakly(strong, weak);
  }

  void cast_groups(IScheduler* scheduler) {
    std::map<int, std::vector<size_t>> groups;
    for (size_t i = 0; i < arguments_.size(); ++i) groups[parameter(i).type_group].push_back(i);
    groups.erase(Signature::kNoGroup);
    for (const auto& entry : groups) {
      const std::vector<size_t>& group = entry.second;
      const auto is_like_first = [&](size_t i) {
        return arguments_[i].data_type == arguments_[group[0]].data_type;
      };
      if (std::all_of(group.begin(), group.end(), is_like_first)) continue;
      const DataType type = common_type(group);
      for (const size_t i : group) cast(i, type, scheduler);
    }
  }

  void cast(size_t index, DataType type, IScheduler* scheduler) {
    TensorDesc& argument = arguments_[index];
    if (argument.data_type == type) return;
    if (is_weak(index) && argument.data_type == DataType::S64 && is_integer(type)) {
      const int64_t number = parameter(index).default_value->as_integer();
      if (side_of_range(number, type) != 0) {
        throw Error(invalid_value(op(), "expected the default of ", parameter(index).name,
                                  " to fit ", type, ", got ", number));
      }
    }
    argument.data_type = type;
    argument.value = scheduler != nullptr
                         ? &owned_.emplace_back(cast_copy(*argument.value, type, *scheduler))
                         : nullptr;
  }

  PrimitivePtr function_;
  std::vector<TensorDesc> arguments_;
  size_t given_count_;
  std::list<Tensor> owned_;
};

class SignatureKernel final : public Kernel {
 public:
  bool accepts_any_layout() const override { return true; }

  Status Execute() override {
    try {
      const SignedCall call(*primitive(), constants_from(primitive()->name(), inputs()),
                            &scheduler());
      Call(call.node(), call.arguments(), context()).run(outputs(), Call::Memory::kCallers);
    } catch (const Error& error) {
      return error.status();
    }
    return {};
  }
};

Status infer_through_signature(std::vector<TensorDesc>& inputs, std::vector<TensorDesc>& outputs,
                               const PrimitivePtr& wrapper, const Kernel* kernel) {
  const SignedCall call(*wrapper, inputs, kernel != nullptr ? &kernel->scheduler() : nullptr);
  if (kernel != nullptr) {
    outputs = Call(call.node(), call.arguments(), kernel->context()).outputs();
    return {};
  }
  const InferredPtr inferred = call.node().infer(call.arguments());
  outputs = inferred->outputs;
  return inferred->status;
}

bool are_same(const Signature& a, const Signature& b) {
  const ValuePtr& first = a.default_value;
  const ValuePtr& second = b.default_value;
  return a.name == b.name && a.type_group == b.type_group &&
         (first && second ? *first == *second : first == second);
}

}  // namespace

DoSignaturePrimitive::DoSignaturePrimitive(const std::string& name, const PrimitivePtr& function)
    : Primitive(name) {
  if (!function) throw Error(invalid_value(name, "expected a function to wrap, got null"));
  function_ = function->Clone();
}

PrimitivePtr DoSignaturePrimitive::Clone() { return std::make_shared<DoSignaturePrimitive>(*this); }

bool DoSignaturePrimitive::operator==(const Primitive& other) const {
  if (!Primitive::operator==(other)) return false;
  const Primitive& theirs = *static_cast<const DoSignaturePrimitive&>(other).function_;
  const auto& a = function_->signatures();
  const auto& b = theirs.signatures();
  return *function_ == theirs && function_->has_signature() == theirs.has_signature() &&
         std::equal(a.begin(), a.end(), b.begin(), b.end(), are_same);
}

std::vector<TensorDesc> signed_arguments(const DoSignaturePrimitive& wrapper,
                                         std::vector<TensorDesc> given) {
  std::vector<TensorDesc> arguments = SignedCall(wrapper, std::move(given), nullptr).arguments();
  for (TensorDesc& argument : arguments) argument.value = nullptr;
  return arguments;
}

Node node_for(const Primitive& primitive) {
  if (dynamic_cast<const DoSignaturePrimitive*>(&primitive) == nullptr) return Node(primitive);
  auto op = std::make_shared<Operator>();
  op->name = primitive.name();
  op->origin = Operator::Origin::kWrapper;
  op->infer = infer_through_signature;
  op->make_kernel = [] { return std::make_unique<SignatureKernel>(); };
  return Node(primitive, std::move(op));
}

}  // namespace lanewise
