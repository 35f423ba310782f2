#include "fleet/fleet.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "fleet/cards.h"
#include "fleet/patching.h"
#include "fleet/plugin_pools.h"

namespace dray::fleet {
namespace {

/// The objects whose keys an index lists under `key`.
template <class Store, class Index>
auto look_up(const Store& objects, const Index& index, const typename Index::key_type& key) {
  std::vector<const typename Store::mapped_type*> found;
  if (const auto* keys = find_in(index, key)) {
    for (const auto& each : *keys) found.push_back(&objects.at(each));
  }
  return found;
}

}  // namespace

Fleet Fleet::copy() const {
  Fleet other(*this);
  other.allocations_by_device_ = {};
  for (const auto& [ref, claim] : other.claims_) other.allocations_by_device_.add(claim);
  return other;
}

void Fleet::count_cards(const api::CardModel& model, std::size_t count, Link link) {
  std::size_t& total = card_counts_[model];
  total = link == Link::Add ? total + count : total - count;
  if (total == 0) card_counts_.erase(model);
}

PoolSources Fleet::sources_of(const api::PoolKey& key) const {
  PoolSources sources;
  for (const SlicePtr* slice : look_up(slices_, slices_by_pool_, key)) sources.slices.push_back(*slice);
  for (const api::DeviceTaint* taint : look_up(taints_, taints_by_listed_pool_, key)) {
    for (const api::DeviceIdentity& device : taint->status.devices) {
      if (device.key.pool != key) continue;
      // A fleet-wide selector must not keep the devices of every node that ever left.
      if (!taint->spec.selector.is_local() && !nodes_.contains(device.node) &&
          allocations_by_device_.on(device.key).empty())
        continue;
      sources.listed_by_taints.push_back(device);
      if (!taint->spec.selector.ids.empty()) sources.selected_by_id.push_back(device);
    }
  }
  for (const auto& [taint, cards] : absent_cards_by_taint_) {
    for (const api::DeviceIdentity& card : cards) {
      if (card.key.pool != key) continue;
      sources.listed_by_taints.push_back(card);
      sources.selected_by_id.push_back(card);
    }
  }
  sources.allocated = allocations_by_device_.in(key);
  return sources;
}

void Fleet::rebuild(const api::PoolKey& key, std::span<const api::Patch* const> patches) {
  if (key.is_device_plugin()) return;
  if (const Pool* old = find_in(pools_, key)) {
    device_count_ -= old->devices.size();
    for (const Device* card : old->cards()) count_cards(card_model_of(*card), 1, Link::Remove);
    update_set_index(pools_by_node_, old->node, key, false);
    pools_.erase(key);
  }
  const PoolSources sources = sources_of(key);
  Pool pool = assemble_pool(key, sources, find_in(ids_, key.driver));
  if (sources.slices.empty() && pool.devices.empty()) return;
  apply_patches(*this, patches, pool);
  device_count_ += pool.devices.size();
  for (const Device* card : pool.cards()) count_cards(card_model_of(*card), 1, Link::Add);
  update_set_index(pools_by_node_, pool.node, key, true);
  pools_.emplace(key, std::move(pool));
}

void Fleet::rebuild_plugin_pools(const std::string& node) {
  for (const auto& [model, count] : plugin_cards_on(*this, node)) count_cards(model, count, Link::Remove);
  if (const auto old = plugin_pools_by_node_.extract(node); !old.empty()) {
    for (const api::PoolKey& key : old.mapped()) {
      device_count_ -= pools_.extract(key).mapped().devices.size();
      changes_.pools.insert(key);
    }
  }

  const PluginReportPtr* report = find_in(plugin_reports_, node);
  PluginSources sources{node, find_in(nodes_, node), report ? *report : nullptr, plugin_gpu_requests_on(*this, node)};
  for (const api::DeviceTaint* taint : look_up(taints_, taints_by_plugin_node_, node)) {
    // A fleet-wide selector must not keep the devices of every node that ever left.
    if (!sources.node && !taint->spec.selector.is_local()) continue;
    std::ranges::copy_if(taint->status.devices, std::back_inserter(sources.listed_by_taints),
                         [&](const api::DeviceIdentity& device) {
                           return device.key.pool.is_device_plugin() && device.key.pool.name == node;
                         });
  }
  for (Pool& pool : assemble_plugin_pools(sources)) {
    const api::PoolKey key = pool.key;
    device_count_ += pool.devices.size();
    changes_.pools.insert(key);
    plugin_pools_by_node_[node].insert(key);
    pools_.emplace(key, std::move(pool));
  }
  for (const auto& [model, count] : plugin_cards_on(*this, node)) count_cards(model, count, Link::Add);
}

const api::PluginReport* Fleet::plugin_report_of(const std::string& node) const {
  const PluginReportPtr* report = find_in(plugin_reports_, node);
  return report ? report->get() : nullptr;
}

std::vector<const api::Claim*> Fleet::claims_on(const api::DeviceKey& device) const {
  std::vector<const api::Claim*> found;
  for (const ClaimAllocation& entry : allocations_by_device_.on(device)) {
    if (found.empty() || found.back() != entry.claim) found.push_back(entry.claim);
  }
  return found;
}

std::vector<const api::Allocation*> Fleet::allocations_of(const api::DeviceKey& device) const {
  std::vector<const api::Allocation*> found;
  for (const ClaimAllocation& entry : allocations_by_device_.on(device)) {
    if (!entry.allocation->admin_access) found.push_back(entry.allocation);
  }
  return found;
}

std::vector<api::DeviceKey> Fleet::claimed_in(const api::PoolKey& pool) const {
  std::vector<api::DeviceKey> keys;
  for (const ClaimAllocation& entry : allocations_by_device_.in(pool)) {
    if (keys.empty() || keys.back() != entry.allocation->device) keys.push_back(entry.allocation->device);
  }
  return keys;
}

std::vector<const api::Pod*> Fleet::pods_naming(const api::ObjectRef& claim) const {
  return look_up(pods_, pods_by_claim_, claim);
}

std::vector<const api::Pod*> Fleet::pods_on(const std::string& node) const {
  return look_up(pods_, pods_by_node_, node);
}

std::vector<const api::Pod*> Fleet::non_dra_gpu_pods_on(const std::string& node) const {
  return look_up(pods_, non_dra_gpu_pods_by_node_, node);
}

bool Fleet::is_to_be_evicted(const api::Pod& pod) const { return taints_evicting_.contains(pod.meta.uid); }

std::vector<const api::Pod*> Fleet::pods_in(const Gang& gang) const { return look_up(pods_, pods_by_gang_, gang); }

std::optional<Time> Fleet::kubelet_start_on(const std::string& node) const {
  std::optional<Time> latest;
  for (const api::KubeletStart* start : look_up(kubelet_starts_, kubelet_starts_by_node_, node))
    latest = std::max(latest.value_or(start->time), start->time);
  return latest;
}

const api::Slice* Fleet::slice_named(const std::string& name) const {
  const SlicePtr* slice = find_in(slices_, name);
  return slice ? slice->get() : nullptr;
}

std::vector<const api::Warning*> Fleet::warnings_about(api::Kind kind, const api::Meta& object) const {
  auto found = look_up(warnings_, warnings_by_object_, {kind, object.ref()});
  std::erase_if(found, [&](const api::Warning* each) { return !api::same_uid(each->about_uid, object.uid); });
  std::ranges::stable_sort(found, std::greater{}, &api::Warning::last_seen);
  return found;
}

std::vector<const api::Unreadable*> Fleet::unreadable_on(const std::string& node) const {
  using enum api::Kind;
  std::vector<const api::Unreadable*> found;
  for (const auto& [id, object] : unreadable_) {
    if (id.kind == Repair || id.kind == HealthReport) continue;
    const bool is_here = id.kind == Node ? id.ref.name == node : object.node == node;
    // A pod without a node holds nothing but through a claim.
    const bool may_be_anywhere = object.node.empty() && contains(std::array{Claim, Slice, Rule, DeviceTaint}, id.kind);
    if ((is_here && !node.empty()) || may_be_anywhere) found.push_back(&object);
  }
  return found;
}

std::vector<const Pool*> Fleet::pools_of(const std::string& node) const {
  return look_up(pools_, pools_by_node_, node);
}

std::vector<const Pool*> Fleet::plugin_pools_of(const std::string& node) const {
  return look_up(pools_, plugin_pools_by_node_, node);
}

std::vector<const Pool*> Fleet::pools_near(const std::string& node) const {
  auto pools = pools_of(node);
  std::ranges::copy(pools_of(""), std::back_inserter(pools));
  return pools;
}

std::vector<const api::Rule*> Fleet::rules_made_for(const std::string& taint) const {
  return look_up(rules_, rules_by_taint_, taint);
}

std::vector<const api::Rule*> Fleet::rules_near(const api::PoolKey& pool) const {
  auto rules = look_up(rules_, rules_by_pool_name_, pool.name);
  std::ranges::copy(look_up(rules_, rules_by_pool_name_, ""), std::back_inserter(rules));
  return rules;
}

std::vector<const api::Budget*> Fleet::budgets_of(const api::Pod& pod) const {
  std::vector<const api::Budget*> found;
  for (const std::string_view name : budget_index_.near(pod)) {
    const api::Budget& budget = budgets_.at({pod.meta.ns, std::string(name)});
    if (budget.selector && api::matches(*budget.selector, pod.meta.labels)) found.push_back(&budget);
  }
  return found;
}

std::vector<const api::DeviceTaint*> Fleet::taints_near(const Pool& pool) const {
  // Behind a device plugin, a card may be named through another resource of its node.
  std::set<std::string> names;
  for (const Pool* each : pool.key.is_device_plugin() ? plugin_pools_of(pool.node) : std::vector{&pool})
    names.merge(taint_index_.near(*each));
  std::vector<const api::DeviceTaint*> found;
  found.reserve(names.size());
  for (const std::string& name : names) found.push_back(&taints_.at(name));
  return found;
}

}  // namespace dray::fleet
