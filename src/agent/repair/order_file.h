#pragma once

// order.json: what an agent must know of its predecessor's work on a repair.

#include <filesystem>

#include "agent/repair/order_machine.h"

namespace dray::agent {

struct StoredOrder {
  /// The latest order, and how far it has come.
  std::string id;
  orders::State state = orders::State::Waiting;
  std::string message;
  /// The latest order for which a reboot has been asked for.
  std::string rebooted_for;
  /// The cards whose persistence mode is off for a reset, and must be turned on again.
  std::vector<std::string> persistence_owed;

  bool operator==(const StoredOrder&) const = default;
};

/// Empty if there is no such file.
[[nodiscard]] Result<StoredOrder> load_order(const std::filesystem::path& file);
/// Returns once the order is on the disk.
[[nodiscard]] Result<> store_order(const std::filesystem::path& file, const StoredOrder& order);

}  // namespace dray::agent
