#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/node_filter.h"
#include "scheduler/node_index.h"
#include "scheduler/required_claims.h"

namespace dray::explain {

/// What keeps a pod off each node, other than the devices that it has yet to be allocated. That takes a pass over all
/// pods and nodes, and holds for any pod that differs only in the devices that its claims ask for.
class NodeSurvey {
 public:
  /// `pod` is null for a claim or a template by itself.
  NodeSurvey(const scheduler::Snapshot& snapshot, const api::Pod* pod, scheduler::RequiredClaims claims);
  NodeSurvey(const NodeSurvey&) = delete;
  NodeSurvey& operator=(const NodeSurvey&) = delete;

  [[nodiscard]] bool holds_for(const api::Pod* pod, const scheduler::RequiredClaims& claims) const;

  [[nodiscard]] const scheduler::NodeFilter& filter() const { return filter_; }
  /// In the natural order of their names.
  [[nodiscard]] const std::vector<const api::Node*>& nodes() const { return nodes_; }
  /// Those of `nodes` on which the requests are worth trying.
  [[nodiscard]] std::vector<const api::Node*> nodes_for(std::span<const scheduler::Alternatives> requests) const;
  /// The names of the nodes that the pod cannot use, by reason.
  [[nodiscard]] const api::Named<std::vector<std::string>>& unusable_nodes() const { return unusable_nodes_; }

 private:
  std::optional<api::Pod> pod_;
  scheduler::RequiredClaims claims_;
  scheduler::NodeFilter filter_;
  /// Empty unless the input has no Node objects.
  api::Named<api::Node> placeholder_nodes_;
  std::vector<const api::Node*> nodes_;
  scheduler::NodeIndex index_;
  api::Named<std::vector<std::string>> unusable_nodes_;
};

}  // namespace dray::explain
