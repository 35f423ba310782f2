// Bugs of some Kubernetes versions, each reported only where something in the cluster would run into it.

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/checks.h"

namespace dray::explain {
namespace {

/// The names of the objects that would be hit.
using Victims = std::vector<std::string>;

struct Bug {
  std::string_view code;
  int first_minor;
  int last_minor;
  std::string_view what;
  std::string_view remedy;
  Victims (*victims)(const Examination&);
};

constexpr int unfixed = 1000;

template <class Predicate>
Victims requesters_with(const Examination& exam, Predicate predicate) {
  Victims victims;
  for (const Requester& requester : requesters_in(exam.fleet)) {
    const auto is_hit = [&](const api::DeviceRequest& request) { return predicate(requester, request); };
    if (std::ranges::any_of(requester.requests, is_hit)) victims.push_back(requester.id.text());
  }
  return victims;
}

template <class Predicate>
Victims offers_with(const Examination& exam, Predicate predicate) {
  Victims victims;
  for (const Offer& offer : exam.supply.offers()) {
    if (predicate(offer)) victims.push_back(offer.key.text());
  }
  return victims;
}

bool is_evicting(const fleet::AppliedTaint& applied) { return applied.taint.effect == api::Effect::NoExecute; }

Victims tolerating_eviction(const Examination& exam) {
  return requesters_with(exam, [](const Requester&, const api::DeviceRequest& request) {
    return std::ranges::any_of(request.tolerations, [](const api::Toleration& each) {
      return each.effect.value_or(api::Effect::NoExecute) == api::Effect::NoExecute;
    });
  });
}

Victims tolerating_without_effect(const Examination& exam) {
  return requesters_with(exam, [](const Requester&, const api::DeviceRequest& request) {
    const auto effect = &api::Toleration::effect;
    return find_by(request.tolerations, std::nullopt, effect) &&
           !find_by(request.tolerations, api::Effect::NoExecute, effect);
  });
}

Victims extended_under_eviction(const Examination& exam) {
  Victims victims;
  for (const Offer& offer : exam.supply.offers()) {
    for (const fleet::User& user : offer.users) {
      const api::PodClaim* use =
          user.pod ? find_by(user.pod->claims, user.claim->meta.name, &api::PodClaim::name) : nullptr;
      if (use && use->extended && std::ranges::any_of(offer.taints, is_evicting))
        victims.push_back("Pod/" + user.pod->meta.ref().text());
    }
  }
  return victims;
}

Victims asking_for_distinct(const Examination& exam) {
  return requesters_with(exam, [](const Requester& each, const api::DeviceRequest&) {
    return std::ranges::any_of(each.constraints, &api::Constraint::distinct);
  });
}

Victims shared_beside_others(const Examination& exam) {
  return offers_with(exam, [](const Offer& offer) { return offer.device->shareable && offer.place > 0; });
}

Victims asking_for_all(const Examination& exam) {
  return requesters_with(exam, [](const Requester&, const api::DeviceRequest& request) { return !request.count; });
}

Victims asking_for_all_later(const Examination& exam) {
  return requesters_with(exam, [](const Requester& each, const api::DeviceRequest& request) {
    return !request.count && find_by(each.requests, request.main_name(), &api::DeviceRequest::main_name) != &request;
  });
}

Victims asking_for_all_with_counters(const Examination& exam) {
  const bool has_counters =
      std::ranges::any_of(exam.supply.offers(), [](const Offer& offer) { return !offer.draws.empty(); });
  return has_counters ? asking_for_all(exam) : Victims{};
}

/// A tainted device whose counters an untainted one needs too.
Victims tainted_beside_untainted(const Examination& exam) {
  std::set<std::pair<const Stock*, std::size_t>> needed;
  for (const Offer& offer : exam.supply.offers()) {
    for (const auto& draw : offer.draws) {
      if (offer.taints.empty() && !offer.withheld) needed.emplace(offer.stock, draw.counter);
    }
  }
  return offers_with(exam, [&](const Offer& offer) {
    return !offer.taints.empty() && std::ranges::any_of(offer.draws, [&](const auto& draw) {
      return needed.contains({offer.stock, draw.counter});
    });
  });
}

Victims rules_with_removed_fields(const Examination& exam) {
  Victims victims;
  for (const auto& [name, rule] : exam.fleet.rules()) {
    if (rule.selector.needs_cel()) victims.push_back("DeviceTaintRule/" + name);
  }
  return victims;
}

constexpr auto bugs = std::to_array<Bug>({
    {"BugAllOfNothing", 32, 32, "a request for all devices succeeds on a node that has none",
     "keep the pod to the right nodes with a nodeSelector", asking_for_all},
    {"BugTolerationsDropped", 33, 34,
     "Kubernetes evicts for a driver's or a rule's NoExecute taint even pods that tolerate it",
     "use dray taint, which honours them, or upgrade to 1.35", tolerating_eviction},
    {"BugTolerationNeedsEffect", 35, unfixed, "a toleration without an effect does not keep Kubernetes from evicting",
     "add one with effect NoExecute", tolerating_without_effect},
    {"BugExtendedResourceNotEvicted", 34, unfixed,
     "Kubernetes does not evict pods that have a tainted device through an extended resource", "use dray drain",
     extended_under_eviction},
    {"BugDistinctIgnored", 34, 34, "the scheduler does not enforce distinctAttribute",
     "use one request with a selector for each value, or upgrade to 1.35", asking_for_distinct},
    {"BugWrongCapacity", 34, 34, "the scheduler turns a shared device down when the first one in its slice is full",
     "upgrade to 1.35", shared_beside_others},
    {"BugAllInLaterAlternative", 33, 35, "mode All works only in the first alternative of firstAvailable",
     "reorder them, or upgrade to 1.36", asking_for_all_later},
    {"BugAllWithCounters", 35, 36,
     "before 1.35.6 and 1.36.2, mode All on devices with shared counters crashes the scheduler",
     "run one of those patch releases or a later one", asking_for_all_with_counters},
    {"BugCountersLeak", 33, unfixed,
     "the scheduler counts a tainted device's shared counters as spent, so healthy partitions beside it may go unused",
     "have requests leave the device out with a selector", tainted_beside_untainted},
    {"BugRuleWidensOnUpgrade", 33, 34,
     "1.35 drops a rule's class and CEL selectors, after which it matches more devices, or all",
     "before upgrading, replace it with a DeviceTaint", rules_with_removed_fields},
});

}  // namespace

void check_known_bugs(Examination& exam) {
  const int minor = exam.supply.minor();
  for (const Bug& bug : bugs) {
    Victims victims = minor >= bug.first_minor && minor <= bug.last_minor ? bug.victims(exam) : Victims{};
    if (victims.empty()) continue;
    exam.report({{bug.code, Severity::Warning},
                 fmt::format("Kubernetes 1.{}", minor),
                 "",
                 fmt::format("{}; this bears on {}", bug.what, join_some(std::move(victims), ", ", 3)),
                 std::string(bug.remedy)});
  }
}

}  // namespace dray::explain
