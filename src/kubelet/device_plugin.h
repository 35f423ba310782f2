#pragma once

// Both ends of kubelet's device-plugin protocol.

#include <filesystem>
#include <functional>
#include <memory>
#include <set>

#include "api/meta.h"
#include "base/result.h"

namespace dray::kubelet {

/// Healthy devices by ID, each with its NUMA topology as an encoded message.
using HealthyDevices = api::Named<std::string>;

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
[[nodiscard]] Result<std::set<std::string>> list_device_ids(const std::filesystem::path& socket);

/// Answers kubelet in place of a device plugin, and passes kubelet's calls on once the plugin is there.
/// Destroying it ends kubelet's stream, and fails the calls that still wait.
class DevicePluginProxy {
 public:
  [[nodiscard]] static Result<DevicePluginProxy> serve(const std::filesystem::path& socket, PluginOptions options,
                                                       HealthyDevices devices);
  DevicePluginProxy(DevicePluginProxy&&) noexcept;
  DevicePluginProxy& operator=(DevicePluginProxy&&) noexcept;
  ~DevicePluginProxy();

  /// Kubelet's calls wait until this names the plugin. From then on, a device that is not in `healthy` is refused.
  void forward_to(const std::filesystem::path& plugin, HealthyDevices healthy);
  /// Whether kubelet is in a call, or has just been and may have the same pod's next container to ask about.
  [[nodiscard]] bool is_busy() const;
  /// How many calls have been passed on to the plugin.
  [[nodiscard]] std::size_t forwarded() const;

 private:
  class Service;
  explicit DevicePluginProxy(std::unique_ptr<Service> service);

  std::unique_ptr<Service> service_;
};

}  // namespace dray::kubelet
