// The native half of `lanewise.Model`. Names and paths cross as bytes, since a file's may be any.

#include <chrono>
#include <list>
#include <optional>
#include <string>

#include "arrays/array_tensor.h"
#include "arrays/dtypes.h"
#include "arrays/result_memory.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "gil.h"
#include "model/ir/printable.h"
#include "model/model_state.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

using model::ModelState;

/// (path or None, bytes or None, threads or None, seed or None, data_dir)
struct LoadArguments {
  explicit LoadArguments(const py::tuple& given) {
    if (!given[0].is_none()) source.path = given[0].cast<std::string>();
    if (!given[1].is_none()) source.bytes = given[1].cast<std::string_view>();
    if (!given[2].is_none()) options.threads = given[2].cast<int>();
    if (!given[3].is_none()) options.seed = given[3].cast<uint64_t>();
    options.data_dir = given[4].cast<std::string>();
  }

  ModelState::Source source;
  ModelOptions options;
};

py::list ports_of(const std::vector<ModelPort>& ports) {
  py::list list;
  for (const auto& [name, desc, extent_names] : ports) {
    py::list names;
    for (const std::string& each : extent_names) names.append(py::bytes(each));
    const py::object shape = desc.shape ? py::object(tuple_of(*desc.shape)) : py::none();
    list.append(py::make_tuple(py::bytes(name), to_string(desc.data_type), shape, names));
  }
  return list;
}

py::dict described(const model::Description& model) {
  using namespace py::literals;
  const ModelMetadata& metadata = model.metadata;
  py::dict custom;
  for (const auto& [key, value] : metadata.custom) custom[py::bytes(key)] = py::bytes(value);
  py::dict operators;
  for (const auto& [type, count] : model.operators) operators[py::bytes(type)] = count;
  py::list lacking;
  for (const std::string& each : model.lacking) lacking.append(each);
  std::vector<ModelPort> optional;
  optional.reserve(model.optional_inputs.size());
  for (const auto& [port, value] : model.optional_inputs) optional.push_back(port);
  const py::tuple texts = py::make_tuple(
      py::bytes(metadata.producer_name), py::bytes(metadata.graph_name), py::bytes(metadata.domain),
      py::bytes(metadata.description), py::bytes(metadata.graph_description));
  return py::dict("inputs"_a = ports_of(model.inputs), "optional_inputs"_a = ports_of(optional),
                  "outputs"_a = ports_of(model.outputs), "texts"_a = texts,
                  "version"_a = metadata.version, "custom"_a = custom, "operators"_a = operators,
                  "lacking"_a = lacking, "digest"_a = model.digest);
}

/// Runs `work(feeds, poll)` without the GIL. `arrays` is a list of (name, array).
template <class Work>
void with_feeds(const py::list& arrays, Work work) {
  std::list<ArrayTensor> tensors;
  Model::Feeds feeds;
  feeds.reserve(arrays.size());
  for (const py::handle item : arrays) {
    const auto pair = item.cast<py::tuple>();
    auto name = pair[0].cast<std::string>();
    const std::string shown =
        PyArray_CheckExact(pair[1].ptr()) && data_type_of(dtype_of(pair[1])) != DataType::BYTES
            ? "an input"
            : "input " + model::in_quotes(name);
    feeds.emplace_back(std::move(name), &tensors.emplace_back(
                                            numeric_array({model::kName, shown.c_str()}, pair[1])));
  }
  // Taking the GIL may wait for another thread, so it is not done at every iteration of a loop.
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPollInterval{50};
  std::optional<Clock::time_point> next;
  const std::function<void()> poll = [&next, kPollInterval] {
    if (next && Clock::now() < *next) return;
    if (next) {
      const WithGil gil;
      if (PyErr_CheckSignals() < 0) throw py::error_already_set();
    }
    next = Clock::now() + kPollInterval;
  };
  without_gil([&] { work(feeds, poll); });
}

py::list run_model(const ModelState& state, const py::list& arrays) {
  std::vector<Tensor> outputs;
  with_feeds(arrays,
             [&](const auto& feeds, const auto& poll) { outputs = state.run(feeds, poll); });
  py::list results;
  for (Tensor& output : outputs) results.append(array_of(std::move(output)));
  return results;
}

std::string explain_model(const ModelState& state, const py::list& arrays) {
  std::string text;
  with_feeds(arrays,
             [&](const auto& feeds, const auto& poll) { text = state.explain(feeds, poll); });
  return text;
}

py::list profile_model(const ModelState& state, const py::list& arrays) {
  std::vector<ProfileRow> rows;
  with_feeds(arrays,
             [&](const auto& feeds, const auto& poll) { rows = state.profile(feeds, poll); });
  py::list list;
  for (const ProfileRow& row : rows) {
    py::list nodes;
    for (size_t k = 0; k < row.nodes.size(); ++k)
      nodes.append(py::make_tuple(py::bytes(row.nodes[k]), py::bytes(row.operators[k])));
    list.append(
        py::make_tuple(nodes, model::printable(row.kernels, SIZE_MAX), row.seconds, row.work));
  }
  return list;
}

}  // namespace

void bind_model(py::module_& module) {
  py::class_<ModelState>(module, "Model", py::is_final())
      .def(py::init([](const py::tuple& given) {
        const LoadArguments arguments(given);
        std::unique_ptr<ModelState> state;
        without_gil([&] {
          state = std::make_unique<ModelState>(
              ModelState::read(arguments.source, arguments.options), arguments.options);
        });
        return state;
      }))
      .def("describe", [](const ModelState& state) { return described(state.description()); })
      .def("run", run_model)
      .def("explain", explain_model)
      .def("profile", profile_model);
  module.def("describe_model", [](const py::tuple& given) {
    const LoadArguments arguments(given);
    model::Description description;
    without_gil([&] { description = ModelState::read(arguments.source, arguments.options); });
    return described(description);
  });
  module.def("printable",
             [](const py::bytes& text) { return model::printable(std::string_view(text)); });
}

}  // namespace lanewise::python
