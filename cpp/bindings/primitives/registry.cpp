// Operators that are written in Python, and plug-ins.

#include "arrays/result_memory.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "fast_call.h"
#include "primitives/descriptions.h"
#include "registry/dense.h"
#include "registry/operator.h"

namespace lanewise::python {
namespace {

/// A reference that any thread may copy or drop, with or without the GIL.
using SharedObject = std::shared_ptr<PyObject>;

SharedObject share(py::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            if (Py_IsInitialized() == 0) return;
            const WithGil gil;
            Py_DECREF(held);
          }};
}

Status infer_in_python(py::handle infer, const std::vector<TensorDesc>& inputs,
                       std::vector<TensorDesc>& outputs, const PrimitivePtr& node) {
  const WithGil gil;
  py::list operands;
  for (const TensorDesc& input : inputs) operands.append(operand_of(input));
  std::list<ArrayTensor> no_values;
  for (const py::handle output : call_python(infer, operands, py::cast(node))) {
    outputs.push_back(desc_from(node->name().c_str(), output, no_values));
  }
  return {};
}

/// Python may keep what it is given, so it is given only memory that arrays own. Its outputs are
/// dense, so that it can fill one through `reshape` or `ravel`, and they start as zeros.
class PythonKernel final : public Kernel {
 public:
  explicit PythonKernel(SharedObject compute) : compute_(std::move(compute)) {}

  bool accepts_any_layout() const override { return true; }

  Status Execute() override {
    const WithGil gil;
    py::list sources(inputs().size());
    for (size_t i = 0; i < inputs().size(); ++i) {
      sources[i] = with_quantization(readable_array(*inputs()[i]), *inputs()[i]->info());
    }
    std::list<std::pair<ArrayTensor, ITensor*>> stand_ins;
    py::tuple destinations(outputs().size());
    for (size_t i = 0; i < outputs().size(); ++i) {
      ITensor& output = *outputs()[i];
      const auto* held = dynamic_cast<const ArrayTensor*>(&output);
      if (held == nullptr || !is_dense_and_apart(output, inputs())) {
        const TensorDesc desc(*output.info());
        ArrayTensor& dense = stand_ins.emplace_back(ArrayTensor(), &output).first;
        hold_dense(
            dense, desc,
            held != nullptr ? py::reinterpret_borrow<py::object>(held->dtype()) : dtype_in(desc));
        held = &dense;
      }
      clear_dense(*held);
      destinations[i] = with_quantization(
          array_on(held->buffer(), *held->info(), held->dtype(), held->array()), *output.info());
    }
    call_python(compute_.get(), sources, destinations, py::cast(primitive()));
    for (auto& [dense, output] : stand_ins) copy_tensor(dense, *output, scheduler());
    return {};
  }

 private:
  SharedObject compute_;
};

/// `infer` maps (operands, primitive) to operands; `compute` takes (inputs, outputs, primitive),
/// or is None.
py::object register_op(py::handle provider, py::handle name, py::handle infer, py::handle compute,
                       py::handle replace) {
  Operator op;
  op.provider = py::str(provider);
  op.name = py::str(name);
  op.origin = Operator::Origin::kPython;
  op.infer = [rule = share(infer)](auto& inputs, auto& outputs, const PrimitivePtr& node,
                                   const Kernel*) {
    return infer_in_python(rule.get(), inputs, outputs, node);
  };
  if (!compute.is_none()) {
    op.make_kernel = [function = share(compute)] {
      return std::make_unique<PythonKernel>(function);
    };
  }
  register_operators({std::move(op)}, is_true(replace));
  return py::none();
}

py::object load_plugin(py::handle path, py::handle replace) {
  load_library(path.cast<std::string>(), is_true(replace));
  return py::none();
}

}  // namespace

void bind_registry(py::module_& module) {
  def_fast<register_op>(module, "register_op");
  def_fast<load_plugin>(module, "load_library");
}

}  // namespace lanewise::python
