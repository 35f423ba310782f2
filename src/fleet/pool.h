#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/device_taint.h"
#include "api/dra.h"
#include "fleet/holdings.h"

namespace dray::fleet {

/// The attributes that hold a device's hardware ID and, for a partition, its card's.
struct IdAttributes {
  std::string id = "uuid";
  std::string parent_id = "parentUUID";
};

struct Patching;

struct Device : api::DeviceIdentity {
  /// Null for a device that no current slice lists, but that a claim holds or a DeviceTaint remembers.
  std::shared_ptr<const api::Device> published;
  /// With patches applied; the same pointer if they change nothing.
  std::shared_ptr<const api::Device> effective;
  /// Null if no patch bears on it.
  std::shared_ptr<const Patching> patching;
};

[[nodiscard]] std::vector<Device> copies_of(std::span<const Device* const> devices);

using SlicePtr = std::shared_ptr<const api::Slice>;

struct Pool {
  api::PoolKey key;
  /// The one node that publishes this pool under spec.nodeName; empty for any other pool.
  std::string node;
  /// The driver's slices of its highest generation, by name.
  std::vector<SlicePtr> current;
  /// dray's slices of any generation, by name.
  std::vector<SlicePtr> overlay;
  /// Whether `current` has as many slices as the driver announced.
  bool complete = false;
  bool has_duplicates = false;
  /// A counter set that repeats, or a counter that is consumed and not offered. From 1.35 that makes the pool invalid.
  std::string counter_flaw;
  /// By name.
  std::vector<Device> devices;

  [[nodiscard]] const Device* find(std::string_view name) const;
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
  /// From the status of DeviceTaints; `followed` only from those that select by ID.
  std::vector<api::DeviceIdentity> remembered;
  std::vector<api::DeviceIdentity> followed;
  std::span<const Holding> allocated;
};

[[nodiscard]] Pool assemble_pool(api::PoolKey key, const PoolSources& sources, const IdAttributes& ids);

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
