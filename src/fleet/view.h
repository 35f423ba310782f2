#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "api/files/reader.h"
#include "fleet/activity.h"
#include "fleet/capacity.h"
#include "fleet/device_uses.h"
#include "fleet/fleet.h"
#include "fleet/plugin_usage.h"

namespace dray::fleet {

enum class State : std::uint8_t { Draining, Cordoned, InUse, Unavailable, Free, Unknown };
inline constexpr std::array<std::string_view, 6> state_names{"Draining",    "Cordoned", "InUse",
                                                             "Unavailable", "Free",     "Unknown"};
[[nodiscard]] inline std::string_view name_of(State state) { return state_names.at(std::to_underlying(state)); }

struct AppliedTaint {
  api::Taint taint;
  api::ObjectId source;
  /// Set if the source is a DeviceTaint.
  const api::DeviceTaint* request = nullptr;
  /// False for a DeviceTaint that no rule, overlay or agent backs, whatever its status says.
  bool in_force = true;
};

/// One device with its state, its taints and its uses.
struct DeviceView {
  Device device;
  State state = State::Free;
  /// Why the state is Unavailable or Unknown.
  std::string state_reason;
  std::vector<AppliedTaint> taints;
  /// DeviceTaints that select the device but are planned, have expired or exceed the fleet's limit.
  std::vector<const api::DeviceTaint*> dormant;
  std::vector<DeviceUse> users;
  Activity activity;
  /// Whether the device is InUse and could take another share.
  bool has_room = false;
};

/// Makes the views of many devices of a fleet that does not change meanwhile, best pool by pool.
class Viewer {
 public:
  Viewer(const Fleet& fleet, const api::Provenance& provenance, Time now)
      : fleet_(fleet), provenance_(provenance), now_(now) {}

  [[nodiscard]] DeviceView view_of(Device device);
  /// The `taints` of the device's view, without the cost of the rest.
  [[nodiscard]] std::vector<AppliedTaint> taints_on(const Device& device);

 private:
  /// What the devices of one pool share, and takes time in proportion to the pool's devices or pods.
  struct PoolView {
    const Pool* pool = nullptr;
    std::vector<const api::DeviceTaint*> taints;
    Counters counters;
    /// Only behind a device plugin.
    std::optional<PluginUsage> usage;
  };

  [[nodiscard]] const PoolView& view_of_pool(const api::PoolKey& key);

  const Fleet& fleet_;
  const api::Provenance& provenance_;
  Time now_;
  std::optional<PoolView> last_pool_;
};

[[nodiscard]] DeviceView view_of(const Fleet& fleet, const api::Provenance& provenance, Device device, Time now);
/// Whether no slice lists the device only because a pod has it, as is the way of some drivers.
[[nodiscard]] bool is_unlisted_while_in_use(const Fleet& fleet, const Device& device);

}  // namespace dray::fleet
