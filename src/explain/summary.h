#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "fleet/group_key.h"

namespace dray::explain {

/// Counts of the devices in one group. Each device is in exactly one state.
struct GroupCounts {
  /// The group's value for each key; empty for a device that has none.
  std::vector<std::string> values;
  /// The values, separated by commas.
  std::string key;
  std::size_t total = 0;
  /// How many physical cards the devices are on.
  std::size_t cards = 0;
  /// How many of the devices are replicas, which a device plugin lists so that several pods can share a card.
  std::size_t shares = 0;
  std::array<std::size_t, fleet::state_names.size()> by_state{};
  /// How many free devices can be allocated together, taking the smallest first. Partitions of a card may overlap.
  std::size_t free_at_once = 0;
  /// `free_at_once` on the node that has the most. Devices that are not tied to one node do not count.
  std::size_t most_on_one_node = 0;
  std::string best_node;
  /// How many of the devices in use can take another share.
  std::size_t with_room = 0;
  /// Of the GPUs that are held: how many do nothing, and of how many that is not known.
  std::size_t idle = 0;
  std::size_t maybe_idle = 0;

  [[nodiscard]] std::size_t in(fleet::State state) const { return by_state.at(std::to_underlying(state)); }
};

/// A card that is listed a second time for passthrough counts once, other than in `entries`.
struct Summary {
  std::vector<GroupCounts> groups;
  /// The groups that have accelerators, counting only those.
  std::vector<GroupCounts> gpu_groups;
  /// The devices that are no accelerators, by driver.
  std::vector<GroupCounts> other_drivers;
  /// A device that several namespaces share counts for each of them, and here once.
  GroupCounts all;
  /// Leaves out NICs and other devices that are no accelerators.
  GroupCounts gpus;
  /// Every device that a slice or a plugin lists, even where two stand for the same card.
  GroupCounts entries;
};

/// Makes a group of each combination of the keys' values that some device has.
[[nodiscard]] Summary summarize(const fleet::Fleet& fleet, std::span<const fleet::DeviceView> views,
                                std::span<const fleet::GroupKey> by);

[[nodiscard]] inline Summary summarize(const fleet::Fleet& fleet, std::span<const fleet::DeviceView> views,
                                       const fleet::GroupKey& by) {
  return summarize(fleet, views, {&by, 1});
}

struct GpusAndOthers {
  /// The devices that `Summary::gpus` counts.
  std::vector<fleet::DeviceView> gpus;
  /// NICs, compute-domain channels and the like.
  std::vector<fleet::DeviceView> others;
};

[[nodiscard]] GpusAndOthers set_gpus_apart(std::vector<fleet::DeviceView> views);

}  // namespace dray::explain
