#include "plan/taint/edit.h"

#include <algorithm>

#include "api/unused_name.h"
#include "base/lookup.h"
#include "base/text.h"
#include "fleet/select.h"

namespace dray::plan {
namespace {

api::DeviceTaint new_taint(const api::DeviceSelector& selector, const TaintRequest& request) {
  const std::string& key = request.taint.key;
  const std::string when = request.start_at ? "planned " : "";
  const std::string what = key == api::keys::cordoned ? "cordon" : key.substr(key.find('/') + 1, 16);
  return {.meta = api::managed_meta(when + what + " " + name_hint_for(selector), when + key + " " + selector.text()),
          .spec = {.selector = selector}};
}

bool is_milder(api::Effect effect, api::Effect other) {
  return effect != other && (effect == api::Effect::None || other == api::Effect::NoExecute);
}

bool is_drain(const api::DeviceTaint& taint) { return taint.spec.taint.effect == api::Effect::NoExecute; }

/// The DeviceTaint that the request amends; null if it needs a new one. Of several, a drain comes first.
const api::DeviceTaint* taint_to_amend(const fleet::Fleet& fleet, const api::DeviceSelector& selector,
                                       const TaintRequest& request, Time now) {
  const api::DeviceTaint* found = nullptr;
  for (const auto& [name, taint] : fleet.taints()) {
    if (taint.spec.taint.key != request.taint.key || taint.spec.selector.text() != selector.text()) continue;
    if (taint.spec.is_planned(now) != request.start_at.has_value()) continue;
    if (request.start_at && is_drain(taint) != (request.taint.effect == api::Effect::NoExecute)) continue;
    if (!found || (is_drain(taint) && taint.spec.applies_at(now))) found = &taint;
  }
  return found;
}

/// The taint with a spec from this request alone, and with no status or earlier annotations.
api::DeviceTaint with_fresh_spec(api::DeviceTaint taint, const TaintRequest& request, Time now) {
  taint.spec = {.selector = taint.spec.selector,
                .taint = request.taint,
                .reason = request.reason,
                .start_at = request.start_at,
                .expires_at = request.expires_at,
                .override_limit = request.override_limit,
                .eviction = request.eviction.value_or(EvictionRequest{}).applied_to({})};
  taint.status = {};
  taint.meta.annotations.clear();
  record_requester(taint.meta, false, request.user, now);
  return taint;
}

/// A second request adds to the first: it never ends the taint sooner, or loses the first one's reason.
api::DeviceTaint with_request_added(const api::DeviceTaint& existing, const TaintRequest& request, Time now) {
  api::DeviceTaint taint = existing;
  api::DeviceTaintSpec& spec = taint.spec;
  if (!request.only_escalate || !is_milder(request.taint.effect, spec.taint.effect)) spec.taint = request.taint;
  if (request.start_at) spec.start_at = request.start_at;
  const bool begins_drain = !is_drain(existing) && is_drain(taint);
  // The times would count from when the drain reached each pod, but the user counts from now.
  const auto count_from =
      existing.status.evicting_since ? std::optional<Time>(std::chrono::ceil<std::chrono::seconds>(now)) : std::nullopt;
  if (request.eviction)
    spec.eviction = request.eviction->applied_to(begins_drain ? api::EvictionPolicy{} : spec.eviction, count_from);
  if (!spec.reason.contains(request.reason)) {
    const std::string both = spec.reason + "; " + request.reason;
    spec.reason = spec.reason.empty() || both.size() > longest_reason ? request.reason : both;
  }
  spec.expires_at =
      spec.expires_at && request.expires_at ? std::max(spec.expires_at, request.expires_at) : std::nullopt;
  spec.override_limit = spec.override_limit || request.override_limit;
  if (spec != existing.spec) record_requester(taint.meta, true, request.user, now);
  return taint;
}

}  // namespace

std::string name_hint_for(const api::DeviceSelector& selector) {
  if (!selector.ids.empty()) return selector.ids.front().substr(0, 12);
  const api::DeviceFilter& filter = selector.filter;
  if (selector.is_local()) return fmt::format("{} {} {}", selector.node, filter.pool, filter.device);
  if (!selector.node_labels.empty()) return api::text_of(selector.node_labels);
  if (filter.needs_cel()) return filter.device_class.empty() ? "cel" : filter.device_class;
  return filter.driver.empty() ? "all" : filter.driver;
}

void record_requester(api::Meta& meta, bool is_change, const std::string& user, Time now) {
  meta.annotations[is_change ? api::keys::changed_by : api::keys::requested_by] = user;
  meta.annotations[is_change ? api::keys::changed_at : api::keys::requested_at] = format_time(now);
}

TaintEdit plan_taint_edit(const fleet::Fleet& fleet, const api::DeviceSelector& selector, const TaintRequest& request,
                          Time now) {
  if (const api::DeviceTaint* existing = taint_to_amend(fleet, selector, request, now)) {
    api::DeviceTaint taint = existing->spec.expired(now) ? with_fresh_spec(*existing, request, now)
                                                         : with_request_added(*existing, request, now);
    if (taint.spec == existing->spec) return {.taint = std::move(taint)};
    return {.taint = taint, .write = api::MergePatch{.from = *existing, .to = taint}};
  }
  api::DeviceTaint taint = with_fresh_spec(new_taint(selector, request), request, now);
  // The name may be taken by a DeviceTaint whose selector or key someone has edited since.
  taint.meta.name = api::unused_name(taint.meta.name, fleet.taints());
  return {.taint = taint, .write = api::Put{taint}};
}

std::vector<api::DeviceTaint> taints_to_remove(const fleet::Fleet& fleet, const fleet::Resolution& target,
                                               const TaintRemoval& removal) {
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

  std::vector<api::DeviceTaint> removed;
  for (const auto& [name, taint] : fleet.taints()) {
    if (removal.matches(taint.spec.taint) && names_only_the_target(taint)) {
      removed.push_back(taint);
    }
  }
  // Undoing a rack's cordon must not return the one bad card in it, which was cordoned for a reason of its own.
  const auto has_target_selector = [&](const api::DeviceTaint& taint) {
    return find_by(target.selectors, taint.spec.selector.text(), &api::DeviceSelector::text) != nullptr;
  };
  const auto names_cards = [](const api::DeviceSelector& selector) {
    return !selector.ids.empty() || !selector.filter.device.empty();
  };
  if (!everything && std::ranges::none_of(target.selectors, names_cards) &&
      std::ranges::any_of(removed, has_target_selector))
    std::erase_if(removed, std::not_fn(has_target_selector));
  return removed;
}

}  // namespace dray::plan
