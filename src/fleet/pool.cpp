#include "fleet/pool.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"

namespace dray::fleet {
namespace {

std::string_view device_name_of(const Device& device) { return device.key.name; }

std::vector<SlicePtr> of_highest_generation(std::vector<SlicePtr> slices) {
  if (slices.empty()) return slices;
  const auto generation = [](const SlicePtr& slice) { return slice->spec.generation; };
  const std::int64_t highest = generation(std::ranges::max(slices, {}, generation));
  std::erase_if(slices, [&](const SlicePtr& slice) { return generation(slice) != highest; });
  return slices;
}

std::vector<Device> published_devices(const Pool& pool, const IdAttributes* ids) {
  const CardReader reader(pool.key.driver, ids);
  std::vector<Device> devices;
  if (!pool.current.empty()) devices.reserve(pool.current.front()->spec.devices.size());
  for (const SlicePtr& slice : pool.current) {
    for (const api::Device& device : slice->spec.devices) {
      api::DeviceIdentity identity{.key = {.pool = pool.key, .name = device.name},
                                   .node = device.node.empty() ? slice->spec.node : device.node};
      reader.identify(devices.emplace_back(Device{std::move(identity), {slice, &device}, {slice, &device}}));
    }
  }
  return devices;
}

/// A device that is no longer published still matters while its slice may return, while a claim holds it, and while
/// its card is absent: a card that fell off the bus is likely to come back under its old name.
bool must_keep_unpublished(const api::DeviceIdentity& device, const Pool& pool, const PoolSources& sources) {
  const auto holds_it = [&](const ClaimAllocation& entry) { return entry.allocation->device == device.key; };
  if (!pool.complete || std::ranges::any_of(sources.allocated, holds_it)) return true;
  const auto same_card = [&](const Device& other) {
    return other.published && equals_ignoring_case(other.card(), device.card());
  };
  return !device.card().empty() && std::ranges::none_of(pool.devices, same_card);
}

void add_unless_present(Pool& pool, const api::DeviceIdentity& device) {
  const auto place = std::ranges::lower_bound(pool.devices, device.key.name, {}, device_name_of);
  if (place == pool.devices.end() || place->key != device.key) pool.devices.insert(place, {device, nullptr});
}

std::string counter_error_in(std::span<const SlicePtr> slices) {
  std::map<std::string_view, const api::CounterSet*> offered;
  for (const SlicePtr& slice : slices) {
    for (const api::CounterSet& set : slice->spec.shared_counters) {
      if (offered.contains(set.name)) return fmt::format("counter set {} repeats", set.name);
      offered.emplace(set.name, &set);
    }
  }
  const auto unknown_to = [&](const api::Device& device) -> std::string {
    for (const api::CounterSet& set : *device.consumes) {
      for (const auto& [name, amount] : set.counters) {
        if (!offered.contains(set.name) || !offered.at(set.name)->counters.contains(name)) {
          return fmt::format("{} consumes counter {}/{}, which no slice offers", device.name, set.name, name);
        }
      }
    }
    return "";
  };
  for (const SlicePtr& slice : slices) {
    for (const api::Device& device : slice->spec.devices) {
      if (std::string flaw = unknown_to(device); !flaw.empty()) return flaw;
    }
  }
  return "";
}

SharedString local_node(const Pool& pool) {
  if (!pool.current.empty()) {
    const SharedString& node = pool.current.front()->spec.node;
    const auto on_node = [&](const SlicePtr& s) {
      return s->spec.node_selection == api::NodeSelection::NodeName && s->spec.node == node;
    };
    return std::ranges::all_of(pool.current, on_node) ? node : "";
  }
  if (!pool.overlay.empty()) return pool.overlay.front()->meta.annotation(api::keys::overlay_node);
  if (pool.devices.empty()) return "";
  const SharedString& node = pool.devices.front().node;
  return std::ranges::all_of(pool.devices, [&](const Device& device) { return device.node == node; }) ? node : "";
}

}  // namespace

const Device* Pool::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(devices, name, {}, device_name_of);
  return found != devices.end() && found->key.name == name ? &*found : nullptr;
}

std::vector<const Device*> Pool::cards() const {
  std::vector<const Device*> found;
  for (const Device& device : devices) {
    if (&card_of(device) == &device && device.role != Role::WholeNode) found.push_back(&device);
  }
  return found;
}

bool Pool::is_patched() const {
  return std::ranges::any_of(devices, [](const Device& device) { return device.effective != device.published; });
}

SlicePtr Pool::slice_of(const Device& device) const {
  const auto lists_it = [&](const SlicePtr& slice) { return find_published({&slice, 1}, device.key.name) != nullptr; };
  const auto found = std::ranges::find_if(current, lists_it);
  return found == current.end() ? nullptr : *found;
}

std::vector<SlicePtr> Pool::overlay_in_force() const {
  auto slices = of_highest_generation(overlay);
  const bool outranked =
      !slices.empty() && !current.empty() && slices.front()->spec.generation <= current.front()->spec.generation;
  if (outranked) slices.clear();
  return slices;
}

std::vector<Device> copies_of(std::span<const Device* const> devices) {
  std::vector<Device> copies;
  copies.reserve(devices.size());
  for (const Device* device : devices) copies.push_back(*device);
  return copies;
}

Pool assemble_pool(api::PoolKey key, const PoolSources& sources, const IdAttributes* ids) {
  Pool pool{.key = std::move(key)};
  for (const SlicePtr& slice : sources.slices) (slice->is_overlay() ? pool.overlay : pool.current).push_back(slice);
  pool.current = of_highest_generation(std::move(pool.current));
  pool.complete = !pool.current.empty() && std::ssize(pool.current) == pool.current.front()->spec.slice_count;

  if (pool.complete) pool.counter_error = counter_error_in(pool.current);
  pool.devices = published_devices(pool, ids);
  if (!std::ranges::is_sorted(pool.devices, {}, device_name_of))
    std::ranges::stable_sort(pool.devices, {}, device_name_of);
  const auto duplicates = std::ranges::unique(pool.devices, {}, device_name_of);
  pool.has_duplicates = !duplicates.empty();
  pool.devices.erase(duplicates.begin(), duplicates.end());

  for (const auto& device : sources.listed_by_taints) {
    if (!pool.find(device.key.name) && must_keep_unpublished(device, pool, sources)) add_unless_present(pool, device);
  }
  for (api::DeviceIdentity device : sources.selected_by_id) {
    const auto same_card = [&](const Device& other) { return equals_ignoring_case(other.card(), device.card()); };
    if (std::ranges::any_of(pool.devices, same_card)) continue;
    // Another card has taken its name, and it must still be recognised when it returns.
    device.key.name = "absent-" + digest(to_lower(device.card()));
    add_unless_present(pool, device);
  }
  for (const auto& [claim, allocation] : sources.allocated) {
    if (!pool.find(allocation->device.name)) add_unless_present(pool, {.key = allocation->device, .node = claim->node});
  }
  pool.node = local_node(pool);
  group_into_cards(pool);
  return pool;
}

const api::Device* find_published(std::span<const SlicePtr> slices, std::string_view name) {
  for (const SlicePtr& slice : slices) {
    if (const api::Device* device = find_by(slice->spec.devices, name, &api::Device::name)) return device;
  }
  return nullptr;
}

std::string qualified(std::string_view driver, std::string_view name) {
  // A device plugin's "driver" is a resource, of which only the domain counts.
  return name.contains('/') ? std::string(name) : fmt::format("{}/{}", driver.substr(0, driver.find('/')), name);
}

}  // namespace dray::fleet
