#include "scheduler/node_filter.h"

#include <algorithm>

#include "api/upgrade.h"
#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"
#include "vendors/autoscalers.h"

namespace dray::scheduler {
namespace {

/// The entry of a node's allocatable resources that limits how many pods it runs.
constexpr const char* pods_resource = "pods";
constexpr std::string_view hostname_label = "kubernetes.io/hostname";

bool is_usable_from(const api::Claim& allocated, const api::Node& node) {
  if (allocated.nodes) return api::matches(*allocated.nodes, node.meta);
  return allocated.node.empty() || allocated.node == node.meta.name;
}

FilterFailure cordon_failure(const api::Node& node) {
  const std::string_view owner = api::cordon_owner(node);
  if (owner.empty()) return {Cause::Node, "is cordoned", "run: kubectl uncordon " + node.meta.name};
  const auto operation = api::operation_record_of(node.meta);
  const std::string_view noun = operation && operation->repair ? "repair" : "upgrade";
  return {Cause::Node, fmt::format("is cordoned by {}", owner),
          operation ? fmt::format("wait for the {0} (see: dray {0} status)", noun)
                    : "when the work on it is done, run: dray uncordon node/" + node.meta.name};
}

std::string remedy_for(const api::Taint& taint, const std::string& node) {
  if (taint.key == api::keys::fence) return "wait; dray removes this taint once a shared claim on the node is released";
  if (taint.key == api::keys::withholding)
    return "wait; dray removes this taint once the node shows that a card is withheld";
  if (const std::string_view autoscaler = vendors::autoscaler_removing_with(taint.key); !autoscaler.empty())
    return fmt::format("{} is removing this node; add another like it", autoscaler);
  // Kubernetes sets these for a node's conditions, and would set them again.
  if (taint.key.starts_with("node.kubernetes.io/"))
    return fmt::format("repair the node, and Kubernetes removes the taint (see: kubectl describe node {})", node);
  return fmt::format("add this to the pod's tolerations: {{key: {}, operator: Exists}}", taint.key);
}

FilterFailure insufficient(const api::Node& node, const std::string& resource, const Quantity& needed,
                           Quantity::Nanos free, const Quantity& allocatable) {
  if (resource == pods_resource) return {Cause::Node, "runs as many pods as it can", "move other pods off the node"};
  const Quantity* capacity = find_in(node.extended_capacity, resource);
  FilterFailure failure{
      Cause::Node, fmt::format("has too little {} free; the pod needs {}", resource, needed.text()),
      needed > allocatable ? "request less" : "request less, or move other pods off the node",
      fmt::format("has {} of {} {} free; the pod needs {}", Quantity::of(std::max<Quantity::Nanos>(free, 0)).text(),
                  (capacity ? *capacity : allocatable).text(), resource, needed.text())};
  if (!api::is_extended_resource(resource)) return failure;
  if (!capacity) failure = {.reason = "has no " + resource, .remedy = "run a device plugin for it on the node"};
  failure.cause = Cause::Count;
  failure.resource = resource;
  failure.shortfall = static_cast<std::size_t>((needed.nanos() - free) / Quantity::nanos_per_unit);
  failure.could_have_enough = capacity && *capacity >= needed;
  return failure;
}

/// For a label that no node has: a correction of its value if some node has its key, and else of its key.
LabelHint hint_for_label(const fleet::Fleet& fleet, const api::LabelRequirement& label) {
  Vocabulary keys;
  Vocabulary values;
  for (const auto& [name, node] : fleet.nodes()) {
    if (api::matches(api::LabelSelector{label}, node.meta.labels)) return {};
    if (const SharedString* value = find_in(node.meta.labels, label.key)) values.insert(*value);
  }
  const std::string value = join(label.values, ",");
  if (const auto similar = similar_words(value, values); !similar.empty())
    return {suggestion(value, values), {{.key = label.key, .values = {similar.front()}}}};
  if (!values.empty())
    return {fmt::format("; on the nodes it is {}", join_some({values.begin(), values.end()}, " or ", 4))};
  for (const auto& [name, node] : fleet.nodes()) {
    for (const auto& [key, any_value] : node.meta.labels) keys.insert(key);
  }
  const auto similar = similar_words(label.key, keys);
  if (similar.empty()) return {};
  return {suggestion(label.key, keys), {{.key = similar.front(), .values = label.values}}};
}

}  // namespace

Obstacle FilterFailure::as_obstacle_on(const std::string& node) const {
  return {cause, fmt::format("node {} {}", node, exact_reason.empty() ? reason : exact_reason), remedy};
}

NodeFilter::NodeFilter(const fleet::Fleet& fleet, const api::Pod* pod, std::vector<const api::Claim*> allocated_claims,
                       std::span<const PendingClaim> pending_claims)
    : pod_(pod), allocated_claims_(std::move(allocated_claims)), pending_claims_(pending_claims) {
  if (!pod) return;
  for (const api::LabelRequirement& label : pod->placement->node_labels)
    label_hints_[label.key] = hint_for_label(fleet, label);
  for (const auto& [ref, other] : fleet.pods()) {
    if (!other.node.empty() && other.phase != api::Phase::Finished) add_pod(other, other.node);
  }
}

void NodeFilter::add_pod(const api::Pod& other, const std::string& node) {
  auto& requested = requested_[node];
  requested[pods_resource] += Quantity::nanos_per_unit;
  for (const auto& [name, amount] : other.requests) requested[name] += amount.nanos();
}

std::vector<FilterFailure> NodeFilter::failures_on(const api::Node& node) const {
  std::vector<FilterFailure> failures;
  for (const api::Claim* claim : allocated_claims_) {
    if (is_usable_from(*claim, node)) continue;
    failures.push_back({Cause::Pinned, fmt::format("cannot reach the devices allocated to claim {}", claim->meta.name),
                        "give the pod a claim of its own, through a ResourceClaimTemplate"});
  }
  check_taints(node, failures);
  if (!pod_ && !node.ready)
    failures.push_back({Cause::Node, "is not ready", "repair the node, or restart its kubelet"});
  if (!pod_) return failures;
  const api::Placement& placement = *pod_->placement;
  for (const api::LabelRequirement& label : placement.node_labels) {
    if (api::matches(api::LabelSelector{label}, node.meta.labels)) continue;
    const LabelHint& hint = label_hints_.at(label.key);
    failures.push_back(
        {.cause = Cause::Node,
         .reason = fmt::format("lacks the label {}={} of the pod's nodeSelector", label.key, join(label.values, ",")),
         .remedy = fmt::format("change the nodeSelector{}{}", label.key == hostname_label ? "" : ", or label the node",
                               hint.text),
         .is_unselected = true,
         .is_misspelling = !hint.meant.empty() && api::matches(hint.meant, node.meta.labels)});
  }
  if (placement.affinity && !api::matches(*placement.affinity, node.meta)) {
    failures.push_back({.cause = Cause::Node,
                        .reason = "does not match the pod's node affinity",
                        .remedy = "change the affinity, or label the node",
                        .is_unselected = true});
  }
  check_resources(node, failures);
  return failures;
}

void NodeFilter::check_taints(const api::Node& node, std::vector<FilterFailure>& failures) const {
  const api::Taint cordon = api::cordon_taint();
  if (node.unschedulable && !(pod_ && api::tolerates(pod_->tolerations, cordon)))
    failures.push_back(cordon_failure(node));
  for (const api::Taint& taint : node.taints) {
    if (!pod_ || taint.effect == api::Effect::None || api::tolerates(pod_->tolerations, taint) ||
        (node.unschedulable && taint.same_as(cordon)))
      continue;
    failures.push_back({Cause::Node, fmt::format("has the taint {}, which the pod does not tolerate", taint.text()),
                        remedy_for(taint, node.meta.name)});
  }
}

void NodeFilter::check_resources(const api::Node& node, std::vector<FilterFailure>& failures) const {
  if (node.allocatable.empty()) return;  // No kubelet has reported what the node has.
  api::Entries<Quantity> requests = pod_->requests;
  requests[pods_resource] = Quantity::of(Quantity::nanos_per_unit);
  const auto* requested_by_others = find_in(requested_, node.meta.name);
  for (const auto& [name, needed] : requests) {
    const Quantity* reported = find_in(node.allocatable, name);
    const Quantity allocatable = reported ? *reported : Quantity();
    const Quantity::Nanos* used = requested_by_others ? find_in(*requested_by_others, name) : nullptr;
    const Quantity::Nanos free = allocatable.nanos() - (used ? *used : 0);
    const bool served_by_dra =
        allocatable.nanos() == 0 && find_by(pending_claims_, name, &PendingClaim::extended_resource);
    if (!served_by_dra && needed.nanos() > free)
      failures.push_back(insufficient(node, name, needed, free, allocatable));
  }
}

}  // namespace dray::scheduler
