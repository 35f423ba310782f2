// Checks on what DeviceTaints, DeviceTaintRules and patches select, and on whether they are in force.

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/checks.h"
#include "fleet/select.h"
#include "plan/patch/status.h"

namespace dray::explain {
namespace {

constexpr Code matches_nothing{"MatchesNothing", Severity::Warning};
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

void report_no_match(CheckContext& context, const std::string& subject, std::string_view selector) {
  context.report({matches_nothing, subject, "", fmt::format("no device matches {}", selector),
                  "correct the selector, or delete the object if the devices are gone for good"});
}

void report_if_not_in_force(CheckContext& context, const std::string& subject, const api::CommonStatus& status) {
  const api::Condition* enforced = status.condition(api::conditions::enforced);
  if (!enforced || enforced->holds || status.matched == 0 || enforced->reason == api::conditions::pending) return;
  context.report({not_in_force, subject, "", fmt::format("{}: {}", enforced->reason, enforced->message),
                  "see: kubectl describe " + subject});
}

void check_rule(CheckContext& context, const api::Rule& rule) {
  const std::string subject = "DeviceTaintRule/" + rule.meta.name;
  const api::DeviceSelector selector{.filter = rule.selector};
  std::size_t matched = 0;
  std::vector<std::string> errors;
  for (const scheduler::DeviceInfo& device : context.snapshot.devices()) {
    if (!rule.selector.names(device.key)) continue;
    const Result<bool> passed = device.passes(context.fleet, rule.selector);
    if (!passed && !failed_with(passed, Fault::NotFound))
      errors.push_back(fmt::format("{}: {}", device.key.text(), passed.error().message));
    matched += passed == true ? 1 : 0;
  }
  report_selector_errors(context, subject, errors);
  const bool is_empty = rule.selector == api::DeviceFilter{};
  if (is_empty || matches_whole_fleet(context, matched, selector.is_local())) {
    const bool by_accident = is_empty && rule.taint.effect != api::Effect::None;
    context.report({by_accident ? matches_everything : matches_everything_on_purpose, subject, "",
                    fmt::format("{} puts {} on all {}", is_empty ? "its selector is empty or absent, which" : "it",
                                rule.taint.text(), counted(matched, "device")),
                    "unless that is intended, delete it"});
  } else if (matched == 0 && errors.empty()) {
    report_no_match(context, subject, selector.text());
  }
}

void check_taint(CheckContext& context, const api::DeviceTaint& taint) {
  const std::string subject = "DeviceTaint/" + taint.meta.name;
  if (taint.spec.expired(context.now)) return;
  std::vector<std::string> errors;
  std::vector<const fleet::Device*> devices = fleet::select(taint.spec.selector, context.fleet, errors);
  std::erase_if(devices, [](const fleet::Device* device) { return device->is_anonymous(); });
  const std::size_t matched = devices.size();
  const auto on_dra = std::ranges::count(
      devices, false, [](const fleet::Device* device) { return device->key.pool.is_device_plugin(); });
  report_selector_errors(context, subject, errors);
  if (matched == 0 && errors.empty()) report_no_match(context, subject, taint.spec.selector.text());
  if (taint.spec.taint.effect == api::Effect::None) return;
  if (matches_whole_fleet(context, static_cast<std::size_t>(on_dra), taint.spec.selector.is_local()) ||
      (taint.spec.selector.all && matched > 0)) {
    context.report({matches_everything_on_purpose, subject, "",
                    fmt::format("it selects all {}", counted(matched, "device")),
                    "unless that is intended, delete it"});
  }
  report_if_not_in_force(context, subject, taint.status);
  const api::HolderStatus* blocked =
      find_by(taint.status.pods, true, [](const api::HolderStatus& each) { return api::is_obstacle(each.hold); });
  if (blocked)
    context.report({drain_blocked, subject, "", fmt::format("{}: {}", blocked->text(), blocked->message),
                    "see: dray who " + blocked->device.short_text()});
}

}  // namespace

void check_taints(CheckContext& context) {
  for (const auto& [name, rule] : context.fleet.rules()) {
    if (rule.made_for().empty()) check_rule(context, rule);
  }
  for (const auto& [name, taint] : context.fleet.taints()) check_taint(context, taint);
  for (const auto& [name, patch] : context.fleet.patches()) {
    const std::string subject = "ResourceSlicePatch/" + name;
    const plan::PatchEffect effect = plan::effect_of(context.fleet, name);
    report_selector_errors(context, subject, effect.failures);
    report_if_not_in_force(context, subject, patch.status);
    if (effect.devices.empty() && effect.too_large.empty() && effect.failures.empty())
      report_no_match(context, subject, "its filter");
  }
}

}  // namespace dray::explain
