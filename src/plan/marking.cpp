#include "plan/marking.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/select.h"

namespace dray::plan {
namespace {

api::DeviceTaint new_taint(const api::DeviceSelector& selector, const std::string& key) {
  const std::string what = key == api::keys::cordoned ? "cordon" : key.substr(key.find('/') + 1, 16);
  return {.meta = api::own_meta(what + " " + label_for(selector), key + " " + selector.text()),
          .spec = {.selector = selector}};
}

/// The taint as the wish alone would have it.
api::DeviceTaint begun(api::DeviceTaint taint, const Wish& wish, Time now) {
  taint.spec = {.selector = taint.spec.selector,
                .taint = wish.taint,
                .reason = wish.reason,
                .expires_at = wish.expires_at,
                .override_limit = wish.override_limit,
                .eviction = wish.eviction};
  taint.meta.annotations.clear();
  sign(taint.meta, false, wish.user, now);
  return taint;
}

/// A second request adds to the first: it never ends the taint sooner, or loses the first one's reason.
api::DeviceTaint amended(const api::DeviceTaint& existing, const Wish& wish, Time now) {
  api::DeviceTaint taint = existing;
  api::DeviceTaintSpec& spec = taint.spec;
  if (!wish.only_escalate || wish.taint.effect >= spec.taint.effect) spec.taint = wish.taint;
  if (wish.sets_eviction) {
    spec.eviction = wish.eviction;
    // The field counts from the first eviction, but the user counts from now.
    auto& after = spec.eviction.ignore_budgets_after;
    if (after && after != Duration{} && existing.status.evicting_since) {
      *after += std::max<Duration>(std::chrono::ceil<std::chrono::seconds>(now - *existing.status.evicting_since), {});
    }
  }
  if (!spec.reason.contains(wish.reason)) {
    const std::string both = spec.reason + "; " + wish.reason;
    spec.reason = spec.reason.empty() || both.size() > longest_reason ? wish.reason : both;
  }
  spec.expires_at = spec.expires_at && wish.expires_at ? std::max(spec.expires_at, wish.expires_at) : std::nullopt;
  spec.override_limit = spec.override_limit || wish.override_limit;
  if (spec != existing.spec) sign(taint.meta, true, wish.user, now);
  return taint;
}

}  // namespace

std::string label_for(const api::DeviceSelector& selector) {
  if (!selector.ids.empty()) return selector.ids.front().substr(0, 12);
  const api::DeviceFilter& filter = selector.filter;
  if (selector.is_local()) return fmt::format("{} {} {}", selector.node, filter.pool, filter.device);
  if (filter.needs_cel()) return filter.device_class.empty() ? "cel" : filter.device_class;
  return filter.driver.empty() ? "all" : filter.driver;
}

void sign(api::Meta& meta, bool is_change, const std::string& user, Time now) {
  meta.annotations[std::string(is_change ? api::keys::changed_by : api::keys::requested_by)] = user;
  meta.annotations[std::string(is_change ? api::keys::changed_at : api::keys::requested_at)] = format_time(now);
}

Marking plan_marking(const fleet::Fleet& fleet, const api::DeviceSelector& selector, const Wish& wish, Time now) {
  for (const auto& [name, existing] : fleet.taints()) {
    if (existing.spec.taint.key != wish.taint.key || existing.spec.selector.text() != selector.text()) continue;
    api::DeviceTaint taint = existing.spec.expired(now) ? begun(existing, wish, now) : amended(existing, wish, now);
    if (taint.spec == existing.spec) return {.taint = std::move(taint)};
    return {.taint = taint, .write = Amend{.from = existing, .to = taint}};
  }
  api::DeviceTaint taint = begun(new_taint(selector, wish.taint.key), wish, now);
  // Someone may have edited the one that was made under this name into something else.
  while (fleet.taints().contains(taint.meta.name)) taint.meta.name += "-2";
  return {.taint = taint, .write = Put{taint}};
}

std::vector<api::DeviceTaint> taints_to_lift(const fleet::Fleet& fleet, const fleet::Resolution& target,
                                             const Removal& removal) {
  std::set<api::DeviceKey> targeted;
  for (const fleet::Device& device : target.devices) targeted.insert(device.key);
  const bool everything = std::ranges::any_of(target.selectors, &api::DeviceSelector::all);
  const auto names_only_the_target = [&](const api::DeviceTaint& taint) {
    const api::DeviceSelector& selector = taint.spec.selector;
    if (everything || find_by(target.selectors, selector.text(), &api::DeviceSelector::text)) return true;
    const auto devices = fleet::devices_in(fleet::select(taint, fleet));
    const auto is_present = [&](const std::string& id) {
      return !fleet::select(api::DeviceSelector{.ids = {id}}, fleet).empty();
    };
    // A selector may mean more than it matches today: a driver's future nodes, or a card that is away.
    return selector.is_local() && !devices.empty() && std::ranges::all_of(selector.ids, is_present) &&
           std::ranges::all_of(devices, [&](const fleet::Device& device) { return targeted.contains(device.key); });
  };

  std::vector<api::DeviceTaint> lifted;
  for (const auto& [name, taint] : fleet.taints()) {
    if (removal.matches(taint.spec.taint) && names_only_the_target(taint)) {
      lifted.push_back(taint);
    }
  }
  return lifted;
}

}  // namespace dray::plan
