#pragma once

// The gRPC servers that tests put behind kubelet's sockets: a device plugin, and two of kubelet's own services.

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "kubelet/device_plugin.h"

namespace dray::test {

/// A device plugin that, like real ones, comes back when kubelet has deleted its socket. It gives each container the
/// variable DEVICES=RESOURCE:ID, and prefers the devices whose IDs sort last.
class DevicePlugin {
 public:
  struct Settings {
    std::string resource = "example.com/gpu";
    std::string socket = "plugin.sock";
    std::vector<std::string> ids{"d0", "d1", "d2", "d3"};
    kubelet::PluginOptions options;
    bool registers = true;
    /// Whether a change is sent on only one of its streams, as NVIDIA's plugin does.
    bool tells_one_stream = false;
    std::set<std::string> unhealthy;
  };

  DevicePlugin(const std::filesystem::path& folder, Settings settings);
  DevicePlugin(const DevicePlugin&) = delete;
  DevicePlugin& operator=(const DevicePlugin&) = delete;
  ~DevicePlugin();

  /// How long the plugin waits, once a new kubelet has made its socket, before it comes back.
  void set_restart_delay(Duration restart_delay);
  void set_unhealthy(std::set<std::string> ids);
  /// Whether the plugin lists one more device than its settings name.
  void set_has_spare(bool has_spare);
  /// Whether the plugin sends its list every second, changed or not.
  void set_repeats_list(bool repeats_list);
  /// How often a method such as "Allocate" was called. "Register" counts the plugin's own registrations, "Cancel" the
  /// ListAndWatch streams that have ended, "Send" its lists, and a device's ID how often that was allocated.
  [[nodiscard]] std::size_t calls(const std::string& method) const;

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

/// One registration, as kubelet gets it.
struct Registration {
  std::string endpoint;
  /// The name of the socket that the endpoint led to.
  std::string socket;
};

/// Serves kubelet.sock in a folder for as long as the result lives. It accepts and records every registration.
[[nodiscard]] std::shared_ptr<void> serve_registrations(const std::filesystem::path& folder,
                                                        std::vector<Registration>& registrations);

/// Serves PodResources for as long as the result lives: pod ml/big has the device `id`, amid 5 MB of other pods.
[[nodiscard]] std::shared_ptr<void> serve_crowded_kubelet(const std::filesystem::path& socket, const std::string& id);

}  // namespace dray::test
