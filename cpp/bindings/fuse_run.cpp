#include "fuse_run.h"

#include "array_tensor.h"
#include "core/errors.h"
#include "core/overlap.h"
#include "dtypes.h"
#include "gil.h"
#include "ir/dense.h"
#include "python_calls.h"
#include "result_memory.h"

namespace lanewise::python {
namespace {

ArrayTensor tensor_of(py::handle array) {
  return ArrayTensor(py::reinterpret_borrow<py::object>(array));
}

std::byte* first_element(py::handle array) {
  return static_cast<std::byte*>(PyArray_DATA(as_array(array)));
}

/// Python may keep the arrays that it is given, so they own all the memory of the run.
class PythonHost final : public graph::Host {
 public:
  PythonHost(py::handle functions, py::object memory)
      : functions_(functions), memory_(std::move(memory)) {}

  void call(size_t function, const std::vector<const ITensor*>& inputs,
            const std::vector<ITensor*>& outputs) override {
    const WithGil gil;
    call_python(item_of(functions_, function), arrays_on(inputs, /*are_writable=*/false),
                arrays_on(outputs, /*are_writable=*/true));
  }

 private:
  template <class Tensors>
  py::tuple arrays_on(const Tensors& tensors, bool are_writable) const {
    py::tuple arrays(tensors.size());
    for (size_t i = 0; i < tensors.size(); ++i) {
      const ITensorInfo& info = *tensors[i]->info();
      arrays[i] =
          array_on(tensors[i]->buffer(), info, dtype_for(info.data_type()), memory_, are_writable);
    }
    return arrays;
  }

  py::handle functions_;
  py::object memory_;
};

template <class Work>
void run_for(const graph::Plan& plan, Work work) {
  plan.is_brief() ? work() : without_gil(work);
}

/// Adds to `outputs` the arrays of `outs`, and new ones where it has none, and fills them.
void run_plan(const PlanPtr& plan, py::handle host_functions, const ObjectList& inputs,
              const ObjectList& outs, ObjectList& outputs) {
  InlineList<std::byte*, 32> tensors;
  for (size_t i = 0; i < inputs.size(); ++i) tensors.push_back(first_element(inputs[i]));
  for (const TensorInfo& info : plan->outputs()) {
    const size_t i = outputs.size();
    if (i < outs.size() && !outs[i].is_none()) {
      outputs.push_back(outs[i]);
    } else {
      outputs.push_back(new_array(info, dtype_for(info.data_type())));
    }
    tensors.push_back(first_element(outputs[i]));
  }
  py::object workspace = py::none();
  if (const auto bytes = static_cast<int64_t>(plan->workspace_bytes()); bytes > 0)
    workspace = new_array(TensorInfo({bytes}, DataType::U8), dtype_for(DataType::U8));
  std::byte* const scratch = workspace.is_none() ? nullptr : first_element(workspace);

  const auto run = [&](graph::Host* host) {
    run_for(*plan, [&] { plan->run(tensors.begin(), scratch, default_scheduler(), host); });
  };
  if (size_of(host_functions) == 0) return run(nullptr);
  const py::capsule constants(new PlanPtr(plan),
                              [](void* held) { delete static_cast<PlanPtr*>(held); });
  PythonHost host(host_functions,
                  py::make_tuple(inputs.tuple(), outputs.tuple(), workspace, constants));
  run(&host);
}

/// Whether no output overlaps an input.
bool can_write_directly(const ObjectList& inputs, const ObjectList& outs) {
  for (size_t output = 0; output < outs.size(); ++output) {
    if (outs[output].is_none()) continue;
    const ArrayTensor out = tensor_of(outs[output]);
    for (size_t input = 0; input < inputs.size(); ++input) {
      const ArrayTensor in = tensor_of(inputs[input]);
      if (share_bytes(in, out)) return false;
    }
  }
  return true;
}

void run_and_copy(PlannedGraph& graph, py::handle host_functions, const Signature& call,
                  const ObjectList& outs, ObjectList& outputs) {
  const ObjectList no_outs;
  const PlanPtr plan = graph.plan_for(call.strides(), no_outs);
  ObjectList fresh;
  run_plan(plan, host_functions, call.arrays(), no_outs, fresh);
  for (size_t i = 0; i < fresh.size(); ++i) {
    outputs.push_back(outs[i].is_none() ? fresh[i] : outs[i]);
    if (outs[i].is_none()) continue;
    const ArrayTensor from = tensor_of(fresh[i]);
    ArrayTensor to = tensor_of(outs[i]);
    run_for(*plan, [&] { copy_tensor(from, to); });
  }
}

}  // namespace

void check_out(const char* function, py::handle out, const TensorShape& shape, py::handle dtype,
               const ObjectList& earlier) {
  ArrayTensor tensor;
  tensor.hold_output({function, "out"}, out, dtype);
  const ITensorInfo& info = *tensor.info();
  if (info.tensor_shape() != shape) {
    throw Error(
        invalid_value(function, "expected out of shape ", shape, ", got ", info.tensor_shape()));
  }
  if (overlaps_itself(info)) {
    throw Error(invalid_value(function, "expected out not to overlap itself, got strides ",
                              info.strides_in_bytes()));
  }
  for (size_t i = 0; i < earlier.size(); ++i) {
    if (earlier[i].is_none() || !share_bytes(tensor, tensor_of(earlier[i]))) continue;
    throw Error(invalid_value(function, "expected the arrays of out not to overlap, got arrays ", i,
                              " and ", earlier.size(), " that do"));
  }
}

void run_graph(PlannedGraph& graph, py::handle host_functions, const Signature& call,
               const ObjectList& outs, ObjectList& results) {
  const PlanPtr plan = graph.plan_for(call.strides(), outs);
  ObjectList outputs;
  if (outs.size() == 0 || can_write_directly(call.arrays(), outs)) {
    run_plan(plan, host_functions, call.arrays(), outs, outputs);
  } else {
    run_and_copy(graph, host_functions, call, outs, outputs);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (graph.is_scalar(i) && (outs.size() == 0 || outs[i].is_none())) {
      results.push_back(checked(PyArray_Return(as_array(outputs[i].inc_ref()))));
    } else {
      results.push_back(outputs[i]);
    }
  }
}

}  // namespace lanewise::python
