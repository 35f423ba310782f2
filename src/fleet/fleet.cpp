#include "fleet/fleet.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "fleet/patching.h"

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

bool is_relevant(const api::Object& object) {
  const auto* pod = std::get_if<api::Pod>(&object);
  return !pod || !pod->claims.empty() || pod->meta.labels.contains(api::keys::restart_guard) ||
         std::ranges::any_of(pod->requests | std::views::keys, api::is_extended_resource);
}

bool is_relevant_to_upgrades(const api::Object& object) {
  if (const auto* revision = std::get_if<api::Revision>(&object)) return !revision->template_digest.empty();
  const auto* pod = std::get_if<api::Pod>(&object);
  if (!pod || is_relevant(object)) return true;
  const bool may_matter =
      api::daemon_set_of(*pod) || pod->can_finish || !pod->runtime_class.empty() || !pod->side_door.empty();
  return may_matter && !pod->node.empty() && pod->phase != api::Phase::Finished;
}

void drop_scheduling_details(api::Object& object) {
  auto* pod = std::get_if<api::Pod>(&object);
  if (!pod) return;
  api::keep_if(pod->requests, [](const auto& request) { return api::is_extended_resource(request.first); });
  // Every pod has two of these. The node taints that dray asks about are NoSchedule.
  std::erase_if(pod->tolerations, [](const api::Toleration& each) { return each.effect == api::Effect::NoExecute; });
  pod->tolerations.shrink_to_fit();
}

Fleet Fleet::copy() const {
  Fleet twin(*this);
  twin.holdings_ = {};
  for (const auto& [ref, claim] : twin.claims_) twin.holdings_.add(claim);
  return twin;
}

Changes Fleet::apply(std::vector<api::Update> updates) {
  for (api::Update& update : updates) {
    std::visit(Match{[&](api::Object& object) { stage(std::move(object)); }, [&](api::ObjectId& id) { drop(id); },
                     [&](api::Listing& listing) { replace(std::move(listing)); }},
               update);
  }
  const auto patches = changes_.pools.empty() ? std::vector<const api::Patch*>{} : patches_by_strength(*this);
  for (const api::PoolKey& key : changes_.pools) rebuild(key, patches);
  return std::exchange(changes_, {});
}

template <class Store, class Value>
void Fleet::store(Store& objects, const typename Store::key_type& key, Value value) {
  // Lists come sorted, so the end is a good guess.
  const std::size_t before = objects.size();
  auto& stored = objects.try_emplace(objects.end(), key)->second;
  if (objects.size() == before) index(stored, Link::Remove);
  index(stored = std::move(value), Link::Add);
}

template <class Store>
void Fleet::erase(Store& objects, const typename Store::key_type& key) {
  if (const auto old = objects.extract(key)) index(old.mapped(), Link::Remove);
}

void Fleet::stage(api::Object object) {
  const api::ObjectRef ref = api::meta_of(object).ref();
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
                   [&](api::Inventory& inventory) { store(inventories_, ref.name, std::move(inventory)); },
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
  if (kind == Inventory) visit(inventories_);
}

void Fleet::drop(const api::ObjectId& id) {
  with_store(id.kind, [&](auto& objects) { erase(objects, key_in(objects, id.ref)); });
}

void Fleet::replace(api::Listing listing) {
  with_store(listing.kind, [&](auto& objects) {
    for (auto entry = objects.begin(); entry != objects.end();) {
      const auto key = entry++->first;
      if (!listing.unchanged.contains(ref_of(key))) erase(objects, key);
    }
  });
  for (; !listing.objects.empty(); listing.objects.pop_front()) stage(std::move(listing.objects.front()));
  // What is remembered depends on the nodes, and a pool that is only remembered may not exist yet.
  if (listing.kind != api::Kind::Node) return;
  for (const auto& [pool, taints] : taints_remembering_) changes_.pools.insert(pool);
}

void Fleet::index(const api::Node& node, Link /*link*/) {
  changes_.nodes.insert(node.meta.name);
  if (const auto* pools = find_in(pools_by_node_, node.meta.name)) changes_.pools.insert(pools->begin(), pools->end());
}

void Fleet::index(const api::Pod& pod, Link link) {
  set_member(pods_by_node_, pod.node, pod.meta.ref(), link == Link::Add);
  if (pod.is_rejected) changes_.rejected.insert(pod.meta.ref());
  for (const api::PodClaim& use : pod.claims) {
    if (use.name.empty()) continue;
    const api::ObjectRef ref{.ns = pod.meta.ns, .name = use.name};
    set_member(pods_by_claim_, ref, pod.meta.ref(), link == Link::Add);
    if (const api::Claim* claim = find_in(claims_, ref)) {
      for (const api::Allocation& allocation : claim->allocations) changes_.usage.insert(allocation.device.pool);
    }
  }
}

void Fleet::index(const api::Inventory& inventory, Link /*link*/) { changes_.inventories.insert(inventory.meta.name); }

void Fleet::index(const api::Budget& /*budget*/, Link /*link*/) { changes_.budgets = true; }

void Fleet::index(const SlicePtr& slice, Link link) {
  set_member(slices_by_pool_, slice->spec.pool, slice->meta.name, link == Link::Add);
  changes_.pools.insert(slice->spec.pool);
  if (slice->spec.reach == api::Reach::NodeName) changes_.inventories.insert(slice->spec.node);
}

void Fleet::index(const api::Claim& claim, Link link) {
  for (const api::Allocation& allocation : claim.allocations) {
    const api::DeviceKey& key = allocation.device;
    const Pool* pool = find_in(pools_, key.pool);
    if (!pool && !holdings_.in(key.pool).empty()) continue;  // An earlier claim of this batch has marked it.
    changes_.usage.insert(key.pool);
    // A device that is not published exists only as long as something refers to it.
    const Device* device = pool ? pool->find(key.name) : nullptr;
    if (!device || !device->published) changes_.pools.insert(key.pool);
  }
  link == Link::Add ? holdings_.add(claim) : holdings_.remove(claim);
}

void Fleet::index(const api::Rule& rule, Link link) {
  set_member(rules_by_pool_name_, rule.selector.pool, rule.meta.name, link == Link::Add);
  const std::string taint(rule.made_for());
  if (taint.empty()) return;
  set_member(rules_by_taint_, taint, rule.meta.name, link == Link::Add);
  changes_.taints.insert(taint);
}

void Fleet::index(const api::DeviceTaint& taint, Link link) {
  changes_.taints.insert(taint.meta.name);
  // A selector of whole drivers needs no memory.
  if (!taint.spec.selector.is_local() && !taint.spec.selector.filter.needs_cel()) return;
  for (const api::DeviceIdentity& device : taint.status.devices) {
    set_member(taints_remembering_, device.key.pool, taint.meta.name, link == Link::Add);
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

PoolSources Fleet::sources_of(const api::PoolKey& key) const {
  PoolSources sources;
  for (const SlicePtr* slice : look_up(slices_, slices_by_pool_, key)) sources.slices.push_back(*slice);
  for (const api::DeviceTaint* taint : look_up(taints_, taints_remembering_, key)) {
    for (const api::DeviceIdentity& device : taint->status.devices) {
      if (device.key.pool != key) continue;
      // A fleet-wide selector must not remember every node that ever left.
      if (!taint->spec.selector.is_local() && !nodes_.contains(device.node) && holdings_.on(device.key).empty())
        continue;
      sources.remembered.push_back(device);
      if (!taint->spec.selector.ids.empty()) sources.followed.push_back(device);
    }
  }
  sources.allocated = holdings_.in(key);
  return sources;
}

void Fleet::rebuild(const api::PoolKey& key, std::span<const api::Patch* const> patches) {
  if (const auto old = pools_.extract(key)) {
    device_count_ -= old.mapped().devices.size();
    set_member(pools_by_node_, old.mapped().node, key, false);
  }
  const PoolSources sources = sources_of(key);
  const IdAttributes* ids = find_in(ids_, key.driver);
  Pool pool = assemble_pool(key, sources, ids ? *ids : IdAttributes{});
  if (sources.slices.empty() && pool.devices.empty()) return;
  apply_patches(*this, patches, pool);
  device_count_ += pool.devices.size();
  set_member(pools_by_node_, pool.node, key, true);
  pools_.emplace(key, std::move(pool));
}

std::vector<const api::Claim*> Fleet::claims_on(const api::DeviceKey& device) const {
  std::vector<const api::Claim*> found;
  for (const Holding& holding : holdings_.on(device)) {
    if (found.empty() || found.back() != holding.claim) found.push_back(holding.claim);
  }
  return found;
}

std::vector<const api::Allocation*> Fleet::allocations_of(const api::DeviceKey& device) const {
  std::vector<const api::Allocation*> found;
  for (const Holding& holding : holdings_.on(device)) {
    if (!holding.allocation->admin_access) found.push_back(holding.allocation);
  }
  return found;
}

std::vector<api::DeviceKey> Fleet::claimed_in(const api::PoolKey& pool) const {
  std::vector<api::DeviceKey> keys;
  for (const Holding& holding : holdings_.in(pool)) {
    if (keys.empty() || keys.back() != holding.allocation->device) keys.push_back(holding.allocation->device);
  }
  return keys;
}

std::vector<const api::Pod*> Fleet::pods_naming(const api::ObjectRef& claim) const {
  return look_up(pods_, pods_by_claim_, claim);
}

std::vector<const api::Pod*> Fleet::pods_on(const std::string& node) const {
  return look_up(pods_, pods_by_node_, node);
}

std::vector<const Pool*> Fleet::pools_of(const std::string& node) const {
  return look_up(pools_, pools_by_node_, node);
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
  for (auto entry = budgets_.lower_bound({.ns = pod.meta.ns});
       entry != budgets_.end() && entry->first.ns == pod.meta.ns; ++entry) {
    const api::Budget& budget = entry->second;
    if (budget.selector && api::matches(*budget.selector, pod.meta.labels)) found.push_back(&budget);
  }
  return found;
}

}  // namespace dray::fleet
