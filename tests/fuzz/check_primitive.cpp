#include <algorithm>

#include "checks.h"
#include "scene.h"
#include "verdict.h"

namespace lanewise::fuzz {
namespace {

using Descs = std::vector<TensorDesc>;

bool is_open(const Status& status) {
  return status.error_code() == ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME;
}

void require_same_verdict(const Status& inferred, const Status& ran) {
  require(inferred.error_code() == ran.error_code(), "inference said '",
          inferred.error_description(), "' but running said '", ran.error_description(), "'");
}

/// With some extents and ranks hidden, inference may know less, but nothing else.
void check_with_unknowns(Choices& choices, const Primitive& primitive, Descs inputs,
                         const Descs& known) {
  for (TensorDesc& input : inputs) {
    input.value = nullptr;
    for (int64_t& extent : *input.shape) extent = choices.one_in(3) ? TensorDesc::kUnknown : extent;
    if (choices.one_in(4)) input.shape.reset();
    trace("  hidden as ", input);
  }
  Descs outputs;
  const Status status = infer_primitive(primitive, inputs, &outputs);
  require(status || is_open(status), "with unknown extents: ", status.error_description());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorShape& shape = *known.at(i).shape;
    const auto agrees = [](int64_t a, int64_t b) { return a == TensorDesc::kUnknown || a == b; };
    const auto& guess = outputs[i].shape;
    require(outputs[i].with_shape(shape) == known[i] &&
                (!guess ||
                 std::equal(guess->begin(), guess->end(), shape.begin(), shape.end(), agrees)),
            "with unknown extents: ", outputs[i], ", in place of ", known[i]);
  }
}

/// For tensors too large to exist: configures the kernels, which touches no element.
void check_without_memory(const Call& call) {
  Descs descs;
  const Status verdict = infer_primitive(call.primitive, call.descs(), &descs);
  if (!verdict) return;
  const bool reads_an_input = call.primitive.name() == "Reshape" && call.inputs.size() == 2;
  // Only seven such tensors fit the address space.
  if (reads_an_input || call.inputs.size() + descs.size() > 7) return;
  std::deque<Borrowed> tensors;
  const auto imagine = [&](const ITensorInfo& info) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return &tensors.emplace_back(info, reinterpret_cast<uint8_t*>((tensors.size() + 1) << 61));
  };
  std::vector<const ITensor*> inputs;
  std::vector<ITensor*> outputs;
  for (const Call::Input& input : call.inputs) inputs.push_back(imagine(input.info));
  for (const TensorDesc& desc : descs) outputs.push_back(imagine(desc.to_info()));
  const std::unique_ptr<Kernel> kernel = create_kernel(call.primitive);
  kernel->set_inputs(inputs);
  require_same_verdict(verdict, kernel->Prepare());
  kernel->set_outputs(outputs);
  try {
    require_same_verdict(verdict, kernel->ReSize());
  } catch (const std::bad_alloc&) {
    trace("  no room for its temporaries");
  }
}

}  // namespace

bool check_primitive(Choices& choices, const Call& call) {
  if (!std::all_of(call.inputs.begin(), call.inputs.end(),
                   [](auto& input) { return can_run(input.info); })) {
    check_without_memory(call);
    return false;
  }
  Scene scene(choices, call);
  const std::vector<const ITensor*> inputs(scene.inputs().begin(), scene.inputs().end());
  Descs given;
  for (const ITensor* input : inputs) given.push_back(TensorDesc::constant(*input));
  Descs descs;
  const Status verdict = infer_primitive(call.primitive, given, &descs);
  if (!verdict) {
    require_same_verdict(verdict, outcome_of([&] { run_primitive(call.primitive, inputs); }));
    return false;
  }
  if (choices.one_in(4)) check_with_unknowns(choices, call.primitive, given, descs);
  if (!std::all_of(descs.begin(), descs.end(),
                   [](auto& desc) { return can_run(desc.to_info()); })) {
    check_without_memory(call);
    return false;
  }

  std::vector<ITensor*> outputs;
  for (const TensorDesc& desc : descs)
    outputs.push_back(scene.add_output(choices.output_like(desc.to_info())));
  scene.predict();
  SerialHost host(choices);
  const Status ran =
      outcome_of([&] { run_primitive_into(call.primitive, inputs, outputs, &host); });
  if (ran) {
    require(!scene.expects_refusal(), "values that are out of range were accepted");
    scene.require_results();
    return true;
  }
  if (!scene.expects_refusal() && !scene.has_overlap()) require_same_verdict(verdict, ran);
  scene.require_untouched();
  return false;
}

}  // namespace lanewise::fuzz
