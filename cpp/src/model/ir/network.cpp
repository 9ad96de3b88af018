#include "model/ir/network.h"

#include "model/ir/printable.h"

namespace lanewise::model {

std::string ModelNode::label() const {
  const std::string name = primitive->instance_name();
  return name.empty() ? "an unnamed " + printable(type()) + " node"
                      : "node " + in_quotes(name) + " (" + printable(type()) + ")";
}

std::vector<uint32_t> count_reads(const Network& network) {
  std::vector<uint32_t> reads(network.value_count());
  for (const ModelNode& node : network.main.nodes)
    for_each_read(node, [&reads](ValueId value) { ++reads[value]; });
  for (const ValueId output : network.main.outputs) ++reads[output];
  return reads;
}

}  // namespace lanewise::model
