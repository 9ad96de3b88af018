// The NE functions of lanewise.core, which keep their arrays.

#include <pybind11/critical_section.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "bind_functions.h"
#include "core/errors.h"
#include "core/signatures.h"
#include "gil.h"
#include "lanewise/lanewise.h"

namespace lanewise::python {
namespace {

struct ConfiguredFunction {
  SlotNames signature;
  py::dict arrays;
  std::unique_ptr<IFunction> function;

  /// One thread prepares at a time, with or without a GIL. After that, running only reads.
  void prepare() const {
    signature.pack_of(arrays);
    [[maybe_unused]] const py::scoped_critical_section lock(arrays);
    function->prepare();
  }

  void run() const {
    prepare();
    without_gil([this] { function->run(); });
  }
};

template <class Function, class Configure>
ConfiguredFunction configured(SlotNames signature, const py::dict& arrays, Configure configure) {
  auto function = std::make_unique<Function>();
  configure(*function, signature.pack_of(arrays));
  return {std::move(signature), arrays, std::move(function)};
}

ConfiguredFunction add_mul_add_function(const py::dict& arrays, py::handle activation,
                                        py::handle axis) {
  return configured<NEAddMulAdd>(
      add_mul_add_signature(), arrays, [&](NEAddMulAdd& function, const ITensorPack& pack) {
        const ITensor* x1 = pack.get_tensor(ACL_SRC_0);
        if (x1 == nullptr) throw py::key_error("x1");
        function.configure(x1, pack.get_tensor(ACL_SRC_1), pack.get_tensor(ACL_SRC_2),
                           pack.get_tensor(ACL_SRC_3), pack.get_tensor(ACL_DST_0),
                           pack.get_tensor(ACL_DST_1), ConvertPolicy::SATURATE,
                           activation_from(activation), checked_axis(axis, *x1->info()));
      });
}

ConfiguredFunction select_function(const py::dict& arrays) {
  return configured<NESelect>(
      select_signature(), arrays, [](NESelect& function, const ITensorPack& pack) {
        function.configure(pack.get_tensor(ACL_SRC_0), pack.get_tensor(ACL_SRC_1),
                           pack.get_tensor(ACL_SRC_2), pack.get_tensor(ACL_DST));
      });
}

ConfiguredFunction reshape_function(const py::dict& arrays) {
  return configured<NEReshapeLayer>(
      reshape_signature(), arrays, [](NEReshapeLayer& function, const ITensorPack& pack) {
        function.configure(pack.get_tensor(ACL_SRC), pack.get_tensor(ACL_DST));
      });
}

/// Binds one of the layers, all of whose tensors have these names.
template <class Function, class Configure>
ConfiguredFunction layer(const char* op, const py::dict& arrays, Configure configure) {
  SlotNames names{op,
                  {{"x", ACL_SRC_0}, {"weight", ACL_SRC_1}, {"bias", ACL_SRC_2}, {"out", ACL_DST}}};
  return configured<Function>(
      std::move(names), arrays, [&](Function& function, const ITensorPack& pack) {
        configure(function, pack.get_tensor(ACL_SRC_0), pack.get_tensor(ACL_SRC_1),
                  pack.get_tensor(ACL_SRC_2), pack.get_tensor(ACL_DST));
      });
}

/// From (height, width), or the same number for both.
Size2D size_from(Name name, py::handle value) {
  const PerAxis<int64_t> given = integers_from(name, value);
  const auto is_bad = [](int64_t each) { return each < 0 || each > INT32_MAX; };
  if (given.empty() || given.size() > 2 || std::any_of(given.begin(), given.end(), is_bad))
    throw Error(invalid_value(name.op, "expected one or two numbers from 0 to 2^31 - 1 for ",
                              name.argument, ", got ", given));
  return {static_cast<size_t>(given.end()[-1]), static_cast<size_t>(given[0])};
}

PadStrideInfo pad_stride_from(const char* op, py::handle stride_value, py::handle padding_value,
                              bool ceil_mode) {
  const Size2D stride = size_from({op, "stride"}, stride_value);
  const Size2D padding = size_from({op, "padding"}, padding_value);
  return PadStrideInfo(stride.width, stride.height, padding.width, padding.height,
                       ceil_mode ? DimensionRoundingType::CEIL : DimensionRoundingType::FLOOR);
}

void bind_layers(py::class_<ConfiguredFunction>& type) {
  using py::handle;
  using Arrays = const py::dict&;
  using T = ITensor*;
  type.def_static("activation", [](Arrays arrays, handle activation) {
    return layer<NEActivationLayer>("activation", arrays, [&](auto& f, T x, T, T, T out) {
      f.configure(x, out, activation_from(activation));
    });
  });
  type.def_static("addition", [](Arrays arrays, bool saturates, handle activation) {
    return layer<NEArithmeticAddition>("add", arrays, [&](auto& f, T x1, T x2, T, T out) {
      f.configure(x1, x2, out, saturates ? ConvertPolicy::SATURATE : ConvertPolicy::WRAP,
                  activation_from(activation));
    });
  });
  type.def_static("softmax", [](Arrays arrays, float beta, int32_t axis) {
    return layer<NESoftmaxLayer>(
        "softmax", arrays, [&](auto& f, T x, T, T, T out) { f.configure(x, out, beta, axis); });
  });
  type.def_static(
      "matmul", [](Arrays arrays, bool transposes_a, bool transposes_b, handle activation) {
        return layer<NEMatMul>("matmul", arrays, [&](auto& f, T a, T b, T, T out) {
          f.configure(a, b, out, MatMulInfo().adj_lhs(transposes_a).adj_rhs(transposes_b), {},
                      activation_from(activation));
        });
      });
  type.def_static("fully_connected", [](Arrays arrays, handle activation) {
    return layer<NEFullyConnectedLayer>(
        "matmul", arrays, [&](auto& f, T x, T weight, T bias, T out) {
          f.configure(x, weight, bias, out, {activation_from(activation)});
        });
  });
  type.def_static("convolution", [](Arrays arrays, handle stride, handle padding, handle dilation,
                                    handle groups, handle activation, bool fast_math) {
    return layer<NEConvolutionLayer>("conv", arrays, [&](auto& f, T x, T weight, T bias, T out) {
      f.configure(x, weight, bias, out, pad_stride_from("conv", stride, padding, false), {},
                  size_from({"conv", "dilation"}, dilation), activation_from(activation), fast_math,
                  size_from({"conv", "groups"}, groups).width);
    });
  });
  type.def_static("pooling", [](Arrays arrays, bool is_mean, handle size, handle stride,
                                handle padding, bool ceil_mode, bool counts_padding) {
    return layer<NEPoolingLayer>("pool", arrays, [&](auto& f, T x, T, T, T out) {
      f.configure(x, out,
                  {is_mean ? PoolingType::AVG : PoolingType::MAX, size_from({"pool", "size"}, size),
                   pad_stride_from("pool", stride, padding, ceil_mode), !counts_padding});
    });
  });
  type.def_static("scale", [](Arrays arrays, int policy, bool antialias, bool align_corners) {
    return layer<NEScale>("resize", arrays, [&](auto& f, T x, T, T, T out) {
      f.configure(x, out, {static_cast<InterpolationPolicy>(policy), align_corners, antialias});
    });
  });
}

}  // namespace

void bind_core_functions(py::module_& module) {
  py::class_<ConfiguredFunction> function(module, "ConfiguredFunction");
  bind_layers(function);
  function.def_static("add_mul_add", add_mul_add_function)
      .def_static("select", select_function)
      .def_static("reshape", reshape_function)
      .def("prepare", &ConfiguredFunction::prepare)
      .def("run", &ConfiguredFunction::run);
}

}  // namespace lanewise::python
