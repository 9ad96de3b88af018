// The kernels of lanewise.core: configured from descriptions, and given arrays at each run.

#include <memory>
#include <utility>

#include "bind_functions.h"
#include "core/signatures.h"
#include "gil.h"
#include "lanewise/lanewise.h"

namespace lanewise::python {
namespace {

struct ConfiguredKernel {
  SlotNames signature;
  std::unique_ptr<ICPPKernel> kernel;

  py::tuple extents() const {
    TensorShape shape;
    for (size_t axis = 0; axis < kernel->window().num_dimensions(); ++axis)
      shape.push_back(kernel->window()[axis].end());
    return tuple_of(shape);
  }

  void run(const py::dict& arrays, py::handle starts, py::handle ends, bool on_pool) const {
    const Coordinates first = integers_from({signature.op, "window"}, starts);
    Window window = Window::of(integers_from({signature.op, "window"}, ends));
    for (size_t axis = 0; axis < first.size(); ++axis)
      window.set(axis, {first[axis], window[axis].end()});
    ITensorPack pack = signature.pack_of(arrays);
    without_gil([&] {
      if (on_pool) return default_scheduler().schedule_op(kernel.get(), {}, window, pack);
      kernel->run_op(pack, window, {});
    });
  }
};

ConfiguredKernel add_mul_add_kernel(const py::dict& infos, py::handle activation, py::handle axis) {
  const ArrayTensor x1 = described_by(infos["x1"]);
  const ArrayTensor sum =
      infos.contains("sum_out") ? described_by(infos["sum_out"]) : ArrayTensor();
  auto kernel = std::make_unique<CpuAddMulAddKernel>();
  kernel->configure(x1.info(), described_by(infos["x2"]).info(), described_by(infos["mul"]).info(),
                    described_by(infos["add"]).info(),
                    sum.info()->is_initialized() ? sum.info() : nullptr,
                    described_by(infos["out"]).info(), ConvertPolicy::SATURATE,
                    activation_from(activation), checked_axis(axis, *x1.info()));
  return {add_mul_add_signature(), std::move(kernel)};
}

ConfiguredKernel select_kernel(const py::dict& infos) {
  auto kernel = std::make_unique<CpuSelectKernel>();
  kernel->configure(described_by(infos["cond"]).info(), described_by(infos["x"]).info(),
                    described_by(infos["y"]).info(), described_by(infos["out"]).info());
  return {select_signature(), std::move(kernel)};
}

ConfiguredKernel reshape_kernel(const py::dict& infos) {
  auto kernel = std::make_unique<CpuReshapeKernel>();
  kernel->configure(described_by(infos["x"]).info(), described_by(infos["out"]).info());
  return {reshape_signature(), std::move(kernel)};
}

}  // namespace

void bind_core_kernels(py::module_& module) {
  py::class_<ConfiguredKernel>(module, "ConfiguredKernel")
      .def_static("add_mul_add", add_mul_add_kernel)
      .def_static("select", select_kernel)
      .def_static("reshape", reshape_kernel)
      .def("name", [](const ConfiguredKernel& self) { return self.kernel->name(); })
      .def("extents", &ConfiguredKernel::extents)
      .def("run", &ConfiguredKernel::run);
}

}  // namespace lanewise::python
