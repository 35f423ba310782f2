#include "plan/marking.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/select.h"

namespace dray::plan {
namespace {

api::DeviceTaint new_taint(const api::DeviceSelector& selector, const Wish& wish, Time now) {
  const std::string& key = wish.taint.key;
  const std::string what = key == api::keys::cordoned ? "cordon" : key.substr(key.find('/') + 1, 16);
  std::string where = selector.ids.empty() ? "" : selector.ids.front().substr(0, 12);
  if (where.empty()) where = fmt::format("{} {} {}", selector.node, selector.filter.pool, selector.filter.device);
  if (trim(where).empty()) where = selector.all ? "all" : selector.filter.driver;

  api::DeviceTaint taint{.meta = api::own_meta(what + " " + where, key + " " + selector.text()),
                         .spec = {.selector = selector}};
  taint.meta.annotations.emplace(api::keys::requested_by, wish.user);
  taint.meta.annotations.emplace(api::keys::requested_at, format_time(now));
  return taint;
}

api::DeviceTaintSpec granted(api::DeviceTaintSpec spec, const Wish& wish, Time now) {
  if (spec.expired(now)) spec = {.selector = spec.selector};
  if (!wish.only_escalate || wish.taint.effect >= spec.taint.effect) {
    spec.taint = wish.taint;
    spec.eviction = wish.eviction;
  }
  if (wish.reason) spec.reason = *wish.reason;
  if (wish.expires_at) spec.expires_at = whole_seconds(*wish.expires_at);
  spec.override_limit = spec.override_limit || wish.override_limit;
  return spec;
}

}  // namespace

Marking plan_marking(const fleet::Fleet& fleet, const api::DeviceSelector& selector, const Wish& wish, Time now) {
  for (const auto& [name, existing] : fleet.taints()) {
    if (existing.spec.taint.key != wish.taint.key || existing.spec.selector.text() != selector.text()) continue;
    api::DeviceTaint taint = existing;
    taint.spec = granted(existing.spec, wish, now);
    if (taint.spec == existing.spec) return {.taint = std::move(taint)};
    taint.meta.annotations[std::string(api::keys::changed_by)] = wish.user;
    taint.meta.annotations[std::string(api::keys::changed_at)] = format_time(now);
    return {.taint = taint, .write = Amend{.from = existing, .to = taint}};
  }
  api::DeviceTaint taint = new_taint(selector, wish, now);
  // Someone may have edited the one that was made under this name into something else.
  while (fleet.taints().contains(taint.meta.name)) taint.meta.name += "-2";
  taint.spec = granted(taint.spec, wish, now);
  return {.taint = taint, .write = Put{taint}};
}

std::vector<api::DeviceTaint> taints_to_lift(const fleet::Fleet& fleet, const fleet::Resolution& target,
                                             std::string_view key, std::optional<api::Effect> effect) {
  std::set<api::DeviceKey> targeted;
  for (const fleet::Device& device : target.devices) targeted.insert(device.key);
  const bool everything = std::ranges::any_of(target.selectors, &api::DeviceSelector::all);
  const auto names_only_the_target = [&](const api::DeviceSelector& selector) {
    if (everything || find_by(target.selectors, selector.text(), &api::DeviceSelector::text)) return true;
    const auto devices = fleet::devices_in(fleet::select(selector, fleet));
    const auto is_present = [&](const std::string& id) { return !fleet::select({.ids = {id}}, fleet).empty(); };
    // A selector may mean more than it matches today: a driver's future nodes, or a card that is away.
    return selector.is_local() && !devices.empty() && std::ranges::all_of(selector.ids, is_present) &&
           std::ranges::all_of(devices, [&](const fleet::Device& device) { return targeted.contains(device.key); });
  };

  std::vector<api::DeviceTaint> lifted;
  for (const auto& [name, taint] : fleet.taints()) {
    const api::Taint& its = taint.spec.taint;
    if (its.key == key && effect.value_or(its.effect) == its.effect && names_only_the_target(taint.spec.selector)) {
      lifted.push_back(taint);
    }
  }
  return lifted;
}

}  // namespace dray::plan
