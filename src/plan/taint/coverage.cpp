#include "plan/taint/coverage.h"

#include <algorithm>

#include "base/lookup.h"
#include "fleet/cards.h"
#include "fleet/matching.h"
#include "plan/node/driver_work.h"
#include "plan/node/edits.h"
#include "plan/node/orders.h"
#include "plan/repair/limits.h"

namespace dray::plan {
namespace {

void invalidate(const std::string& name, const TaintCoverage& entry, StaleKeys& stale) {
  stale.taints.insert(name);
  for (const auto& [pool, devices] : entry.selection) stale.pools.insert(pool);
  for (const auto& [pool, devices] : entry.held_back) stale.pools.insert(pool);
}

/// The state of a taint before the limit is applied, and the error if it is Invalid.
std::pair<TaintState, std::string> state_before_limit(const fleet::Fleet& fleet, const api::DeviceTaint& taint,
                                                      Time now) {
  if (const auto valid = fleet::check_expressions(fleet, taint.spec.selector.filter); !valid)
    return {TaintState::Invalid, valid.error().message};
  if (const auto valid = api::check(taint.spec.selector); !valid) return {TaintState::Invalid, valid.error().message};
  if (taint.spec.expired(now)) return {TaintState::Expired, ""};
  if (taint.spec.is_planned(now)) return {TaintState::Planned, ""};
  return {taint.spec.taint.effect == api::Effect::None ? TaintState::Preview : TaintState::Active, ""};
}

std::set<api::PoolKey> pools_of_entry(const TaintCoverage& entry) {
  std::set<api::PoolKey> pools;
  for (const auto& [pool, devices] : entry.selection) pools.insert(pool);
  for (const auto& [pool, devices] : entry.held_back) pools.insert(pool);
  for (const auto& [pool, errors] : entry.errors) pools.insert(pool);
  return pools;
}

/// All that the limit reads of what a taint has in one pool.
auto limit_input_of(const TaintCoverage& entry, const api::PoolKey& pool) {
  std::vector<std::tuple<api::DeviceIdentity, fleet::CardKey, fleet::Role, std::uint32_t>> devices;
  const auto* selected = find_in(entry.selection, pool);
  if (selected) {
    for (const fleet::Device& device : *selected)
      devices.emplace_back(device, fleet::card_key_of(device), device.role, device.card_index);
  }
  return std::tuple(selected != nullptr, entry.held_back.contains(pool), std::move(devices));
}

void merge(fleet::Selection& selection, fleet::Selection more) {
  for (auto& [pool, devices] : more) {
    std::vector<fleet::Device>& all = selection[pool];
    std::ranges::move(devices, std::back_inserter(all));
    std::ranges::sort(all, {}, [](const fleet::Device& device) { return std::string_view(device.key.name); });
  }
}

std::string owner_name_of(const api::DeviceTaint& taint) { return "DeviceTaint/" + taint.meta.name; }

bool has_devices(const fleet::Selection& selection) {
  return std::ranges::any_of(selection, [](const auto& pool) { return !pool.second.empty(); });
}

/// The fields that applying the limit may change, for comparing them before and after.
auto limit_outcome_of(const TaintCoverage& entry) {
  std::vector<api::DeviceKey> held_back;
  for (const fleet::Device& device : fleet::devices_in(entry.held_back)) held_back.push_back(device.key);
  return std::tuple(entry.state, entry.reason, std::move(held_back));
}

/// Leaves in `held_back` the cards that the taint selects and does not hold yet.
void count_held_cards(TaintCoverage& entry, const api::DeviceTaint& taint, const fleet::Fleet& fleet,
                      UnavailableCards& unavailable) {
  if (taint.spec.override_limit) return;
  entry.held_back = entry.committed ? entry.committed->split_off_unheld(entry.selection)
                                    : HeldCards(fleet, taint, entry.selection).split_off_unheld(entry.selection);
  unavailable.add(entry.selection, owner_name_of(taint));
}

/// A taint gets all its further cards or none, since a selector that is a mistake must not take out a random few.
void admit_new_cards(TaintCoverage& entry, const api::DeviceTaint& taint, const fleet::Fleet& fleet,
                     UnavailableCards& unavailable) {
  entry.reason = unavailable.violation_by(fleet, entry.held_back);
  if (entry.reason.empty()) {
    unavailable.add(entry.held_back, owner_name_of(taint));
  } else if (has_devices(entry.selection)) {
    return;
  } else {
    entry.state = TaintState::OverLimit;
  }
  merge(entry.selection, std::exchange(entry.held_back, {}));
}

void add_operated_node(UnavailableCards& unavailable, const fleet::Fleet& fleet, const api::Node& node) {
  const api::NodeOperationRecord record = api::operation_record_of(node.meta).value_or(api::NodeOperationRecord{});
  if (record.repair) {
    const api::Repair* repair = find_in(fleet.repairs(), record.owner);
    // The record has the cards only if the repair drains the node.
    if (repair && !repair->spec.override_limit) unavailable.add(fleet, node.meta.name, record.cards, owner_in(record));
    return;
  }
  const api::Upgrade* upgrade = find_in(fleet.upgrades(), record.owner);
  if (!upgrade || upgrade->spec.override_limit) return;
  // Release 0.1 did not record the cards.
  unavailable.add(fleet, node.meta.name,
                  record.cards.empty() ? cards_on(fleet, node.meta.name, upgrade->spec.drain) : record.cards,
                  owner_in(record));
}

/// Counts the nodes that an upgrade or a repair has listed in its status, and is about to cordon and drain.
void add_nodes_about_to_start(UnavailableCards& unavailable, const fleet::Fleet& fleet) {
  for (const auto& [name, repair] : fleet.repairs()) {
    if (is_about_to_cordon(repair) && repair.status.attempts.back().drains_node && !repair.spec.override_limit)
      unavailable.add(fleet, repair.spec.node, cards_on(fleet, repair.spec.node, {}), "DeviceRepair/" + name);
  }
  for (const auto& [name, upgrade] : fleet.upgrades()) {
    for (const api::NodeProgress& progress : upgrade.status.nodes) {
      if (progress.step == api::Step::Cordon && !upgrade.spec.override_limit)
        unavailable.add(fleet, progress.node, cards_on(fleet, progress.node, upgrade.spec.drain),
                        as_cordon_owner(name));
    }
  }
}

/// Adds each of the changed nodes to a set, or removes it. Returns whether the set has changed.
bool update_members(std::set<std::string>& members, const fleet::Fleet& fleet, const std::set<std::string>& changed,
                    bool (*is_member)(const api::Node&)) {
  bool differs = false;
  for (const std::string& name : changed) {
    const api::Node* node = find_in(fleet.nodes(), name);
    const bool belongs = node && is_member(*node);
    differs = differs || belongs != members.contains(name);
    if (belongs) {
      members.insert(name);
    } else {
      members.erase(name);
    }
  }
  return differs;
}

bool is_drain_waiting(const api::DeviceTaint& taint) {
  return taint.spec.taint.effect == api::Effect::NoExecute && !taint.status.is(api::conditions::drained);
}

/// Whether the changes may alter a taint's drain, even if none of them is to a pod or a claim on its cards.
bool affects_drain(const fleet::Changes& changes, const api::DeviceTaint& taint, Time now) {
  if (taint.spec.taint.effect != api::Effect::NoExecute) return false;
  // The watch may report an arriving pod just after a drain has been found complete.
  const bool is_recent = now < taint.status.in_force_since.value_or(now) + std::chrono::minutes(1);
  return changes.unreadable || (changes.workloads && is_recent) ||
         ((changes.workloads || changes.budgets) && is_drain_waiting(taint));
}

}  // namespace

Coverage Coverage::of(const fleet::Fleet& fleet, Limit limit, Time now) {
  fleet::Changes everything;
  for (const auto& [name, taint] : fleet.taints()) everything.taints.insert(name);
  for (const auto& [name, node] : fleet.nodes()) everything.nodes.insert(name);
  everything.upgrades = true;
  Coverage coverage(limit);
  StaleKeys ignored;
  coverage.refresh(fleet, everything, now, ignored);
  return coverage;
}

void Coverage::refresh(const fleet::Fleet& fleet, const fleet::Changes& changes, Time now, StaleKeys& stale) {
  stale.pools.insert(changes.pools.begin(), changes.pools.end());
  stale.nodes.insert(changes.nodes.begin(), changes.nodes.end());
  bool limit_may_differ = note_operated_nodes(fleet, changes.nodes);
  limit_may_differ |= note_ordered_nodes(fleet, changes.nodes);
  limit_may_differ |=
      !changes.taints.empty() || changes.upgrades || !changes.repairs.empty() || card_counts_ != fleet.card_counts();

  patches_.refresh(fleet, changes, stale);
  refresh_taints(fleet, changes.taints, stale);
  for (const api::PoolKey& key : changes.pools) limit_may_differ |= refresh_pool(fleet, key, stale);
  invalidate_drains(fleet, changes, now, stale);
  if (limit_may_differ) apply_limit(fleet, now, stale);
}

void Coverage::commit() {
  if (is_committed_) return;
  for (auto& [name, entry] : by_taint_)
    entry.committed = entry.state == TaintState::Active ? HeldCards(entry.selection) : HeldCards();
  is_committed_ = true;
}

void Coverage::refresh_taints(const fleet::Fleet& fleet, const std::set<std::string>& names, StaleKeys& stale) {
  std::vector<std::string> added;
  for (const std::string& name : names) {
    const bool is_new = refresh_entry(fleet, name, stale);
    if (is_new) added.push_back(name);
  }
  if (added.empty()) return;
  const auto pools_by_taint = fleet::pools_near_each_taint(fleet);
  for (const std::string& name : added) {
    for (const fleet::Pool* pool : pools_by_taint.at(name)) reselect_pool(fleet, name, pool->key);
    invalidate(name, by_taint_.at(name), stale);
  }
}

bool Coverage::refresh_entry(const fleet::Fleet& fleet, const std::string& name, StaleKeys& stale) {
  const api::DeviceTaint* taint = find_in(fleet.taints(), name);
  stale.taints.insert(name);
  std::optional<HeldCards> committed;
  if (TaintCoverage* entry = find_in(by_taint_, name)) {
    invalidate(name, *entry, stale);
    const bool is_the_same = taint && taint->meta.uid == entry->uid;
    if (is_the_same && taint->spec.selector == entry->selector) return false;
    if (is_the_same) committed = std::move(entry->committed);
    for (const api::PoolKey& pool : pools_of_entry(*entry)) update_set_index(taints_by_pool_, pool, name, false);
    by_taint_.erase(name);
  }
  if (!taint) return false;
  by_taint_[name] = {.selector = taint->spec.selector, .uid = taint->meta.uid, .committed = std::move(committed)};
  return true;
}

bool Coverage::refresh_pool(const fleet::Fleet& fleet, const api::PoolKey& key, StaleKeys& stale) {
  std::set<std::string> names = taints_on(key);
  if (const fleet::Pool* pool = find_in(fleet.pools(), key)) {
    for (const api::DeviceTaint* taint : fleet.taints_near(*pool)) names.insert(taint->meta.name);
  }
  bool limit_may_differ = false;
  for (const std::string& name : names) {
    const TaintCoverage& entry = by_taint_.at(name);
    const auto before = limit_input_of(entry, key);
    const bool is_affected = reselect_pool(fleet, name, key);
    if (!is_affected) continue;
    stale.taints.insert(name);
    // Any update of a Node rebuilds its pools, mostly as they were. Until a commit, the held cards are read from those.
    limit_may_differ |= !entry.committed || limit_input_of(entry, key) != before;
  }
  return limit_may_differ;
}

bool Coverage::reselect_pool(const fleet::Fleet& fleet, const std::string& name, const api::PoolKey& key) {
  TaintCoverage& entry = by_taint_.at(name);
  const bool had_entry = entry.errors.erase(key) + entry.held_back.erase(key) > 0;
  if (const fleet::Pool* pool = find_in(fleet.pools(), key)) {
    if (auto errors = fleet::selection_errors(entry.selector, fleet, *pool); !errors.empty())
      entry.errors[key] = std::move(errors);
  }
  const bool was_or_is_selected = fleet::reselect(entry.selection, fleet.taints().at(name), fleet, key);
  update_set_index(taints_by_pool_, key, name, entry.selection.contains(key) || entry.errors.contains(key));
  return was_or_is_selected || had_entry || entry.errors.contains(key);
}

void Coverage::invalidate_drains(const fleet::Fleet& fleet, const fleet::Changes& changes, Time now, StaleKeys& stale) {
  for (const api::PoolKey& key : changes.usage) {
    for (const std::string& name : taints_on(key)) {
      if (by_taint_.at(name).selection.contains(key)) stale.taints.insert(name);
    }
  }
  // A change to a Node counts as one to its own pools. A pool that has no one node depends on every node.
  for (const fleet::Pool* pool : changes.nodes.empty() ? std::vector<const fleet::Pool*>{} : fleet.pools_of("")) {
    for (const std::string& name : taints_on(pool->key)) {
      if (is_drain_waiting(fleet.taints().at(name))) stale.taints.insert(name);
    }
  }
  // What an eviction costs a Job depends on how many of its pods are leaving other nodes.
  const bool job_costs_may_differ = note_clearing_nodes(fleet, changes.nodes);
  for (const auto& [name, taint] : fleet.taints()) {
    const bool names_node = changes.nodes.contains(taint.spec.selector.node);
    // A node that has no cards which a taint can select may have got or lost the labels.
    const bool follows_nodes = !taint.spec.selector.node_labels.empty() && !changes.plugin_nodes.empty();
    if (names_node || follows_nodes || affects_drain(changes, taint, now) ||
        (job_costs_may_differ && is_drain_waiting(taint)))
      stale.taints.insert(name);
  }
}

std::set<std::string> Coverage::taints_on(const api::PoolKey& pool) const {
  const auto* names = find_in(taints_by_pool_, pool);
  return names ? *names : std::set<std::string>{};
}

bool Coverage::note_operated_nodes(const fleet::Fleet& fleet, const std::set<std::string>& changed) {
  return update_members(operated_nodes_, fleet, changed,
                        [](const api::Node& node) { return api::has_operation_record(node.meta); });
}

bool Coverage::note_clearing_nodes(const fleet::Fleet& fleet, const std::set<std::string>& changed) {
  return update_members(clearing_nodes_, fleet, changed,
                        [](const api::Node& node) { return driver_work_on(node) == DriverWork::Clearing; });
}

bool Coverage::note_ordered_nodes(const fleet::Fleet& fleet, const std::set<std::string>& changed) {
  bool is_concerned = false;
  for (const std::string& name : changed) {
    const api::Node* node = find_in(fleet.nodes(), name);
    is_concerned |= ordered_nodes_.erase(name) > 0;
    if (!node || !has_an_order(*node)) continue;
    ordered_nodes_.insert(name);
    is_concerned = true;
  }
  return is_concerned;
}

void Coverage::apply_limit_to_orders(const fleet::Fleet& fleet, Time now, StaleKeys& stale) {
  for (const std::string& node : ordered_nodes_) count_ordered_node(unavailable_, fleet, fleet.nodes().at(node));
  due_orders_ = admit_due_orders(unavailable_, fleet, ordered_nodes_, now);
  for (const auto& [node, verdict] : due_orders_) stale.nodes.insert(node);
}

const std::string* Coverage::verdict_on_due_order(const std::string& node) const { return find_in(due_orders_, node); }

void Coverage::apply_limit(const fleet::Fleet& fleet, Time now, StaleKeys& stale) {
  card_counts_ = fleet.card_counts();
  is_committed_ = false;
  unavailable_ = UnavailableCards(limit_);
  api::Named<decltype(limit_outcome_of({}))> before;
  std::vector<const api::DeviceTaint*> oldest_first;
  for (auto& [name, entry] : by_taint_) {
    const api::DeviceTaint& taint = fleet.taints().at(name);
    before.emplace(name, limit_outcome_of(entry));
    merge(entry.selection, std::exchange(entry.held_back, {}));
    std::tie(entry.state, entry.reason) = state_before_limit(fleet, taint, now);
    if (entry.state != TaintState::Active) continue;
    oldest_first.push_back(&taint);
    if (taint.spec.override_limit) unavailable_.exempt(entry.selection);
  }
  std::ranges::stable_sort(oldest_first, {},
                           [](const api::DeviceTaint* taint) { return taint->meta.created.value_or(Time::max()); });

  for (const std::string& node : operated_nodes_) add_operated_node(unavailable_, fleet, fleet.nodes().at(node));
  for (const api::DeviceTaint* taint : oldest_first)
    count_held_cards(by_taint_.at(taint->meta.name), *taint, fleet, unavailable_);
  apply_limit_to_orders(fleet, now, stale);
  // An upgrade asks once more for a node that it has only listed, so `unavailable_` must not have that node yet.
  UnavailableCards with_listed = unavailable_;
  add_nodes_about_to_start(with_listed, fleet);
  for (const api::DeviceTaint* taint : oldest_first) {
    TaintCoverage& entry = by_taint_.at(taint->meta.name);
    if (entry.held_back.empty()) continue;
    admit_new_cards(entry, *taint, fleet, with_listed);
    if (entry.state == TaintState::Active) unavailable_.add(entry.selection, owner_name_of(*taint));
  }

  for (const auto& [name, entry] : by_taint_) {
    if (limit_outcome_of(entry) != before.at(name)) invalidate(name, entry, stale);
  }
}

std::vector<std::string> Coverage::active_on(const api::PoolKey& pool) const {
  std::vector<std::string> names;
  for (const std::string& name : taints_on(pool)) {
    const TaintCoverage& entry = by_taint_.at(name);
    if (entry.state == TaintState::Active && entry.selection.contains(pool)) names.push_back(name);
  }
  return names;
}

}  // namespace dray::plan
