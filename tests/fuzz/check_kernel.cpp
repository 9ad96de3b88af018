#include <algorithm>

#include "checks.h"
#include "scene.h"
#include "verdict.h"

namespace lanewise::fuzz {
namespace {

/// The arguments of `validate` and `configure`.
class Arguments {
 public:
  /// Throws Error if there can be no such outputs.
  Arguments(Choices& choices, const Call& call) : name_(call.primitive.name()) {
    for (const Call::Input& input : call.inputs) inputs_.push_back(&input.info);
    Descs inferred;
    if (!infer_primitive(call.primitive, call.descs(), &inferred)) {
      inferred.assign(call.flag("return_sum") ? 2 : 1, TensorDesc(call.inputs.front().info));
    }
    for (const TensorDesc& desc : inferred) outputs.push_back(draw_output(choices, desc.to_info()));
    if (choices.one_in(64)) inputs_[choices.between(0, inputs_.size() - 1)] = nullptr;
    if (name_ != "AddMulAdd") return;
    activation_ = call.activation();
    if (choices.one_in(64)) activation_ = choices.pick({Function{-1}, Function{16}});
    if (choices.one_in(64)) policy_ = ConvertPolicy::WRAP;
    axis_ = static_cast<int>(
        std::clamp<int64_t>(call.find("axis")->as_integer(), INT32_MIN, INT32_MAX));
  }

  Status validate() {
    const auto& in = inputs_;
    if (name_ == "Reshape") return CpuReshapeKernel::validate(in[0], out());
    if (name_ != "AddMulAdd")
      return CpuSelectKernel::validate(in[0], in[1], in[2], out(), shapes());
    return CpuAddMulAddKernel::validate(in[0], in[1], in[2], in[3], sum(), out(), policy_,
                                        activation_, axis_);
  }

  std::unique_ptr<ICPPKernel> configure() {
    const auto& in = inputs_;
    if (name_ == "Reshape") return configured<CpuReshapeKernel>(in[0], out());
    if (name_ != "AddMulAdd")
      return configured<CpuSelectKernel>(in[0], in[1], in[2], out(), shapes());
    return configured<CpuAddMulAddKernel>(in[0], in[1], in[2], in[3], sum(), out(), policy_,
                                          activation_, axis_);
  }

  int output_slot(size_t index) const {
    return name_ == "AddMulAdd" && index == 0 ? ACL_DST_1 : ACL_DST_0;
  }

  std::vector<TensorInfo> outputs;

 private:
  using Descs = std::vector<TensorDesc>;
  using Function = ActivationLayerInfo::ActivationFunction;

  static TensorInfo draw_output(Choices& choices, const TensorInfo& right) {
    const int64_t kind = choices.between(0, 15);
    if (kind < 11) return choices.output_like(right);
    if (kind < 13) return TensorInfo().set_quantization_info(right.quantization_info());
    if (kind < 15) return choices.info_like(right, right.tensor_shape());
    const DataType type = choices.one_in(2) ? choices.any_type() : right.data_type();
    return choices.info(choices.one_in(2) ? choices.shape() : right.tensor_shape(), type);
  }

  template <class Made, class... Parameters>
  static std::unique_ptr<ICPPKernel> configured(const Parameters&... parameters) {
    auto kernel = std::make_unique<Made>();
    kernel->configure(parameters...);
    return kernel;
  }

  TensorInfo* out() { return outputs.data(); }
  TensorInfo* sum() { return outputs.size() == 2 ? &outputs[1] : nullptr; }
  SelectShapes shapes() const {
    return name_ == "Select" ? SelectShapes::Strict : SelectShapes::Broadcast;
  }

  std::string name_;
  std::vector<const ITensorInfo*> inputs_;
  ActivationLayerInfo activation_;
  ConvertPolicy policy_ = ConvertPolicy::SATURATE;
  int axis_ = -1;
};

/// One that the kernel must refuse.
Window stray_window(Choices& choices, const Window& whole) {
  const size_t rank = whole.num_dimensions();
  if (rank == 0 || choices.one_in(4))
    return Window::of(TensorShape::filled(rank == 0 ? 1 : rank - 1, 1));
  Window window = whole;
  const size_t axis = choices.between(0, rank - 1);
  const int64_t end = whole[axis].end();
  window.set(axis, choices.pick<Window::Dimension>(
                       {{0, end + 1}, {end + 1, end + 1}, {0, end, 2}, {0, INT64_MAX}}));
  return window;
}

/// Changes one slot, so that the kernel must refuse the pack. `stand_in` must outlive its use.
void spoil_pack(Choices& choices, ITensorPack& pack, int slot, std::optional<Borrowed>& stand_in) {
  const ITensor& tensor = *pack.get_const_tensor(slot);
  TensorInfo info = *tensor.info();
  const int64_t how = choices.between(0, 4);
  if (how == 1 && slot >= ACL_DST) return pack.add_const_tensor(slot, &tensor);
  if (how == 2 && info.total_size() > 0)
    return pack.add_tensor(slot, &stand_in.emplace(info, nullptr));
  if (how < 3) return pack.remove_tensor(slot);
  if (how == 3) {
    info.init(info.tensor_shape(), info.data_type() == DataType::S8 ? DataType::U8 : DataType::S8);
  } else {
    info.init(TensorShape::filled(info.num_dimensions() == 1 ? 2 : 1, 0), info.data_type(),
              info.element_size());
  }
  pack.add_tensor(slot, &stand_in.emplace(info, tensor.buffer()));
}

void check_refusals(Choices& choices, ICPPKernel& kernel, ITensorPack pack,
                    const std::vector<int>& slots) {
  Window window = kernel.window();
  std::optional<Borrowed> stand_in;
  if (choices.one_in(2)) {
    window = stray_window(choices, window);
  } else {
    spoil_pack(choices, pack, slots[choices.between(0, slots.size() - 1)], stand_in);
  }
  require(!outcome_of([&] { kernel.run_op(pack, window, {}); }),
          "a bad pack or window ran: ", window);
}

/// On a host's scheduler, or part by part.
void run(Choices& choices, ICPPKernel& kernel, ITensorPack& pack, const Scene& scene) {
  const Window& whole = kernel.window();
  if (const size_t rank = whole.num_dimensions(); choices.one_in(3)) {
    IScheduler::Hints hints;
    if (rank > 0 && choices.one_in(2)) hints = IScheduler::Hints(choices.between(0, rank - 1));
    if (rank > 1 && choices.one_in(2))
      hints = IScheduler::Hints(rank - 1, choices.between(0, rank - 2));
    return SerialHost(choices).schedule_op(&kernel, hints, whole, pack);
  }
  const std::vector<Window> parts = choices.random().partition(whole);
  for (const Window& part : parts) {
    trace("  window ", part);
    kernel.run_op(pack, part, {});
    if (&part == parts.data()) scene.require_results(&part);
  }
}

}  // namespace

bool check_kernel(Choices& choices, Call call) {
  if (call.primitive.name() == "Reshape" && call.inputs.size() == 2) call.inputs.pop_back();
  std::optional<Arguments> arguments;
  if (!outcome_of([&] { arguments.emplace(choices, call); })) return false;
  const Status verdict = arguments->validate();
  std::unique_ptr<ICPPKernel> kernel;
  const Status configured = outcome_of([&] { kernel = arguments->configure(); });
  require(verdict.error_description() == configured.error_description(), "validate said '",
          verdict.error_description(), "' but configure said '", configured.error_description(),
          "'");
  const std::vector<TensorInfo>& outputs = arguments->outputs;
  if (!verdict || !std::all_of(outputs.begin(), outputs.end(), can_run)) return false;
  if (call.primitive.name() == "Reshape")
    call.primitive.AddAttr("shape", MakeValue(outputs[0].tensor_shape()));

  // A pack's tensors may have other strides than those that were configured.
  for (Call::Input& input : call.inputs) {
    const TensorInfo old = input.info;
    if (choices.one_in(8)) input.info = choices.output_like(old);
    if (!can_run(input.info)) return false;
  }
  Scene scene(choices, call);
  ITensorPack pack;
  std::vector<int> slots;
  for (const test::Array* input : scene.inputs()) {
    pack.add_const_tensor(slots.emplace_back(ACL_SRC + static_cast<int>(slots.size())), input);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    pack.add_tensor(slots.emplace_back(arguments->output_slot(i)), scene.add_output(outputs[i]));
  }
  std::deque<test::Array> scratch;
  for (const MemoryInfo& memory : choices.one_in(4) ? MemoryRequirements() : kernel->workspace()) {
    const TensorInfo bytes({static_cast<int64_t>(memory.size)}, DataType::U8);
    pack.add_tensor(memory.slot,
                    &scratch.emplace_back(bytes, test::Placement::kHeap, choices.between(0, 3)));
  }
  scene.predict();
  kernel->prepare(pack);
  if (choices.one_in(4)) {
    check_refusals(choices, *kernel, pack, slots);
    scene.require_untouched();
  }
  if (const Status ran = outcome_of([&] { run(choices, *kernel, pack, scene); }); !ran) {
    require(scene.has_overlap(), "validate accepted it, but running said ",
            ran.error_description());
    scene.require_untouched();
    return false;
  }
  scene.require_results();
  return true;
}

}  // namespace lanewise::fuzz
