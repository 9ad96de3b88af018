#include "lanewise/model.h"

#include "core/errors.h"
#include "model/model_state.h"

namespace lanewise {

using model::ModelState;

Model Model::load(const std::string& path, const ModelOptions& options) {
  return Model(std::make_shared<ModelState>(ModelState::read({path, {}}, options), options));
}

Model Model::from_bytes(const void* bytes, size_t size, const ModelOptions& options) {
  if (bytes == nullptr && size > 0)
    throw Error(invalid_value(model::kName, "expected bytes, got null"));
  const ModelState::Source source{std::nullopt, {static_cast<const char*>(bytes), size}};
  return Model(std::make_shared<ModelState>(ModelState::read(source, options), options));
}

const std::vector<ModelPort>& Model::inputs() const { return state_->description().inputs; }
const std::vector<ModelPort>& Model::outputs() const { return state_->description().outputs; }
const ModelMetadata& Model::metadata() const { return state_->description().metadata; }

std::vector<Tensor> Model::run(const Feeds& feeds, const std::function<void()>& poll) const {
  return state_->run(feeds, poll);
}

std::string Model::explain(const Feeds& feeds) const { return state_->explain(feeds, {}); }

std::vector<ProfileRow> Model::profile(const Feeds& feeds) const {
  return state_->profile(feeds, {});
}

}  // namespace lanewise
