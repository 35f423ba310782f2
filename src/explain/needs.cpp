#include "explain/needs.h"

#include <ranges>

#include "base/lookup.h"

namespace dray::explain {
namespace {

constexpr std::size_t most_consumers = 256;

void add_need(Needs& needs, const fleet::Fleet& fleet, Need need) {
  for (const api::DeviceRequest& request : need.requests) {
    if (fleet.classes().contains(request.device_class)) continue;
    const auto names = fleet.classes() | std::views::keys;
    needs.obstacles.push_back(
        {Cause::MissingClass,
         fmt::format("{}, request {}: there is no DeviceClass {}", need.label, request.name, request.device_class),
         "create it, or correct the name" + suggestion(request.device_class, {names.begin(), names.end()})});
  }
  needs.open.push_back(std::move(need));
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
    const Quantity* amount = find_in(node.allocatable, resource);
    return !node.allocatable.empty() && (!amount || *amount == Quantity());
  });
}

void add_use(Needs& needs, const fleet::Fleet& fleet, const api::Pod& pod, const api::PodClaim& use) {
  const std::string& ns = pod.meta.ns;
  if (const api::Claim* claim = find_in(fleet.claims(), api::ObjectRef{ns, use.name})) {
    if (claim->reserved_for.size() >= most_consumers &&
        !find_by(claim->reserved_for, pod.meta.name, &api::Consumer::name)) {
      needs.obstacles.push_back(
          {Cause::ClaimUnusable,
           fmt::format("claim {} already has the {} users that a claim can have", use.name, most_consumers),
           "wait for one to finish, or use another claim"});
    }
    needs.add(fleet, *claim);
  } else if (const auto* source = find_in(fleet.claim_templates(), api::ObjectRef{ns, use.from_template})) {
    needs.add(fleet, *source);
  } else if (!use.from_template.empty()) {
    needs.obstacles.push_back(
        {Cause::MissingTemplate,
         fmt::format("there is no ResourceClaimTemplate {} in namespace {}", use.from_template, ns),
         "create it, or correct the name" + suggestion(use.from_template, names_in(fleet.claim_templates(), ns))});
  } else {
    const bool is_template = fleet.claim_templates().contains({ns, use.name});
    needs.obstacles.push_back(
        {Cause::MissingClaim, fmt::format("there is no ResourceClaim {} in namespace {}", use.name, ns),
         is_template ? "that is a template; write resourceClaimTemplateName"
                     : "create it, or correct the name" + suggestion(use.name, names_in(fleet.claims(), ns))});
  }
}

}  // namespace

void Needs::add(const fleet::Fleet& fleet, const api::Pod& pod) {
  std::set<std::string_view> seen;
  for (const api::PodClaim& use : pod.claims) {
    const bool is_repeat = !use.name.empty() && !seen.insert(use.name).second;
    if (!is_repeat && (!use.extended || !pod.node.empty())) add_use(*this, fleet, pod, use);
  }
  if (!pod.node.empty()) return;
  for (const auto& [resource, amount] : pod.requests) {
    const api::DeviceClass* served_by = class_serving(fleet, resource);
    if (!served_by && api::is_extended_resource(resource) && is_offered_nowhere(fleet, resource)) {
      obstacles.push_back({Cause::MissingClass,
                           fmt::format("no node's device plugin and no DeviceClass offers the resource {}", resource),
                           "ask through a claim instead, or give a DeviceClass that extendedResourceName"});
    }
    if (!served_by) continue;
    const auto count =
        static_cast<std::int64_t>(std::min<Quantity::Nanos>(amount.nanos() / Quantity::nanos_per_unit, 1'000'000));
    open.push_back({.label = "resource " + resource,
                    .requests = {{.name = "devices", .device_class = served_by->meta.name, .count = count}},
                    .extended_resource = resource});
  }
}

void Needs::add(const fleet::Fleet& fleet, const api::Claim& claim) {
  if (claim.meta.deleting) {
    obstacles.push_back({Cause::ClaimUnusable, fmt::format("claim {} is being deleted", claim.meta.name),
                         "create it anew once its last user has gone"});
  }
  if (claim.allocations.empty()) {
    add_need(*this, fleet, {"claim " + claim.meta.name, claim.requests, claim.constraints});
  } else {
    allocated.push_back(&claim);
  }
}

void Needs::add(const fleet::Fleet& fleet, const api::ClaimTemplate& claim_template) {
  add_need(*this, fleet, {"template " + claim_template.meta.name, claim_template.requests, claim_template.constraints});
}

}  // namespace dray::explain
