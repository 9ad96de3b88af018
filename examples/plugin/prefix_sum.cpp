// PrefixSum: the running total of a float32 tensor's elements, in C order and in the same shape.

#include <lanewise/lanewise.h>

#include <numeric>

#include "ops.h"

namespace {

namespace lw = lanewise;

class PrefixSumRule : public lw::KernelInterface {
 public:
  using KernelInterface::Infer;

  lw::Status Infer(std::vector<lw::TensorDesc>* inputs, std::vector<lw::TensorDesc>* outputs,
                   const lw::Primitive* /*primitive*/) override {
    if (inputs->size() != 1 || inputs->front().data_type != lw::DataType::F32) {
      return {lw::ErrorCode::INVALID_TYPE, "[PrefixSum] expected one float32 input"};
    }
    outputs->push_back(inputs->front());
    return {};
  }
};

class CpuPrefixSumKernel : public lw::ICPPKernel {
 public:
  void configure(const lw::ITensorInfo& x) { IKernel::configure(lw::calculate_max_window(x)); }

  /// Each total needs the one before it, so the scheduler hands over the whole window at once.
  bool is_parallelisable() const override { return false; }

  void run_op(lw::ITensorPack& tensors, const lw::Window& window,
              const lw::ThreadInfo& /*info*/) override {
    check_window(window);
    const auto* in =
        reinterpret_cast<const float*>(tensors.get_const_tensor(lw::ACL_SRC)->buffer());
    auto* out = reinterpret_cast<float*>(tensors.get_tensor(lw::ACL_DST)->buffer());
    std::partial_sum(in, in + window.num_iterations_total(), out);
  }

  const char* name() const override { return "CpuPrefixSumKernel"; }
};

class PrefixSum : public lw::Kernel {
 public:
  lw::Status ReSize() override {
    kernel_.configure(*inputs()[0]->info());
    return {};
  }

  lw::Status Execute() override {
    lw::ITensorPack pack{{lw::ACL_SRC, inputs()[0]}, {lw::ACL_DST, outputs()[0]}};
    scheduler().schedule_op(&kernel_, {}, kernel_.window(), pack);
    return {};
  }

 private:
  CpuPrefixSumKernel kernel_;
};

}  // namespace

lw::OpDefinition prefix_sum_op() {
  return lw::define_op<PrefixSumRule, PrefixSum>("example", "PrefixSum");
}
