#include <algorithm>
#include <unordered_map>

#include "core/errors.h"
#include "graph/exec/compiled.h"

namespace lanewise::graph {
namespace {

std::string counted(size_t count, const char* one, const char* several) {
  return (count == 0 ? "no" : text_of(count)) + " " + (count == 1 ? one : several);
}

/// Numbers the temporaries as they are met.
class Names {
 public:
  explicit Names(const Compiled& plan) : plan_(plan) {}

  std::string of(BufferId buffer) {
    const Buffer::Kind kind = plan_.schedule.buffers[buffer].kind;
    if (kind == Buffer::Kind::kInput) return "in" + text_of(buffer);
    if (kind == Buffer::Kind::kOutput) return "out" + text_of(buffer - plan_.input_count);
    if (kind == Buffer::Kind::kConstant) return "constant";
    const auto [entry, is_new] = numbers_.try_emplace(buffer, numbers_.size());
    if (is_new && plan_.locations[buffer].space == Location::Space::kWorkspace)
      between_passes_.push_back(buffer);
    return "t" + text_of(entry->second);
  }

  std::string of(const Step& step, size_t begin, size_t end) {
    std::vector<std::string> names;
    std::string list;
    for (size_t k = begin; k < end; ++k) {
      const std::string name = of(step.accesses[k].buffer);
      if (std::find(names.begin(), names.end(), name) != names.end()) continue;
      list += (names.empty() ? "" : ", ") + name;
      names.push_back(name);
    }
    return list.empty() ? "constant" : list;
  }

  const std::vector<BufferId>& between_passes() const { return between_passes_; }

 private:
  const Compiled& plan_;
  std::unordered_map<BufferId, size_t> numbers_;
  std::vector<BufferId> between_passes_;
};

}  // namespace

std::vector<uint32_t> origins_of(const Schedule& schedule, const Tiling& pass) {
  std::vector<uint32_t> origins;
  for (const size_t place : pass.steps) {
    const std::vector<uint32_t>& own = schedule.steps[place].origins;
    origins.insert(origins.end(), own.begin(), own.end());
  }
  std::sort(origins.begin(), origins.end());
  origins.erase(std::unique(origins.begin(), origins.end()), origins.end());
  return origins;
}

std::string explain(const Compiled& plan, const SourceText& sources) {
  Names names(plan);
  std::string body;
  for (size_t pass = 0; pass < plan.passes.size(); ++pass) {
    const std::vector<std::string> lines = plan.passes[pass]->describe();
    body += "\npass " + text_of(pass + 1) + ": " + lines[0];
    if (sources) body += sources(origins_of(plan.schedule, plan.tilings[pass]));
    for (size_t index = 1; index < lines.size(); ++index) {
      const Step& step = plan.schedule.steps[plan.tilings[pass].steps[index - 1]];
      body += "\n  " + names.of(step, 0, step.write_count);
      body += " <- " + names.of(step, step.write_count, step.accesses.size());
      body += (step.is_tiled() ? " over " + text_of(step.shape) : "") + ": " + lines[index];
    }
  }
  const std::vector<BufferId> temporaries = names.between_passes();
  for (const BufferId buffer : temporaries) {
    const TensorInfo& info = plan.schedule.buffers[buffer].info;
    body += "\ntemporary " + names.of(buffer) + ": " + text_of(TensorDesc(info)) + ", " +
            text_of(info.total_size()) + " bytes";
  }
  std::string summary = counted(plan.passes.size(), "pass", "passes") + ", " +
                        counted(temporaries.size(), "temporary", "temporaries");
  if (!temporaries.empty()) summary += " in " + text_of(plan.workspace_bytes) + " bytes";
  return summary + body;
}

}  // namespace lanewise::graph
