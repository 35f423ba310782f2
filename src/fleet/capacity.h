#pragma once

// What devices share: the counters of a pool, and the capacity of a device that allows several allocations.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace dray::fleet {

/// What is left of the counters that some slices offer.
class Counters {
 public:
  struct Draw {
    std::size_t counter;
    Quantity::Nanos amount;
  };

  /// The counters as they are with no device allocated.
  explicit Counters(std::span<const SlicePtr> slices);

  /// The counters as they are after the allocated devices have taken their part.
  Counters(const Fleet& fleet, std::span<const SlicePtr> slices);

  /// What the device takes from each counter. A counter that no slice offers is left out.
  [[nodiscard]] std::vector<Draw> draws_of(const api::Device& device) const;

  /// "SET/NAME" of a counter that has too little left for these draws; nothing if all have enough.
  [[nodiscard]] std::optional<std::string> lacking(std::span<const Draw> draws) const;
  [[nodiscard]] bool cover(std::span<const Draw> draws) const;

  /// "SET/NAME" of each counter of which more is taken than there is.
  [[nodiscard]] std::vector<std::string> overdrawn() const;

  void take(std::span<const Draw> draws);
  void give_back(std::span<const Draw> draws);

 private:
  struct Counter {
    const api::Slice* slice;
    std::string_view set;
    std::string_view name;
    Quantity::Nanos left;
  };

  [[nodiscard]] const Counter* find(const api::Device& device, std::string_view set, std::string_view name) const;

  /// By set and name.
  std::vector<Counter> counters_;
};

/// Whether the device is a partition that overlaps others, and has no counters to tell the scheduler so. An API server
/// without the feature DRAPartitionableDevices drops them.
[[nodiscard]] bool has_lost_counters(const Device& device);

/// What is left of each capacity of a device after the shares that are allocated.
[[nodiscard]] api::Entries<Quantity> room_on(const Fleet& fleet, const api::DeviceKey& key, const api::Device& device);

/// What a request for these amounts takes of each capacity, rounded up as the device's policies say. Nothing if the
/// device could not meet it even when idle.
[[nodiscard]] std::optional<api::Entries<Quantity>> share_of(const api::Device& device,
                                                             const api::Entries<Quantity>& requested);

/// Whether the smallest share that the device's policies allow still fits.
[[nodiscard]] bool has_room(const Fleet& fleet, const api::DeviceKey& key, const api::Device& device);

}  // namespace dray::fleet
