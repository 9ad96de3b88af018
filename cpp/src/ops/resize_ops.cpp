#include "kernels/resize/cpu_resize_kernel.h"
#include "ops/common/built_in.h"

namespace lanewise {
namespace {

ResizeOptions resize_options(const Attributes& op) {
  const std::string mode = op.text("mode", "linear");
  if (mode != "nearest" && mode != "linear" && mode != "cubic")
    op.refuse("mode", "nearest, linear or cubic", ErrorCode::INVALID_VALUE);
  return {op.required_integers("axes"), op.required_integers("size"),
          mode == "nearest"  ? ResizeMode::kNearest
          : mode == "linear" ? ResizeMode::kLinear
                             : ResizeMode::kCubic,
          op.flag("antialias", false), op.flag("align_corners", false)};
}

Status infer_resize(Inference& op) {
  const ResizeOptions options = resize_options(op);
  CpuResizeKernel::check_type(op.type(0), options);
  op.add_output(op.type(0), op.shape(0) != nullptr
                                ? CpuResizeKernel::result_shape(*op.shape(0), options)
                                : ShapeOut());
  return {};
}

std::unique_ptr<CpuKernel> configure_resize(const Configuration& call) {
  return configured<CpuResizeKernel>(call.input(0), call.output(0), resize_options(call));
}

}  // namespace

std::vector<BuiltIn> resize_ops() {
  return {
      with_traits(BuiltIn::kKeepsLayout, {"Resize",
                                          {{"x"}},
                                          {"size", "axes", "mode", "antialias", "align_corners"},
                                          infer_resize,
                                          configure_resize})};
}

}  // namespace lanewise
