#include "explain/why/node_survey.h"

#include <algorithm>

#include "base/text.h"
#include "scheduler/waiting_pod.h"

namespace dray::explain {
namespace {

std::string_view name_of_node(const api::Node* node) { return node->meta.name; }

std::vector<const api::Node*> in_natural_order(const api::Named<api::Node>& nodes) {
  std::vector<const api::Node*> sorted;
  sorted.reserve(nodes.size());
  for (const auto& [name, node] : nodes) sorted.push_back(&node);
  std::ranges::sort(sorted, natural_less, name_of_node);
  return sorted;
}

}  // namespace

NodeSurvey::NodeSurvey(const scheduler::Snapshot& snapshot, const api::Pod* pod, scheduler::RequiredClaims claims)
    : pod_(pod ? std::optional(*pod) : std::nullopt),
      claims_(std::move(claims)),
      filter_(snapshot.fleet(), pod_ ? &*pod_ : nullptr, claims_.allocated, claims_.pending),
      placeholder_nodes_(snapshot.fleet().nodes().empty() ? snapshot.placeholder_nodes() : api::Named<api::Node>{}),
      nodes_(in_natural_order(placeholder_nodes_.empty() ? snapshot.fleet().nodes() : placeholder_nodes_)),
      index_(snapshot, nodes_, name_of_node) {
  for (const api::Node* node : nodes_) {
    for (const scheduler::FilterFailure& failure : filter_.failures_on(*node))
      unusable_nodes_[failure.reason].push_back(node->meta.name);
  }
}

bool NodeSurvey::holds_for(const api::Pod* pod, const scheduler::RequiredClaims& claims) const {
  const auto resource = &scheduler::PendingClaim::extended_resource;
  const bool is_same_pod = pod && pod_ ? scheduler::need_same_of_nodes(*pod, *pod_) : !pod && !pod_;
  return is_same_pod && claims.allocated == claims_.allocated &&
         std::ranges::equal(claims.pending, claims_.pending, {}, resource, resource);
}

std::vector<const api::Node*> NodeSurvey::nodes_for(std::span<const scheduler::Alternatives> requests) const {
  std::vector<const api::Node*> nodes;
  for (const std::size_t place : index_.places_for(requests)) nodes.push_back(nodes_[place]);
  return nodes;
}

}  // namespace dray::explain
