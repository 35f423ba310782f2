#pragma once

// What the agent finds behind kubelet's sockets.

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "kubelet/device_plugin.h"

namespace dray::test {

/// A device plugin that, like real ones, comes back when kubelet has deleted its socket. It gives each container the
/// variable DEVICES=RESOURCE:ID.
class DevicePlugin {
 public:
  struct Settings {
    std::string resource = "example.com/gpu";
    std::string socket = "plugin.sock";
    std::vector<std::string> ids{"d0", "d1", "d2", "d3"};
    kubelet::PluginOptions options;
    bool registers = true;
  };

  DevicePlugin(const std::filesystem::path& folder, Settings settings);
  DevicePlugin(const DevicePlugin&) = delete;
  DevicePlugin& operator=(const DevicePlugin&) = delete;
  ~DevicePlugin();

  /// From a new kubelet's socket to the plugin's return.
  void set_lateness(Duration lateness);
  void set_unhealthy(std::set<std::string> ids);
  /// Such as "Allocate"; also its own "Register", and "Cancel" for the end of a ListAndWatch.
  [[nodiscard]] std::size_t calls(const std::string& method) const;

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

/// Serves PodResources for as long as the result lives: pod ml/big has the device `id`, amid 5 MB of other pods.
[[nodiscard]] std::shared_ptr<void> serve_crowded_kubelet(const std::filesystem::path& socket, const std::string& id);

}  // namespace dray::test
