// Checks on what DeviceTaints, DeviceTaintRules and patches select, and on whether they are in force.

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/absent_devices.h"
#include "explain/doctor/checks.h"
#include "explain/doctor/remedies.h"
#include "fleet/select.h"
#include "plan/patch/status.h"
#include "plan/preview/unknown_names.h"

namespace dray::explain {
namespace {

constexpr Code matches_nothing{"MatchesNothing", Severity::Warning};
constexpr Code matches_nothing_for_now{"MatchesNothingForNow", Severity::Note};
constexpr Code matches_everything{"MatchesEverything", Severity::Fault};
constexpr Code matches_everything_on_purpose{matches_everything.name, Severity::Warning};
constexpr Code not_in_force{"NotInForce", Severity::Fault};
constexpr Code drain_blocked{"DrainBlocked", Severity::Warning};

/// A selector that names one node or pool (`is_local`) may well match all of a small fleet, and is not reported.
bool matches_whole_fleet(const CheckContext& context, std::size_t matched, bool is_local) {
  return !is_local && matched > 0 && matched >= context.snapshot.devices().size();
}

void report_selector_errors(CheckContext& context, const std::string& subject, const std::vector<std::string>& errors) {
  if (errors.empty()) return;
  context.report({selector_fails, subject, "",
                  fmt::format("it skips {} on which its selector fails, such as {}", counted(errors.size(), "device"),
                              errors.front()),
                  "guard the attribute with has(), or name the driver"});
}

/// `criteria` says what the object selects, for the evidence.
void report_no_match(CheckContext& context, const api::ObjectId& id, const api::DeviceSelector& selector,
                     std::string_view criteria) {
  if (const std::string gap = why_devices_may_be_absent(context.fleet, selector); !gap.empty()) {
    context.report(
        {matches_nothing_for_now, id.text(), "",
         fmt::format("no device matches {} while {}; it applies again when its devices are back", criteria, gap),
         "keep it"});
    return;
  }
  std::string evidence = fmt::format("no device matches {}", criteria);
  for (const std::string& unknown : plan::unknown_names_in(context.fleet, selector)) evidence += "; " + unknown;
  context.report({matches_nothing, id.text(), "", std::move(evidence),
                  "correct the selector. Only if its devices are gone for good, delete it", kubectl("delete", id)});
}

void report_if_not_in_force(CheckContext& context, const api::ObjectId& id, const api::CommonStatus& status) {
  const api::Condition* enforced = status.condition(api::conditions::enforced);
  if (!enforced || enforced->holds || status.matched == 0 || enforced->reason == api::conditions::pending) return;
  Remedy remedy{fmt::format("remove that obstacle, and the controller goes on (see: {})", kubectl("describe", id))};
  if (enforced->reason == api::conditions::over_limit) {
    remedy = {"narrow its selector. Only if all those cards are meant to go out of service, override the limit",
              kubectl_patch(id, R"({"spec":{"overrideLimit":true}})")};
  }
  context.report(not_in_force, id.text(), "", fmt::format("{}: {}", enforced->reason, enforced->message),
                 std::move(remedy));
}

Remedy remedy_for_blocked_drain(const api::ObjectId& taint, const api::HolderStatus& holder) {
  const std::string see = fmt::format("(see: dray who {})", shell_word(holder.device.short_text()));
  const auto consent_to = [&](std::string_view field, std::string_view advice) {
    return Remedy{fmt::format("{} {}", advice, see),
                  kubectl_patch(taint, fmt::format(R"({{"spec":{{"eviction":{{"{}":true}}}}}})", field))};
  };
  switch (holder.hold) {
    using enum api::HoldReason;
    case NoController:
    case FailsJob:
      return consent_to("force", "let the pod finish. Only if its work may be lost, force the drain");
    case EmptyDir:
      return consent_to("deleteEmptyDirData", "save the pod's local data, and then let the drain delete it");
    case DaemonSet:
      return consent_to("ignoreDaemonSets", "tell the drain to ignore the DaemonSet");
    case DevicePlugin:
    case DirectAccess:
    case UnknownResource:
      return consent_to("ignoreOtherHolders", "move the pod yourself. Only if it does not use the card, ignore it");
    case Tolerates:
      return consent_to("evictTolerating", "move the pod yourself, or let the drain override its toleration");
    case Budget:
      return {"add a replica or loosen the disruption budget, and the drain goes on " + see};
    default:
      return {"remove that obstacle, and the drain goes on " + see};
  }
}

/// By the name of their pool. An empty name has them all, as it stands for any pool in a rule.
using DevicesByPool = std::map<std::string_view, std::vector<const scheduler::DeviceInfo*>>;

DevicesByPool devices_by_pool_in(const scheduler::Snapshot& snapshot) {
  DevicesByPool devices;
  for (const scheduler::DeviceInfo& device : snapshot.devices()) {
    devices[""].push_back(&device);
    if (!device.key.pool.name.empty()) devices[device.key.pool.name].push_back(&device);
  }
  return devices;
}

void check_rule(CheckContext& context, const api::Rule& rule, std::span<const scheduler::DeviceInfo* const> near) {
  const api::ObjectId id{api::Kind::Rule, rule.meta.ref()};
  const std::string subject = id.text();
  const api::DeviceSelector selector{.filter = rule.selector};
  std::size_t matched = 0;
  std::vector<std::string> errors;
  for (const scheduler::DeviceInfo* device : near) {
    if (!rule.selector.names(device->key)) continue;
    const Result<bool> passed = device->passes(context.fleet, rule.selector);
    if (!passed && !failed_with(passed, Fault::NotFound))
      errors.push_back(fmt::format("{}: {}", device->key.text(), passed.error().message));
    matched += passed == true ? 1 : 0;
  }
  report_selector_errors(context, subject, errors);
  const bool is_empty = rule.selector == api::DeviceFilter{};
  if (is_empty || matches_whole_fleet(context, matched, selector.is_local())) {
    const bool by_accident = is_empty && rule.taint.effect != api::Effect::None;
    context.report({by_accident ? matches_everything : matches_everything_on_purpose, subject, "",
                    fmt::format("{} puts {} on all {}", is_empty ? "its selector is empty or absent, which" : "it",
                                rule.taint.text(), counted(matched, "device")),
                    "unless that is intended, delete it", kubectl("delete", id)});
  } else if (matched == 0 && errors.empty()) {
    report_no_match(context, id, selector, selector.text());
  }
}

void check_taint(CheckContext& context, const api::DeviceTaint& taint, std::span<const fleet::Pool* const> near) {
  const api::ObjectId id{api::Kind::DeviceTaint, taint.meta.ref()};
  const std::string subject = id.text();
  if (taint.spec.expired(context.now)) return;
  std::vector<std::string> errors;
  std::vector<const fleet::Device*> devices = fleet::select(taint.spec.selector, context.fleet, near, errors);
  std::erase_if(devices, [](const fleet::Device* device) { return device->is_anonymous(); });
  const std::size_t matched = devices.size();
  const auto on_dra = std::ranges::count(
      devices, false, [](const fleet::Device* device) { return device->key.pool.is_device_plugin(); });
  report_selector_errors(context, subject, errors);
  if (matched == 0 && errors.empty()) report_no_match(context, id, taint.spec.selector, taint.spec.selector.text());
  if (taint.spec.taint.effect == api::Effect::None) return;
  if (matches_whole_fleet(context, static_cast<std::size_t>(on_dra), taint.spec.selector.is_local()) ||
      (taint.spec.selector.all && matched > 0)) {
    context.report({matches_everything_on_purpose, subject, "",
                    fmt::format("it selects all {}", counted(matched, "device")), "unless that is intended, delete it",
                    kubectl("delete", id)});
  }
  if (taint.spec.is_planned(context.now)) return;
  report_if_not_in_force(context, id, taint.status);
  const api::HolderStatus* blocked =
      find_by(taint.status.pods, true, [](const api::HolderStatus& each) { return api::is_obstacle(each.hold); });
  if (blocked)
    context.report(drain_blocked, subject, "", fmt::format("{}: {}", blocked->text(), blocked->message),
                   remedy_for_blocked_drain(id, *blocked));
}

}  // namespace

void check_taints(CheckContext& context) {
  DevicesByPool devices;
  for (const auto& [name, rule] : context.fleet.rules()) {
    if (!rule.made_for().empty()) continue;
    if (devices.empty()) devices = devices_by_pool_in(context.snapshot);
    check_rule(context, rule, devices[rule.selector.pool]);
  }
  for (const auto& [name, pools] : fleet::pools_near_each_taint(context.fleet))
    check_taint(context, context.fleet.taints().at(name), pools);
  for (const auto& [name, patch] : context.fleet.patches()) {
    const api::ObjectId id{api::Kind::Patch, patch.meta.ref()};
    const plan::PatchEffect effect = plan::effect_of(context.fleet, name);
    report_selector_errors(context, id.text(), effect.failures);
    report_if_not_in_force(context, id, patch.status);
    if (effect.devices.empty() && effect.too_large.empty() && effect.failures.empty())
      report_no_match(context, id, patch.spec.filter, "its filter");
  }
}

}  // namespace dray::explain
