#pragma once

#include <set>
#include <string>
#include <vector>

#include "fleet/device_plugins.h"
#include "fleet/device_uses.h"

namespace dray::fleet {

/// Which pods hold the devices of one plugin pool, and how many more the scheduler would hand out.
///
/// Where the agent names the devices, kubelet's records say who holds each. Otherwise only the counts are known, and
/// the pods are laid out over the anonymous devices in the order of their names.
class PluginUsage {
 public:
  PluginUsage(const Fleet& fleet, const Pool& pool);

  [[nodiscard]] const Pool& pool() const { return pool_; }
  [[nodiscard]] std::vector<DeviceUse> uses_of(const Device& device) const;
  /// Whether the agent names the pool's devices.
  [[nodiscard]] bool is_named() const { return report_ != nullptr; }
  [[nodiscard]] const std::vector<PluginRequest>& requests() const { return requests_; }
  /// Those of the pods of which the agent has not said which devices they have. Empty in an anonymous pool.
  [[nodiscard]] const std::vector<PluginRequest>& unreported_requests() const { return unreported_; }
  /// Why the scheduler would not hand out a device that no pod holds; empty if it would.
  [[nodiscard]] std::string why_unavailable(const Device& device) const;
  /// Why a device that no pod is known to hold may be in use all the same; empty if nothing suggests so.
  [[nodiscard]] const std::string& why_use_unknown() const { return why_use_unknown_; }

  [[nodiscard]] std::size_t allocatable() const { return allocatable_; }
  [[nodiscard]] std::size_t requested() const { return requested_; }
  /// How many devices the plugin calls unhealthy: those that are neither allocatable nor withheld.
  [[nodiscard]] std::size_t unhealthy() const;
  /// How many healthy devices the agent withholds.
  [[nodiscard]] std::size_t withheld() const;

 private:
  void match_holders();
  [[nodiscard]] std::string find_unknown_use() const;
  [[nodiscard]] std::string why_no_room() const;

  const Fleet& fleet_;
  const Pool& pool_;
  /// Null unless the agent names the pool's devices.
  const api::PluginReport* report_ = nullptr;
  std::vector<PluginRequest> requests_;
  std::vector<PluginRequest> unreported_;
  /// The devices that are offered and not held, and that the scheduler's count still has room for.
  std::set<const api::PluginDevice*> within_count_;
  /// A device that a pod holds though it is not offered; null if there is none.
  const Device* held_out_of_service_ = nullptr;
  std::string why_use_unknown_;
  std::size_t capacity_ = 0;
  std::size_t allocatable_ = 0;
  std::size_t requested_ = 0;
};

}  // namespace dray::fleet
