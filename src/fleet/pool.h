#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/device_taint.h"
#include "api/dra.h"
#include "api/plugin_report.h"
#include "fleet/allocation_index.h"

namespace dray::fleet {

/// The attributes that hold a device's hardware ID and, for a partition, its card's, as the user has named them.
struct IdAttributes {
  std::string id = "uuid";
  std::string parent_id = "parentUUID";
};

struct AppliedPatches;

/// What one entry of a slice is to the physical card behind it.
enum class Role : std::uint8_t {
  Whole,
  Partition,
  /// The whole card once more, for a virtual machine.
  Passthrough,
  /// All the cards of its node at once. It is not a card itself.
  WholeNode,
};

struct Device : api::DeviceIdentity {
  /// Null for a device that no current slice or device plugin lists, but that a claim holds or a DeviceTaint
  /// remembers. For a device plugin's, it has what the node's labels and its agent say.
  std::shared_ptr<const api::Device> published;
  /// The device with patches applied; the same pointer as `published` if they change nothing.
  std::shared_ptr<const api::Device> effective;
  /// What patches did to the device; null if no patch selects it or fails on it.
  std::shared_ptr<const AppliedPatches> patching;
  /// The device's entry in its node's PluginReport; null if it has none.
  std::shared_ptr<const api::PluginDevice> reported;
  Role role = Role::Whole;
  /// A device plugin lists the card or the partition several times, and this is one of those replicas.
  bool is_share = false;
  /// Behind a device plugin: tells the device's card from the vendor's other cards on the node, in whichever pool.
  std::uint16_t card_number = 0;
  /// An anonymous device's place among those of its pool.
  std::uint16_t ordinal = 0;
  /// The index, in its pool's devices, of the entry that stands for its card. That may be its own.
  std::uint32_t card_index = 0;

  /// Whether the device only stands for one unit of a Node's count, and for no particular card.
  [[nodiscard]] bool is_anonymous() const { return id.empty() && key.pool.is_device_plugin(); }
};

[[nodiscard]] std::vector<Device> copies_of(std::span<const Device* const> devices);

using SlicePtr = std::shared_ptr<const api::Slice>;
using PluginReportPtr = std::shared_ptr<const api::PluginReport>;

/// A DRA driver's pool, or one resource of a device plugin on one node. The latter has no slices.
struct Pool {
  api::PoolKey key;
  /// The one node that publishes this pool under spec.nodeName; empty for any other pool.
  SharedString node;
  /// The driver's slices of its highest generation, sorted by name.
  std::vector<SlicePtr> current;
  /// dray's slices of any generation, sorted by name.
  std::vector<SlicePtr> overlay;
  /// Whether `current` has as many slices as the driver announced.
  bool complete = false;
  bool has_duplicates = false;
  /// A counter set that repeats, or a counter that is consumed and not offered. From 1.35 that makes the pool invalid.
  std::string counter_error;
  /// Sorted by name.
  std::vector<Device> devices;

  [[nodiscard]] const Device* find(std::string_view name) const;
  /// The entry that stands for a device's card: the whole card, if that is listed.
  [[nodiscard]] const Device& card_of(const Device& device) const { return devices.at(device.card_index); }
  /// For each card, the entry that stands for it.
  [[nodiscard]] std::vector<const Device*> cards() const;
  /// Whether patches change any of its devices.
  [[nodiscard]] bool is_patched() const;
  /// The current slice that lists a device; null if none does.
  [[nodiscard]] SlicePtr slice_of(const Device& device) const;
  /// The overlay slices that the scheduler uses in place of `current`; none if it uses `current`.
  [[nodiscard]] std::vector<SlicePtr> overlay_in_force() const;
};

/// What a pool is made from.
struct PoolSources {
  std::vector<SlicePtr> slices;
  /// The devices in the status of DeviceTaints, and those of them whose DeviceTaint selects by ID.
  std::vector<api::DeviceIdentity> listed_by_taints;
  std::vector<api::DeviceIdentity> selected_by_id;
  std::span<const ClaimAllocation> allocated;
};

/// Builds a pool. If `ids` is null, the vendor table says which attributes hold the IDs.
[[nodiscard]] Pool assemble_pool(api::PoolKey key, const PoolSources& sources, const IdAttributes* ids);

/// The device of this name in any of these slices.
[[nodiscard]] const api::Device* find_published(std::span<const SlicePtr> slices, std::string_view name);

/// An attribute's or capacity's name with its domain, which defaults to the driver's name.
[[nodiscard]] std::string qualified(std::string_view driver, std::string_view name);

/// An attribute or a capacity, by its name with or without the driver's domain.
template <class T>
[[nodiscard]] const T* find_entry(const api::Entries<T>& entries, std::string_view driver, std::string_view name) {
  if (const T* found = find_in(entries, name)) return found;
  const auto slash = name.find('/');
  if (slash != std::string_view::npos)
    return name.substr(0, slash) == driver ? find_in(entries, name.substr(slash + 1)) : nullptr;
  // Few drivers spell out their own domain, so look before building the name.
  const auto first = entries.lower_bound(driver);
  return first != entries.end() && first->first.starts_with(driver) ? find_in(entries, qualified(driver, name))
                                                                    : nullptr;
}

}  // namespace dray::fleet
