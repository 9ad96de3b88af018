#pragma once

// What `explain` and `profile` make of a run. A loop's iterations that share a plan count as one.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lanewise/model.h"
#include "model/exec/run.h"

namespace lanewise::model {

class Explainer final : public RunObserver {
 public:
  std::string text() const;

 private:
  void ran_pass(const Body& body, const std::shared_ptr<const Segment>& segment, size_t pass,
                double seconds) override;
  void ran_node(const ModelNode& node, double seconds) override;

  std::set<std::shared_ptr<const Segment>> segments_;
  std::set<const ModelNode*> nodes_;
  std::vector<std::string> parts_;
  size_t workspace_bytes_ = 0;
};

class Profiler final : public RunObserver {
 public:
  const std::vector<ProfileRow>& rows() const { return rows_; }

 private:
  void ran_pass(const Body& body, const std::shared_ptr<const Segment>& segment, size_t pass,
                double seconds) override;
  void ran_node(const ModelNode& node, double seconds) override;
  /// Null if it has a row already.
  ProfileRow* add_time(const void* owner, size_t pass, double seconds, double work);

  /// Kept, so that no later segment takes the address of one.
  std::set<std::shared_ptr<const Segment>> segments_;
  std::map<std::pair<const void*, size_t>, size_t> places_;
  std::vector<ProfileRow> rows_;
};

}  // namespace lanewise::model
