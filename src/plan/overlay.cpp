#include "plan/overlay.h"

#include <algorithm>
#include <limits>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/rules.h"

namespace dray::plan {
namespace {

using Specs = std::vector<api::SliceSpec>;
/// By device name.
using AddedTaints = api::Named<std::vector<api::Taint>>;

/// How an overlay differs from the driver's slices, and on whose behalf.
struct Difference {
  AddedTaints added;
  std::set<std::string> taints;
  std::set<std::string> patches;
};

std::size_t most_taints_per_device(Features features) { return features.server_minor >= 35 ? 16 : 4; }

/// From 1.35 a slice in which any device has a taint holds only this many devices.
constexpr std::ptrdiff_t most_devices_beside_taints = 64;

/// The devices to leave out: those that cannot carry their taints, and all that share a counter with one left out.
/// The scheduler would otherwise think that what a hidden, allocated device consumes is free.
std::set<std::string> hidden_devices(const fleet::Pool& pool, const AddedTaints& added, Features features) {
  std::set<std::string> hidden;
  std::set<std::string> counter_sets;
  for (bool grew = true; std::exchange(grew, false);) {
    for (const fleet::Device& device : pool.devices) {
      if (!device.published || hidden.contains(device.key.name)) continue;
      const auto* taints = find_in(added, device.key.name);
      const bool cannot_carry = taints && (!features.slice_taints || device.published->taints.size() + taints->size() >
                                                                         most_taints_per_device(features));
      const auto& consumes = device.published->consumes;
      const auto is_hidden = [&](const api::CounterSet& set) { return counter_sets.contains(set.name); };
      if (!cannot_carry && std::ranges::none_of(consumes, is_hidden)) continue;
      hidden.insert(device.key.name);
      for (const api::CounterSet& set : consumes) grew = counter_sets.insert(set.name).second || grew;
    }
  }
  return hidden;
}

/// Naming the node on each device costs the scheduler far less than a node selector, but masks nothing without devices.
void set_reach(api::SliceSpec& spec, Features features) {
  if (features.per_device_nodes && !spec.devices.empty()) {
    spec.reach = api::Reach::PerDevice;
    for (api::Device& device : spec.devices) device.node = spec.node;
    spec.node.clear();
  } else {
    spec.reach = api::Reach::OneBySelector;
  }
}

Specs copy_of(const fleet::Pool& pool, const Difference& difference, Features features) {
  const AddedTaints& added = difference.added;
  // While the driver's slices are away nothing is offered, so that a card cannot slip back in under a new name.
  if (!pool.complete) return {{.pool = pool.key, .reach = api::Reach::OneBySelector, .node = pool.node}};

  const std::set<std::string> hidden = hidden_devices(pool, added, features);
  Specs specs;
  for (const fleet::SlicePtr& source : pool.current) {
    api::SliceSpec spec = source->spec;
    std::erase_if(spec.devices, [&](const api::Device& device) { return hidden.contains(device.name); });
    bool tainted = false;
    for (api::Device& device : spec.devices) {
      if (!difference.patches.empty()) device = *pool.find(device.name)->effective;
      if (const auto* taints = find_in(added, device.name)) {
        device.taints.insert(device.taints.end(), taints->begin(), taints->end());
        tainted = true;
      }
    }
    if (tainted && features.server_minor >= 35 && std::ssize(spec.devices) > most_devices_beside_taints) {
      api::SliceSpec& first_half = specs.emplace_back(spec);
      first_half.devices.resize(most_devices_beside_taints);
      spec.devices.erase(spec.devices.begin(), spec.devices.begin() + most_devices_beside_taints);
    }
    specs.push_back(std::move(spec));
  }
  for (api::SliceSpec& spec : specs) {
    set_reach(spec, features);
    spec.slice_count = std::ssize(specs);
  }
  return specs;
}

api::Meta meta_for(const fleet::Fleet& fleet, const fleet::Pool& pool, std::size_t index,
                   const Difference& difference) {
  api::Meta meta = api::own_meta("dray-" + pool.key.name, fmt::format("{} {}", pool.key.text(), index));
  meta.annotations.emplace(api::keys::overlay_node, pool.node);
  if (!difference.taints.empty()) meta.annotations.emplace(api::keys::enforces, join(difference.taints, ","));
  if (!difference.patches.empty()) meta.annotations.emplace(api::keys::applies, join(difference.patches, ","));
  // The node owns it, not the driver's slice: it must outlive that slice's deletion.
  if (const api::Node* node = find_in(fleet.nodes(), pool.node)) {
    meta.owners = {{.api_version = "v1", .kind = "Node", .name = pool.node, .uid = node->meta.uid, .controller = true}};
  }
  return meta;
}

const api::Slice* existing(const fleet::Pool& pool, const std::string& name) {
  const auto* found = find_by(pool.overlay, name, [](const fleet::SlicePtr& slice) { return slice->meta.name; });
  return found ? found->get() : nullptr;
}

/// A changed overlay gets a new generation, so that the scheduler never mixes old slices with new ones. One that is
/// merely unfinished keeps its own.
std::int64_t generation_for(const fleet::Pool& pool, const std::vector<api::Slice>& wanted) {
  const auto in_force = pool.overlay_in_force();
  if (in_force.empty()) {
    constexpr std::int64_t highest_outrankable =
        std::numeric_limits<std::int64_t>::max() - (2 * first_overlay_generation);
    const std::int64_t source = pool.current.empty() ? 0 : pool.current.front()->spec.generation;
    return first_overlay_generation + (source < first_overlay_generation ? 0 : std::min(source, highest_outrankable));
  }
  const std::int64_t generation = in_force.front()->spec.generation;
  const bool unchanged = std::ranges::all_of(in_force, [&](const fleet::SlicePtr& slice) {
    const api::Slice* counterpart = find_by(wanted, slice->meta.name, [](const api::Slice& s) { return s.meta.name; });
    if (!counterpart) return false;
    api::SliceSpec spec = counterpart->spec;
    spec.generation = generation;
    return spec == slice->spec;
  });
  return unchanged || generation == std::numeric_limits<std::int64_t>::max() ? generation : generation + 1;
}

std::vector<Write> converge(const fleet::Fleet& fleet, const fleet::Pool& pool, const Difference& difference,
                            Features features) {
  std::vector<api::Slice> wanted;
  for (api::SliceSpec& spec : copy_of(pool, difference, features)) {
    wanted.push_back({meta_for(fleet, pool, wanted.size(), difference), std::move(spec)});
  }
  const std::int64_t generation = generation_for(pool, wanted);

  std::vector<Write> writes;
  std::set<std::string> names;
  for (api::Slice& slice : wanted) {
    names.insert(slice.meta.name);
    slice.spec.generation = generation;
    if (const api::Slice* old = existing(pool, slice.meta.name)) {
      const bool same_meta = old->meta.annotations == slice.meta.annotations && old->meta.owners == slice.meta.owners;
      if (same_meta && old->spec == slice.spec) continue;
      slice.meta.resource_version = old->meta.resource_version;
    }
    writes.emplace_back(Put{std::move(slice)});
  }
  for (const fleet::SlicePtr& old : pool.overlay) {
    if (!names.contains(old->meta.name)) writes.emplace_back(Remove{api::Kind::Slice, old->meta});
  }
  return writes;
}

/// No rule can cover a card that is away, since it may return under any name. And an overlay stays until rules have
/// taken over.
bool rules_suffice(const fleet::Fleet& fleet, const fleet::Pool& pool, const api::DeviceTaint& taint,
                   std::span<const fleet::Device> devices) {
  const auto is_away = [&](const std::string& id) {
    const auto of_card = [&](const fleet::Device& device) { return fleet::is_or_belongs_to(device, id); };
    return std::ranges::any_of(devices, of_card) &&
           std::ranges::none_of(pool.devices,
                                [&](const fleet::Device& device) { return device.published && of_card(device); });
  };
  if (pool.complete && std::ranges::any_of(taint.spec.selector.ids, is_away)) return false;
  return pool.overlay.empty() || rules_cover(fleet, taint, devices);
}

std::set<std::string> patches_for(const Situation& situation, const fleet::Pool& pool) {
  std::set<std::string> names;
  if (!pool.complete) {
    // The overlay stays, or the driver's own values would show for a moment when its slices return.
    for (const api::ObjectId& id : purposes_of_overlay(pool)) {
      if (id.kind == api::Kind::Patch && situation.fleet.patches().contains(id.ref.name)) names.insert(id.ref.name);
    }
    return names;
  }
  const PatchCoverage& coverage = situation.coverage.patches();
  const Refusal* refusal = find_in(situation.setbacks.patches, pool.key);
  const bool wanted =
      pool.is_patched() && !coverage.is_deferred(pool.key) && (!refusal || refusal->retry_at <= situation.now);
  return wanted ? coverage.patches_on(pool.key) : names;
}

}  // namespace

std::vector<Write> plan_overlay(const Situation& situation, const api::PoolKey& key) {
  const fleet::Fleet& fleet = situation.fleet;
  const fleet::Pool* pool = find_in(fleet.pools(), key);
  if (!pool) return {};

  Difference difference{.patches = patches_for(situation, *pool)};
  for (const std::string& name : situation.coverage.active_on(key)) {
    const api::DeviceTaint& taint = fleet.taints().at(name);
    const auto& devices = situation.coverage.covers().at(name).selection.at(key);
    if (situation.features.rules && rules_suffice(fleet, *pool, taint, devices)) continue;
    difference.taints.insert(name);
    const api::Taint enforced = as_enforced(taint);
    for (const fleet::Device& device : devices) {
      auto& taints = difference.added[device.key.name];
      if (std::ranges::none_of(taints, [&](const api::Taint& t) { return t.same_as(enforced); }))
        taints.push_back(enforced);
    }
  }
  const bool node_has_left = pool->current.empty() && !fleet.nodes().contains(pool->node);
  const bool needless = difference.taints.empty() && difference.patches.empty();
  if (needless || pool->node.empty() || node_has_left) return plan_overlay_removal(fleet, *pool);
  return converge(fleet, *pool, difference, situation.features);
}

std::vector<Write> plan_overlay_removal(const fleet::Fleet& fleet, const fleet::Pool& pool) {
  std::vector<Write> writes;
  if (!pool.overlay.empty() && pool.complete && !pool.node.empty()) {
    // In the form that works everywhere, so that the controller and the command line agree on it.
    writes = converge(fleet, pool, {}, Features{});
  }
  if (!writes.empty()) return writes;
  for (const fleet::SlicePtr& slice : pool.overlay) writes.emplace_back(Remove{api::Kind::Slice, slice->meta});
  return writes;
}

bool overlay_covers(const fleet::Pool& pool, const api::DeviceTaint& taint, std::span<const fleet::Device> devices,
                    Features features) {
  const auto slices = pool.overlay_in_force();
  if (slices.empty() || !purposes_of_overlay(pool).contains({api::Kind::DeviceTaint, taint.meta.ref()})) return false;
  if (!features.per_device_nodes && slices.front()->spec.reach == api::Reach::PerDevice) return false;
  const api::Taint wanted = as_enforced(taint);
  return std::ranges::all_of(devices, [&](const fleet::Device& device) {
    const api::Device* copy = fleet::find_published(slices, device.key.name);
    return !copy || (features.slice_taints &&
                     std::ranges::any_of(copy->taints, [&](const api::Taint& t) { return t.same_as(wanted); }));
  });
}

std::set<api::ObjectId> purposes_of_overlay(const fleet::Pool& pool) {
  std::set<api::ObjectId> ids;
  for (const fleet::SlicePtr& slice : pool.overlay) {
    for (const auto& [kind, annotation] :
         {std::pair(api::Kind::DeviceTaint, api::keys::enforces), {api::Kind::Patch, api::keys::applies}}) {
      for (const std::string_view name : split(slice->meta.annotation(annotation), ',')) {
        if (!name.empty()) ids.insert({kind, {.name = std::string(name)}});
      }
    }
  }
  return ids;
}

}  // namespace dray::plan
