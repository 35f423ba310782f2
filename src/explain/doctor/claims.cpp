// Checks on allocated claims, and on the pods that use claims.

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/checks.h"
#include "explain/doctor/driver_pod.h"
#include "explain/doctor/remedies.h"
#include "fleet/capacity.h"
#include "fleet/device_plugins.h"
#include "fleet/view.h"
#include "plan/drain/drain.h"
#include "scheduler/required_claims.h"

namespace dray::explain {
namespace {

constexpr Code device_gone{"DeviceGone", Severity::Fault};
constexpr Code allocated_twice{"DeviceAllocatedTwice", Severity::Fault};
constexpr Code overcommitted{"Overcommitted", Severity::Fault};
constexpr Code claim_leaked{"ClaimLeaked", Severity::Fault};
constexpr Code pod_stuck{"PodStuckTerminating", Severity::Fault};
constexpr std::string_view pod_not_started = "PodNotStarted";

constexpr Duration usual_time_to_start = std::chrono::minutes(5);
/// Kubelet may report a pod's sandbox only once it has pulled the first image, and GPU images are large.
constexpr Duration longest_time_to_prepare = std::chrono::minutes(30);

std::optional<Time> allocation_time_of(const api::Claim* claim) {
  return claim->allocated_at ? claim->allocated_at : claim->meta.created;
}

std::string holders_of(const fleet::Fleet& fleet, const api::DeviceKey& device) {
  std::vector<std::string> names;
  for (const api::Claim* claim : fleet.claims_on(device)) names.push_back(claim->meta.ref().text());
  return join_some(std::move(names), ", ", 5);
}

/// The claims that occupy the device, the one that has had it longest first.
std::vector<const api::Claim*> claims_by_age_on(const fleet::Fleet& fleet, const api::DeviceKey& device) {
  std::vector<const api::Claim*> claims = fleet.claims_on(device);
  std::erase_if(claims, [&](const api::Claim* claim) {
    return std::ranges::none_of(
        claim->allocations, [&](const api::Allocation& each) { return each.device == device && !each.admin_access; });
  });
  std::ranges::stable_sort(claims, {}, allocation_time_of);
  return claims;
}

void check_device(CheckContext& context, const fleet::Pool& pool, const fleet::Device& device) {
  const auto report = [&](Code code, std::string evidence, Remedy remedy) {
    remedy.advice += fmt::format(" (see: dray who {})", shell_word(device.key.short_text()));
    context.report(code, "device " + device.key.text(), device.node, std::move(evidence), std::move(remedy));
  };
  const std::string holders = holders_of(context.fleet, device.key);
  if (!device.published && pool.complete && !fleet::is_unlisted_while_in_use(context.fleet, device)) {
    report(device_gone, "its driver no longer publishes it, but it is still allocated to " + holders,
           remedy_by_deleting_pods(context, context.fleet.claims_on(device.key),
                                   "have the hardware checked, and delete the pods so that they get other devices"));
  }
  const auto allocations = context.fleet.allocations_of(device.key);
  if (allocations.empty()) return;
  const auto claims = claims_by_age_on(context.fleet, device.key);
  if (allocations.size() > 1 && !std::ranges::all_of(allocations, &api::Allocation::is_share)) {
    report(
        allocated_twice, "it cannot be shared, but is allocated to several claims: " + holders,
        remedy_by_deleting_pods(context, std::span(claims).subspan(1), "delete the pods of all but the first claim"));
  } else if (device.published && device.published->shareable) {
    for (const auto& [name, left] : fleet::room_on(context.fleet, device.key, *device.published)) {
      if (left < Quantity())
        report(overcommitted, fmt::format("its shares take {} more {} than it has", (Quantity() - left).text(), name),
               remedy_by_deleting_pods(context, std::span(claims).last(1), "delete the pods of the latest share"));
    }
  }
}

/// The claims that came when the pool's counters no longer had room for their devices.
std::vector<const api::Claim*> claims_past_the_counters_of(const fleet::Fleet& fleet, const fleet::Pool& pool) {
  std::vector<std::pair<const api::Claim*, const api::Device*>> held;
  for (const api::DeviceKey& key : fleet.claimed_in(pool.key)) {
    const auto claims = claims_by_age_on(fleet, key);
    const api::Device* device = pool.find(key.name)->published.get();
    if (device && !claims.empty()) held.emplace_back(claims.front(), device);
  }
  std::ranges::stable_sort(held, {}, [](const auto& entry) { return allocation_time_of(entry.first); });
  fleet::Counters counters(pool.current);
  std::vector<const api::Claim*> late;
  for (const auto& [claim, device] : held) {
    const auto draws = counters.draws_of(*device);
    if (counters.cover(draws)) {
      counters.take(draws);
    } else {
      late.push_back(claim);
    }
  }
  return late;
}

/// Why an allocated claim should have been released; empty if a pod or another consumer still needs it.
std::string why_leaked(const fleet::Fleet& fleet, const api::Claim& claim) {
  const auto is_alive = [](const api::Pod* pod) { return pod->phase != api::Phase::Finished; };
  // The scheduler gives a claim that is being deleted to no further pod, so one that waits for it waits in vain.
  const auto may_use_it = [&](const api::Pod* pod) {
    return is_alive(pod) && (!claim.meta.deleting || !pod->node.empty());
  };
  if (std::ranges::any_of(fleet.pods_naming(claim.meta.ref()), may_use_it)) return "";
  for (const api::Consumer& consumer : claim.reserved_for) {
    const api::Pod* pod = find_in(fleet.pods(), api::ObjectRef{claim.meta.ns, consumer.name});
    if (!consumer.is_pod() || (pod && api::same_uid(pod->meta.uid, consumer.uid) && is_alive(pod))) return "";
  }
  const std::string state = claim.meta.deleting ? "it is being deleted, and is " : "it is ";
  if (claim.reserved_for.empty()) return state + "reserved for nobody";
  return state + "reserved only for pods that are gone or have finished: " +
         join(claim.reserved_for, ", ", &api::Consumer::name);
}

/// Does what kube-controller-manager should have done. `kubectl delete` would wait for that too, through the finalizer.
std::string command_to_release(const api::Claim& claim) {
  const api::ObjectId id{api::Kind::Claim, claim.meta.ref()};
  // With the version, the server refuses the command once a new pod has the claim.
  const std::string version =
      claim.meta.resource_version.empty()
          ? ""
          : fmt::format(R"("metadata":{{"resourceVersion":"{}"}},)", claim.meta.resource_version);
  std::string command =
      kubectl_patch(id, "{" + version + R"("status":{"allocation":null,"reservedFor":null,"devices":null}})") +
      " --subresource=status";
  if (!claim.meta.deleting) return command;
  return fmt::format(
      "{} && {} -p '{}'", command, kubectl("patch", id),
      R"({"metadata":{"$deleteFromPrimitiveList/finalizers":["resource.kubernetes.io/delete-protection"]}})");
}

Remedy remedy_for_stuck_pod(const CheckContext& context, const api::Pod& pod, const api::PoolKey& pool) {
  const api::Node* node = find_in(context.fleet.nodes(), pod.node);
  Remedy remedy{fmt::format("look at its finalizers, and at the kubelet's and the driver's logs (see: {})",
                            kubectl("describe", {api::Kind::Pod, pod.meta.ref()}))};
  if (node && !node->ready) {
    remedy = remedy_for_driver(context, pool.driver, pod.node);
  } else if (context.fleet.pools().at(pool).current.empty()) {
    remedy = remedy_for_driver(context, pool.driver, pod.node);
    remedy.advice.insert(0, "bring back the DRA driver, which kubelet needs to release the device: ");
  }
  remedy.advice.insert(
      0, "do not force-delete the pod, or another may get the device while this one still runs; instead, ");
  return remedy;
}

/// The devices that a pod has been given, by name or, behind a device plugin, as a count.
std::vector<std::string> devices_held_by(const fleet::Fleet& fleet, const api::Pod& pod) {
  std::vector<std::string> held;
  scheduler::RequiredClaims claims;
  claims.add(fleet, pod);
  for (const api::Claim* claim : claims.allocated) {
    for (const api::Allocation& allocation : claim->allocations) {
      if (!allocation.admin_access) held.push_back(allocation.device.short_text());
    }
  }
  for (const fleet::PluginRequest& request : fleet::plugin_requests_of(pod)) {
    if (request.vendor) held.push_back(request.text());
  }
  return held;
}

void check_start_of(CheckContext& context, const api::Pod& pod) {
  if (pod.phase != api::Phase::Pending || pod.meta.deleting || !pod.bound_at) return;
  const Duration waited = context.now - *pod.bound_at;
  if (waited < usual_time_to_start) return;
  std::vector<std::string> held = devices_held_by(context.fleet, pod);
  if (held.empty()) return;
  // With a sandbox the node has done its part, and the pod's own init containers may take any time.
  const bool is_prepared = pod.startup && pod.startup->has_sandbox;
  const Severity severity = is_prepared || waited < longest_time_to_prepare ? Severity::Warning : Severity::Fault;
  const std::string reason = pod.startup ? pod.startup->waiting_reason : "";
  context.report(
      {{pod_not_started, severity},
       "Pod/" + pod.meta.ref().text(),
       pod.node,
       fmt::format("it was placed on node {} {} ago and holds {}, but has not started{}", pod.node, format_age(waited),
                   join_some(std::move(held), ", ", 3), reason.empty() ? "" : "; kubelet says: " + reason),
       fmt::format("unless it only pulls images or runs init containers, correct what kubelet waits for "
                   "(see: dray why {})",
                   shell_word("pod/" + pod.meta.ref().text()))});
}

}  // namespace

void check_allocations(CheckContext& context) {
  for (const auto& [key, pool] : context.fleet.dra_pools()) {
    for (const api::DeviceKey& claimed : context.fleet.claimed_in(key))
      check_device(context, pool, *pool.find(claimed.name));
    const auto overdrawn = fleet::Counters(context.fleet, pool.current).overdrawn();
    if (overdrawn.empty()) continue;
    context.report(overcommitted, "pool " + key.text(), pool.node,
                   "its allocated devices overlap: together they consume more than the pool has of counter " +
                       join_some(overdrawn, ", ", 3),
                   remedy_by_deleting_pods(context, claims_past_the_counters_of(context.fleet, pool),
                                           "delete the pods that got an overlapping device last"));
  }
}

void check_leaks(CheckContext& context) {
  for (const auto& [ref, claim] : context.fleet.claims()) {
    const std::string why = claim.allocations.empty() ? "" : why_leaked(context.fleet, claim);
    if (why.empty()) continue;
    if (!context.provenance.taken) {  // Files may hold only some of the pods.
      if (claim.meta.deleting || !scheduler::names_in(context.fleet.pods(), ref.ns).empty()) {
        context.report({{claim_leaked.name, Severity::Warning},
                        "ResourceClaim/" + ref.text(),
                        claim.node,
                        "the claim is allocated, but according to these files " + why,
                        "the files may lack some pods; to be sure, run dray doctor on the cluster"});
      }
      continue;
    }
    const std::string devices =
        join(claim.allocations, ", ", [](const api::Allocation& each) { return each.device.short_text(); });
    context.report(
        {claim_leaked, "ResourceClaim/" + ref.text(), claim.node, fmt::format("it holds {}, but {}", devices, why),
         "kube-controller-manager should have released the claim, so check that it runs; or release it yourself",
         command_to_release(claim)});
  }
}

void check_pods(CheckContext& context) {
  for (const auto& [ref, pod] : context.fleet.pods()) {
    check_start_of(context, pod);
    if (pod.claims.empty() || pod.phase == api::Phase::Finished) continue;
    scheduler::RequiredClaims claims;
    claims.add(context.fleet, pod);
    for (const scheduler::Obstacle& obstacle : claims.obstacles) {
      const bool is_missing = obstacle.cause == scheduler::Cause::MissingClaim ||
                              (obstacle.cause == scheduler::Cause::MissingTemplate && context.provenance.taken);
      if (is_missing && pod.phase == api::Phase::Pending)
        context.report({reference_missing, "Pod/" + ref.text(), "", obstacle.message, obstacle.remedy});
    }
    if (!pod.meta.deleting || context.now < *pod.meta.deleting + plan::stuck_after || claims.allocated.empty())
      continue;
    const api::DeviceKey& device = claims.allocated.front()->allocations.front().device;
    context.report(pod_stuck, "Pod/" + ref.text(), pod.node,
                   fmt::format("its grace period ended {} ago, and it still holds {}",
                               format_age(context.now - *pod.meta.deleting), device.short_text()),
                   remedy_for_stuck_pod(context, pod, device.pool));
  }
}

}  // namespace dray::explain
