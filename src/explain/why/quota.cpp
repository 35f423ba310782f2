#include "explain/why/quota.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/remedies.h"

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

/// Whether the workload lacks pods only until a quota has room or a person resumes it. A queue may hold any number of
/// Jobs, and admits them by a quota of its own.
bool competes_for_quota(const api::Workload& workload) {
  using enum api::Workload::State;
  return workload.state == Active || (workload.state == Suspended && workload.meta.label(kueue_queue_label).empty());
}

/// Adds all else that waits to be created in the namespace. Every command that raises a quota then sets the same
/// figures, and none undoes another.
QuotaCost with_rivals(QuotaCost cost, const Evidence& evidence, const std::string& ns, const api::Meta* asker) {
  for (const api::Pod* pod : in_namespace(evidence.fleet.pods(), ns)) {
    if (&pod->meta == asker || pod->phase == api::Phase::Finished || pod->meta.deleting) continue;
    scheduler::RequiredClaims claims;
    claims.add(evidence.fleet, *pod);
    cost.add_claims(claims.pending, 1);
  }
  for (const api::Workload* workload : all_workloads(evidence.fleet)) {
    if (&workload->meta != asker && workload->meta.ns == ns && competes_for_quota(*workload))
      cost.add_missing_pods(evidence, *workload);
  }
  return cost;
}

std::string command_to_raise(const api::Quota& quota, const QuotaCost& cost) {
  const auto raised = [&](const std::string& entry) {
    return fmt::format(R"("{}":"{}")", entry, (used_of(quota, entry) + Quantity::of(cost.amounts.at(entry))).text());
  };
  const std::string patch =
      fmt::format(R"({{"spec":{{"hard":{{{}}}}}}})", join(exceeded_entries(quota, cost), ",", raised));
  return fmt::format("{} -p {}", kubectl("patch", {api::Kind::Quota, quota.meta.ref()}), shell_word(patch));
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

void QuotaCost::add_missing_pods(const Evidence& evidence, const api::Workload& workload) {
  const std::size_t present = evidence.pods_of(workload).size();
  if (!workload.pod_template || present >= workload.wanted) return;
  scheduler::RequiredClaims claims;
  claims.add(evidence.fleet, *workload.pod_template);
  add_pods(*workload.pod_template, workload.wanted - present);
  add_claims(claims.pending, workload.wanted - present);
}

std::vector<Obstacle> quota_obstacles(const Evidence& evidence, const std::string& ns, const QuotaCost& cost,
                                      std::string_view needs, const api::Meta* asker) {
  std::vector<Obstacle> obstacles;
  for (const api::Quota* quota : in_namespace(evidence.fleet.quotas(), ns)) {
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
             command_to_raise(*quota, with_rivals(cost, evidence, ns, asker))});
  }
  return obstacles;
}

Obstacle creation_obstacle(std::string_view lead, std::string_view error, const api::ObjectId& owner) {
  const std::string message = error.empty() ? std::string(lead) : fmt::format("{}: {}", lead, error);
  if (api::is_about_quota(error)) {
    return {Cause::Quota, message,
            fmt::format("meet that quota or raise it (see: kubectl describe resourcequota -n {}); then {}",
                        shell_word(owner.ref.ns), how_to_retry(owner))};
  }
  return {Cause::NotCreated, message,
          fmt::format("correct what the API server refuses (see: kubectl events -n {} --types Warning); then {}",
                      shell_word(owner.ref.ns), how_to_retry(owner))};
}

std::string how_to_retry(api::Kind kind, std::span<const api::ObjectRef> owners) {
  const auto name_of_owner = [&](const api::ObjectRef& owner) {
    return shell_word(fmt::format("{}/{}", to_lower(api::info(kind).name), owner.name));
  };
  // Controllers back off for up to 1,000 s, and a change to a quota does not wake them. Any change to the owner does.
  return fmt::format(
      "wait up to 17 minutes for Kubernetes to try again; or, to have it try now, run: kubectl annotate {} -n {} "
      "--overwrite dray.dev/retried=$(date +%s)",
      join(owners, " ", name_of_owner), shell_word(owners.front().ns));
}

std::string how_to_retry(const api::ObjectId& owner) { return how_to_retry(owner.kind, {&owner.ref, 1}); }

}  // namespace dray::explain
