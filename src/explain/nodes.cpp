#include "explain/nodes.h"

#include "base/lookup.h"
#include "base/text.h"

namespace dray::explain {
namespace {

constexpr const char* pod_slots = "pods";

}  // namespace

NodeFilter::NodeFilter(const fleet::Fleet& fleet, const api::Pod* pod, std::vector<const api::Claim*> pinned,
                       std::span<const Need> needs)
    : pod_(pod), pinned_(std::move(pinned)), needs_(needs) {
  if (!pod) return;
  for (const auto& [ref, other] : fleet.pods()) {
    if (other.node.empty() || other.phase == api::Phase::Finished) continue;
    auto& requested = requested_[other.node];
    requested[pod_slots] += Quantity::nanos_per_unit;
    for (const auto& [name, amount] : other.requests) requested[name] += amount.nanos();
  }
}

std::vector<Obstacle> NodeFilter::objections_to(const api::Node& node) const {
  std::vector<Obstacle> objections;
  for (const api::Claim* claim : pinned_) {
    if (claim->nodes ? api::matches(*claim->nodes, node.meta) : claim->node.empty() || claim->node == node.meta.name)
      continue;
    objections.push_back({Cause::Pinned, fmt::format("is not where claim {} is allocated", claim->meta.name),
                          "give the pod a claim of its own, through a template"});
  }
  add_taints(node, objections);
  if (!pod_ && !node.ready) objections.push_back({Cause::Node, "is not ready", "bring it back"});
  if (!pod_) return objections;
  const api::Placement& placement = pod_->placement;
  for (const api::LabelRequirement& label : placement.node_labels) {
    if (api::matches(api::LabelSelector{label}, node.meta.labels)) continue;
    objections.push_back(
        {Cause::Node,
         fmt::format("lacks the label {}={} of the pod's nodeSelector", label.key, join(label.values, ",")),
         "change the nodeSelector, or label the node"});
  }
  if (placement.affinity && !api::matches(*placement.affinity, node.meta)) {
    objections.push_back(
        {Cause::Node, "does not match the pod's node affinity", "change the affinity, or label the node"});
  }
  add_shortages(node, objections);
  return objections;
}

void NodeFilter::add_taints(const api::Node& node, std::vector<Obstacle>& objections) const {
  const api::Taint cordon = api::cordon_taint();
  if (node.unschedulable && !(pod_ && api::tolerates(pod_->tolerations, cordon)))
    objections.push_back({Cause::Node, "is cordoned", "uncordon it"});
  for (const api::Taint& taint : node.taints) {
    if (!pod_ || taint.effect == api::Effect::None || api::tolerates(pod_->tolerations, taint) ||
        (node.unschedulable && taint.same_as(cordon)))
      continue;
    objections.push_back({Cause::Node, fmt::format("has the taint {}, which the pod does not tolerate", taint.text()),
                          taint.key == api::keys::fence ? "wait; dray lifts it once a shared claim there is released"
                                                        : "add a toleration to the pod, or remove the taint"});
  }
}

void NodeFilter::add_shortages(const api::Node& node, std::vector<Obstacle>& objections) const {
  if (node.allocatable.empty()) return;  // Not a real node's status.
  api::Entries<Quantity> requests = pod_->requests;
  requests[pod_slots] = Quantity::of(Quantity::nanos_per_unit);
  const auto* requested = find_in(requested_, node.meta.name);
  for (const auto& [name, amount] : requests) {
    const Quantity* allocatable = find_in(node.allocatable, name);
    const Quantity::Nanos all = allocatable ? allocatable->nanos() : 0;
    const Quantity::Nanos* taken = requested ? find_in(*requested, name) : nullptr;
    const bool served_by_dra = all == 0 && find_by(needs_, name, &Need::extended_resource);
    if (served_by_dra || amount.nanos() <= all - (taken ? *taken : 0)) continue;
    objections.push_back(
        name == pod_slots
            ? Obstacle{Cause::Node, "runs as many pods as it can", "move other pods away"}
            : Obstacle{api::is_extended_resource(name) ? Cause::Count : Cause::Node,
                       fmt::format("has less than the {} {} that the pod requests left", amount.text(), name),
                       "request less, or move other pods away"});
  }
}

}  // namespace dray::explain
