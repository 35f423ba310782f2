#include "fleet/view.h"

#include <algorithm>

#include "base/lookup.h"
#include "fleet/capacity.h"
#include "fleet/matching.h"
#include "fleet/select.h"

namespace dray::fleet {
namespace {

using api::Kind;

bool is_dormant(const api::DeviceTaint& taint, Time now) {
  const api::Condition* enforced = taint.status.condition(api::conditions::enforced);
  return taint.spec.expired(now) || (enforced && enforced->reason == api::conditions::over_limit);
}

bool is_in_force(const Fleet& fleet, const api::Provenance& provenance, const api::DeviceTaint& taint,
                 const Device& device) {
  if (taint.spec.taint.effect == api::Effect::None) return true;
  if (!device.published || provenance.refused.contains(Kind::Rule)) return taint.status.is(api::conditions::enforced);
  const auto names_it = [&](const api::Rule* rule) {
    return rule->made_for() == taint.meta.name && rule->selector.names(device.key);
  };
  if (std::ranges::any_of(fleet.rules_near(device.key.pool), names_it)) return true;
  const auto overlay = fleet.pools().at(device.key.pool).overlay_in_force();
  const api::Device* copy = find_published(overlay, device.key.name);
  return !overlay.empty() && (!copy || find_by(copy->taints, taint.spec.taint.key, &api::Taint::key));
}

void add_taints(const Fleet& fleet, const api::Provenance& provenance, const Pool& pool, Time now, DeviceView& view) {
  const Device& device = view.device;
  if (device.published) {
    for (const api::Taint& taint : device.published->taints) {
      view.taints.push_back({.taint = taint, .source = {Kind::Slice, pool.slice_of(device)->meta.ref()}});
    }
  }
  for (const auto& [name, taint] : fleet.taints()) {
    if (!selects(taint, fleet, pool, device)) continue;
    if (is_dormant(taint, now)) {
      view.dormant.push_back(&taint);
    } else {
      view.taints.push_back({.taint = taint.spec.taint,
                             .source = {Kind::DeviceTaint, {.name = name}},
                             .request = &taint,
                             .in_force = is_in_force(fleet, provenance, taint, device)});
    }
  }
  // Before 1.35, Kubernetes applies rules only to the devices that it finds in slices.
  if (!device.published && provenance.server_minor.value_or(35) < 35) return;
  for (const api::Rule* rule : fleet.rules_near(pool.key)) {
    if (!applies(fleet, *rule, device)) continue;
    // dray's own rule is listed only where it blocks more than its DeviceTaint says, as when no controller runs.
    const api::ObjectId made_for{Kind::DeviceTaint, {.name = std::string(rule->made_for())}};
    if (find_by(view.taints, made_for, &AppliedTaint::source)) continue;
    view.taints.push_back(
        {.taint = rule->taint_for(provenance.server_minor), .source = {Kind::Rule, rule->meta.ref()}});
  }
}

std::string refusal(const api::Provenance& provenance, std::initializer_list<Kind> kinds) {
  for (const Kind kind : kinds) {
    if (provenance.refused.contains(kind)) return fmt::format("not allowed to list {}", api::info(kind).plural);
  }
  return "";
}

/// Why the device may have taints that are not listed.
std::string doubt_about_taints(const Fleet& fleet, const api::Provenance& provenance) {
  const bool classes_matter =
      provenance.refused.contains(Kind::DeviceClass) &&
      (std::ranges::any_of(fleet.rules(),
                           [](const auto& entry) { return !entry.second.selector.device_class.empty(); }) ||
       std::ranges::any_of(fleet.taints(),
                           [](const auto& entry) { return !entry.second.spec.selector.filter.device_class.empty(); }));
  return classes_matter ? refusal(provenance, {Kind::DeviceClass})
                        : refusal(provenance, {Kind::Rule, Kind::DeviceTaint});
}

bool is_occupied(const DeviceView& view) {
  return std::ranges::any_of(view.users, [](const User& user) { return !user.allocation->admin_access; });
}

/// Why no ordinary pod can start on a node; empty if one can.
std::string why_closed(const Fleet& fleet, const std::string& name) {
  const api::Node* node = find_in(fleet.nodes(), name);
  if (!node) return name.empty() || fleet.nodes().empty() ? "" : "its node does not exist";
  if (node->unschedulable) return "its node is cordoned";
  if (!node->ready) return "its node is not ready";
  if (find_by(node->taints, api::keys::fence, &api::Taint::key))
    return "its node is closed until a shared claim is released";
  return "";
}

/// For a device that is tied to no one node.
bool is_out_of_reach(const Fleet& fleet, const Pool& pool, const Device& device) {
  const api::NodeSelector* selector = pool.slice_of(device)->spec.nodes_of(*device.published);
  return !fleet.nodes().empty() && std::ranges::none_of(fleet.nodes(), [&](const auto& entry) {
    return (!selector || api::matches(*selector, entry.second.meta)) && why_closed(fleet, entry.first).empty();
  });
}

/// Why the scheduler would not hand out a device that is neither tainted nor in use.
std::string why_unavailable(const Fleet& fleet, const api::Provenance& provenance, const Pool& pool,
                            const Device& device) {
  if (!device.published) return "no current ResourceSlice lists it";
  if (pool.has_duplicates) return "its pool is invalid: a device name repeats";
  if (!pool.counter_flaw.empty() && provenance.server_minor.value_or(35) >= 35)
    return "its pool is invalid: " + pool.counter_flaw;
  // Schedulers before 1.35 allocate from incomplete pools.
  if (!pool.complete && provenance.server_minor.value_or(35) >= 35) return "its pool is incomplete";
  if (const auto overlay = pool.overlay_in_force(); !overlay.empty()) {
    const api::Device* copy = find_published(overlay, device.key.name);
    if (!copy || copy->taints.size() > device.published->taints.size())
      return "dray's overlay of its pool withholds it";
  }
  if (std::string why = why_closed(fleet, device.node); !why.empty()) return why;
  if (device.node.empty() && is_out_of_reach(fleet, pool, device)) return "no node that takes pods can reach it";
  if (device.published->consumes.empty()) return "";
  const Counters counters(fleet, pool.current);
  const auto spent = counters.lacking(counters.draws_of(*device.published));
  return spent ? "other devices have used up counter " + *spent : "";
}

bool someone_must_leave(const DeviceView& view) {
  return std::ranges::any_of(view.taints, [&](const AppliedTaint& applied) {
    return std::ranges::any_of(view.users, [&](const User& user) {
      return applied.request ? api::time_allowed(applied.taint, tolerations_of(user)).has_value()
                             : is_evicted_by_kubernetes(user, applied.taint);
    });
  });
}

std::pair<State, std::string> state_of(const Fleet& fleet, const api::Provenance& provenance, const Pool& pool,
                                       const DeviceView& view) {
  api::Effect worst = api::Effect::None;
  for (const AppliedTaint& applied : view.taints) worst = std::max(worst, applied.taint.effect);
  const std::string claims_doubt = refusal(provenance, {Kind::Claim});

  if (someone_must_leave(view)) return {State::Draining, ""};
  if (worst == api::Effect::NoExecute && !claims_doubt.empty()) return {State::Unknown, claims_doubt};
  if (worst != api::Effect::None) return {State::Cordoned, ""};
  if (auto doubt = doubt_about_taints(fleet, provenance); !doubt.empty()) return {State::Unknown, doubt};
  if (is_occupied(view)) return {State::InUse, ""};
  if (!claims_doubt.empty()) return {State::Unknown, claims_doubt};
  if (auto doubt = refusal(provenance, {Kind::Slice}); !doubt.empty()) return {State::Unknown, doubt};
  if (auto why = why_unavailable(fleet, provenance, pool, view.device); !why.empty()) return {State::Unavailable, why};
  if (auto doubt = refusal(provenance, {Kind::Node}); !doubt.empty()) return {State::Unknown, doubt};
  return {State::Free, ""};
}

}  // namespace

DeviceView view_of(const Fleet& fleet, const api::Provenance& provenance, Device device, Time now) {
  const Pool& pool = fleet.pools().at(device.key.pool);
  DeviceView view{.device = std::move(device)};
  view.users = users_of(fleet, view.device.key);
  add_taints(fleet, provenance, pool, now, view);
  std::tie(view.state, view.state_reason) = state_of(fleet, provenance, pool, view);
  view.has_room = view.state == State::InUse && view.device.effective &&
                  has_room(fleet, view.device.key, *view.device.effective) &&
                  !provenance.refused.contains(Kind::Claim) && why_closed(fleet, view.device.node).empty();
  return view;
}

}  // namespace dray::fleet
