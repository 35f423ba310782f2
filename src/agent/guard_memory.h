#pragma once

#include "kubelet/device_plugin.h"

namespace dray::agent {

/// A plugin as it last was while it worked.
struct KnownPlugin {
  /// The file's name.
  std::string socket;
  kubelet::PluginOptions options;
  kubelet::Offer offer;
};

/// All that the guard needs to go on after it is killed. Later releases must go on reading its stored form.
struct GuardMemory {
  std::string boot_id;
  /// The stamp of the kubelet.sock that has been dealt with.
  std::string kubelet;
  /// By resource.
  api::Named<KnownPlugin> plugins;
  /// The resources for which the guard may have registered, and whose plugins must therefore be registered again.
  std::set<std::string> owed;
};

[[nodiscard]] std::string encode(const GuardMemory& memory);
[[nodiscard]] Result<GuardMemory> decode_guard_memory(std::string_view text);

}  // namespace dray::agent
