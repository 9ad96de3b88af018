#include <algorithm>
#include <cmath>
#include <list>
#include <utility>

#include "core/errors.h"
#include "core/tensor/borrowed.h"
#include "core/tensor/overlap.h"
#include "graph/exec/pass.h"
#include "graph/ir/layouts.h"
#include "kernels/elementwise/epilogue.h"
#include "ops/common/built_in.h"
#include "registry/call.h"
#include "registry/fingerprint.h"
#include "runtime/threads/scheduler_splitter.h"

namespace lanewise::graph {
namespace {

class SchedulerContext final : public IRuntimeContext {
 public:
  explicit SchedulerContext(IScheduler& scheduler) : scheduler_(scheduler) {}
  IScheduler* scheduler() override { return &scheduler_; }

 private:
  IScheduler& scheduler_;
};

/// Runs one operator on whole tensors.
class CallPass final : public Pass {
 public:
  CallPass(const Schedule& schedule, const Step& step, const std::vector<Location>& locations)
      : work_(std::get<CallWork>(step.work)), output_count_(work_.epilogue ? 1 : step.write_count) {
    std::vector<TensorInfo> infos;
    const auto add_operand = [&](const Access& access, TensorInfo info) {
      const ConstantTensor* constant = schedule.buffers[access.buffer].constant.get();
      info.set_are_values_constant(constant != nullptr);
      operands_.push_back({info, locations[access.buffer], access.offset, constant});
    };
    for (size_t k = 0; k < work_.descs.size(); ++k) {
      const TensorDesc& desc = work_.descs[k];
      const Access& access =
          step.accesses[k < output_count_ ? k : k - output_count_ + step.write_count];
      // With an epilogue, nothing is stored in the output, which only tells the order of the axes.
      add_operand(access,
                  k == 0 && work_.epilogue
                      ? dense_info(*desc.shape, desc.data_type, access.strides)
                      : TensorInfo(*desc.shape, desc.data_type, access.strides, desc.quantization));
      infos.push_back(operands_.back().info);
    }
    const auto& built_in = work_.callee.node.op().built_in;
    if (!built_in) {
      hold_constants();
      return;
    }
    Configuration configuration{*work_.callee.node.primitive(), infos, output_count_};
    FusedProgram fused{work_.epilogue.get(), {}, work_.result_operand};
    if (work_.epilogue) {
      std::vector<Access> accesses = step.accesses;
      const auto inputs = accesses.begin() + step.write_count;
      accesses.erase(inputs, inputs + (infos.size() - 1));
      // The kernel supplies this one.
      accesses.insert(accesses.begin() + work_.result_operand, step.accesses[0]);
      for (const Access& access : accesses) {
        add_operand(access, infos[0]);
        fused.operands.push_back({nullptr, access.type, access.strides});
      }
      configuration.epilogue = &fused;
    }
    kernel_ = built_in->configure(configuration);
    hold_constants();
    if (!kernel_->workspace().empty()) pack_constants();
  }

  void run(const Run& run) const override {
    // A tensor must have an address even if it has no elements.
    static std::byte nothing;
    InlineVector<std::byte*, 8> origins;
    for (const Argument& operand : operands_) {
      const bool is_empty = operand.info.num_elements() == 0 || operand.is_replaced;
      origins.push_back(is_empty ? &nothing
                                 : operand.location.address(run, nullptr) + operand.offset);
    }
    if (!kernel_) return call_custom(run, origins.begin());
    const SchedulerSplitter splitter(run.scheduler);
    kernel_->run_unchecked({origins.begin(), splitter.if_worth(kernel_->cost()), prepared_});
  }

  Cost cost() const override { return kernel_ ? kernel_->cost() : Cost{HUGE_VAL}; }

  std::vector<std::string> describe() const override {
    return {"whole tensors", kernel_ && (work_.callee.node.op().built_in->traits != 0)
                                 ? kernel_->describe()
                                 : "operator " + name()};
  }

  size_t memory_bytes() const override {
    return sizeof(*this) + (kernel_ ? kKernelBytes : 0) +
           (operands_.size() * (sizeof(Argument) + sizeof(TensorDesc)));
  }

 private:
  struct Argument {
    TensorInfo info;
    Location location;
    int64_t offset;
    const ConstantTensor* constant;
    bool is_replaced = false;
  };

  /// Those that the kernel reads as it runs.
  void hold_constants() {
    if (const auto replaced = kernel_ ? kernel_->replaced_operand() : std::nullopt)
      operands_[*replaced].is_replaced = true;
    for (Argument& operand : operands_) {
      if (operand.constant == nullptr || operand.is_replaced) continue;
      operand.location.constant = origin_of(*constants_.emplace_back(operand.constant->values()));
    }
  }

  static void add_constant(Fingerprint& key, const Argument& operand) {
    // Small ones are made anew for each plan, so only their values tell that they are the same.
    constexpr size_t kSmallBytes = 256;
    const ConstantTensor& constant = *operand.constant;
    const bool is_small = constant.info().total_size() <= kSmallBytes;
    key.add_number(is_small ? UINT64_MAX : constant.serial());
    if (is_small) key.add(TensorDesc::constant(*constant.values()));
    key.add_number(static_cast<uint64_t>(operand.offset));
    key.add(TensorDesc(operand.info));
    for (const int64_t stride : operand.info.strides_in_bytes()) key.add_number(stride);
  }

  /// A built-in asks for persistent memory only for what it makes of its constants, and never of
  /// its first input. The one that it replaces, or else the largest, keeps that for every plan that
  /// would make the same.
  void pack_constants() {
    Fingerprint key(SIZE_MAX);
    key.add_text(kernel_->packing());
    key.add_number(static_cast<uint64_t>(kernel_->isa()));
    std::vector<size_t> sources;
    for (size_t k = output_count_ + 1; k < kernel_->operands().size(); ++k) {
      if (operands_[k].constant == nullptr) continue;
      sources.push_back(k);
      key.add_number(k - output_count_);
      add_constant(key, operands_[k]);
    }
    if (sources.empty()) return;

    const std::optional<size_t> replaced = kernel_->replaced_operand();
    const auto is_smaller = [this](size_t a, size_t b) {
      return operands_[a].info.total_size() < operands_[b].info.total_size();
    };
    const Argument& keeper =
        operands_[replaced.value_or(*std::max_element(sources.begin(), sources.end(), is_smaller))];
    ConstantTensor::Packer packer{kernel_->workspace()[0].size,
                                  [&](std::byte* form) { prepare(sources, form); }, nullptr};
    if (replaced && keeper.info.num_elements() == keeper.constant->info().num_elements() &&
        !overlaps_itself(keeper.info)) {
      packer.unpack = [kernel = kernel_, offset = keeper.offset](const std::byte* form,
                                                                 std::byte* values) {
        kernel->unpack(form, values + offset);
      };
    }
    prepared_ = keeper.constant->packed(key.bytes(), packer);
  }

  void prepare(const std::vector<size_t>& sources, std::byte* form) const {
    std::vector<ConstantTensor::Values> held;
    std::list<Borrowed> constants;
    ITensorPack pack;
    for (const size_t k : sources) {
      const Argument& operand = operands_[k];
      std::byte* const first = origin_of(*held.emplace_back(operand.constant->values()));
      pack.add_const_tensor(kernel_->operands()[k].slot,
                            &constants.emplace_back(operand.info, first + operand.offset));
    }
    const MemoryInfo wanted = kernel_->workspace()[0];
    Tensor memory =
        Tensor::wrap(form, TensorInfo({static_cast<int64_t>(wanted.size)}, DataType::U8));
    pack.add_tensor(wanted.slot, &memory);
    kernel_->prepare(pack);
  }

  void call_custom(const Run& run, std::byte* const* origins) const {
    std::vector<Borrowed> tensors;
    tensors.reserve(operands_.size());
    std::vector<const ITensor*> inputs;
    std::vector<ITensor*> outputs;
    for (size_t k = 0; k < operands_.size(); ++k) {
      Borrowed& tensor = tensors.emplace_back(operands_[k].info, origins[k]);
      k < output_count_ ? outputs.push_back(&tensor) : inputs.push_back(&tensor);
    }
    // A user's Kernel may keep what it saw of its tensors, so each run makes its own, as each
    // eager call does.
    SchedulerContext context(run.scheduler);
    Call(work_.callee.node.clone(), constants_from(name(), inputs), &context, work_.callee.inferred)
        .run(outputs);
  }

  const std::string& name() const { return work_.callee.node.primitive()->name(); }

  CallWork work_;
  size_t output_count_;
  std::vector<Argument> operands_;
  /// Null unless it calls a built-in.
  std::shared_ptr<const CpuKernel> kernel_;
  std::vector<ConstantTensor::Values> constants_;
  const std::byte* prepared_ = nullptr;
};

}  // namespace

std::unique_ptr<const Pass> make_call_pass(const Schedule& schedule, const Step& step,
                                           const std::vector<Location>& locations) {
  return std::make_unique<CallPass>(schedule, step, locations);
}

}  // namespace lanewise::graph
