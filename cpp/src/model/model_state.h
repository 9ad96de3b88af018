#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/internal.h"
#include "lanewise/model.h"
#include "model/exec/run.h"
#include "model/ir/description.h"

namespace lanewise::model {

/// All that a Model holds. Any threads may use it at once.
class LANEWISE_INTERNAL ModelState {
 public:
  /// A file's path, or else its bytes.
  struct Source {
    std::optional<std::string> path;
    std::string_view bytes;
  };

  /// Reads a model, whatever it needs that we lack.
  static Description read(const Source& source, const ModelOptions& options);

  /// Optimises the network. Throws Error if anything is lacking.
  ModelState(Description description, const ModelOptions& options);
  ModelState(const ModelState&) = delete;
  ModelState& operator=(const ModelState&) = delete;
  ~ModelState();

  /// Without its network.
  const Description& description() const { return description_; }

  std::vector<Tensor> run(const Model::Feeds& feeds, const std::function<void()>& poll,
                          RunObserver* observer = nullptr) const;
  std::string explain(const Model::Feeds& feeds, const std::function<void()>& poll) const;
  std::vector<ProfileRow> profile(const Model::Feeds& feeds,
                                  const std::function<void()>& poll) const;

 private:
  class Threads;

  /// One tensor, or null, for each input and then for each optional one.
  std::vector<const ITensor*> match(const Model::Feeds& feeds) const;
  const ModelPort& port(size_t index) const;
  /// With those optional inputs as inputs, and the rest as constants.
  std::shared_ptr<const Executable> executable_for(const std::vector<const ITensor*>& inputs) const;

  /// Its network is kept, as it was read, only if there are optional inputs.
  Description description_;
  std::unordered_map<std::string_view, size_t> input_indexes_;
  std::unique_ptr<Threads> threads_;
  std::shared_ptr<const Executable> usual_;
  mutable LruCache<Executable> variants_;
  mutable RandomKeys random_keys_;
};

}  // namespace lanewise::model
