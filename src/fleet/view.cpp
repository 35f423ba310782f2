#include "fleet/view.h"

#include <algorithm>

#include "base/lookup.h"
#include "fleet/capacity.h"
#include "fleet/cards.h"
#include "fleet/device_plugins.h"
#include "fleet/device_uses.h"
#include "fleet/matching.h"
#include "fleet/plugin_reports.h"
#include "fleet/plugin_usage.h"
#include "fleet/select.h"
#include "vendors/autoscalers.h"

namespace dray::fleet {
namespace {

using api::Kind;

/// Whether the taint is planned or has expired, or the safety limit holds it back from this device's card while it may
/// keep others.
bool is_dormant(const api::DeviceTaint& taint, const Device& device, Time now) {
  const api::Condition* enforced = taint.status.condition(api::conditions::enforced);
  const auto is_it = [&](const api::DeviceIdentity& held) { return is_same_card(held, device); };
  const bool is_over_limit = enforced && enforced->reason == api::conditions::over_limit;
  return !taint.spec.applies_at(now) ||
         (is_over_limit && (!taint.status.admitted || std::ranges::none_of(taint.status.devices, is_it)));
}

bool is_in_force(const Fleet& fleet, const api::Provenance& provenance, const api::DeviceTaint& taint,
                 const Device& device) {
  if (taint.spec.taint.effect == api::Effect::None) return true;
  if (device.key.pool.is_device_plugin()) return is_withheld(fleet, device);
  if (!device.published || provenance.refused.contains(Kind::Rule)) return taint.status.is(api::conditions::enforced);
  const auto names_it = [&](const api::Rule* rule) {
    return rule->made_for() == taint.meta.name && rule->selector.names(device.key);
  };
  if (std::ranges::any_of(fleet.rules_near(device.key.pool), names_it)) return true;
  const auto overlay = fleet.pools().at(device.key.pool).overlay_in_force();
  const api::Device* copy = find_published(overlay, device.key.name);
  return !overlay.empty() && (!copy || find_by(copy->taints, taint.spec.taint.key, &api::Taint::key));
}

void add_taints(const Fleet& fleet, const api::Provenance& provenance, const Pool& pool,
                std::span<const api::DeviceTaint* const> near, Time now, DeviceView& view) {
  const Device& device = view.device;
  if (device.published) {
    for (const api::Taint& taint : device.published->taints) {
      view.taints.push_back({.taint = taint, .source = {Kind::Slice, pool.slice_of(device)->meta.ref()}});
    }
  }
  for (const api::DeviceTaint* taint : near) {
    if (!selects(*taint, fleet, pool, device)) continue;
    if (is_dormant(*taint, device, now)) {
      view.dormant.push_back(taint);
    } else {
      view.taints.push_back({.taint = taint->spec.taint,
                             .source = {Kind::DeviceTaint, {.name = taint->meta.name}},
                             .request = taint,
                             .in_force = is_in_force(fleet, provenance, *taint, device)});
    }
  }
  if (!device.published && !api::KubernetesVersion(provenance.server_minor).rules_reach_unpublished_devices()) return;
  for (const api::Rule* rule : fleet.rules_near(pool.key)) {
    if (!applies(fleet, *rule, device)) continue;
    // dray's own rule is listed only where it blocks more than its DeviceTaint says, as when no controller runs.
    const api::ObjectId made_for{Kind::DeviceTaint, {.name = std::string(rule->made_for())}};
    if (find_by(view.taints, made_for, &AppliedTaint::source)) continue;
    view.taints.push_back(
        {.taint = rule->taint_for(provenance.server_minor), .source = {Kind::Rule, rule->meta.ref()}});
  }
}

std::string why_forbidden(const api::Provenance& provenance, std::initializer_list<Kind> kinds) {
  for (const Kind kind : kinds) {
    if (provenance.refused.contains(kind)) return fmt::format("not allowed to list {}", api::info(kind).plural);
  }
  return "";
}

/// Why the device may have taints that are not listed.
std::string why_taints_unknown(const Fleet& fleet, const api::Provenance& provenance) {
  const bool classes_matter =
      provenance.refused.contains(Kind::DeviceClass) &&
      (std::ranges::any_of(fleet.rules(),
                           [](const auto& entry) { return !entry.second.selector.device_class.empty(); }) ||
       std::ranges::any_of(fleet.taints(),
                           [](const auto& entry) { return !entry.second.spec.selector.filter.device_class.empty(); }));
  return classes_matter ? why_forbidden(provenance, {Kind::DeviceClass})
                        : why_forbidden(provenance, {Kind::Rule, Kind::DeviceTaint});
}

bool is_occupied(const DeviceView& view) { return !std::ranges::all_of(view.users, &DeviceUse::is_admin_access); }

/// Why a device that no claim holds may be in use all the same; empty if nothing suggests so.
std::string why_use_unknown(const Fleet& fleet, const api::Provenance& provenance, const Device& device) {
  if (const auto unreadable = fleet.unreadable_on(device.node); !unreadable.empty())
    return api::ObjectId{unreadable.front()->kind, unreadable.front()->meta.ref()}.text() + " cannot be read";
  if (const api::Pod* pod = device.node.empty() ? nullptr : pod_naming_the_card_of(fleet, device))
    return fmt::format("pod {} has no claim on it, but has its ID in a variable", pod->meta.ref().text());
  const api::Node* node = find_in(fleet.nodes(), device.node);
  if (!node || !is_offered_twice(fleet, *node, device.key.pool)) return "";
  const auto requests = plugin_gpu_requests_on(fleet, device.node, vendors::vendor_of_driver(device.key.pool.driver));
  if (requests.empty()) return why_forbidden(provenance, {Kind::Pod});
  return fmt::format("pod {} has {} from a device plugin on its node, and may have this card",
                     requests.front().pod->meta.ref().text(), requests.front().text());
}

/// Whether two entries of one card cannot be used together, though the scheduler does not know that.
bool exclude_each_other(const Device& a, const Device& b) {
  return (a.role == Role::Passthrough) != (b.role == Role::Passthrough) ||
         (a.role == Role::Whole && has_lost_counters(b)) || (b.role == Role::Whole && has_lost_counters(a));
}

/// An entry that is in use and excludes this device; null if there is none.
const Device* conflicting_entry(const Fleet& fleet, const Pool& pool, const Device& device) {
  return find_by(pool.devices, true, [&](const Device& other) {
    return other.card_index == device.card_index && exclude_each_other(device, other) &&
           !fleet.allocations_of(other.key).empty();
  });
}

/// Why no ordinary pod can start on a node; empty if one can.
std::string why_closed(const Fleet& fleet, const std::string& name) {
  const api::Node* node = find_in(fleet.nodes(), name);
  if (!node) return name.empty() || fleet.nodes().empty() ? "" : "its node does not exist";
  for (const api::Taint& taint : node->taints) {
    if (const std::string_view autoscaler = vendors::autoscaler_removing_with(taint.key); !autoscaler.empty())
      return fmt::format("{} is removing its node", autoscaler);
  }
  if (node->meta.deleting) return "its node is being deleted";
  if (node->unschedulable) return "its node is cordoned";
  if (!node->ready) return "its node is not ready";
  if (find_by(node->taints, api::keys::fence, &api::Taint::key))
    return "its node is closed until a shared claim is released";
  if (find_by(node->taints, api::keys::withholding, &api::Taint::key))
    return "its node is closed for a moment, until it shows that a card is withheld";
  return "";
}

/// Whether no open node can reach a device that is not tied to one node.
bool is_out_of_reach(const Fleet& fleet, const Pool& pool, const Device& device) {
  const api::NodeSelector* selector = pool.slice_of(device)->spec.nodes_of(*device.published);
  return !fleet.nodes().empty() && std::ranges::none_of(fleet.nodes(), [&](const auto& entry) {
    return (!selector || api::matches(*selector, entry.second.meta)) && why_closed(fleet, entry.first).empty();
  });
}

/// Why the scheduler would not hand out a device that is neither tainted nor in use.
std::string why_unavailable(const Fleet& fleet, const api::Provenance& provenance, const Pool& pool,
                            const Counters& counters, const Device& device) {
  if (!device.published) return "no current ResourceSlice lists it";
  if (pool.has_duplicates) return "its pool is invalid: a device name repeats";
  if (!pool.counter_error.empty() && api::KubernetesVersion(provenance.server_minor).skips_broken_pools())
    return "its pool is invalid: " + pool.counter_error;
  // Schedulers before 1.35 allocate from incomplete pools.
  if (!pool.complete && api::KubernetesVersion(provenance.server_minor).skips_broken_pools())
    return "its pool is incomplete";
  if (const auto overlay = pool.overlay_in_force(); !overlay.empty()) {
    const api::Device* copy = find_published(overlay, device.key.name);
    if (!copy || copy->taints.size() > device.published->taints.size())
      return "dray's overlay of its pool withholds it";
  }
  if (std::string why = why_closed(fleet, device.node); !why.empty()) return why;
  if (device.node.empty() && is_out_of_reach(fleet, pool, device)) return "no node that takes pods can reach it";
  if (device.published->consumes->empty()) return "";
  const auto spent = counters.lacking(counters.draws_of(*device.published));
  return spent ? "other devices have used up counter " + *spent : "";
}

bool has_effect(const DeviceView& view, api::Effect effect) {
  return std::ranges::any_of(view.taints, [&](const AppliedTaint& applied) { return applied.taint.effect == effect; });
}

bool has_pod_to_evict(const DeviceView& view) {
  return std::ranges::any_of(view.taints, [&](const AppliedTaint& applied) {
    return std::ranges::any_of(view.users, [&](const ClaimUse& use) {
      return applied.request ? api::toleration_period(applied.taint, tolerations_of(use)).has_value()
                             : is_evicted_by_kubernetes(use, applied.taint);
    });
  });
}

std::pair<State, std::string> state_of(const Fleet& fleet, const api::Provenance& provenance, const Pool& pool,
                                       const Counters& counters, const DeviceView& view) {
  const bool evicts = has_effect(view, api::Effect::NoExecute);
  const std::string claims_forbidden = why_forbidden(provenance, {Kind::Claim});

  if (has_pod_to_evict(view)) return {State::Draining, ""};
  if (evicts && !claims_forbidden.empty()) return {State::Unknown, claims_forbidden};
  if (evicts || has_effect(view, api::Effect::NoSchedule)) return {State::Cordoned, ""};
  if (auto why = why_taints_unknown(fleet, provenance); !why.empty()) return {State::Unknown, why};
  if (is_occupied(view)) return {State::InUse, ""};
  if (!claims_forbidden.empty()) return {State::Unknown, claims_forbidden};
  if (auto why = why_forbidden(provenance, {Kind::Slice}); !why.empty()) return {State::Unknown, why};
  if (auto why = why_unavailable(fleet, provenance, pool, counters, view.device); !why.empty())
    return {State::Unavailable, why};
  if (const Device* other = conflicting_entry(fleet, pool, view.device))
    return {State::Unavailable, "its card is in use as " + other->key.name};
  if (has_lost_counters(view.device))
    return {State::Unknown, "it overlaps other partitions, and the API server has dropped the counters that say which"};
  if (auto why = why_use_unknown(fleet, provenance, view.device); !why.empty()) return {State::Unknown, why};
  if (auto why = why_forbidden(provenance, {Kind::Node}); !why.empty()) return {State::Unknown, why};
  return {State::Free, ""};
}

std::pair<State, std::string> state_behind_plugin(const Fleet& fleet, const api::Provenance& provenance,
                                                  const PluginUsage& usage, const DeviceView& view) {
  const Device& device = view.device;
  const std::string forbidden = why_forbidden(provenance, {Kind::Pod, Kind::Node});
  if (has_effect(view, api::Effect::NoExecute) && is_occupied(view)) return {State::Draining, ""};
  if (has_effect(view, api::Effect::NoExecute) && !forbidden.empty()) return {State::Unknown, forbidden};
  if (has_effect(view, api::Effect::NoExecute) || has_effect(view, api::Effect::NoSchedule))
    return {State::Cordoned, ""};
  if (is_occupied(view)) return {State::InUse, ""};
  if (!forbidden.empty()) return {State::Unknown, forbidden};
  if (auto why = why_closed(fleet, device.node); !why.empty()) return {State::Unavailable, why};
  if (auto why = usage.why_use_unknown(); !why.empty()) return {State::Unknown, why};
  if (auto why = usage.why_unavailable(device); !why.empty()) return {State::Unavailable, why};
  if (auto why = why_use_unknown(fleet, provenance, device); !why.empty()) return {State::Unknown, why};
  return {State::Free, ""};
}

}  // namespace

const Viewer::PoolView& Viewer::view_of_pool(const api::PoolKey& key) {
  if (last_pool_ && last_pool_->pool->key == key) return *last_pool_;
  const Pool& pool = fleet_.pools().at(key);
  PoolView& view = last_pool_.emplace(PoolView{&pool, fleet_.taints_near(pool), Counters(fleet_, pool.current)});
  if (key.is_device_plugin()) view.usage.emplace(fleet_, pool);
  return view;
}

std::vector<AppliedTaint> Viewer::taints_on(const Device& device) {
  const PoolView& shared = view_of_pool(device.key.pool);
  DeviceView view{.device = device};
  add_taints(fleet_, provenance_, *shared.pool, shared.taints, now_, view);
  return std::move(view.taints);
}

DeviceView Viewer::view_of(Device device) {
  const auto& [pool, taints, counters, usage] = view_of_pool(device.key.pool);
  DeviceView view{.device = std::move(device)};
  add_taints(fleet_, provenance_, *pool, taints, now_, view);
  if (usage) {
    view.users = usage->uses_of(view.device);
    view.activity = activity_of(fleet_, view.device, view.users, now_);
    std::tie(view.state, view.state_reason) = state_behind_plugin(fleet_, provenance_, *usage, view);
    return view;
  }
  view.users = claim_uses_of(fleet_, view.device.key);
  view.activity = activity_of(fleet_, view.device, view.users, now_);
  std::tie(view.state, view.state_reason) = state_of(fleet_, provenance_, *pool, counters, view);
  view.has_room = view.state == State::InUse && view.device.effective &&
                  has_room(fleet_, view.device.key, *view.device.effective) &&
                  !provenance_.refused.contains(Kind::Claim) && why_closed(fleet_, view.device.node).empty();
  return view;
}

DeviceView view_of(const Fleet& fleet, const api::Provenance& provenance, Device device, Time now) {
  return Viewer(fleet, provenance, now).view_of(std::move(device));
}

bool is_unlisted_while_in_use(const Fleet& fleet, const Device& device) {
  return !device.published && vendors::driver_named(device.key.pool.driver).drops_devices_in_use &&
         fleet.pools().at(device.key.pool).complete && !fleet.allocations_of(device.key).empty();
}

}  // namespace dray::fleet
