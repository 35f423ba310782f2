#include "explain/why/quota.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/why/evidence.h"

namespace dray::explain {
namespace {

using scheduler::Cause;
using scheduler::Obstacle;

Quantity::Nanos units(std::size_t count) { return static_cast<Quantity::Nanos>(count) * Quantity::nanos_per_unit; }

/// A quota charges allocationMode All as the largest claim, and alternatives as the largest of each class.
api::Named<std::size_t> devices_by_class(const scheduler::PendingClaim& claim) {
  std::map<std::pair<std::string_view, std::string>, std::size_t> by_request_and_class;
  for (const api::DeviceRequest& request : claim.requests) {
    std::size_t& most = by_request_and_class[{request.main_name(), request.device_class}];
    most = std::max(most, request.count ? static_cast<std::size_t>(*request.count) : scheduler::most_devices_per_claim);
  }
  api::Named<std::size_t> by_class;
  for (const auto& [key, count] : by_request_and_class) by_class[key.second] += count;
  return by_class;
}

Quantity used_of(const api::Quota& quota, const std::string& entry) {
  const Quantity* used = find_in(quota.used, entry);
  return used ? *used : Quantity();
}

/// The entries of the quota that the cost would exceed.
std::vector<std::string> exceeded_entries(const api::Quota& quota, const QuotaCost& cost) {
  std::vector<std::string> entries;
  for (const auto& [entry, amount] : cost.amounts) {
    const Quantity* hard = find_in(quota.hard, entry);
    if (hard && amount > 0 && used_of(quota, entry).nanos() + amount > hard->nanos()) entries.push_back(entry);
  }
  return entries;
}

QuotaCost with_rival_claims(QuotaCost cost, const fleet::Fleet& fleet, const std::string& ns, const api::Pod* asker) {
  for (const api::Pod* pod : in_namespace(fleet.pods(), ns)) {
    if (pod == asker || pod->phase == api::Phase::Finished || pod->meta.deleting) continue;
    scheduler::RequiredClaims claims;
    claims.add(fleet, *pod);
    cost.add_claims(claims.pending, 1);
  }
  return cost;
}

std::string command_to_raise(const api::Quota& quota, const QuotaCost& cost) {
  const auto raised = [&](const std::string& entry) {
    return fmt::format(R"("{}":"{}")", entry, (used_of(quota, entry) + Quantity::of(cost.amounts.at(entry))).text());
  };
  return fmt::format(R"(kubectl patch resourcequota {} -n {} -p '{{"spec":{{"hard":{{{}}}}}}}')", quota.meta.name,
                     quota.meta.ns, join(exceeded_entries(quota, cost), ",", raised));
}

}  // namespace

void QuotaCost::add_pods(const api::Pod& pod, std::size_t count) {
  amounts["pods"] += units(count);
  amounts["count/pods"] += units(count);
  for (const auto& [resource, amount] : pod.requests) {
    const Quantity::Nanos total = amount.nanos() * static_cast<Quantity::Nanos>(count);
    amounts["requests." + resource] += total;
    if (!api::is_extended_resource(resource)) amounts[resource] += total;
  }
}

void QuotaCost::add_claims(std::span<const scheduler::PendingClaim> claims, std::size_t count) {
  for (const scheduler::PendingClaim& claim : claims) {
    if (!claim.awaits_creation) continue;
    amounts["count/resourceclaims.resource.k8s.io"] += units(count);
    for (const auto& [device_class, devices] : devices_by_class(claim))
      amounts[device_class + ".deviceclass.resource.k8s.io/devices"] += units(devices * count);
  }
}

std::vector<Obstacle> quota_obstacles(const fleet::Fleet& fleet, const std::string& ns, const QuotaCost& cost,
                                      std::string_view needs, const api::Pod* asker) {
  std::vector<Obstacle> obstacles;
  for (const api::Quota* quota : in_namespace(fleet.quotas(), ns)) {
    const std::vector<std::string> entries = exceeded_entries(*quota, cost);
    if (quota->has_scopes || entries.empty()) continue;
    const auto figures = [&](const std::string& entry) {
      return fmt::format("{} of {} {} left; {} {}",
                         std::max(Quantity(), quota->hard.at(entry) - used_of(*quota, entry)).text(),
                         quota->hard.at(entry).text(), entry, needs, Quantity::of(cost.amounts.at(entry)).text());
    };
    obstacles.push_back(
        {Cause::Quota,
         fmt::format("ResourceQuota {} has {}", quota->meta.name, join(entries, "; and it has ", figures)),
         "use less in the namespace, or raise the quota; Kubernetes then tries again within 17 minutes. To make room "
         "for all that wait, run: " +
             command_to_raise(*quota, with_rival_claims(cost, fleet, ns, asker))});
  }
  return obstacles;
}

Obstacle creation_obstacle(std::string_view lead, std::string_view error, const api::ObjectId& owner) {
  const std::string message = error.empty() ? std::string(lead) : fmt::format("{}: {}", lead, error);
  if (api::is_about_quota(error)) {
    return {Cause::Quota, message,
            fmt::format("meet that quota or raise it (see: kubectl describe resourcequota -n {}); then {}",
                        owner.ref.ns, how_to_retry(owner))};
  }
  return {Cause::NotCreated, message,
          fmt::format("correct what the API server refuses (see: kubectl events -n {} --types Warning); then {}",
                      owner.ref.ns, how_to_retry(owner))};
}

std::string how_to_retry(const api::ObjectId& owner) {
  // Controllers back off for up to 1,000 s, and a change to a quota does not wake them. Any change to the owner does.
  return fmt::format(
      "wait up to 17 minutes for Kubernetes to try again; or, to have it try now, run: kubectl annotate {}/{} -n {} "
      "--overwrite dray.dev/retried=$(date +%s)",
      to_lower(api::info(owner.kind).name), owner.ref.name, owner.ref.ns);
}

}  // namespace dray::explain
