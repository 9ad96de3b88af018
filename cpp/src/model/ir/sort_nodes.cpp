#include "model/ir/sort_nodes.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/errors.h"

namespace lanewise::model {

std::vector<uint8_t> sort_nodes(Body& body, std::vector<uint8_t> groups) {
  const size_t count = body.nodes.size();
  groups.resize(count);
  std::unordered_map<ValueId, size_t> makers;
  for (size_t index = 0; index < count; ++index) {
    for (const ValueId output : body.nodes[index].outputs) makers[output] = index;
  }
  std::vector<std::vector<size_t>> readers(count);
  std::vector<size_t> waits(count);
  std::set<std::pair<uint8_t, size_t>> ready;
  for (size_t index = 0; index < count; ++index) {
    for_each_read(body.nodes[index], [&](ValueId value) {
      const auto maker = makers.find(value);
      if (maker == makers.end()) return;
      readers[maker->second].push_back(index);
      ++waits[index];
    });
    if (waits[index] == 0) ready.emplace(groups[index], index);
  }

  std::vector<ModelNode> sorted;
  sorted.reserve(count);
  std::vector<uint8_t> sorted_groups;
  for (uint8_t group = 0; !ready.empty(); sorted_groups.push_back(group)) {
    auto first = ready.lower_bound({group, 0});
    if (first == ready.end() || first->first != group) first = ready.begin();
    group = first->first;
    const size_t next = first->second;
    ready.erase(first);
    sorted.push_back(std::move(body.nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--waits[reader] == 0) ready.emplace(groups[reader], reader);
    }
  }
  if (sorted.size() < count) {
    const auto stuck =
        std::find_if(waits.begin(), waits.end(), [](size_t left) { return left > 0; });
    throw Error(invalid_value(kName, "expected a graph with no cycle, got one that leads to ",
                              body.nodes[stuck - waits.begin()].label()));
  }
  body.nodes = std::move(sorted);
  return sorted_groups;
}

}  // namespace lanewise::model
