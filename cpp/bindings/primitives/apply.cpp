// The eager call of any built-in operator whose kernel describes its own outputs.

#include <algorithm>
#include <numeric>
#include <string_view>
#include <vector>

#include "arrays/array_tensor.h"
#include "arrays/labels.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "core/platform/pinned_isa.h"
#include "core/rules/promotion.h"
#include "core/tensor/overlap.h"
#include "eager/run_kernel.h"
#include "fast_call.h"
#include "ops/common/built_in.h"
#include "primitives/descriptions.h"
#include "python_calls.h"
#include "registry/node.h"

namespace lanewise::python {
namespace {

constexpr size_t kMostAppliedInputs = 4;
constexpr size_t kMostAppliedOutputs = 2;

/// False for a value that is not made of plain numbers, short strings and None.
// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
bool add_option(KernelKey& key, PyObject* value, int depth = 0) {
  key.add(Py_TYPE(value));
  if (PyLong_Check(value)) {
    int overflows = 0;
    key.add(PyLong_AsLongLongAndOverflow(value, &overflows));
    return overflows == 0;
  }
  if (PyFloat_Check(value)) {
    key.add(PyFloat_AS_DOUBLE(value));
  } else if (PyUnicode_CheckExact(value) && PyUnicode_IS_ASCII(value)) {
    key.add_text(py::handle(value).cast<std::string_view>());
  } else if (PyTuple_CheckExact(value) && depth < 3) {
    key.add(PyTuple_GET_SIZE(value));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(value); ++i) {
      if (!add_option(key, PyTuple_GET_ITEM(value, i), depth + 1)) return false;
    }
  } else if (PyArray_DescrCheck(value)) {
    key.add(data_type_of(value));
  } else {
    return value == Py_None;
  }
  return true;
}

/// Infers a call, checks the outputs that were given, and configures its kernel.
std::unique_ptr<CpuKernel> kernel_for(const char* name, const py::tuple& options,
                                      const std::vector<ArrayTensor*>& inputs,
                                      const std::vector<ArrayTensor*>& given) {
  Primitive primitive(name);
  primitive.set_provider(kBuiltInProvider);
  for (size_t i = 0; i + 1 < options.size(); i += 2) {
    const auto option = options[i].cast<std::string>();
    primitive.AddAttr(option, value_from({name, option.c_str()}, options[i + 1]));
  }
  Node node(primitive);
  std::vector<TensorDesc> descs;
  descs.reserve(inputs.size());
  for (const ArrayTensor* input : inputs) descs.emplace_back(*input->info());
  const size_t count = node.infer(std::move(descs))->outputs.size();
  if (!given.empty() && given.size() != count)
    throw Error(invalid_value(name, "expected ", count, " array(s) for out, got ", given.size()));
  std::vector<TensorInfo> infos(count);
  for (size_t i = 0; i < given.size(); ++i) infos[i] = *given[i]->info();
  for (const ArrayTensor* input : inputs) infos.emplace_back(*input->info());
  return node.op().built_in->configure({*node.primitive(), infos, count});
}

/// `options` alternates names and values. Inputs that are None at the end are absent.
py::object apply(py::handle name_value, py::handle options_value, py::handle x1, py::handle x2,
                 py::handle x3, py::handle x4, py::handle out_value) {
  const char* name = PyUnicode_AsUTF8(name_value.ptr());
  if (name == nullptr) throw py::error_already_set();
  const py::handle values[kMostAppliedInputs] = {x1, x2, x3, x4};
  size_t input_count = kMostAppliedInputs;
  while (input_count > 1 && values[input_count - 1].is_none()) --input_count;
  ArrayTensor inputs[kMostAppliedInputs];
  for (size_t i = 0; i < input_count; ++i)
    inputs[i].hold(numeric_array({name, "an input"}, values[i]));
  if (may_have_several_labelled(values, input_count)) {
    static Imported cache;
    call_python(imported(cache, "lanewise._labels", "check_product_labels"), name_value, x1, x2, x3,
                x4);
  }

  ArrayTensor outputs[kMostAppliedOutputs];
  const bool is_tuple = PyTuple_Check(out_value.ptr());
  const size_t given = is_tuple ? py::len(out_value) : out_value.is_none() ? 0 : 1;
  if (is_tuple && (given == 0 || given > kMostAppliedOutputs))
    throw Error(invalid_value(name, "expected an array for each output, got ", given, " for out"));
  for (size_t k = 0; k < given; ++k) {
    const py::handle out = is_tuple ? PyTuple_GET_ITEM(out_value.ptr(), k) : out_value;
    // The kernel checks the type.
    const DataType type = PyArray_Check(out.ptr()) ? data_type_of(dtype_of(out)) : DataType::BYTES;
    outputs[k].hold_output({name, "out"}, out,
                           dtype_for(is_numeric(type) ? type : inputs[0].info()->data_type()));
    for (size_t i = 0; i < input_count; ++i) inputs[i].protect_from(outputs[k], false);
  }
  if (given == 2 && share_bytes(outputs[0], outputs[1]))
    throw Error(invalid_value(name, "expected outputs that do not overlap"));

  auto options = py::reinterpret_borrow<py::object>(options_value);

  KernelKey key;
  bool is_keyed = add_option(key, options.ptr());
  if (!is_keyed) {
    static Imported cache;
    options =
        call_python(imported(cache, "lanewise._attributes", "plain_options"), name_value, options);
    key.clear();
    is_keyed = add_option(key, options.ptr());
  }
  const Isa isa = get_isa();
  key.add_text(name);
  key.add(isa, is_keyed, given, input_count);
  for (size_t k = 0; k < given; ++k) key.add_tensor(*outputs[k].info());
  for (size_t i = 0; i < input_count; ++i) key.add_tensor(*inputs[i].info());
  CachedKernel cached(key);
  if (cached.get() == nullptr) {
    const auto listed = [](ArrayTensor* tensors, size_t count) {
      std::vector<ArrayTensor*> list(count);
      std::iota(list.begin(), list.end(), tensors);
      return list;
    };
    const PinnedIsa pinned(isa);
    auto made = kernel_for(name, options.cast<py::tuple>(), listed(inputs, input_count),
                           listed(outputs, given));
    cached.set(std::move(made), is_keyed);
  }

  const bool has_two = cached.get()->operands().size() - input_count == 2;
  ArrayTensor* tensors[kMostAppliedOutputs + kMostAppliedInputs] = {
      &outputs[0], has_two ? &outputs[1] : nullptr};
  for (size_t i = 0; i < input_count; ++i) tensors[kMostAppliedOutputs + i] = &inputs[i];
  run_configured(*cached.get(), tensors, {});
  if (has_two) return py::make_tuple(outputs[0].array(), outputs[1].array());
  if (given > 0 || PyArray_NDIM(as_array(outputs[0].array())) > 0) return outputs[0].array();
  return outputs[0].array()[py::tuple()];
}

}  // namespace

void bind_apply(py::module_& module) { def_fast<apply>(module, "apply"); }

}  // namespace lanewise::python
