#include "model/model_state.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/errors.h"
#include "core/list_text.h"
#include "core/platform/fork.h"
#include "core/rules/promotion.h"
#include "model/exec/reports.h"
#include "model/ir/printable.h"
#include "model/onnx/importer.h"
#include "model/onnx/rewrites/caches.h"
#include "model/onnx/rewrites/matcher.h"
#include "model/passes/fold_constants.h"
#include "model/passes/prune.h"
#include "runtime/threads/pool_share.h"
#include "runtime/threads/scheduler_of.h"

namespace lanewise::model {
namespace {

// Each set of optional inputs that is fed has an executable of its own, which counts as a mebibyte.
constexpr size_t kVariantBytes = size_t{1} << 20;
constexpr size_t kMostVariants = 4;

std::mutex variants_mutex;
const HeldAcrossFork<variants_mutex> kVariantsForkHandlers;

std::shared_ptr<const Executable> optimized(Network network, IRuntimeContext* context) {
  merge_equal_nodes(network);
  onnx::rewrite_quantized_nodes(network);
  remove_dead_nodes(network);
  fold_constants(network, context);
  merge_equal_nodes(network);
  remove_dead_nodes(network);
  onnx::rewrite_patterns(network);
  // Again, for the rewrites' work on weights, and for nodes that needed the first round's results.
  remove_dead_nodes(network);
  fold_constants(network, context);
  remove_dead_nodes(network);
  onnx::isolate_caches(network);
  return std::make_shared<Executable>(std::move(network));
}

/// As "float32 (batch, 3, ?)".
std::string port_text(const ModelPort& port) {
  if (!port.desc.shape || port.extent_names.empty()) return text_of(port.desc);
  std::vector<std::string> extents;
  extents.reserve(port.extent_names.size());
  for (const std::string& name : port.extent_names) {
    const int64_t extent = (*port.desc.shape)[extents.size()];
    extents.push_back(extent >= 0 ? text_of(extent) : name.empty() ? "?" : printable(name));
  }
  return text_of(port.desc.data_type) + " " + tuple_text(extents);
}

void check_feed(const ModelPort& port, const ITensor* tensor) {
  const auto refuse = [&](ErrorCode code, const std::string& got) {
    throw Error(failure(code, kName, "expected ", port_text(port), " for input ",
                        in_quotes(port.name), ", got ", got));
  };
  if (tensor == nullptr || !tensor->info()->is_initialized() ||
      (tensor->buffer() == nullptr && tensor->info()->total_size() > 0))
    refuse(ErrorCode::INVALID_VALUE, "no tensor with memory");
  const ITensorInfo& info = *tensor->info();
  const DataType type = port.desc.data_type;
  if (type != DataType::UNKNOWN ? info.data_type() != type : !is_numeric(info.data_type()))
    refuse(ErrorCode::INVALID_TYPE, text_of(TensorDesc(info)));
  const auto allows = [](int64_t wanted, int64_t got) { return wanted < 0 || wanted == got; };
  const std::optional<TensorShape>& shape = port.desc.shape;
  if (shape && !std::equal(shape->begin(), shape->end(), info.tensor_shape().begin(),
                           info.tensor_shape().end(), allows))
    refuse(ErrorCode::INVALID_VALUE, text_of(TensorDesc(info)));
}

std::string names_of(const std::vector<ModelPort>& ports) {
  constexpr size_t kMostListed = 20;
  std::string names;
  for (size_t index = 0; index < std::min(ports.size(), kMostListed); ++index)
    names += (index > 0 ? ", " : "") + in_quotes(ports[index].name);
  return ports.empty() ? "no inputs"
                       : "the inputs " + names + (ports.size() > kMostListed ? ", ..." : "");
}

}  // namespace

/// The host's, or some of the pool's.
class ModelState::Threads final : public IRuntimeContext {
 public:
  explicit Threads(const ModelOptions& options) : host_(options.context) {
    if (options.threads && host_ != nullptr)
      throw Error(invalid_value(kName, "expected a context or a number of threads, got both"));
    if (options.threads) share_.emplace(kName, *options.threads);
  }

  IScheduler* scheduler() override { return share_ ? &*share_ : &scheduler_of(host_); }

 private:
  IRuntimeContext* host_;
  std::optional<PoolShare> share_;
};

Description ModelState::read(const Source& source, const ModelOptions& options) {
  Threads threads(options);
  onnx::ModelFiles files(options.data_dir, *threads.scheduler());
  source.path ? files.read_model(*source.path) : files.copy_model(source.bytes);
  return onnx::import_model(files);
}

ModelState::ModelState(Description description, const ModelOptions& options)
    : description_(std::move(description)),
      threads_(std::make_unique<Threads>(options)),
      variants_(kMostVariants * kVariantBytes, &variants_mutex),
      random_keys_(options.seed) {
  if (!description_.lacking.empty()) {
    std::string list;
    for (const std::string& each : description_.lacking) list += "\n  " + each;
    throw Error(invalid_value(kName, "this model needs what Lanewise does not support:", list));
  }
  const size_t optional = description_.optional_inputs.size();
  for (size_t index = 0; index < description_.inputs.size() + optional; ++index)
    input_indexes_.emplace(port(index).name, index);
  usual_ = optimized(optional > 0 ? description_.network : std::exchange(description_.network, {}),
                     threads_.get());
}

ModelState::~ModelState() = default;

const ModelPort& ModelState::port(size_t index) const {
  const size_t required = description_.inputs.size();
  return index < required ? description_.inputs[index]
                          : description_.optional_inputs[index - required].first;
}

std::vector<const ITensor*> ModelState::match(const Model::Feeds& feeds) const {
  const std::vector<ModelPort>& required = description_.inputs;
  std::vector<const ITensor*> inputs(required.size() + description_.optional_inputs.size());
  for (const auto& [name, tensor] : feeds) {
    const auto found = input_indexes_.find(name);
    if (found == input_indexes_.end())
      throw Error(invalid_value(kName, "expected ", names_of(required), ", got ", in_quotes(name)));
    check_feed(port(found->second), tensor);
    if (std::exchange(inputs[found->second], tensor) != nullptr)
      throw Error(
          invalid_value(kName, "expected each input once, got ", in_quotes(name), " twice"));
  }
  for (size_t index = 0; index < required.size(); ++index) {
    if (inputs[index] != nullptr) continue;
    throw Error(invalid_value(kName, "expected ", names_of(required), ", but ",
                              in_quotes(required[index].name), " of ", port_text(required[index]),
                              " is missing"));
  }
  return inputs;
}

std::shared_ptr<const Executable> ModelState::executable_for(
    const std::vector<const ITensor*>& inputs) const {
  const size_t required = description_.inputs.size();
  std::string is_fed;
  for (size_t index = required; index < inputs.size(); ++index)
    is_fed += inputs[index] != nullptr ? '1' : '0';
  if (is_fed.find('1') == std::string::npos) return usual_;
  if (auto found = variants_.find(is_fed)) return found;
  Network network = description_.network;
  for (size_t index = 0; index < is_fed.size(); ++index) {
    if (is_fed[index] == '0') continue;
    const ValueId value = description_.optional_inputs[index].second;
    network.constants[value] = {};
    network.main.inputs.push_back(value);
  }
  return variants_.add(is_fed, optimized(std::move(network), threads_.get()),
                       kVariantBytes - is_fed.size());
}

std::vector<Tensor> ModelState::run(const Model::Feeds& feeds, const std::function<void()>& poll,
                                    RunObserver* observer) const {
  std::vector<const ITensor*> inputs = match(feeds);
  const std::shared_ptr<const Executable> executable = executable_for(inputs);
  inputs.erase(std::remove(inputs.begin(), inputs.end(), nullptr), inputs.end());
  std::vector<Tensor> outputs =
      ModelRun(*executable, {threads_.get(), random_keys_, poll, observer}).run(inputs);
  for (size_t index = 0; index < outputs.size(); ++index) {
    const ModelPort& declared = description_.outputs[index];
    const DataType type = outputs[index].info()->data_type();
    if (declared.desc.data_type == DataType::UNKNOWN || declared.desc.data_type == type) continue;
    throw Error(invalid_type(kName, "expected ", declared.desc.data_type, " for output ",
                             in_quotes(declared.name),
                             ", as the model declares, but its nodes give ", type));
  }
  return outputs;
}

std::string ModelState::explain(const Model::Feeds& feeds,
                                const std::function<void()>& poll) const {
  Explainer explainer;
  run(feeds, poll, &explainer);
  return explainer.text();
}

std::vector<ProfileRow> ModelState::profile(const Model::Feeds& feeds,
                                            const std::function<void()>& poll) const {
  Profiler profiler;
  run(feeds, poll, &profiler);
  return profiler.rows();
}

}  // namespace lanewise::model
