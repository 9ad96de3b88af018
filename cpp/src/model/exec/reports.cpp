#include "model/exec/reports.h"

#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "model/ir/printable.h"

namespace lanewise::model {
namespace {

std::string nodes_text(const Body& body, const std::vector<uint32_t>& positions) {
  constexpr size_t kMostListed = 8;
  std::string text;
  for (size_t index = 0; index < std::min(positions.size(), kMostListed); ++index) {
    const ModelNode& node = body.nodes[positions[index]];
    const std::string name = node.primitive->instance_name();
    text += (index > 0 ? ", " : ", for ") + printable(node.type()) +
            (name.empty() ? "" : " " + in_quotes(name));
  }
  return positions.size() > kMostListed
             ? text + " and " + text_of(positions.size() - kMostListed) + " more"
             : text;
}

void add_node(ProfileRow& row, const ModelNode& node) {
  row.nodes.push_back(node.primitive->instance_name());
  row.operators.push_back(node.type());
}

}  // namespace

void Explainer::ran_pass(const Body& body, const std::shared_ptr<const Segment>& segment,
                         size_t /*pass*/, double /*seconds*/) {
  if (!segments_.insert(segment).second) return;
  std::string text = segment->plan->explain(
      [&body](const std::vector<uint32_t>& origins) { return nodes_text(body, origins); });
  if (segment->end < body.nodes.size()) {
    const ModelNode& next = body.nodes[segment->end];
    text += "\nIt ends before " +
            (next.kind == ModelNode::Kind::kCall ? "the nodes whose shapes follow a cache"
                                                 : next.label()) +
            (next.is_control() ? "" : ", whose shape depends on data");
  }
  parts_.push_back("plan " + text_of(segments_.size()) + ": " + text);
  workspace_bytes_ = std::max(workspace_bytes_, segment->plan->workspace_bytes());
}

void Explainer::ran_node(const ModelNode& node, double /*seconds*/) {
  if (nodes_.insert(&node).second) parts_.push_back("on its own: " + node.label());
}

std::string Explainer::text() const {
  std::string text = text_of(segments_.size()) + (segments_.size() == 1 ? " plan" : " plans") +
                     ", with at most " + text_of(workspace_bytes_) + " bytes of working memory";
  for (const std::string& part : parts_) text += "\n\n" + part;
  return text;
}

ProfileRow* Profiler::add_time(const void* owner, size_t pass, double seconds, double work) {
  const auto [place, is_new] = places_.try_emplace({owner, pass}, rows_.size());
  ProfileRow& row = is_new ? rows_.emplace_back() : rows_[place->second];
  row.seconds += seconds;
  row.work += work;
  return is_new ? &row : nullptr;
}

void Profiler::ran_pass(const Body& body, const std::shared_ptr<const Segment>& segment,
                        size_t pass, double seconds) {
  segments_.insert(segment);
  const graph::Plan::PassInfo info = segment->plan->pass_info(pass);
  // Nothing is known of a custom operator's work.
  ProfileRow* row = add_time(segment.get(), pass, seconds,
                             std::isfinite(info.cost.time()) ? info.cost.time() : 0);
  if (row == nullptr) return;
  for (const uint32_t origin : info.origins) add_node(*row, body.nodes[origin]);
  for (const std::string& kernel : info.kernels)
    row->kernels += (row->kernels.empty() ? "" : "; ") + kernel;
}

void Profiler::ran_node(const ModelNode& node, double seconds) {
  if (ProfileRow* row = add_time(&node, 0, seconds, 0)) add_node(*row, node);
}

}  // namespace lanewise::model
