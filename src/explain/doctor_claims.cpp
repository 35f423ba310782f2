// Checks on claims and their pods.

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/checks.h"
#include "explain/needs.h"
#include "plan/drain.h"

namespace dray::explain {
namespace {

constexpr Code device_gone{"DeviceGone", Severity::Fault};
constexpr Code allocated_twice{"DeviceAllocatedTwice", Severity::Fault};
constexpr Code overcommitted{"Overcommitted", Severity::Fault};
constexpr Code claim_leaked{"ClaimLeaked", Severity::Fault};
constexpr Code pod_stuck{"PodStuckTerminating", Severity::Fault};
constexpr Code reference_missing{"ReferenceMissing", Severity::Warning};
constexpr Code selector_fails{"SelectorFails", Severity::Fault};
constexpr Code selector_matches_nothing{"SelectorMatchesNothing", Severity::Warning};

std::string holders_of(const fleet::Fleet& fleet, const api::DeviceKey& device) {
  std::vector<std::string> names;
  for (const api::Claim* claim : fleet.claims_on(device)) names.push_back(claim->meta.ref().text());
  return join_some(std::move(names), ", ", 5);
}

void check_device(Examination& exam, const fleet::Pool& pool, const fleet::Device& device) {
  const auto report = [&](Code code, std::string evidence, std::string_view remedy) {
    exam.report({code, "device " + device.key.text(), device.node, std::move(evidence),
                 fmt::format("{} (see: dray who {})", remedy, device.key.short_text())});
  };
  const std::string holders = holders_of(exam.fleet, device.key);
  if (!device.published && pool.complete)
    report(device_gone, "its pool no longer lists it, and it is allocated to " + holders,
           "check the hardware, and move the pods");
  const auto allocations = exam.fleet.allocations_of(device.key);
  if (allocations.size() > 1 && !std::ranges::all_of(allocations, &api::Allocation::is_share)) {
    report(allocated_twice, "it cannot be shared, and is allocated to " + holders,
           "delete all but one of the pods, without --force");
  } else if (device.published && device.published->shareable) {
    for (const auto& [name, left] : fleet::room_on(exam.fleet, device.key, *device.published)) {
      if (left < Quantity())
        report(overcommitted, fmt::format("its shares take {} more {} than it has", (Quantity() - left).text(), name),
               "move one of the pods");
    }
  }
}

/// Why nothing needs an allocated claim; empty if something does.
std::string why_needless(const fleet::Fleet& fleet, const api::Claim& claim) {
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

/// Equal for requests whose selectors pick the same devices.
std::string signature_of(const api::DeviceRequest& request) {
  return request.device_class + "\n" + join(request.selectors, "\n", &api::CelSelector::expression);
}

/// Returns whether it matches nothing.
bool check_request(Examination& exam, const api::DeviceRequest& request, const std::vector<const Requester*>& users) {
  const Requester& first = *users.front();
  const auto report = [&](Code code, std::string_view evidence, std::string_view remedy) {
    const std::string others = users.size() == 1
                                   ? ""
                                   : fmt::format("; {} the same", counted(users.size() - 1, "other request") +
                                                                      (users.size() == 2 ? " is" : " are"));
    exam.report({code, first.id.text(), "", fmt::format("request {}: {}{}", request.name, evidence, others),
                 fmt::format("{} (see: dray why -n {} {}/{})", remedy, first.id.ref.ns,
                             first.id.kind == api::Kind::Claim ? "claim" : "template", first.id.ref.name)});
  };
  if (!exam.fleet.classes().contains(request.device_class)) {
    report(reference_missing, "there is no DeviceClass " + request.device_class, "create it, or correct the name");
    return false;
  }
  const std::array needs{Need{.requests = {request}}};
  const Want want = slots_for(needs, exam.supply).front().front();
  if (const Suitability* failing = find_by(want.suitability, Suitability::Fails, std::identity{})) {
    const Offer& offer = exam.supply.offers()[static_cast<std::size_t>(failing - want.suitability.data())];
    const auto count = static_cast<std::size_t>(std::ranges::count(want.suitability, Suitability::Fails));
    report(selector_fails,
           fmt::format("its selectors fail on {}, such as {}", counted(count, "device"),
                       failure_on(want, offer, exam.fleet)),
           "one such device stops the scheduler; guard the attribute with has()");
    return false;
  }
  if (want.suitability.empty() || std::ranges::max(want.suitability) > Suitability::Unselected) return false;
  if (request.main_name() == request.name) {
    const bool is_empty = std::ranges::max(want.suitability) == Suitability::OutOfClass;
    report(selector_matches_nothing,
           is_empty ? "no device is in DeviceClass " + request.device_class : "no device matches its selectors",
           is_empty ? "check that its driver runs" : "correct them");
  }
  return true;
}

void check_alternatives(Examination& exam, const Requester& requester, const std::set<std::string>& hopeless) {
  std::map<std::string_view, bool> has_hope;
  for (const api::DeviceRequest& request : requester.requests) {
    if (request.main_name() != request.name) has_hope[request.main_name()] |= !hopeless.contains(signature_of(request));
  }
  for (const auto& [name, hope] : has_hope) {
    if (hope || requester.is_allocated) continue;
    exam.report({selector_matches_nothing, requester.id.text(), "",
                 fmt::format("request {}: no device matches any of its alternatives", name), "correct them"});
  }
}

}  // namespace

void check_allocations(Examination& exam) {
  for (const auto& [key, pool] : exam.fleet.pools()) {
    for (const api::DeviceKey& claimed : exam.fleet.claimed_in(key)) check_device(exam, pool, *pool.find(claimed.name));
    const auto overdrawn = fleet::Counters(exam.fleet, pool.current).overdrawn();
    if (overdrawn.empty()) continue;
    exam.report({overcommitted, "pool " + key.text(), pool.node,
                 "its allocated devices overlap: they overdraw " + join_some(overdrawn, ", ", 3),
                 "move the pods of one of them (see: dray get)"});
  }
}

void check_leaks(Examination& exam) {
  for (const auto& [ref, claim] : exam.fleet.claims()) {
    const std::string why = claim.allocations.empty() ? "" : why_needless(exam.fleet, claim);
    if (why.empty()) continue;
    if (!exam.provenance.taken) {  // Files may hold only some of the pods.
      if (!names_in(exam.fleet.pods(), ref.ns).empty()) {
        exam.report({{claim_leaked.name, Severity::Warning},
                     "ResourceClaim/" + ref.text(),
                     claim.node,
                     "going by these files, " + why,
                     "check with dray doctor on the cluster"});
      }
      continue;
    }
    const std::string devices =
        join(claim.allocations, ", ", [](const api::Allocation& each) { return each.device.short_text(); });
    exam.report(
        {claim_leaked, "ResourceClaim/" + ref.text(), claim.node, fmt::format("it holds {}, but {}", devices, why),
         fmt::format(
             "check kube-controller-manager, which should release it; or: kubectl delete resourceclaim -n {} {}",
             ref.ns, ref.name)});
  }
}

void check_pods(Examination& exam) {
  for (const auto& [ref, pod] : exam.fleet.pods()) {
    if (pod.claims.empty() || pod.phase == api::Phase::Finished) continue;
    Needs needs;
    needs.add(exam.fleet, pod);
    for (const Obstacle& obstacle : needs.obstacles) {
      const bool is_missing =
          obstacle.cause == Cause::MissingClaim || (obstacle.cause == Cause::MissingTemplate && exam.provenance.taken);
      if (is_missing && pod.phase == api::Phase::Pending)
        exam.report({reference_missing, "Pod/" + ref.text(), "", obstacle.message, obstacle.remedy});
    }
    if (!pod.meta.deleting || exam.now < *pod.meta.deleting + plan::stuck_after || needs.allocated.empty()) continue;
    const api::DeviceKey& device = needs.allocated.front()->allocations.front().device;
    const api::Node* node = find_in(exam.fleet.nodes(), pod.node);
    std::string hint = "look at its finalizers, and at the kubelet's and the driver's logs";
    if (exam.fleet.pools().at(device.pool).current.empty())
      hint = "bring back the DRA driver, which kubelet needs to release the device";
    if (node && !node->ready) hint = "bring back its node, which is not ready";
    exam.report({pod_stuck, "Pod/" + ref.text(), pod.node,
                 fmt::format("its grace period ended {} ago, and it still holds {}",
                             format_age(exam.now - *pod.meta.deleting), device.short_text()),
                 hint + "; do not force-delete it, or the device may be handed on while it still runs"});
  }
}

void check_selectors(Examination& exam) {
  const std::vector<Requester> requesters = requesters_in(exam.fleet);
  api::Named<std::pair<const api::DeviceRequest*, std::vector<const Requester*>>> alike;
  for (const Requester& requester : requesters) {
    if (requester.is_allocated) continue;
    for (const api::DeviceRequest& request : requester.requests) {
      alike.try_emplace(signature_of(request), &request, std::vector<const Requester*>())
          .first->second.second.push_back(&requester);
    }
  }
  std::set<std::string> hopeless;
  for (const auto& [signature, group] : alike) {
    if (check_request(exam, *group.first, group.second)) hopeless.insert(signature);
  }
  for (const Requester& requester : requesters) check_alternatives(exam, requester, hopeless);

  for (const auto& [name, device_class] : exam.fleet.classes()) {
    const std::array needs{Need{.requests = {{.device_class = name}}}};
    const Want want = slots_for(needs, exam.supply).front().front();
    const Offer* failing =
        find_by(exam.supply.offers(), Suitability::Fails, [&](const Offer& offer) { return want.of(offer); });
    if (!failing) continue;
    exam.report({selector_fails, "DeviceClass/" + name, "", "it fails on " + failure_on(want, *failing, exam.fleet),
                 "one such device stops the scheduler; test device.driver first, and guard attributes with has()"});
  }
}

}  // namespace dray::explain
