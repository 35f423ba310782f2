#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "fleet/facet.h"

namespace dray::explain {

/// Counts of the devices in one group. Each device is in exactly one state.
struct Tally {
  std::string key;
  std::size_t total = 0;
  std::array<std::size_t, fleet::state_names.size()> by_state{};
  /// How many of the free ones can be allocated together, as far as taking them in order finds. Partitions overlap.
  std::size_t free_at_once = 0;
  /// The same, on the node that has the most. Devices that are not tied to one node do not count.
  std::size_t most_on_one_node = 0;
  std::string best_node;
  /// Those in use that can take another share.
  std::size_t with_room = 0;

  [[nodiscard]] std::size_t in(fleet::State state) const { return by_state.at(std::to_underlying(state)); }
};

struct Summary {
  std::vector<Tally> groups;
  /// A device that several namespaces share counts for each of them, and here once.
  Tally all;
};

[[nodiscard]] Summary summarise(const fleet::Fleet& fleet, std::span<const fleet::DeviceView> views,
                                const fleet::Facet& by);

}  // namespace dray::explain
