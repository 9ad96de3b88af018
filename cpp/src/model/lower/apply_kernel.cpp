#include "model/lower/apply_kernel.h"

#include <utility>

namespace lanewise::model {

Symbols apply_kernel(const char* name, Symbols inputs, std::vector<TensorDesc> outputs,
                     unsigned traits, Configure configure) {
  while (!inputs.back()) inputs.pop_back();
  const auto describe = [descs = std::move(outputs)](Inference& op) {
    for (const TensorDesc& desc : descs) op.add_output(desc);
    return Status();
  };
  Operator op = operator_from(
      with_traits(traits, {name, {{"x", BuiltIn::kRepeated}}, {}, describe, std::move(configure)}));
  op.origin = Operator::Origin::kUnregistered;
  return inputs[0].emitter().apply(Node(Primitive(name), std::make_shared<Operator>(std::move(op))),
                                   inputs);
}

}  // namespace lanewise::model
