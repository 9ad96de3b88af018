#include <utility>

#include "core/errors.h"
#include "graph/exec/borrowed.h"
#include "graph/exec/pass.h"
#include "registry/call.h"

namespace lanewise::graph {
namespace {

class SchedulerContext final : public IRuntimeContext {
 public:
  explicit SchedulerContext(IScheduler& scheduler) : scheduler_(scheduler) {}
  IScheduler* scheduler() override { return &scheduler_; }

 private:
  IScheduler& scheduler_;
};

/// Runs one operator, or one function of the host's, on whole tensors.
class CallPass final : public Pass {
 public:
  CallPass(const Step& step, const std::vector<Location>& locations)
      : work_(std::get<CallWork>(step.work)), output_count_(step.write_count) {
    for (size_t k = 0; k < step.accesses.size(); ++k) {
      const TensorDesc& desc = work_.descs[k];
      const Access& access = step.accesses[k];
      TensorInfo info = desc.to_info();
      info.init(*desc.shape, desc.data_type, access.strides)
          .set_quantization_info(desc.quantization);
      operands_.push_back({info, locations[access.buffer], access.offset});
    }
  }

  void run(const Run& run) const override {
    // A tensor must have an address even if it has no elements.
    static std::byte nothing;
    std::vector<Borrowed> tensors;
    tensors.reserve(operands_.size());
    std::vector<const ITensor*> inputs;
    std::vector<ITensor*> outputs;
    for (const Argument& operand : operands_) {
      const bool is_empty = operand.info.num_elements() == 0;
      Borrowed& tensor = tensors.emplace_back(
          operand.info,
          is_empty ? &nothing : operand.location.address(run, nullptr) + operand.offset);
      if (tensors.size() <= output_count_) outputs.push_back(&tensor);
      if (tensors.size() > output_count_) inputs.push_back(&tensor);
    }
    if (const auto* apply = std::get_if<Apply>(&work_.callee)) {
      // A Kernel is for one thread at a time, so each run makes its own.
      SchedulerContext context(run.scheduler);
      Call(apply->node.clone(), constants_from(name(), inputs), &context, apply->inferred)
          .run(outputs);
      return;
    }
    if (run.host == nullptr)
      throw Error(invalid_value(name(), "expected a host to call, got none"));
    run.host->call(std::get<HostCall>(work_.callee).function, inputs, outputs);
  }

  std::vector<std::string> describe() const override {
    return {"whole tensors",
            (std::holds_alternative<Apply>(work_.callee) ? "operator " : "call of ") + name()};
  }

  size_t memory_bytes() const override {
    return sizeof(*this) + (operands_.size() * (sizeof(Argument) + sizeof(TensorDesc)));
  }

 private:
  struct Argument {
    TensorInfo info;
    Location location;
    int64_t offset;
  };

  const std::string& name() const {
    const auto* apply = std::get_if<Apply>(&work_.callee);
    return apply != nullptr ? apply->node.primitive()->name()
                            : std::get<HostCall>(work_.callee).name;
  }

  CallWork work_;
  size_t output_count_;
  std::vector<Argument> operands_;
};

}  // namespace

std::unique_ptr<const Pass> make_call_pass(const Step& step,
                                           const std::vector<Location>& locations) {
  return std::make_unique<CallPass>(step, locations);
}

}  // namespace lanewise::graph
