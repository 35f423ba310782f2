// Checks on the selectors of DeviceClasses, claim templates and unallocated claims.

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "explain/doctor/absent_devices.h"
#include "explain/doctor/checks.h"
#include "scheduler/requests.h"

namespace dray::explain {
namespace {

constexpr Code selector_matches_nothing{"SelectorMatchesNothing", Severity::Warning};

/// Equal for requests whose selectors pick the same devices.
std::string signature_of(const api::DeviceRequest& request) {
  return request.device_class + "\n" + join(request.selectors, "\n", &api::CelSelector::expression);
}

/// The requests that have one signature, which get one finding between them.
struct RequestGroup {
  const api::DeviceRequest* first_request = nullptr;
  const api::ObjectId* first_owner = nullptr;
  std::size_t size = 0;
};

/// How the devices of the fleet fare with one request's class and selectors.
struct SelectorResults {
  bool any_in_class = false;
  bool any_selected = false;
  std::size_t errors = 0;
  std::string first_error;
};

SelectorResults evaluate_selectors(const CheckContext& context, const api::DeviceRequest& spec) {
  const std::array claims{scheduler::PendingClaim{.requests = {spec}}};
  const scheduler::RequestInfo matched = match_requests(claims, context.snapshot).front().front();
  SelectorResults results{.any_in_class = matched.devices.in_class > 0};
  for (const scheduler::DeviceInfo* device : matched.devices.candidates) {
    results.any_selected |= is_selected(matched.match_of(*device));
    if (!matched.fails_on(*device)) continue;
    if (results.errors == 0) results.first_error = selector_error_on(matched, *device, context.fleet);
    ++results.errors;
  }
  return results;
}

void report_group(CheckContext& context, const RequestGroup& group, Code code, std::string_view evidence,
                  std::string_view remedy) {
  const api::ObjectId& owner = *group.first_owner;
  const std::string others =
      group.size == 1 ? "" : fmt::format("; the same goes for {}", counted(group.size - 1, "other request"));
  context.report({code, owner.text(), "", fmt::format("request {}: {}{}", group.first_request->name, evidence, others),
                  fmt::format("{} (see: dray why -n {} {}/{})", remedy, owner.ref.ns,
                              owner.kind == api::Kind::Claim ? "claim" : "template", owner.ref.name)});
}

/// Returns whether the group's selectors evaluate without error and match no device.
bool check_group(CheckContext& context, const RequestGroup& group) {
  const api::DeviceRequest& request = *group.first_request;
  if (!context.fleet.classes().contains(request.device_class)) {
    report_group(context, group, reference_missing, "there is no DeviceClass " + request.device_class,
                 "create it, or correct the name");
    return false;
  }
  const SelectorResults results = evaluate_selectors(context, request);
  if (results.errors > 0) {
    report_group(
        context, group, selector_fails,
        fmt::format("its selectors fail on {}, such as {}", counted(results.errors, "device"), results.first_error),
        "guard the attribute with has(); an error on one device makes the scheduler give up on the pod");
    return false;
  }
  if (context.snapshot.devices().empty() || results.any_selected) return false;
  if (!results.any_in_class && looks_scaled_to_zero(context.fleet)) return false;
  if (request.main_name() != request.name) return true;  // Another alternative may match; see check_alternatives.
  if (const std::string gap = why_devices_may_be_absent(context.fleet, {}); !gap.empty()) {
    report_group(context, group, selector_matches_nothing, "no device matches it while " + gap,
                 "bring those devices back first; correct the request only if it still matches none");
  } else if (results.any_in_class) {
    report_group(context, group, selector_matches_nothing, "no device matches its selectors", "correct the selectors");
  } else {
    report_group(context, group, selector_matches_nothing, "no device is in DeviceClass " + request.device_class,
                 "check that the class's DRA driver runs");
  }
  return true;
}

/// `unmatched` holds the signatures of the requests that match no device.
void check_alternatives(CheckContext& context, const ClaimOrTemplate& claim, const std::set<std::string>& unmatched) {
  std::map<std::string_view, bool> any_alternative_matches;
  for (const api::DeviceRequest& request : claim.requests) {
    if (request.main_name() != request.name)
      any_alternative_matches[request.main_name()] |= !unmatched.contains(signature_of(request));
  }
  for (const auto& [name, matches] : any_alternative_matches) {
    if (matches) continue;
    context.report({selector_matches_nothing, claim.id.text(), "",
                    fmt::format("request {}: no device matches any of its alternatives", name),
                    "correct the classes or selectors under firstAvailable"});
  }
}

void check_class(CheckContext& context, const std::string& name) {
  const SelectorResults results = evaluate_selectors(context, {.device_class = name});
  if (results.errors == 0) return;
  context.report(
      {selector_fails, "DeviceClass/" + name, "", "its selectors fail on " + results.first_error,
       "test device.driver first, and guard attributes with has(); an error on one device makes the scheduler "
       "give up on the pod"});
}

}  // namespace

void check_selectors(CheckContext& context) {
  std::vector<ClaimOrTemplate> unallocated = claims_and_templates_in(context.fleet);
  std::erase_if(unallocated, [](const ClaimOrTemplate& claim) { return claim.is_allocated; });
  api::Named<RequestGroup> groups;
  for (const ClaimOrTemplate& claim : unallocated) {
    for (const api::DeviceRequest& request : claim.requests)
      ++groups.try_emplace(signature_of(request), RequestGroup{&request, &claim.id}).first->second.size;
  }
  std::set<std::string> unmatched;
  for (const auto& [signature, group] : groups) {
    const bool matches_no_device = check_group(context, group);
    if (matches_no_device) unmatched.insert(signature);
  }
  for (const ClaimOrTemplate& claim : unallocated) check_alternatives(context, claim, unmatched);
  for (const auto& [name, device_class] : context.fleet.classes()) check_class(context, name);
}

}  // namespace dray::explain
