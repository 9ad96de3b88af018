#include "graph/grouping.h"

#include <algorithm>
#include <utility>

namespace lanewise::graph {
namespace {

// These two keep planning linear in the number of steps.
constexpr size_t kMostSteps = 128;
constexpr size_t kUsersToTry = 4;

/// Works from the last step to the first, so passes are numbered from the end.
class Grouper {
 public:
  explicit Grouper(const Schedule& schedule)
      : schedule_(schedule),
        pass_of_(schedule.steps.size()),
        users_(schedule.buffers.size()),
        writers_(schedule.buffers.size()) {}

  std::vector<Tiling> run() {
    for (size_t place = schedule_.steps.size(); place-- > 0;) add(place);
    std::vector<Tiling> ordered;
    for (auto pass = passes_.rbegin(); pass != passes_.rend(); ++pass) {
      if (!pass->steps.empty()) ordered.push_back(std::move(*pass));
    }
    return ordered;
  }

 private:
  void add(size_t place) {
    const Step& step = schedule_.steps[place];
    size_t earliest = 0;
    std::vector<size_t> partners;
    for (size_t k = 0; k < step.accesses.size(); ++k) {
      const std::vector<size_t>& users = users_[step.accesses[k].buffer];
      if (step.writes(k)) {
        for (const size_t user : users) earliest = std::max(earliest, pass_of_[user]);
      }
      if (step.writes(k) ||
          (step.is_tiled() && step.accesses[k].bytes_for(step.shape) > kLargestTileBytes)) {
        partners.insert(partners.end(), users.end() - std::min(users.size(), kUsersToTry),
                        users.end());
      }
    }
    for (size_t k = 0; k < step.accesses.size(); ++k) {
      users_[step.accesses[k].buffer].push_back(place);
      if (step.writes(k)) writers_[step.accesses[k].buffer].push_back(place);
    }

    const auto is_in_earliest = [&](size_t partner) { return pass_of_[partner] == earliest; };
    if (!std::any_of(partners.begin(), partners.end(), is_in_earliest) ||
        !try_to_add({place}, earliest)) {
      pass_of_[place] = passes_.size();
      passes_.push_back(*tiling_for(schedule_, {place}));
    }
    for (const size_t partner : partners) {
      const auto [later, earlier] = std::minmax({pass_of_[place], pass_of_[partner]});
      if (later != earlier && can_move_up(later, earlier) &&
          try_to_add(passes_[later].steps, earlier))
        passes_[later] = {};
    }
  }

  bool try_to_add(std::vector<size_t> steps, size_t pass) {
    steps.insert(steps.end(), passes_[pass].steps.begin(), passes_[pass].steps.end());
    std::optional<Tiling> tiling =
        steps.size() <= kMostSteps ? tiling_for(schedule_, std::move(steps)) : std::nullopt;
    if (!tiling) return false;
    passes_[pass] = std::move(*tiling);
    for (const size_t step : passes_[pass].steps) pass_of_[step] = pass;
    return true;
  }

  /// Whether no pass between the two writes what the later one uses.
  bool can_move_up(size_t later, size_t earlier) const {
    for (const size_t place : passes_[later].steps) {
      for (const Access& access : schedule_.steps[place].accesses) {
        for (const size_t writer : writers_[access.buffer]) {
          if (pass_of_[writer] > later && pass_of_[writer] < earlier) return false;
        }
      }
    }
    return true;
  }

  const Schedule& schedule_;
  std::vector<Tiling> passes_;
  std::vector<size_t> pass_of_;
  // For each buffer, among the steps placed so far.
  std::vector<std::vector<size_t>> users_;
  std::vector<std::vector<size_t>> writers_;
};

}  // namespace

std::vector<Tiling> group_into_passes(const Schedule& schedule) { return Grouper(schedule).run(); }

}  // namespace lanewise::graph
