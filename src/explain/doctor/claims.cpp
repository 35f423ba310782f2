// Checks on allocated claims, and on the pods that use claims.

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/checks.h"
#include "plan/drain/drain.h"
#include "scheduler/required_claims.h"

namespace dray::explain {
namespace {

constexpr Code device_gone{"DeviceGone", Severity::Fault};
constexpr Code allocated_twice{"DeviceAllocatedTwice", Severity::Fault};
constexpr Code overcommitted{"Overcommitted", Severity::Fault};
constexpr Code claim_leaked{"ClaimLeaked", Severity::Fault};
constexpr Code pod_stuck{"PodStuckTerminating", Severity::Fault};

std::string holders_of(const fleet::Fleet& fleet, const api::DeviceKey& device) {
  std::vector<std::string> names;
  for (const api::Claim* claim : fleet.claims_on(device)) names.push_back(claim->meta.ref().text());
  return join_some(std::move(names), ", ", 5);
}

void check_device(CheckContext& context, const fleet::Pool& pool, const fleet::Device& device) {
  const auto report = [&](Code code, std::string evidence, std::string_view remedy) {
    context.report({code, "device " + device.key.text(), device.node, std::move(evidence),
                    fmt::format("{} (see: dray who {})", remedy, device.key.short_text())});
  };
  const std::string holders = holders_of(context.fleet, device.key);
  if (!device.published && pool.complete)
    report(device_gone, "its driver no longer publishes it, but it is still allocated to " + holders,
           "check the hardware, and move the pods");
  const auto allocations = context.fleet.allocations_of(device.key);
  if (allocations.size() > 1 && !std::ranges::all_of(allocations, &api::Allocation::is_share)) {
    report(allocated_twice, "it cannot be shared, but is allocated to several claims: " + holders,
           "delete all but one of the pods, without --force");
  } else if (device.published && device.published->shareable) {
    for (const auto& [name, left] : fleet::room_on(context.fleet, device.key, *device.published)) {
      if (left < Quantity())
        report(overcommitted, fmt::format("its shares take {} more {} than it has", (Quantity() - left).text(), name),
               "move one of the pods");
    }
  }
}

/// Why an allocated claim should have been released; empty if a pod or another consumer still needs it.
std::string why_leaked(const fleet::Fleet& fleet, const api::Claim& claim) {
  const auto is_alive = [](const api::Pod* pod) { return pod->phase != api::Phase::Finished; };
  if (std::ranges::any_of(fleet.pods_naming(claim.meta.ref()), is_alive)) return "";
  for (const api::Consumer& consumer : claim.reserved_for) {
    const api::Pod* pod = find_in(fleet.pods(), api::ObjectRef{claim.meta.ns, consumer.name});
    if (!consumer.is_pod() || (pod && api::same_uid(pod->meta.uid, consumer.uid) && is_alive(pod))) return "";
  }
  if (claim.reserved_for.empty()) return "it is reserved for nobody";
  return "it is reserved only for pods that are gone or have finished: " +
         join(claim.reserved_for, ", ", &api::Consumer::name);
}

}  // namespace

void check_allocations(CheckContext& context) {
  for (const auto& [key, pool] : context.fleet.dra_pools()) {
    for (const api::DeviceKey& claimed : context.fleet.claimed_in(key))
      check_device(context, pool, *pool.find(claimed.name));
    const auto overdrawn = fleet::Counters(context.fleet, pool.current).overdrawn();
    if (overdrawn.empty()) continue;
    context.report({overcommitted, "pool " + key.text(), pool.node,
                    "its allocated devices overlap: together they consume more than the pool has of counter " +
                        join_some(overdrawn, ", ", 3),
                    "move the pods off one of the overlapping devices (see: dray get)"});
  }
}

void check_leaks(CheckContext& context) {
  for (const auto& [ref, claim] : context.fleet.claims()) {
    const std::string why = claim.allocations.empty() ? "" : why_leaked(context.fleet, claim);
    if (why.empty()) continue;
    if (!context.provenance.taken) {  // Files may hold only some of the pods.
      if (!scheduler::names_in(context.fleet.pods(), ref.ns).empty()) {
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
    context.report({claim_leaked, "ResourceClaim/" + ref.text(), claim.node,
                    fmt::format("it holds {}, but {}", devices, why),
                    fmt::format("check kube-controller-manager, which should release the claim; or run: kubectl delete "
                                "resourceclaim -n {} {}",
                                ref.ns, ref.name)});
  }
}

void check_pods(CheckContext& context) {
  for (const auto& [ref, pod] : context.fleet.pods()) {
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
    const api::Node* node = find_in(context.fleet.nodes(), pod.node);
    std::string remedy = "look at its finalizers, and at the kubelet's and the driver's logs";
    if (context.fleet.pools().at(device.pool).current.empty())
      remedy = "bring back the DRA driver, which kubelet needs to release the device";
    if (node && !node->ready) remedy = "bring back its node, which is not ready";
    context.report(
        {pod_stuck, "Pod/" + ref.text(), pod.node,
         fmt::format("its grace period ended {} ago, and it still holds {}",
                     format_age(context.now - *pod.meta.deleting), device.short_text()),
         remedy + "; do not force-delete the pod, or another pod may get the device while this one still runs"});
  }
}

}  // namespace dray::explain
