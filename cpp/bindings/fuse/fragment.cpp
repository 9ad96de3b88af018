#include "fuse/fragment.h"

#include <atomic>
#include <utility>

#include "arrays/arguments.h"
#include "core/tensor/quantization.h"
#include "graph/ir/layouts.h"
#include "primitives/descriptions.h"

namespace lanewise::python {
namespace {

using graph::Graph;
using graph::Id;

constexpr const char* kFuse = graph::kName;

std::atomic<int64_t> next_serial{0};

TensorShape shape_from(py::handle shape) { return integers_from({kFuse, "a shape"}, shape); }

DataType type_from(py::handle dtype) { return numeric_type_from({kFuse, "an array"}, dtype); }

graph::Selection selection_from(py::handle selection) {
  const auto [shape, strides, offset] =
      selection.cast<std::tuple<py::handle, py::handle, int64_t>>();
  return {shape_from(shape), shape_from(strides), offset};
}

/// From an operand's number, a dtype and a `Selection`.
Fragment::Part part_from(py::handle part) {
  const auto [operand, dtype, selection] = part.cast<std::tuple<size_t, py::handle, py::handle>>();
  const auto [shape, strides, offset] = selection_from(selection);
  Layout layout{type_from(dtype), shape, strides, offset};
  layout.offset *= layout.element_size();
  for (int64_t& stride : layout.strides) stride *= layout.element_size();
  return {operand, layout};
}

std::vector<Id> ids_from(py::handle values) {
  std::vector<Id> ids;
  for (const py::handle value : values) ids.push_back(value.cast<Id>());
  return ids;
}

template <class Enum>
Enum enum_from(py::handle value) {
  return static_cast<Enum>(value.cast<int>());
}

}  // namespace

Fragment::Fragment(py::handle traced, py::object objects_in_key)
    : serial(next_serial++),
      outcome(enum_from<Outcome>(traced.attr("outcome"))),
      detail(traced.attr("detail")),
      held(std::move(objects_in_key)) {
  if (outcome != Outcome::kFused) return;
  graph = std::move(traced.attr("graph").cast<Graph&>());
  graph.set_outputs(ids_from(traced.attr("outputs")));
  form = enum_from<Form>(traced.attr("form"));
  if (const py::object part = traced.attr("write"); !part.is_none()) write = part_from(part);
  reads_first = traced.attr("reads_first").cast<bool>();
  for (const py::handle check : traced.attr("checks")) {
    auto [operand, passes] = check.cast<std::pair<size_t, py::object>>();
    checks.push_back({operand, std::move(passes)});
  }

  std::vector<Strides> input_strides;
  for (const py::handle part : traced.attr("reads"))
    input_strides.push_back(reads.emplace_back(part_from(part)).layout.strides);
  const std::vector<Strides> orders = graph::orders_in_numpy(graph, input_strides);
  for (const py::handle given : traced.attr("results")) {
    Result result{
        enum_from<Result::Kind>(given.attr("kind")), part_from(given.attr("part")),
        given.attr("is_scalar").cast<bool>(),        given.attr("is_writable").cast<bool>(),
        given.attr("bound").cast<int64_t>(),         enum_from<Fill>(given.attr("fill"))};
    if (result.kind == Result::Kind::kNew) {
      auto& [output, layout] = result.part;
      const bool has_order = given.attr("has_order").cast<bool>();
      layout = Layout::dense(layout.type, layout.shape,
                             has_order ? layout.strides : orders[graph.outputs()[output]]);
    }
    results.push_back(result);
  }
}

size_t Fragment::memory_bytes() const {
  size_t bytes =
      sizeof(Fragment) + (reads.size() * sizeof(Part)) + (results.size() * sizeof(Result));
  for (Id id = 0; id < graph.size(); ++id) {
    const ITensor* constant = graph[id].desc.value;
    bytes += 2 * sizeof(graph::Vertex) + (constant != nullptr ? constant->info()->total_size() : 0);
  }
  return bytes;
}

void bind_graph(py::module_& module) {
  using py::handle;
  py::class_<Graph>(module, "Graph", py::module_local())
      .def(py::init<>())
      .def("input", [](Graph& self, handle shape,
                       handle dtype) { return self.input(shape_from(shape), type_from(dtype)); })
      .def("constant",
           [](Graph& self, handle array) {
             return self.constant(ArrayTensor(numeric_array({kFuse, "a constant"}, array)));
           })
      .def("apply",
           [](Graph& self, const Primitive& primitive, handle inputs) {
             py::list ids;
             for (const Id id : self.apply(primitive, ids_from(inputs))) ids.append(id);
             return ids;
           })
      .def("describe",
           [](const Graph& self, Id id) {
             return operand_of(self.desc(id).with_shape(self.desc(id).shape));
           })
      .def("view", [](Graph& self, Id base,
                      handle selection) { return self.view(base, selection_from(selection)); })
      .def("update",
           [](Graph& self, Id base, Id value, handle selection) {
             return self.update(base, value, selection_from(selection));
           })
      .def("reinterpret", [](Graph& self, Id value, handle dtype, handle spec) {
        if (spec.is_none()) return self.reinterpret(value, type_from(dtype));
        return self.reinterpret(value, quantized_type(type_from(dtype)), quantization_from(spec));
      });
}

}  // namespace lanewise::python
