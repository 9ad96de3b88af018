#include <algorithm>

#include "arrays/dtypes.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "fast_call.h"
#include "gil.h"
#include "primitive_lock.h"
#include "primitives/descriptions.h"
#include "registry/call.h"

namespace lanewise::python {
namespace {

// A built-in that moves less than this is done before the GIL could be handed over and back.
constexpr size_t kBytesWorthReleasingTheGil = size_t{128} * 1024;

bool is_numeric_array(py::handle value) {
  return PyArray_CheckExact(value.ptr()) && data_type_of(dtype_of(value)) != DataType::BYTES;
}

/// Describes the arguments, with their values where they have any.
std::vector<TensorDesc> descs_from(const Node& node, py::handle arguments, bool takes_descs,
                                   std::list<ArrayTensor>& values) {
  const char* op = node.op().name.c_str();
  const auto items = arguments.cast<py::tuple>();
  std::vector<TensorDesc> descs;
  descs.reserve(items.size());
  // Clip's bounds may be left out.
  const bool has_all = items.size() == 3 || node.op().name != "Clip";
  if (has_all && std::all_of(items.begin(), items.end(), is_numeric_array)) {
    for (const py::handle item : items) {
      descs.push_back(
          TensorDesc::constant(values.emplace_back(plain_array({op, "an input"}, item))));
    }
    return descs;
  }
  py::list promoted;
  for (const size_t index : node.op().promoted_input_indexes) promoted.append(index);
  for (const py::handle operand :
       call_helper("operands_of", py::str(op), py::cast(node.primitive()), items, promoted,
                   py::bool_(takes_descs))) {
    descs.push_back(desc_from(op, operand, values));
  }
  return descs;
}

py::object infer_primitive(py::handle primitive, py::handle arguments) {
  Node node = node_of(primitive);
  std::list<ArrayTensor> values;
  const InferredPtr inferred = node.infer(descs_from(node, arguments, true, values));
  if (inferred->outputs.empty()) node.check(inferred->status);
  py::list operands;
  for (const TensorDesc& output : inferred->outputs) operands.append(operand_of(output));
  return operands;
}

void hold_given(ArrayTensor& tensor, Name name, py::handle out, const TensorDesc& desc) {
  auto array = py::reinterpret_borrow<py::object>(out);
  if (is_data_type_quantized(desc.data_type)) {
    array = call_helper("codes_to_fill", py::str(name.op), out, operand_of(desc));
  }
  tensor.hold_output(name, array, dtype_in(desc));
  mark_quantized(tensor, desc);
}

bool should_release_gil(const Operator& op, const std::list<ArrayTensor>& inputs,
                        const std::vector<ArrayTensor>& outputs) {
  if (op.is_custom()) return op.origin != Operator::Origin::kPython;
  const auto is_large = [](const ArrayTensor& tensor) {
    return tensor.info()->num_elements() * tensor.info()->element_size() >=
           kBytesWorthReleasingTheGil;
  };
  return std::any_of(inputs.begin(), inputs.end(), is_large) ||
         std::any_of(outputs.begin(), outputs.end(), is_large);
}

py::object run_primitive(py::handle primitive, py::handle arguments, py::handle out) {
  Node node = node_of(primitive);
  std::list<ArrayTensor> inputs;
  std::vector<TensorDesc> descs = descs_from(node, arguments, false, inputs);
  Call call(std::move(node), std::move(descs), nullptr);
  const Operator& op = call.node().op();
  const size_t count = call.outputs().size();

  py::tuple results = out.is_none()              ? py::tuple(count)
                      : PyTuple_Check(out.ptr()) ? out.cast<py::tuple>()
                                                 : py::tuple(py::make_tuple(out));
  if (results.size() != count) {
    throw Error(
        invalid_value(op.name, "expected ", count, " array(s) for out, got ", results.size()));
  }
  std::vector<ArrayTensor> outputs(count);
  std::vector<ITensor*> tensors(count);
  for (size_t i = 0; i < count; ++i) {
    const TensorDesc& desc = call.outputs()[i];
    if (out.is_none()) {
      hold_dense(outputs[i], desc, dtype_in(desc));
      results[i] = with_quantization(outputs[i].array(), *outputs[i].info());
    } else {
      hold_given(outputs[i], {op.name.c_str(), "out"}, results[i], desc);
      for (ArrayTensor& input : inputs) input.protect_from(outputs[i], /*may_alias_exactly=*/false);
    }
    tensors[i] = &outputs[i];
  }
  const Call::Memory memory = out.is_none() ? Call::Memory::kOurs : Call::Memory::kCallers;
  if (should_release_gil(op, inputs, outputs)) {
    without_gil([&] { call.run(tensors, memory); });
  } else {
    call.run(tensors, memory);
  }
  return count == 1 ? py::object(results[0]) : std::move(results);
}

}  // namespace

void bind_run_primitive(py::module_& module) {
  def_fast<infer_primitive>(module, "infer_primitive");
  def_fast<run_primitive>(module, "run_primitive");
}

}  // namespace lanewise::python
