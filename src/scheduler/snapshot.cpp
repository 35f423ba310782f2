#include "scheduler/snapshot.h"

#include <algorithm>

#include "base/lookup.h"
#include "fleet/matching.h"

namespace dray::scheduler {
namespace {

/// dray evicts for its own DeviceTaints, and shows them to the scheduler as NoSchedule whatever their effect.
std::vector<fleet::AppliedTaint> as_scheduler_sees(std::vector<fleet::AppliedTaint> taints) {
  std::erase_if(taints, [](const fleet::AppliedTaint& applied) { return applied.taint.effect == api::Effect::None; });
  for (fleet::AppliedTaint& applied : taints) {
    if (applied.request) applied.taint.effect = api::Effect::NoSchedule;
  }
  return taints;
}

}  // namespace

Result<bool> DeviceInfo::passes(const fleet::Fleet& fleet, const api::DeviceFilter& filter) const {
  return fleet::passes(fleet, filter, key.pool.driver, *spec);
}

std::vector<const fleet::AppliedTaint*> DeviceInfo::untolerated_taints(const api::DeviceRequest& request) const {
  std::vector<const fleet::AppliedTaint*> untolerated;
  for (const fleet::AppliedTaint& applied : taints) {
    if (!api::tolerates(request.tolerations, applied.taint)) untolerated.push_back(&applied);
  }
  return untolerated;
}

Snapshot::Snapshot(const fleet::Fleet& fleet, const api::Provenance& provenance, Time now, View view)
    : fleet_(fleet), version_(provenance.server_minor) {
  devices_.reserve(fleet.device_count());
  fleet::Viewer viewer(fleet, provenance, now);
  for (const auto& [key, pool] : fleet.dra_pools()) {
    if (view == View::Current) {
      add_current_pool(pool, viewer);
    } else {
      add_idle_pool(pool, viewer);
    }
  }
}

void Snapshot::add_current_pool(const fleet::Pool& pool, fleet::Viewer& viewer) {
  const auto overlay = pool.overlay_in_force();
  const auto& slices = overlay.empty() ? pool.current : overlay;
  if (slices.empty()) return;
  PoolInfo& info = add_pool(pool.node, {.key = pool.key,
                                        .counters = fleet::Counters(fleet_, pool.current),
                                        .idle_counters = fleet::Counters(pool.current),
                                        .complete = std::ssize(slices) == slices.front()->spec.slice_count});
  if (version_.validates_counters()) info.invalid_reason = pool.counter_error;
  if (pool.has_duplicates && overlay.empty()) info.invalid_reason = "a device name repeats";

  for (const fleet::SlicePtr& slice : slices) {
    for (std::size_t index = 0; const api::Device& spec : slice->spec.devices) {
      DeviceInfo& device = add_device(info, *slice, spec);
      device.index_in_slice = index++;
      read_current_state(device, info, viewer);
    }
  }
  for (const fleet::Device& known : pool.devices) {
    if (overlay.empty() || !known.effective || fleet::find_published(overlay, known.key.name)) continue;
    DeviceInfo& device = add_device(info, *pool.slice_of(known), *known.effective);
    device.hidden_by_overlay = true;
    read_current_state(device, info, viewer);
  }
}

void Snapshot::add_idle_pool(const fleet::Pool& pool, fleet::Viewer& viewer) {
  if (pool.current.empty()) return;
  const fleet::Counters counters(pool.current);
  const PoolInfo& info = add_pool(pool.node, {.key = pool.key, .counters = counters, .idle_counters = counters});
  for (const fleet::SlicePtr& slice : pool.current) {
    for (std::size_t index = 0; index < slice->spec.devices.size(); ++index) {
      const api::Device& published = slice->spec.devices[index];
      const fleet::Device& known = *pool.find(published.name);
      if (known.published.get() != &published) continue;  // Its name repeats, and only the first such device counts.
      DeviceInfo& device = add_device(info, *slice, *known.effective);
      device.index_in_slice = index;
      device.taints = as_scheduler_sees(viewer.taints_on(known));
      if (!device.spec->shareable) continue;
      for (const auto& [name, amount] : *device.spec->capacity) device.capacity_left.emplace(name, amount.value);
    }
  }
}

void Snapshot::read_current_state(DeviceInfo& device, PoolInfo& pool, fleet::Viewer& viewer) const {
  if (const fleet::Device* known = fleet_.pools().at(pool.key).find(device.key.name)) {
    fleet::DeviceView view = viewer.view_of(*known);
    std::erase_if(view.taints, [](const fleet::AppliedTaint& applied) { return !applied.in_force; });
    device.taints = as_scheduler_sees(std::move(view.taints));
    device.uses.assign(view.users.begin(), view.users.end());
  }
  // A stale overlay may still carry a taint whose source is gone.
  for (const api::Taint& taint : device.spec->taints) {
    const auto same = [&](const fleet::AppliedTaint& applied) { return applied.taint.same_as(taint); };
    if (taint.effect == api::Effect::None || std::ranges::any_of(device.taints, same)) continue;
    device.taints.push_back({.taint = taint, .source = {api::Kind::Slice, device.slice->meta.ref()}});
  }
  std::erase_if(device.uses, [](const fleet::ClaimUse& use) { return use.allocation->admin_access; });
  device.is_occupied = !device.uses.empty();
  device.allocated_whole =
      std::ranges::any_of(device.uses, [](const fleet::ClaimUse& use) { return !use.allocation->is_share; });
  if (!device.spec->shareable) return;
  device.capacity_left = fleet::room_on(fleet_, device.key, *device.spec);
  const bool has_only_shares = !device.allocated_whole && !device.uses.empty();
  if (has_only_shares && !version_.remembers_counters_of_shared_devices())
    pool.counters.give_back(device.counter_draws);
}

void Snapshot::occupy(const DeviceInfo& device, const api::Entries<Quantity>* share) {
  DeviceInfo& taken = devices_.at(device.index);
  if (!taken.is_occupied && !taken.counter_draws.empty()) {
    const auto pool = std::ranges::find(pools_, taken.pool, [](const PoolInfo& each) { return &each; });
    pool->counters.take(taken.counter_draws);
  }
  taken.is_occupied = true;
  taken.allocated_whole = !share;
  if (!share) return;
  for (const auto& [name, amount] : *share) taken.capacity_left[name] = taken.capacity_left[name] - amount;
}

PoolInfo& Snapshot::add_pool(const std::string& node, PoolInfo pool) {
  PoolInfo& added = pools_.emplace_back(std::move(pool));
  pools_by_node_[node].push_back(&added);
  return added;
}

DeviceInfo& Snapshot::add_device(const PoolInfo& pool, const api::Slice& slice, const api::Device& spec) {
  DeviceInfo device{.key = {pool.key, spec.name},
                    .spec = &spec,
                    .slice = &slice,
                    .pool = &pool,
                    .index = devices_.size(),
                    .counter_draws = pool.counters.draws_of(spec)};
  has_shareable_devices_ |= spec.shareable;
  if (device.node_name().empty()) {
    const api::NodeSelector* selector = slice.spec.nodes_of(spec);
    if (multi_node_devices_.empty() || multi_node_devices_.back().selector != selector)
      multi_node_devices_.push_back({.selector = selector});
    multi_node_devices_.back().indexes.push_back(device.index);
  } else {
    devices_by_node_[device.node_name()].push_back(device.index);
  }
  return devices_.emplace_back(std::move(device));
}

api::Named<api::Node> Snapshot::placeholder_nodes() const {
  api::Named<api::Node> nodes;
  for (const auto& [name, indexes] : devices_by_node_) nodes[name].meta.name = name;
  if (nodes.empty()) nodes[""].meta.name = "<any>";
  return nodes;
}

template <class Predicate>
NodeReach Snapshot::reach_where(std::string node, Predicate is_reached) const {
  NodeReach reach{std::move(node)};
  for (std::size_t group = 0; group < multi_node_devices_.size(); ++group) {
    const api::NodeSelector* selector = multi_node_devices_[group].selector;
    if (!selector || is_reached(*selector)) reach.groups.push_back(group);
  }
  return reach;
}

NodeReach Snapshot::reach_of(const api::Node& node) const {
  return reach_where(node.meta.name, [&](const api::NodeSelector& each) { return api::matches(each, node.meta); });
}

std::vector<NodeReach> Snapshot::reach_of_possible_nodes() const {
  std::vector<NodeReach> all;
  std::vector<bool> is_group_reached(multi_node_devices_.size());
  const auto add = [&](NodeReach reach) {
    for (const std::size_t group : reach.groups) is_group_reached[group] = true;
    all.push_back(std::move(reach));
  };
  for (const auto& [name, node] : fleet_.nodes()) add(reach_of(node));
  for (const auto& [name, indexes] : devices_by_node_) {
    // This node's labels are not known, so any selector may match it.
    if (!fleet_.nodes().contains(name)) add(reach_where(name, [](const api::NodeSelector&) { return true; }));
  }
  for (std::size_t group = 0; group < multi_node_devices_.size(); ++group) {
    const api::NodeSelector* selector = multi_node_devices_[group].selector;
    const auto is_same = [&](const api::NodeSelector& each) { return selector && each == *selector; };
    if (!is_group_reached[group]) add(reach_where("", is_same));
  }
  return all;
}

NodeDevices Snapshot::devices_in(const NodeReach& reach) const {
  NodeDevices reachable;
  if (const auto* pools = find_in(pools_by_node_, reach.node)) reachable.pools = *pools;
  if (const auto* indexes = find_in(devices_by_node_, reach.node)) append_to(reachable, *indexes);
  for (const std::size_t group : reach.groups) append_to(reachable, multi_node_devices_[group].indexes);
  return reachable;
}

void Snapshot::append_to(NodeDevices& reachable, std::span<const std::size_t> indexes) const {
  for (const std::size_t index : indexes) {
    const DeviceInfo& device = devices_[index];
    reachable.devices.push_back(&device);
    if (!contains(reachable.pools, device.pool)) reachable.pools.push_back(device.pool);
  }
}

}  // namespace dray::scheduler
