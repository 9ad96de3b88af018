#include "model/ir/sort_nodes.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <unordered_map>

#include "core/errors.h"

namespace lanewise::model {

void sort_nodes(Body& body) {
  const size_t count = body.nodes.size();
  std::unordered_map<ValueId, size_t> makers;
  for (size_t index = 0; index < count; ++index) {
    for (const ValueId output : body.nodes[index].outputs) makers[output] = index;
  }
  std::vector<std::vector<size_t>> readers(count);
  std::vector<size_t> waits(count);
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t index = 0; index < count; ++index) {
    for_each_read(body.nodes[index], [&](ValueId value) {
      const auto maker = makers.find(value);
      if (maker == makers.end()) return;
      readers[maker->second].push_back(index);
      ++waits[index];
    });
    if (waits[index] == 0) ready.push(index);
  }

  std::vector<ModelNode> sorted;
  sorted.reserve(count);
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(body.nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--waits[reader] == 0) ready.push(reader);
    }
  }
  if (sorted.size() < count) {
    const auto stuck =
        std::find_if(waits.begin(), waits.end(), [](size_t left) { return left > 0; });
    throw Error(invalid_value(kName, "expected a graph with no cycle, got one that leads to ",
                              body.nodes[stuck - waits.begin()].label()));
  }
  body.nodes = std::move(sorted);
}

}  // namespace lanewise::model
