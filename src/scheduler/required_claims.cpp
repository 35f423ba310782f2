#include "scheduler/required_claims.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/lookup.h"
#include "base/text.h"
#include "scheduler/gpu_nodes.h"
#include "vendors/vendors.h"

namespace dray::scheduler {
namespace {

/// Kubernetes' limit on the entries in a claim's status.reservedFor.
constexpr std::size_t most_consumers = 256;

void add_pending_claim(RequiredClaims& required, const fleet::Fleet& fleet, PendingClaim claim) {
  for (const api::DeviceRequest& request : claim.requests) {
    if (fleet.classes().contains(request.device_class)) continue;
    const auto names = fleet.classes() | std::views::keys;
    required.obstacles.push_back(
        {Cause::MissingClass,
         fmt::format("{}, request {}: there is no DeviceClass {}", claim.label, request.name, request.device_class),
         "create it, or correct the name" + suggestion(request.device_class, {names.begin(), names.end()})});
  }
  required.pending.push_back(std::move(claim));
}

/// The DeviceClass that serves an extended resource; the newest if there are several.
const api::DeviceClass* class_serving(const fleet::Fleet& fleet, std::string_view resource) {
  constexpr std::string_view implicit = "deviceclass.resource.kubernetes.io/";
  if (resource.starts_with(implicit)) return find_in(fleet.classes(), resource.substr(implicit.size()));
  const api::DeviceClass* newest = nullptr;
  for (const auto& [name, each] : fleet.classes()) {
    if (each.extended_resource == resource && (!newest || each.meta.created > newest->meta.created)) newest = &each;
  }
  return newest;
}

bool is_offered_nowhere(const fleet::Fleet& fleet, const std::string& resource) {
  return !fleet.nodes().empty() && std::ranges::all_of(fleet.nodes() | std::views::values, [&](const api::Node& node) {
    return !node.allocatable.empty() && !node.extended_capacity.contains(resource);
  });
}

std::string remedy_for_unknown_resource(const fleet::Fleet& fleet, const std::string& resource) {
  Vocabulary offered;
  for (const auto& [name, node] : fleet.nodes()) {
    for (const auto& [each, amount] : node.extended_capacity) offered.insert(each);
  }
  for (const auto& [name, device_class] : fleet.classes()) {
    if (!device_class.extended_resource.empty()) offered.insert(device_class.extended_resource);
  }
  if (const std::string hint = suggestion(resource, offered); !hint.empty())
    return "correct the resource's name" + hint;
  if (vendors::vendor_of_resource(resource) && lacks_gpu_nodes(fleet))
    return "no node shows any sign of a GPU: add one that has GPUs and their device plugin, or see why the autoscaler "
           "does not";
  const std::string others = offered.empty() ? ""
                                             : fmt::format("request one that is offered ({}), ",
                                                           join_some({offered.begin(), offered.end()}, ", ", 5));
  if (fleet.classes().empty()) return others + (others.empty() ? "" : "or ") + "run a device plugin for it";
  return fmt::format(
      "{}request the devices through a claim, or have DRA serve it by setting spec.extendedResourceName to {} in the "
      "devices' DeviceClass",
      others, resource);
}

void add_pod_claim(RequiredClaims& required, const fleet::Fleet& fleet, const api::Pod& pod,
                   const api::PodClaim& pod_claim) {
  const std::string& ns = pod.meta.ns;
  if (const api::Claim* claim = find_in(fleet.claims(), api::ObjectRef{ns, pod_claim.name})) {
    if (claim->reserved_for.size() >= most_consumers &&
        !find_by(claim->reserved_for, pod.meta.name, &api::Consumer::name)) {
      required.obstacles.push_back(
          {Cause::ClaimUnusable,
           fmt::format("claim {} is already reserved for {} pods, the most that Kubernetes allows", pod_claim.name,
                       most_consumers),
           "wait for one of those pods to finish, or use another claim"});
    }
    required.add(fleet, *claim);
  } else if (const auto* source = find_in(fleet.claim_templates(), api::ObjectRef{ns, pod_claim.from_template})) {
    required.add(fleet, *source);
    required.pending.back().awaits_creation = pod_claim.name.empty();
  } else if (!pod_claim.from_template.empty()) {
    required.obstacles.push_back(
        {Cause::MissingTemplate,
         fmt::format("there is no ResourceClaimTemplate {} in namespace {}", pod_claim.from_template, ns),
         "create it, or correct the name" +
             suggestion(pod_claim.from_template, names_in(fleet.claim_templates(), ns))});
  } else {
    const bool is_template = fleet.claim_templates().contains({ns, pod_claim.name});
    required.obstacles.push_back(
        {Cause::MissingClaim, fmt::format("there is no ResourceClaim {} in namespace {}", pod_claim.name, ns),
         is_template ? "a ResourceClaimTemplate has that name; in the pod, write resourceClaimTemplateName instead of "
                       "resourceClaimName"
                     : "create it, or correct the name" + suggestion(pod_claim.name, names_in(fleet.claims(), ns))});
  }
}

}  // namespace

void RequiredClaims::add(const fleet::Fleet& fleet, const api::Pod& pod) {
  std::set<std::string_view> seen;
  for (const api::PodClaim& pod_claim : pod.claims) {
    const bool is_repeat = !pod_claim.name.empty() && seen.contains(pod_claim.name);
    seen.insert(pod_claim.name);
    if (!is_repeat && (!pod_claim.extended || !pod.node.empty())) add_pod_claim(*this, fleet, pod, pod_claim);
  }
  if (!pod.node.empty()) return;
  for (const auto& [resource, amount] : pod.requests) {
    const api::DeviceClass* served_by = class_serving(fleet, resource);
    if (!served_by && api::is_extended_resource(resource) && is_offered_nowhere(fleet, resource)) {
      obstacles.push_back({Cause::MissingClass,
                           fmt::format("no node's device plugin and no DeviceClass offers the resource {}", resource),
                           remedy_for_unknown_resource(fleet, resource)});
    }
    if (!served_by) continue;
    const auto count =
        static_cast<std::int64_t>(std::min<Quantity::Nanos>(amount.nanos() / Quantity::nanos_per_unit, 1'000'000));
    pending.push_back({.label = "resource " + resource,
                       .requests = {{.name = "devices", .device_class = served_by->meta.name, .count = count}},
                       .extended_resource = resource});
  }
}

void RequiredClaims::add(const fleet::Fleet& fleet, const api::Claim& claim) {
  if (claim.meta.deleting) {
    obstacles.push_back({Cause::ClaimUnusable, fmt::format("claim {} is being deleted", claim.meta.name),
                         "create the claim again once the last pod that uses it is gone"});
  }
  if (claim.allocations.empty()) {
    add_pending_claim(*this, fleet,
                      {.label = "claim " + claim.meta.name,
                       .requests = *claim.requests,
                       .constraints = claim.constraints,
                       .object = &claim});
  } else {
    allocated.push_back(&claim);
  }
}

void RequiredClaims::add(const fleet::Fleet& fleet, const api::ClaimTemplate& claim_template) {
  add_pending_claim(*this, fleet,
                    {.label = "template " + claim_template.meta.name,
                     .requests = *claim_template.requests,
                     .constraints = claim_template.constraints,
                     .awaits_creation = true});
}

}  // namespace dray::scheduler
