#include "plan/overlay/overlay.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/taint/rules.h"

namespace dray::plan {
namespace {

using Specs = std::vector<api::SliceSpec>;
/// By device name.
using AddedTaints = api::Named<std::vector<api::Taint>>;

/// How an overlay differs from the driver's slices, and on whose behalf.
struct OverlayContent {
  AddedTaints added;
  /// The devices that no toleration may get.
  std::set<std::string> withdrawn;
  std::set<std::string> taints;
  std::set<std::string> patches;
};

/// From 1.35 a slice in which any device has a taint holds only this many devices.
constexpr std::ptrdiff_t most_devices_beside_taints = 64;

/// The devices to leave out: those that are withdrawn or cannot carry their taints, and all that share a counter with
/// one left out. The scheduler would otherwise think that what a hidden, allocated device consumes is free.
std::set<std::string> hidden_devices(const fleet::Pool& pool, const OverlayContent& content, api::Features features) {
  std::set<std::string> hidden;
  std::set<std::string> counter_sets;
  bool grew = true;
  while (grew) {
    grew = false;
    for (const fleet::Device& device : pool.devices) {
      if (!device.published || hidden.contains(device.key.name)) continue;
      const auto* taints = find_in(content.added, device.key.name);
      const bool cannot_carry = taints && (!features.slice_taints || device.published->taints.size() + taints->size() >
                                                                         features.version().most_taints_per_device());
      const auto& consumes = *device.published->consumes;
      const auto is_hidden = [&](const api::CounterSet& set) { return counter_sets.contains(set.name); };
      if (!cannot_carry && !content.withdrawn.contains(device.key.name) && std::ranges::none_of(consumes, is_hidden))
        continue;
      hidden.insert(device.key.name);
      for (const api::CounterSet& set : consumes) {
        grew = grew || !is_hidden(set);
        counter_sets.insert(set.name);
      }
    }
  }
  return hidden;
}

/// Naming the node on each device costs the scheduler far less than a node selector, but masks nothing without devices.
void set_reach(api::SliceSpec& spec, api::Features features) {
  if (features.per_device_nodes && !spec.devices.empty()) {
    spec.node_selection = api::NodeSelection::PerDevice;
    for (api::Device& device : spec.devices) device.node = spec.node;
    spec.node = {};
  } else {
    spec.node_selection = api::NodeSelection::OneBySelector;
  }
}

Specs overlay_specs(const fleet::Pool& pool, const OverlayContent& content, api::Features features) {
  const AddedTaints& added = content.added;
  // While the driver's slices are away nothing is offered, so that a card cannot slip back in under a new name.
  if (!pool.complete)
    return {{.pool = pool.key, .node_selection = api::NodeSelection::OneBySelector, .node = pool.node}};

  const std::set<std::string> hidden = hidden_devices(pool, content, features);
  Specs specs;
  for (const fleet::SlicePtr& source : pool.current) {
    api::SliceSpec spec = source->spec;
    std::erase_if(spec.devices, [&](const api::Device& device) { return hidden.contains(device.name); });
    bool tainted = false;
    for (api::Device& device : spec.devices) {
      if (!content.patches.empty()) device = *pool.find(device.name)->effective;
      if (const auto* taints = find_in(added, device.name)) {
        device.taints.insert(device.taints.end(), taints->begin(), taints->end());
        tainted = true;
      }
    }
    if (tainted && features.version().has_smaller_tainted_slices() &&
        std::ssize(spec.devices) > most_devices_beside_taints) {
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

/// The slices' names sort as their indexes do, because from 1.36 the scheduler tries slices in name order, and drivers
/// use that to state a preference.
api::Meta meta_for(const fleet::Pool& pool, std::size_t index, const OverlayContent& content) {
  api::Meta meta = api::managed_meta("dray-" + pool.key.name, pool.key.text() + " 0");
  if (index > 0) meta.name = meta.name + fmt::format("-{:05}", index);
  meta.annotations.emplace(api::keys::overlay_node, pool.node);
  if (!content.taints.empty()) meta.annotations.emplace(api::keys::enforces, join(content.taints, ","));
  if (!content.patches.empty()) meta.annotations.emplace(api::keys::applies, join(content.patches, ","));
  return meta;
}

const api::Slice* existing(const fleet::Pool& pool, const std::string& name) {
  const auto* found = find_by(pool.overlay, name, [](const fleet::SlicePtr& slice) { return slice->meta.name; });
  return found ? found->get() : nullptr;
}

/// Halfway from the driver's generation to the highest there is, which leaves room for both to grow.
std::int64_t generation_above_the_drivers(const fleet::Pool& pool) {
  constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();
  const std::int64_t source = pool.current.empty() ? 0 : pool.current.front()->spec.generation;
  // Nothing outranks the highest, and an equal generation would add the overlay's slices to the driver's.
  if (source == highest) return first_overlay_generation;
  return std::max(first_overlay_generation, std::midpoint(highest, source));
}

/// A changed overlay gets a new generation, so that the scheduler never mixes old slices with new ones. One that is
/// merely unfinished keeps its own.
std::int64_t generation_for(const fleet::Pool& pool, const std::vector<api::Slice>& wanted) {
  const auto in_force = pool.overlay_in_force();
  const std::int64_t generation = in_force.empty() ? 0 : in_force.front()->spec.generation;
  // A new overlay starts above the driver. So does one from release 0.1, whose generations began at 2^40.
  if (generation < first_overlay_generation) return generation_above_the_drivers(pool);
  const bool unchanged = std::ranges::all_of(in_force, [&](const fleet::SlicePtr& slice) {
    const api::Slice* counterpart = find_by(wanted, slice->meta.name, [](const api::Slice& s) { return s.meta.name; });
    if (!counterpart) return false;
    api::SliceSpec spec = counterpart->spec;
    spec.generation = generation;
    return spec == slice->spec;
  });
  return unchanged || generation == std::numeric_limits<std::int64_t>::max() ? generation : generation + 1;
}

/// On 1.35 and 1.36 the scheduler considers a slice with counters for every node. If its generation is incomplete,
/// every request for all of a node's devices fails. So such a slice is the last to join a generation, and the first to
/// leave it.
bool has_counters(const api::Slice& slice) { return !slice.spec.shared_counters.empty(); }

std::vector<api::Write> writes_for_overlay(const fleet::Pool& pool, const OverlayContent& content,
                                           api::Features features) {
  std::vector<api::Slice> wanted;
  for (api::SliceSpec& spec : overlay_specs(pool, content, features)) {
    wanted.push_back({meta_for(pool, wanted.size(), content), std::move(spec)});
  }
  const std::int64_t generation = generation_for(pool, wanted);
  std::ranges::stable_sort(wanted, {}, has_counters);

  std::vector<api::Write> writes;
  std::set<std::string> names;
  for (api::Slice& slice : wanted) {
    names.insert(slice.meta.name);
    slice.spec.generation = generation;
    if (const api::Slice* old = existing(pool, slice.meta.name)) {
      const bool same_meta = old->meta.annotations == slice.meta.annotations && old->meta.owners == slice.meta.owners;
      if (same_meta && old->spec == slice.spec) continue;
      slice.meta.resource_version = old->meta.resource_version;
    }
    writes.emplace_back(api::Put{std::move(slice)});
  }
  for (const fleet::SlicePtr& old : pool.overlay) {
    if (!names.contains(old->meta.name)) writes.emplace_back(api::Remove{api::Kind::Slice, old->meta});
  }
  return writes;
}

/// From 1.35 the scheduler skips a pool while its highest generation is incomplete, as it is while an overlay's slices
/// are deleted one by one, and no deletion wakes a pod. So each slice is first updated to a generation below the
/// driver's.
std::vector<api::Write> lower_below_the_drivers(const fleet::Pool& pool) {
  std::vector<fleet::SlicePtr> slices = pool.overlay;
  std::ranges::stable_sort(slices, {}, [](const fleet::SlicePtr& slice) { return !has_counters(*slice); });
  std::vector<api::Write> writes;
  for (const fleet::SlicePtr& slice : slices) {
    if (slice->spec.generation < pool.current.front()->spec.generation) continue;
    // The lowered slice is left empty, since it would be in force again if kubelet wiped the driver's slices now.
    api::Slice lowered{.meta = slice->meta,
                       .spec = {.pool = pool.key,
                                .generation = 0,
                                .slice_count = std::ssize(slices),
                                .node_selection = api::NodeSelection::OneBySelector,
                                .node = pool.node}};
    lowered.meta.annotations = meta_for(pool, 0, {}).annotations;
    writes.emplace_back(api::Put{std::move(lowered)});
  }
  return writes;
}

/// Whether DeviceTaintRules alone enforce the taint on this pool. No rule can cover an absent card, since it may return
/// under any name. An existing overlay stays until the rules are in place.
bool rules_suffice(const fleet::Fleet& fleet, const fleet::Pool& pool, const api::DeviceTaint& taint,
                   std::span<const fleet::Device> devices) {
  const auto is_away = [&](const std::string& id) {
    const auto of_card = [&](const fleet::Device& device) { return fleet::is_or_belongs_to(device, id); };
    return std::ranges::any_of(devices, of_card) &&
           std::ranges::none_of(pool.devices,
                                [&](const fleet::Device& device) { return device.published && of_card(device); });
  };
  if (must_hide(taint, pool)) return false;
  if (pool.complete && std::ranges::any_of(taint.spec.selector.ids, is_away)) return false;
  return pool.overlay.empty() || rules_cover(fleet, taint, devices);
}

std::set<std::string> patches_for(const Context& context, const fleet::Pool& pool, const Refusal* refusal) {
  std::set<std::string> names;
  if (!pool.complete) {
    // The overlay stays, or the driver's own values would show for a moment when its slices return.
    for (const api::ObjectId& id : overlay_sources_of(pool)) {
      if (id.kind == api::Kind::Patch && context.fleet.patches().contains(id.ref.name)) names.insert(id.ref.name);
    }
    return names;
  }
  const PatchCoverage& coverage = context.coverage.patches();
  const bool wanted =
      pool.is_patched() && !coverage.is_deferred(pool.key) && (!refusal || refusal->retry_at <= context.now);
  return wanted ? coverage.patches_on(pool.key) : names;
}

}  // namespace

bool must_hide(const api::DeviceTaint& taint, const fleet::Pool& pool) {
  return taint.spec.overrides_tolerations() && !pool.node.empty();
}

std::vector<api::Write> plan_overlay(const Context& context, const api::PoolKey& key, const Refusal* patch_refusal) {
  const fleet::Fleet& fleet = context.fleet;
  const fleet::Pool* pool = find_in(fleet.pools(), key);
  if (!pool || key.is_device_plugin()) return {};
  // Rewriting the overlay would lift a taint or a patch that still exists and is only unreadable.
  const auto is_unreadable = [&](const api::ObjectId& id) { return fleet.unreadable().contains(id); };
  if (!fleet.unreadable().empty() && std::ranges::any_of(overlay_sources_of(*pool), is_unreadable)) return {};

  OverlayContent content{.patches = patches_for(context, *pool, patch_refusal)};
  for (const std::string& name : context.coverage.active_on(key)) {
    const api::DeviceTaint& taint = fleet.taints().at(name);
    const auto& devices = context.coverage.taints().at(name).selection.at(key);
    if (context.features.rules && rules_suffice(fleet, *pool, taint, devices)) continue;
    content.taints.insert(name);
    const api::Taint enforced = as_enforced(taint);
    for (const fleet::Device& device : devices) {
      if (must_hide(taint, *pool)) content.withdrawn.insert(device.key.name);
      auto& taints = content.added[device.key.name];
      if (std::ranges::none_of(taints, [&](const api::Taint& t) { return t.same_as(enforced); }))
        taints.push_back(enforced);
    }
  }
  const bool node_has_left = pool->current.empty() && !fleet.nodes().contains(pool->node);
  const bool is_unneeded = content.taints.empty() && content.patches.empty();
  if (is_unneeded || pool->node.empty() || node_has_left) return plan_overlay_removal(*pool);
  return writes_for_overlay(*pool, content, context.features);
}

std::vector<api::Write> plan_overlay_removal(const fleet::Pool& pool) {
  std::vector<api::Write> writes;
  if (!pool.overlay.empty() && pool.complete && !pool.node.empty()) {
    // Without optional features, so that the controller and the command line plan the same writes.
    const bool must_lower = pool.current.size() > 1 && pool.current.front()->spec.generation > 0;
    writes = must_lower ? lower_below_the_drivers(pool) : writes_for_overlay(pool, {}, api::Features{});
  }
  if (!writes.empty()) return writes;
  for (const fleet::SlicePtr& slice : pool.overlay) writes.emplace_back(api::Remove{api::Kind::Slice, slice->meta});
  return writes;
}

bool overlay_covers(const fleet::Pool& pool, const api::DeviceTaint& taint, std::span<const fleet::Device> devices,
                    api::Features features) {
  const auto slices = pool.overlay_in_force();
  if (slices.empty() || !overlay_sources_of(pool).contains({api::Kind::DeviceTaint, taint.meta.ref()})) return false;
  if (!features.per_device_nodes && slices.front()->spec.node_selection == api::NodeSelection::PerDevice) return false;
  const api::Taint wanted = as_enforced(taint);
  return std::ranges::all_of(devices, [&](const fleet::Device& device) {
    const api::Device* copy = fleet::find_published(slices, device.key.name);
    return !copy || (features.slice_taints && !must_hide(taint, pool) &&
                     std::ranges::any_of(copy->taints, [&](const api::Taint& t) { return t.same_as(wanted); }));
  });
}

std::set<api::ObjectId> overlay_sources_of(const fleet::Pool& pool) {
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
