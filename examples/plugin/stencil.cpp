// Stencil3x3: each pixel of a float32 image becomes a weighted sum of its 3x3 neighbourhood, by the
// nine numbers in the attribute `weights`. The outermost pixels are kept as they are.

#include <lanewise/lanewise.h>

#include <algorithm>
#include <array>

#include "ops.h"

namespace {

namespace lw = lanewise;

using Weights = std::array<float, 9>;

Weights weights_of(const lw::Primitive& primitive) {
  const auto& items = primitive.RequireAttr("weights", lw::Value::Kind::SEQUENCE).as_sequence();
  Weights weights{};
  if (items.size() != weights.size()) {
    throw lw::Error({lw::ErrorCode::INVALID_VALUE, "[Stencil3x3] expected 9 weights"});
  }
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<float>(items[i]->as_float());
  return weights;
}

class StencilRule : public lw::KernelInterface {
 public:
  using KernelInterface::Infer;

  lw::Status Infer(std::vector<lw::TensorDesc>* inputs, std::vector<lw::TensorDesc>* outputs,
                   const lw::Primitive* primitive) override {
    weights_of(*primitive);  // Bad weights are refused before there is any data.
    if (inputs->size() != 1 || inputs->front().data_type != lw::DataType::F32) {
      return {lw::ErrorCode::INVALID_TYPE, "[Stencil3x3] expected one float32 input"};
    }
    const lw::TensorDesc& image = inputs->front();
    constexpr int64_t kUnknown = lw::TensorDesc::kUnknown;
    const lw::TensorShape shape = image.shape.value_or(lw::TensorShape{kUnknown, kUnknown});
    if (shape.size() != 2) {
      return {lw::ErrorCode::INVALID_VALUE,
              "[Stencil3x3] expected a 2-D image, got " + to_string(image)};
    }
    outputs->push_back(image.with_shape(shape));
    return {};
  }
};

/// Computes any window of the image's interior, so the scheduler may split it across threads.
class CpuStencilKernel : public lw::ICPPKernel {
 public:
  void configure(const lw::ITensorInfo& image, const Weights& weights) {
    weights_ = weights;
    width_ = image.tensor_shape()[1];
    IKernel::configure(lw::calculate_max_window(image, {}, /*skip_border=*/true, border_size()));
  }

  void run_op(lw::ITensorPack& tensors, const lw::Window& window,
              const lw::ThreadInfo& /*info*/) override {
    const auto* in =
        reinterpret_cast<const float*>(tensors.get_const_tensor(lw::ACL_SRC)->buffer());
    auto* out = reinterpret_cast<float*>(tensors.get_tensor(lw::ACL_DST)->buffer());
    for (int64_t y = window[0].start(); y < window[0].end(); ++y) {
      for (int64_t x = window[1].start(); x < window[1].end(); ++x) {
        float sum = 0;
        for (int tap = 0; tap < 9; ++tap) {
          sum += weights_[tap] * in[((y + (tap / 3) - 1) * width_) + x + (tap % 3) - 1];
        }
        out[(y * width_) + x] = sum;
      }
    }
  }

  lw::BorderSize border_size() const override { return lw::BorderSize(1); }
  size_t get_mws(const lw::CPUInfo& /*platform*/, size_t /*thread_count*/) const override {
    return 4096;  // Fewer pixels take less time than waking a thread.
  }
  const char* name() const override { return "CpuStencilKernel"; }

 private:
  Weights weights_{};
  int64_t width_ = 0;
};

class Stencil : public lw::Kernel {
 public:
  lw::Status Prepare() override {
    weights_ = weights_of(*primitive());
    return {};
  }

  lw::Status ReSize() override {
    interior_.configure(*inputs()[0]->info(), weights_);
    return {};
  }

  lw::Status Execute() override {
    copy_border();
    lw::ITensorPack pack{{lw::ACL_SRC, inputs()[0]}, {lw::ACL_DST, outputs()[0]}};
    scheduler().schedule_op(&interior_, {}, interior_.window(), pack);
    return {};
  }

 private:
  void copy_border() {
    const auto* in = reinterpret_cast<const float*>(inputs()[0]->buffer());
    auto* out = reinterpret_cast<float*>(outputs()[0]->buffer());
    const int64_t height = inputs()[0]->info()->tensor_shape()[0];
    const int64_t width = inputs()[0]->info()->tensor_shape()[1];
    for (int64_t y = 0; y < height && width > 0; ++y, in += width, out += width) {
      if (y == 0 || y == height - 1) std::copy_n(in, width, out);
      out[0] = in[0];
      out[width - 1] = in[width - 1];
    }
  }

  Weights weights_{};
  CpuStencilKernel interior_;
};

}  // namespace

lw::OpDefinition stencil_op() {
  return lw::define_op<StencilRule, Stencil>("example", "Stencil3x3");
}
