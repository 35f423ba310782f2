// How a Fleet takes in updates: it stores each object, keeps its indexes, and notes the Changes.

#include <algorithm>
#include <utility>

#include "base/lookup.h"
#include "fleet/device_plugins.h"
#include "fleet/fleet.h"
#include "fleet/patching.h"

namespace dray::fleet {
namespace {

template <class Store>
auto key_in(const Store& /*objects*/, const api::ObjectRef& ref) {
  if constexpr (std::is_same_v<typename Store::key_type, std::string>) {
    return ref.name;
  } else {
    return ref;
  }
}

api::ObjectRef ref_of(const std::string& key) { return {.name = key}; }
api::ObjectRef ref_of(const api::ObjectRef& key) { return key; }

}  // namespace

Changes Fleet::apply(std::vector<api::Update> updates) {
  for (api::Update& update : updates) {
    std::visit(Match{[&](api::Object& object) { stage(std::move(object)); }, [&](api::ObjectId& id) { drop(id); },
                     [&](api::Listing& listing) { replace(std::move(listing)); }},
               update);
  }
  const auto patches = changes_.pools.empty() ? std::vector<const api::Patch*>{} : patches_by_precedence(*this);
  for (const api::PoolKey& key : changes_.pools) rebuild(key, patches);
  for (const api::PoolKey& key : add_absent_cards()) {
    changes_.pools.insert(key);
    rebuild(key, patches_by_precedence(*this));
  }
  for (const std::string& node : changes_.plugin_nodes) rebuild_plugin_pools(node);
  return std::exchange(changes_, {});
}

template <class Store, class Value>
void Fleet::store(Store& objects, const typename Store::key_type& key, Value value) {
  // Lists come sorted, so the end is a good guess.
  const std::size_t before = objects.size();
  auto& stored = objects.try_emplace(objects.end(), key)->second;
  if (objects.size() == before) index(stored, Link::Remove);
  stored = std::move(value);
  index(stored, Link::Add);
}

template <class Store>
void Fleet::erase(Store& objects, const typename Store::key_type& key) {
  const auto old = objects.extract(key);
  if (old) index(old.mapped(), Link::Remove);
}

void Fleet::stage(api::Object object) {
  const api::ObjectRef ref = api::meta_of(object).ref();
  if (!unreadable_.empty()) erase(unreadable_, api::id_of(object));
  std::visit(Match{[&](api::Node& node) { store(nodes_, ref.name, std::move(node)); },
                   [&](api::Pod& pod) { store(pods_, ref, std::move(pod)); },
                   [&](api::Budget& budget) { store(budgets_, ref, std::move(budget)); },
                   [&](api::Slice& slice) { store(slices_, ref.name, std::make_shared<api::Slice>(std::move(slice))); },
                   [&](api::Patch& patch) { put_patch(std::move(patch)); },
                   [&](api::DeviceClass& device_class) { store(classes_, ref.name, std::move(device_class)); },
                   [&](api::ClaimTemplate& claim_template) { store(claim_templates_, ref, std::move(claim_template)); },
                   [&](api::Claim& claim) { store(claims_, ref, std::move(claim)); },
                   [&](api::DaemonSet& daemon_set) { store(daemon_sets_, ref, std::move(daemon_set)); },
                   [&](api::Revision& revision) { store(revisions_, ref, std::move(revision)); },
                   [&](api::Upgrade& upgrade) {
                     upgrade.meta.deleting ? erase(upgrades_, ref.name)
                                           : store(upgrades_, ref.name, std::move(upgrade));
                   },
                   [&](api::Repair& repair) {
                     repair.meta.deleting ? erase(repairs_, ref.name) : store(repairs_, ref.name, std::move(repair));
                   },
                   [&](api::HealthReport& report) { store(health_reports_, ref.name, std::move(report)); },
                   [&](api::CardHistory& history) { store(histories_, ref.name, std::move(history)); },
                   [&](api::Inventory& inventory) { store(inventories_, ref.name, std::move(inventory)); },
                   [&](api::PluginReport& report) {
                     store(plugin_reports_, ref.name, std::make_shared<api::PluginReport>(std::move(report)));
                   },
                   [&](api::Job& job) { store(jobs_, ref, std::move(job)); },
                   [&](api::VolumeClaim& claim) { store(volume_claims_, ref, std::move(claim)); },
                   [&](api::Workload& workload) {
                     auto& objects = workload.kind == api::Kind::Deployment ? deployments_ : stateful_sets_;
                     store(objects, ref, std::move(workload));
                   },
                   [&](api::Quota& quota) { store(quotas_, ref, std::move(quota)); },
                   [&](api::Warning& warning) { store(warnings_, ref, std::move(warning)); },
                   [&](api::KubeletStart& start) { store(kubelet_starts_, ref, std::move(start)); },
                   [&](api::Unreadable& unreadable) {
                     drop({unreadable.kind, ref});
                     store(unreadable_, {unreadable.kind, ref}, unreadable);
                   },
                   [&](api::Rule& rule) { store(rules_, ref.name, std::move(rule)); },
                   [&](api::DeviceTaint& taint) {
                     // Somebody's finalizer must not keep a removed taint evicting.
                     taint.meta.deleting ? erase(taints_, ref.name) : store(taints_, ref.name, std::move(taint));
                   },
                   [](auto&) {}},
             object);
}

void Fleet::put_patch(api::Patch patch) {
  const std::string name = patch.meta.name;
  api::Patch* old = find_in(patches_, name);
  if (patch.meta.deleting) {
    erase(patches_, name);
  } else if (old && old->spec == patch.spec && old->meta.created == patch.meta.created) {
    *old = std::move(patch);  // A new status changes no device.
    changes_.patches.insert(name);
  } else {
    store(patches_, name, std::move(patch));
  }
}

template <class Visit>
void Fleet::with_store(api::Kind kind, Visit visit) {
  using enum api::Kind;
  if (kind == Node) visit(nodes_);
  if (kind == Pod) visit(pods_);
  if (kind == Budget) visit(budgets_);
  if (kind == Slice) visit(slices_);
  if (kind == Claim) visit(claims_);
  if (kind == ClaimTemplate) visit(claim_templates_);
  if (kind == DeviceClass) visit(classes_);
  if (kind == Rule) visit(rules_);
  if (kind == DeviceTaint) visit(taints_);
  if (kind == Patch) visit(patches_);
  if (kind == DaemonSet) visit(daemon_sets_);
  if (kind == Revision) visit(revisions_);
  if (kind == Upgrade) visit(upgrades_);
  if (kind == Repair) visit(repairs_);
  if (kind == HealthReport) visit(health_reports_);
  if (kind == CardHistory) visit(histories_);
  if (kind == Inventory) visit(inventories_);
  if (kind == PluginReport) visit(plugin_reports_);
  if (kind == Job) visit(jobs_);
  if (kind == VolumeClaim) visit(volume_claims_);
  if (kind == Deployment) visit(deployments_);
  if (kind == StatefulSet) visit(stateful_sets_);
  if (kind == Quota) visit(quotas_);
  if (kind == Warning) visit(warnings_);
  if (kind == KubeletStart) visit(kubelet_starts_);
}

void Fleet::drop(const api::ObjectId& id) {
  erase(unreadable_, id);
  with_store(id.kind, [&](auto& objects) { erase(objects, key_in(objects, id.ref)); });
}

void Fleet::replace(api::Listing listing) {
  if (listing.is_forbidden != is_forbidden(listing.kind)) changes_.workloads = true;
  forbidden_.erase(listing.kind);
  if (listing.is_forbidden) note_forbidden(listing.kind);
  const auto is_outdated = [&](const auto& entry) {
    return entry.first.kind == listing.kind && !listing.unchanged.contains(entry.first.ref);
  };
  const std::size_t erased = std::erase_if(unreadable_, is_outdated);
  if (erased > 0) changes_.unreadable = true;
  with_store(listing.kind, [&](auto& objects) {
    for (auto entry = objects.begin(); entry != objects.end();) {
      const auto key = entry++->first;
      if (!listing.unchanged.contains(ref_of(key))) erase(objects, key);
    }
  });
  for (; !listing.objects.empty(); listing.objects.pop_front()) stage(std::move(listing.objects.front()));
  // Which devices of a taint's status are kept depends on the nodes, and a pool that has only such devices may not
  // exist yet.
  if (listing.kind != api::Kind::Node) return;
  for (const auto& [pool, taints] : taints_by_listed_pool_) changes_.pools.insert(pool);
}

void Fleet::index(const api::Node& node, Link /*link*/) {
  const std::string& name = node.meta.name;
  if (!node.extended_capacity.empty() || plugin_reports_.contains(name) || plugin_pools_by_node_.contains(name) ||
      taints_by_plugin_node_.contains(name))
    changes_.plugin_nodes.insert(name);
  changes_.nodes.insert(node.meta.name);
  if (const auto* pools = find_in(pools_by_node_, node.meta.name)) changes_.pools.insert(pools->begin(), pools->end());
}

void Fleet::index(const api::Pod& pod, Link link) {
  update_set_index(pods_by_node_, pod.node, pod.meta.ref(), link == Link::Add);
  const bool uses_gpu_without_dra =
      !pod.visible_devices.empty() || std::ranges::any_of(plugin_requests_of(pod), &PluginRequest::vendor);
  if (uses_gpu_without_dra && pod.phase != api::Phase::Finished)
    update_set_index(non_dra_gpu_pods_by_node_, pod.node, pod.meta.ref(), link == Link::Add);
  if (!pod.node.empty() && (uses_gpu_without_dra || plugin_pools_by_node_.contains(pod.node)))
    changes_.plugin_nodes.insert(pod.node);
  const std::optional<Gang> gang = gang_of(pod);
  if (gang) update_set_index(pods_by_gang_, *gang, pod.meta.ref(), link == Link::Add);
  if (gang || pod.node.empty()) changes_.workloads = true;
  // The pod may use the node's cards through a device plugin, or directly.
  if (const auto* pools = pod.node.empty() ? nullptr : find_in(pools_by_node_, pod.node))
    changes_.usage.insert(pools->begin(), pools->end());
  if (pod.is_rejected) changes_.rejected.insert(pod.meta.ref());
  for (const api::PodClaim& use : pod.claims) {
    if (use.name.empty()) continue;
    const api::ObjectRef ref{.ns = pod.meta.ns, .name = use.name};
    update_set_index(pods_by_claim_, ref, pod.meta.ref(), link == Link::Add);
    if (const api::Claim* claim = find_in(claims_, ref)) {
      for (const api::Allocation& allocation : claim->allocations) changes_.usage.insert(allocation.device.pool);
    }
  }
}

void Fleet::index(const api::Inventory& inventory, Link /*link*/) { changes_.inventories.insert(inventory.meta.name); }

void Fleet::index(const api::Warning& warning, Link link) {
  if (!warning.about_kind) return;
  update_set_index(warnings_by_object_, {*warning.about_kind, {warning.meta.ns, warning.about}}, warning.meta.ref(),
                   link == Link::Add);
}

void Fleet::index(const api::KubeletStart& start, Link link) {
  update_set_index(kubelet_starts_by_node_, start.node, start.meta.ref(), link == Link::Add);
  changes_.inventories.insert(start.node);
}

void Fleet::index(const api::Budget& budget, Link link) {
  link == Link::Add ? budget_index_.add(budget) : budget_index_.remove(budget);
  changes_.budgets = true;
}

void Fleet::index(const SlicePtr& slice, Link link) {
  update_set_index(slices_by_pool_, slice->spec.pool, slice->meta.name, link == Link::Add);
  changes_.pools.insert(slice->spec.pool);
  if (slice->spec.node_selection == api::NodeSelection::NodeName) changes_.inventories.insert(slice->spec.node);
}

void Fleet::index(const api::Claim& claim, Link link) {
  for (const api::Allocation& allocation : claim.allocations) {
    const api::DeviceKey& key = allocation.device;
    const Pool* pool = find_in(pools_, key.pool);
    if (!pool && !allocations_by_device_.in(key.pool).empty())
      continue;  // An earlier claim of this batch has marked it.
    changes_.usage.insert(key.pool);
    // A device that is not published exists only as long as something refers to it.
    const Device* device = pool ? pool->find(key.name) : nullptr;
    if (!device || !device->published) changes_.pools.insert(key.pool);
  }
  link == Link::Add ? allocations_by_device_.add(claim) : allocations_by_device_.remove(claim);
}

void Fleet::index(const api::Rule& rule, Link link) {
  update_set_index(rules_by_pool_name_, rule.selector.pool, rule.meta.name, link == Link::Add);
  const std::string taint(rule.made_for());
  if (taint.empty()) return;
  update_set_index(rules_by_taint_, taint, rule.meta.name, link == Link::Add);
  changes_.taints.insert(taint);
}

void Fleet::index(const api::DeviceTaint& taint, Link link) {
  link == Link::Add ? taint_index_.add(taint) : taint_index_.remove(taint);
  changes_.taints.insert(taint.meta.name);
  for (const api::HolderStatus& holder : taint.status.pods) {
    if (api::is_to_be_evicted(holder.hold) && !holder.uid.empty())
      update_set_index(taints_evicting_, holder.uid, taint.meta.name, link == Link::Add);
  }
  const auto absent = absent_cards_by_taint_.extract(taint.meta.name);
  if (absent) {
    for (const api::DeviceIdentity& card : absent.mapped()) changes_.pools.insert(card.key.pool);
  }
  for (const api::DeviceIdentity& device : taint.status.devices) {
    if (device.key.pool.is_device_plugin()) {
      update_set_index(taints_by_plugin_node_, device.key.pool.name, taint.meta.name, link == Link::Add);
      changes_.plugin_nodes.insert(device.key.pool.name);
      continue;
    }
    update_set_index(taints_by_listed_pool_, device.key.pool, taint.meta.name, link == Link::Add);
    changes_.pools.insert(device.key.pool);
  }
}

void Fleet::index(const api::Patch& patch, Link /*link*/) {
  changes_.patches.insert(patch.meta.name);
  for (const auto& [key, pool] : pools_) {
    if (patch.spec.filter.filter.admits(key)) changes_.pools.insert(key);
  }
}

void Fleet::index(const api::DeviceClass& device_class, Link /*link*/) {
  const auto names_it = [&](const api::DeviceSelector& selector) {
    return selector.filter.device_class == device_class.meta.name;
  };
  if (std::ranges::any_of(taints_, [&](const auto& entry) { return names_it(entry.second.spec.selector); }) ||
      std::ranges::any_of(patches_, [&](const auto& entry) { return names_it(entry.second.spec.filter); })) {
    for (const auto& [key, pool] : pools_) changes_.pools.insert(key);
  }
}

}  // namespace dray::fleet
