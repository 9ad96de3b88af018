#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/export.h"
#include "lanewise/scheduler.h"
#include "lanewise/tensor.h"
#include "lanewise/tensor_desc.h"

namespace lanewise {

namespace model {
class ModelState;
}  // namespace model

/// An input or an output of a model.
struct ModelPort {
  std::string name;
  /// Extents that are free are unknown.
  TensorDesc desc;
  /// For each axis, the name of its extent, or an empty one. Names constrain nothing.
  std::vector<std::string> extent_names;
};

/// What a file says of itself.
struct ModelMetadata {
  std::string producer_name;
  std::string domain;
  std::string description;
  std::string graph_name;
  std::string graph_description;
  int64_t version = 0;
  std::map<std::string, std::string> custom;
};

struct ModelOptions {
  ModelOptions() = default;
  ModelOptions(IRuntimeContext* host) : context(host) {}  // NOLINT(*-explicit-constructor)

  /// Whose threads to run on. It must outlive the model. Null means the process's pool.
  IRuntimeContext* context = nullptr;
  /// How many threads of that pool to use. By default, `get_num_threads()` at each run.
  std::optional<int> threads;
  /// Makes the random operators of successive runs repeatable.
  std::optional<uint64_t> seed;
  /// A folder of external data, besides the model's own.
  std::string data_dir;
};

/// Where the time of a run went: one pass over memory, which may compute several nodes.
struct ProfileRow {
  /// The names and the types of those nodes, in order.
  std::vector<std::string> nodes;
  std::vector<std::string> operators;
  /// What it called.
  std::string kernels;
  double seconds = 0;
  /// An estimate of its work, in units that mean something only beside the other rows'.
  double work = 0;
};

/// A whole network, from an ONNX file or from a ModelBuilder.
///
/// It takes any shapes at each run, and plans for those that it has not seen lately. Copies share
/// the weights and the plans, and any number of threads may run them at once. Every function throws
/// Error on failure.
class LANEWISE_API Model {
 public:
  /// The tensors may have any strides.
  using Feeds = std::vector<std::pair<std::string, const ITensor*>>;

  /// One error lists every operator, type and attribute that is not supported.
  static Model load(const std::string& path, const ModelOptions& options = {});
  /// The bytes of an ONNX file, which are copied.
  static Model from_bytes(const void* bytes, size_t size, const ModelOptions& options = {});

  // A model is never left empty, so moving one copies it.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;
  ~Model() = default;

  /// Without those that have initializers, which may be fed but need not be.
  const std::vector<ModelPort>& inputs() const;
  const std::vector<ModelPort>& outputs() const;
  const ModelMetadata& metadata() const;

  /// Gives each output as a new dense tensor. `poll` is called before each iteration of a Loop, and
  /// may throw to stop the run.
  std::vector<Tensor> run(const Feeds& feeds, const std::function<void()>& poll = {}) const;
  /// Runs it, and describes its passes, their kernels and its memory.
  std::string explain(const Feeds& feeds) const;
  /// Runs it, and gives a row for each pass, in order.
  std::vector<ProfileRow> profile(const Feeds& feeds) const;

 private:
  friend class ModelBuilder;

  explicit Model(std::shared_ptr<const model::ModelState> state) : state_(std::move(state)) {}

  std::shared_ptr<const model::ModelState> state_;
};

}  // namespace lanewise
