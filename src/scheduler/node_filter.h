#pragma once

// The scheduler's filters other than the one for devices. Volumes, ports, and affinity between pods are left out.

#include <span>
#include <string>
#include <vector>

#include "scheduler/obstacle.h"
#include "scheduler/requests.h"

namespace dray::scheduler {

/// One reason why a pod cannot run on a node.
struct FilterFailure {
  Cause cause;
  /// Goes on from the node's name, as in "is cordoned". It has no figures of that node, so nodes can be grouped by it.
  std::string reason;
  std::string remedy;
  /// The reason with the node's own figures; empty if there are none.
  std::string exact_reason;
  /// For an extended resource of which too little is free: its name, how many more the pod needs, and whether the node
  /// would have enough if all were healthy and free.
  std::string resource;
  std::size_t shortfall = 0;
  bool could_have_enough = true;
  /// The pod's nodeSelector or node affinity asks for other nodes.
  bool is_unselected = false;
  /// The node has the label that a misspelt nodeSelector probably means.
  bool is_misspelling = false;

  [[nodiscard]] Obstacle as_obstacle_on(const std::string& node) const;
};

struct LabelHint {
  /// The end of a remedy, such as "; did you mean X?"; or empty.
  std::string text;
  /// The corrected label, if there is a likely one.
  api::LabelSelector meant;
};

class NodeFilter {
 public:
  /// `pod` is null for a claim or a template that is looked at by itself.
  NodeFilter(const fleet::Fleet& fleet, const api::Pod* pod, std::vector<const api::Claim*> allocated_claims,
             std::span<const PendingClaim> pending_claims);

  /// Counts what another pod takes of a node's resources.
  void add_pod(const api::Pod& other, const std::string& node);

  [[nodiscard]] std::vector<FilterFailure> failures_on(const api::Node& node) const;

 private:
  void check_taints(const api::Node& node, std::vector<FilterFailure>& failures) const;
  void check_resources(const api::Node& node, std::vector<FilterFailure>& failures) const;

  const api::Pod* pod_;
  /// By the key of each label of the pod's nodeSelector.
  api::Named<LabelHint> label_hints_;
  std::vector<const api::Claim*> allocated_claims_;
  std::span<const PendingClaim> pending_claims_;
  /// What the pods that have a node request, by node and resource.
  api::Named<api::Named<Quantity::Nanos>> requested_;
};

}  // namespace dray::scheduler
