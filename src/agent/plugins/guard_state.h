#pragma once

#include "kubelet/device_plugin.h"

namespace dray::agent {

/// A device plugin as the guard last saw it working.
struct KnownPlugin {
  /// The name of its socket in kubelet's device-plugin folder.
  std::string socket;
  kubelet::PluginOptions options;
  kubelet::HealthyDevices devices;
};

/// The content of guard.json: all that the guard needs to resume after it is killed.
/// Later releases must go on reading its stored form.
struct GuardState {
  std::string boot_id;
  /// The file stamp of the last kubelet.sock whose start the guard has handled.
  std::string kubelet;
  /// By resource.
  api::Named<KnownPlugin> plugins;
  /// The resources for which the guard may have registered, and whose plugins must therefore be registered again.
  std::set<std::string> pending_hand_backs;
};

[[nodiscard]] std::string encode(const GuardState& state);
[[nodiscard]] Result<GuardState> decode_guard_state(std::string_view text);

}  // namespace dray::agent
