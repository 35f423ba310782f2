#pragma once

// Calls of kubelet's device-plugin protocol, to kubelet and to a plugin.

#include <filesystem>
#include <ranges>
#include <set>

#include "api/meta.h"
#include "base/result.h"

namespace dray::kubelet {

using DeviceIds = std::set<std::string>;
/// Healthy devices by ID, each with its NUMA topology as an encoded message.
using HealthyDevices = api::Named<std::string>;

[[nodiscard]] inline DeviceIds ids_of(const HealthyDevices& devices) {
  const auto ids = std::views::keys(devices);
  return {ids.begin(), ids.end()};
}

struct PluginOptions {
  bool needs_pre_start = false;
  bool has_preferences = false;
};

/// Registers the plugin at this socket with kubelet, whose own socket is in the same folder.
[[nodiscard]] Result<> register_plugin(const std::filesystem::path& socket, const std::string& resource,
                                       PluginOptions options);
/// Makes a registration that fails on purpose. When any stream of a resource ends, kubelet disconnects the plugin that
/// registered for it last. After a failed registration it disconnects nobody, and goes on using the plugin that it has.
void register_decoy(const std::filesystem::path& unused_socket, const std::string& resource);
[[nodiscard]] Result<PluginOptions> get_plugin_options(const std::filesystem::path& socket);
/// All of a plugin's devices, healthy or not. This opens a ListAndWatch stream briefly, which a plugin may not expect.
[[nodiscard]] Result<DeviceIds> list_device_ids(const std::filesystem::path& socket);

}  // namespace dray::kubelet
