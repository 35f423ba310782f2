// Bugs of some Kubernetes versions, each reported only where something in the cluster would run into it.

#include <algorithm>
#include <array>
#include <set>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/checks.h"

namespace dray::explain {
namespace {

using scheduler::DeviceInfo;

/// The names of the objects that would run into a bug.
using AffectedObjects = std::vector<std::string>;

struct KnownBug {
  std::string_view code;
  bool is_present;
  std::string_view description;
  std::string_view remedy;
  AffectedObjects (*find_affected)(const CheckContext&);
};

template <class Predicate>
AffectedObjects claims_with_request(const CheckContext& context, Predicate predicate) {
  AffectedObjects affected;
  for (const ClaimOrTemplate& claim : claims_and_templates_in(context.fleet)) {
    const auto is_affected = [&](const api::DeviceRequest& request) { return predicate(claim, request); };
    if (std::ranges::any_of(claim.requests, is_affected)) affected.push_back(claim.id.text());
  }
  return affected;
}

template <class Predicate>
AffectedObjects devices_with(const CheckContext& context, Predicate predicate) {
  AffectedObjects affected;
  for (const DeviceInfo& device : context.snapshot.devices()) {
    if (predicate(device)) affected.push_back(device.key.text());
  }
  return affected;
}

bool is_evicting(const fleet::AppliedTaint& applied) { return applied.taint.effect == api::Effect::NoExecute; }

AffectedObjects tolerating_eviction(const CheckContext& context) {
  return claims_with_request(context, [](const ClaimOrTemplate&, const api::DeviceRequest& request) {
    return std::ranges::any_of(request.tolerations, [](const api::Toleration& each) {
      return each.effect.value_or(api::Effect::NoExecute) == api::Effect::NoExecute;
    });
  });
}

AffectedObjects tolerating_without_effect(const CheckContext& context) {
  return claims_with_request(context, [](const ClaimOrTemplate&, const api::DeviceRequest& request) {
    const auto effect = &api::Toleration::effect;
    return find_by(request.tolerations, std::nullopt, effect) &&
           !find_by(request.tolerations, api::Effect::NoExecute, effect);
  });
}

AffectedObjects extended_resource_pods_to_evict(const CheckContext& context) {
  AffectedObjects affected;
  for (const DeviceInfo& device : context.snapshot.devices()) {
    for (const fleet::ClaimUse& use : device.uses) {
      const api::PodClaim* pod_claim =
          use.pod ? find_by(use.pod->claims, use.claim->meta.name, &api::PodClaim::name) : nullptr;
      if (pod_claim && pod_claim->extended && std::ranges::any_of(device.taints, is_evicting))
        affected.push_back("Pod/" + use.pod->meta.ref().text());
    }
  }
  return affected;
}

AffectedObjects asking_for_distinct(const CheckContext& context) {
  return claims_with_request(context, [](const ClaimOrTemplate& each, const api::DeviceRequest&) {
    return std::ranges::any_of(each.constraints, &api::Constraint::distinct);
  });
}

AffectedObjects shareable_not_first_in_slice(const CheckContext& context) {
  return devices_with(context,
                      [](const DeviceInfo& device) { return device.spec->shareable && device.index_in_slice > 0; });
}

AffectedObjects asking_for_all(const CheckContext& context) {
  return claims_with_request(context,
                             [](const ClaimOrTemplate&, const api::DeviceRequest& request) { return !request.count; });
}

AffectedObjects asking_for_all_in_later_alternative(const CheckContext& context) {
  return claims_with_request(context, [](const ClaimOrTemplate& each, const api::DeviceRequest& request) {
    return !request.count && find_by(each.requests, request.main_name(), &api::DeviceRequest::main_name) != &request;
  });
}

AffectedObjects asking_for_all_with_counters(const CheckContext& context) {
  const bool has_counters = std::ranges::any_of(context.snapshot.devices(),
                                                [](const DeviceInfo& device) { return !device.counter_draws.empty(); });
  return has_counters ? asking_for_all(context) : AffectedObjects{};
}

/// The tainted devices whose counters an untainted device needs too.
AffectedObjects tainted_sharing_counters_with_untainted(const CheckContext& context) {
  std::set<std::pair<const scheduler::PoolInfo*, std::size_t>> needed;
  for (const DeviceInfo& device : context.snapshot.devices()) {
    for (const auto& draw : device.counter_draws) {
      if (device.taints.empty() && !device.hidden_by_overlay) needed.emplace(device.pool, draw.counter);
    }
  }
  return devices_with(context, [&](const DeviceInfo& device) {
    return !device.taints.empty() && std::ranges::any_of(device.counter_draws, [&](const auto& draw) {
      return needed.contains({device.pool, draw.counter});
    });
  });
}

AffectedObjects rules_with_removed_fields(const CheckContext& context) {
  AffectedObjects affected;
  for (const auto& [name, rule] : context.fleet.rules()) {
    if (rule.selector.needs_cel()) affected.push_back("DeviceTaintRule/" + name);
  }
  return affected;
}

auto known_bugs(api::KubernetesVersion version) {
  return std::to_array<KnownBug>({
      {"BugAllOfNothing", version.mode_all_accepts_no_devices(),
       "a request with allocationMode All succeeds on a node that has no matching device",
       "restrict the pod to nodes that have the devices, with a nodeSelector", asking_for_all},
      {"BugTolerationsDropped", version.eviction_ignores_tolerations(),
       "a NoExecute taint from a driver or a DeviceTaintRule evicts even the pods that tolerate it",
       "use dray taint, which honours tolerations, or upgrade to 1.35", tolerating_eviction},
      {"BugTolerationNeedsEffect", version.eviction_needs_toleration_effect(),
       "a toleration without an effect does not keep Kubernetes from evicting the pod",
       "add a toleration with the effect NoExecute", tolerating_without_effect},
      {"BugExtendedResourceNotEvicted", version.eviction_misses_extended_resources(),
       "Kubernetes does not evict pods that have a tainted device through an extended resource", "use dray drain",
       extended_resource_pods_to_evict},
      {"BugDistinctIgnored", version.distinct_attribute_ignores_values(),
       "the scheduler does not enforce distinctAttribute",
       "use one request with a selector for each value, or upgrade to 1.35", asking_for_distinct},
      {"BugWrongCapacity", version.checks_capacity_of_wrong_device(),
       "the scheduler rejects a shared device when the first device in its ResourceSlice is full", "upgrade to 1.35",
       shareable_not_first_in_slice},
      {"BugAllInLaterAlternative", version.mode_all_fails_in_later_alternative(),
       "allocationMode All works only in the first alternative of firstAvailable",
       "put that alternative first, or upgrade to 1.36", asking_for_all_in_later_alternative},
      {"BugAllWithCounters", version.mode_all_may_crash_on_counters(),
       "before 1.35.6 and 1.36.2, allocationMode All on devices with shared counters crashes the scheduler",
       "run one of those patch releases or a later one", asking_for_all_with_counters},
      {"BugCountersLeak", version.leaks_counters_of_tainted_devices(),
       "the scheduler counts a tainted device's shared counters as used, so healthy partitions beside it may go unused",
       "add a selector to the requests that leaves out the tainted device", tainted_sharing_counters_with_untainted},
      {"BugRuleWidensOnUpgrade", version.rules_widen_on_upgrade(),
       "an upgrade to 1.35 drops the class and CEL selectors of a DeviceTaintRule, which then matches more devices, or "
       "all",
       "before upgrading, replace the rule with a DeviceTaint", rules_with_removed_fields},
  });
}

}  // namespace

void check_known_bugs(CheckContext& context) {
  const api::KubernetesVersion version = context.snapshot.version();
  for (const KnownBug& bug : known_bugs(version)) {
    if (!bug.is_present) continue;
    AffectedObjects affected = bug.find_affected(context);
    if (affected.empty()) continue;
    context.report({{bug.code, Severity::Warning},
                    "Kubernetes " + version.text(),
                    "",
                    fmt::format("{}; this affects {}", bug.description, join_some(std::move(affected), ", ", 3)),
                    std::string(bug.remedy)});
  }
}

}  // namespace dray::explain
