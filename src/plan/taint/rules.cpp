#include "plan/taint/rules.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::plan {
namespace {

/// While a selected card's slice is missing, the card may come back under any name. A rule on the whole pool covers it
/// from that moment until the controller has written a rule for the new name.
bool may_return_renamed(const fleet::Pool& pool, std::span<const fleet::Device> devices) {
  return !pool.complete && std::ranges::any_of(devices, [](const fleet::Device& device) { return !device.published; });
}

/// A rule never gets an empty selector, but one rule for each driver. A driver keeps its rule while its slices are
/// missing.
std::vector<api::DeviceFilter> filters_for_every_driver(const fleet::Fleet& fleet, const std::string& name,
                                                        const fleet::Selection& selection) {
  std::set<std::string> drivers;
  for (const auto& [pool, devices] : selection) {
    if (!pool.is_device_plugin()) drivers.insert(pool.driver);
  }
  for (const api::Rule* rule : fleet.rules_made_for(name)) drivers.insert(rule->selector.driver);
  drivers.erase("");
  std::vector<api::DeviceFilter> filters;
  filters.reserve(drivers.size());
  for (const std::string& driver : drivers) filters.push_back({.driver = driver});
  return filters;
}

std::vector<api::DeviceFilter> filters_for(const fleet::Fleet& fleet, const std::string& name,
                                           const TaintCoverage& coverage) {
  const api::DeviceSelector& selector = coverage.selector;
  std::vector<api::DeviceFilter> filters;
  if (api::PoolKey{selector.filter.driver}.is_device_plugin()) return filters;
  if (!selector.picks_devices() && selector.node.empty() && selector.node_labels.empty() &&
      coverage.held_back.empty()) {
    if (!selector.filter.driver.empty() || !selector.filter.pool.empty()) return {selector.filter};
    return filters_for_every_driver(fleet, name, coverage.selection);
  }
  for (const auto& [key, devices] : coverage.selection) {
    if (key.is_device_plugin()) continue;
    const fleet::Pool& pool = fleet.pools().at(key);
    const bool whole = fleet::selects_whole(selector, fleet, pool) && !coverage.held_back.contains(key);
    if (whole || may_return_renamed(pool, devices)) filters.push_back({.driver = key.driver, .pool = key.name});
    if (whole) continue;
    for (const fleet::Device& device : devices) {
      filters.push_back({.driver = key.driver, .pool = key.name, .device = device.key.name});
    }
  }
  return filters;
}

api::Rule make_rule(const api::DeviceTaint& taint, api::DeviceFilter filter) {
  const api::Meta& owner = taint.meta;
  const api::KindInfo& kind = api::info(api::Kind::DeviceTaint);
  api::Rule rule{.selector = std::move(filter), .taint = as_enforced(taint)};
  rule.meta = api::managed_meta("dray-" + owner.name,
                                fmt::format("{} {} {} {} {} {}", owner.name, owner.uid, rule.selector.driver,
                                            rule.selector.pool, rule.selector.device, rule.taint.text()));
  rule.meta.annotations.emplace(api::keys::enforces, owner.name);
  rule.meta.owners = {{.api_version = api::api_version(api::Kind::DeviceTaint, kind.versions.front()),
                       .kind = std::string(kind.name),
                       .name = owner.name,
                       .uid = owner.uid,
                       .controller = true}};
  return rule;
}

}  // namespace

api::Taint as_enforced(const api::DeviceTaint& taint) {
  return {.key = taint.spec.taint.key,
          .value = taint.spec.taint.value,
          .effect = api::Effect::NoSchedule,
          .time_added = whole_seconds(taint.meta.created.value_or(Time{}))};
}

std::vector<api::Write> plan_rules(const Context& context, const std::string& taint_name) {
  const fleet::Fleet& fleet = context.fleet;
  const TaintCoverage* coverage = find_in(context.coverage.taints(), taint_name);
  std::vector<api::Write> writes;
  if (fleet.unreadable().contains({api::Kind::DeviceTaint, {.name = taint_name}})) return writes;
  std::set<std::string> wanted;
  if (coverage && coverage->state == TaintState::Active) {
    // On a cluster that has lost the feature, leftover rules do no harm until the taint goes.
    if (!context.features.rules) return writes;
    for (api::DeviceFilter& filter : filters_for(fleet, taint_name, *coverage)) {
      api::Rule rule = make_rule(fleet.taints().at(taint_name), std::move(filter));
      wanted.insert(rule.meta.name);
      if (const api::Rule* existing = find_in(fleet.rules(), rule.meta.name)) {
        const bool intact = existing->selector == rule.selector && existing->taint.same_as(rule.taint);
        if (intact && existing->made_for() == taint_name) continue;
        rule.meta.resource_version = existing->meta.resource_version;
      }
      writes.emplace_back(api::Put{std::move(rule)});
    }
  }
  for (const api::Rule* rule : fleet.rules_made_for(taint_name)) {
    if (!wanted.contains(rule->meta.name)) writes.emplace_back(api::Remove{api::Kind::Rule, rule->meta});
  }
  return writes;
}

bool rules_cover(const fleet::Fleet& fleet, const api::DeviceTaint& taint, std::span<const fleet::Device> devices) {
  const api::Taint wanted = as_enforced(taint);
  return std::ranges::all_of(devices, [&](const fleet::Device& device) {
    return std::ranges::any_of(fleet.rules_near(device.key.pool), [&](const api::Rule* rule) {
      return rule->made_for() == taint.meta.name && rule->selector.names(device.key) && rule->taint.same_as(wanted);
    });
  });
}

}  // namespace dray::plan
