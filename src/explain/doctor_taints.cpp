// Checks on taints, rules and patches, and on what dray has made of them.

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/checks.h"
#include "fleet/matching.h"
#include "fleet/patching.h"
#include "fleet/select.h"
#include "plan/leftovers.h"
#include "plan/overlay.h"
#include "plan/patch.h"

namespace dray::explain {
namespace {

constexpr Code matches_nothing{"MatchesNothing", Severity::Warning};
constexpr Code matches_everything{"MatchesEverything", Severity::Fault};
constexpr Code meant_for_everything{matches_everything.name, Severity::Warning};
constexpr Code selector_fails{"SelectorFails", Severity::Fault};
constexpr Code not_in_force{"NotInForce", Severity::Fault};
constexpr Code drain_blocked{"DrainBlocked", Severity::Warning};
constexpr Code overlay_stale{"OverlayStale", Severity::Fault};
constexpr Code no_controller{"NoController", Severity::Fault};

/// A selector that names one node or pool may well match all of a small fleet.
bool is_everything(const Examination& exam, std::size_t matched, bool is_local) {
  return !is_local && matched > 0 && matched >= exam.supply.offers().size();
}

void report_failures(Examination& exam, const std::string& subject, const std::vector<std::string>& errors) {
  if (errors.empty()) return;
  exam.report({selector_fails, subject, "",
               fmt::format("it skips {} on which its selector fails, such as {}", counted(errors.size(), "device"),
                           errors.front()),
               "guard the attribute with has(), or name the driver"});
}

void report_nothing(Examination& exam, const std::string& subject, std::string_view selector) {
  exam.report({matches_nothing, subject, "", fmt::format("no device matches {}", selector),
               "correct it, or delete it if the devices are gone for good"});
}

void report_status(Examination& exam, const std::string& subject, const api::Report& status) {
  const api::Condition* enforced = status.condition(api::conditions::enforced);
  if (!enforced || enforced->holds || status.matched == 0 || enforced->reason == api::conditions::pending) return;
  exam.report({not_in_force, subject, "", fmt::format("{}: {}", enforced->reason, enforced->message),
               "see: kubectl describe " + subject});
}

void check_rule(Examination& exam, const api::Rule& rule) {
  const std::string subject = "DeviceTaintRule/" + rule.meta.name;
  const api::DeviceSelector selector{.filter = rule.selector};
  std::size_t matched = 0;
  std::vector<std::string> errors;
  for (const Offer& offer : exam.supply.offers()) {
    if (!rule.selector.names(offer.key)) continue;
    const Result<bool> passed = fleet::passes(exam.fleet, rule.selector, offer.key.pool.driver, *offer.device);
    if (!passed && !failed_with(passed, Fault::NotFound))
      errors.push_back(fmt::format("{}: {}", offer.key.text(), passed.error().message));
    matched += passed == true ? 1 : 0;
  }
  report_failures(exam, subject, errors);
  const bool is_empty = rule.selector == api::DeviceFilter{};
  if (is_empty || is_everything(exam, matched, selector.is_local())) {
    const bool by_accident = is_empty && rule.taint.effect != api::Effect::None;
    exam.report({by_accident ? matches_everything : meant_for_everything, subject, "",
                 fmt::format("{} puts {} on all {}", is_empty ? "its selector is empty or absent, which" : "it",
                             rule.taint.text(), counted(matched, "device")),
                 "unless that is meant, delete it"});
  } else if (matched == 0 && errors.empty()) {
    report_nothing(exam, subject, selector.text());
  }
}

void check_taint(Examination& exam, const api::DeviceTaint& taint) {
  const std::string subject = "DeviceTaint/" + taint.meta.name;
  if (taint.spec.expired(exam.now)) return;
  std::vector<std::string> errors;
  const std::size_t matched = fleet::select(taint.spec.selector, exam.fleet, errors).size();
  report_failures(exam, subject, errors);
  if (matched == 0 && errors.empty()) report_nothing(exam, subject, taint.spec.selector.text());
  if (taint.spec.taint.effect == api::Effect::None) return;
  if (is_everything(exam, matched, taint.spec.selector.is_local())) {
    exam.report({meant_for_everything, subject, "", fmt::format("it selects all {}", counted(matched, "device")),
                 "unless that is meant, delete it"});
  }
  report_status(exam, subject, taint.status);
  const api::Occupant* held =
      find_by(taint.status.pods, true, [](const api::Occupant& each) { return api::is_obstacle(each.hold); });
  if (held)
    exam.report({drain_blocked, subject, "", fmt::format("{}: {}", held->text(), held->message),
                 "see: dray who " + held->device.short_text()});
}

std::string staleness_of(const fleet::Pool& pool, const api::Device& copy) {
  const fleet::Device* device = pool.find(copy.name);
  if (!device || !device->published) return fmt::format("it offers {}, which the driver no longer lists", copy.name);
  const auto is_copied = [&](const api::Taint& taint) {
    return std::ranges::any_of(copy.taints, [&](const api::Taint& t) { return t.same_as(taint); });
  };
  if (!std::ranges::all_of(device->published->taints, is_copied))
    return fmt::format("it lacks a taint that the driver has put on {}", copy.name);
  const bool is_unpatched =
      copy.attributes == device->published->attributes && copy.capacity == device->published->capacity;
  return is_unpatched || fleet::patches_in_force(pool, *device)
             ? ""
             : fmt::format("it has outdated values for {}", copy.name);
}

/// How the overlay that the scheduler uses differs from what it should be; empty if it does not.
std::string staleness_of(const Examination& exam, const fleet::Pool& pool) {
  for (const api::ObjectId& id : plan::purposes_of_overlay(pool)) {
    if (!plan::purpose_exists(exam.fleet, id)) return fmt::format("it was written for {}, which is gone", id.text());
  }
  const auto overlay = pool.overlay_in_force();
  if (overlay.empty()) return "the driver's slices outrank it";
  for (const fleet::SlicePtr& slice : overlay) {
    for (const api::Device& copy : slice->spec.devices) {
      if (std::string staleness = staleness_of(pool, copy); !staleness.empty()) return staleness;
    }
  }
  for (const fleet::Device& device : pool.devices) {
    if (!pool.complete || !device.published || !device.published->consumes.empty() ||
        fleet::find_published(overlay, device.key.name))
      continue;
    const auto hides_it = [&](const auto& entry) {
      return !entry.second.spec.expired(exam.now) && fleet::selects(entry.second, exam.fleet, pool, device);
    };
    if (std::ranges::none_of(exam.fleet.taints(), hides_it))
      return fmt::format("it leaves out {}, which no DeviceTaint selects", device.key.name);
  }
  return "";
}

}  // namespace

void check_taints(Examination& exam) {
  for (const auto& [name, rule] : exam.fleet.rules()) {
    if (rule.made_for().empty()) check_rule(exam, rule);
  }
  for (const auto& [name, taint] : exam.fleet.taints()) check_taint(exam, taint);
  for (const auto& [name, patch] : exam.fleet.patches()) {
    const std::string subject = "ResourceSlicePatch/" + name;
    const plan::PatchEffect effect = plan::effect_of(exam.fleet, name);
    report_failures(exam, subject, effect.failures);
    report_status(exam, subject, patch.status);
    if (effect.devices.empty() && effect.too_large.empty() && effect.failures.empty())
      report_nothing(exam, subject, "its filter");
  }
}

void check_overlays(Examination& exam) {
  const std::string remedy = "start the controller (dray controller), or remove all that dray made (dray cleanup)";
  for (const auto& [key, pool] : exam.fleet.pools()) {
    const std::string staleness = pool.overlay.empty() ? "" : staleness_of(exam, pool);
    if (!staleness.empty()) exam.report({overlay_stale, "overlay of " + key.text(), pool.node, staleness, remedy});
  }
  for (const auto& [name, rule] : exam.fleet.rules()) {
    if (!plan::is_orphan(exam.fleet, rule)) continue;
    exam.report({overlay_stale, "DeviceTaintRule/" + name, "",
                 fmt::format("it was written for DeviceTaint/{}, which is gone", rule.made_for()), remedy});
  }
}

void check_controller(Examination& exam) {
  std::vector<std::string> dependants;
  std::vector<std::string> unanswered;
  const auto add = [&](const auto& objects) {
    for (const auto& [name, object] : objects) {
      dependants.push_back(api::ObjectId{object.kind, {.name = name}}.text());
      // An object that no server has stored is only a manifest.
      const bool has_waited = object.meta.created && exam.now > *object.meta.created + std::chrono::minutes(1);
      if (has_waited && !object.status.is_about(object.meta)) unanswered.push_back(dependants.back());
    }
  };
  add(exam.fleet.taints());
  add(exam.fleet.patches());
  for (const auto& [key, pool] : exam.fleet.pools()) {
    if (!pool.overlay.empty()) dependants.push_back("the overlay of " + key.text());
  }
  if (exam.provenance.has_controller == false && !dependants.empty()) {
    exam.report({no_controller, "the cluster", "",
                 "nobody holds the controller's lease, so nothing keeps up " + join_some(dependants, ", ", 3),
                 "start one with: dray controller; if one runs, give doctor its --leader-elect-namespace"});
  } else if (!unanswered.empty()) {
    exam.report({no_controller, "the cluster", "", "no controller has acted on " + join_some(unanswered, ", ", 3),
                 "start one with: dray controller; if one runs, read its log"});
  }
}

}  // namespace dray::explain
