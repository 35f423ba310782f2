#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "scheduler/requests.h"

namespace dray::scheduler {

/// Finds those of a list of nodes on which some requests are worth trying.
class NodeIndex {
 public:
  /// Points into the snapshot and the nodes' names.
  template <class Node, class NameOf>
  NodeIndex(const Snapshot& snapshot, const std::vector<Node>& nodes, NameOf name_of) : NodeIndex(snapshot) {
    for (const Node& node : nodes) places_by_name_.emplace(std::invoke(name_of, node), size_++);
  }

  /// Places in the list, in ascending order. On any other node each of the requests finds no device, and no error.
  [[nodiscard]] std::vector<std::size_t> places_for(std::span<const Alternatives> requests) const;

 private:
  explicit NodeIndex(const Snapshot& snapshot);

  [[nodiscard]] std::vector<std::size_t> all_places() const;

  std::size_t size_ = 0;
  std::unordered_map<std::string_view, std::size_t> places_by_name_;
  /// The scheduler may abort at these, whatever is requested.
  std::vector<const DeviceInfo*> in_invalid_pools_;
};

}  // namespace dray::scheduler
