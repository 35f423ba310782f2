#pragma once

#include <functional>
#include <memory>

#include "kubelet/device_plugin.h"

namespace dray::kubelet {

/// Answers kubelet in place of a device plugin, and passes kubelet's calls on to that plugin.
/// Destroying it waits up to two seconds for a pause in kubelet's calls. It then ends kubelet's streams, and fails the
/// calls that still wait for the plugin.
class DevicePluginProxy {
 public:
  /// `on_stream_end` is called on another thread whenever kubelet ends a stream.
  [[nodiscard]] static Result<DevicePluginProxy> serve(const std::filesystem::path& socket,
                                                       std::function<void()> on_stream_end);
  DevicePluginProxy(DevicePluginProxy&&) noexcept;
  DevicePluginProxy& operator=(DevicePluginProxy&&) noexcept;
  ~DevicePluginProxy();

  /// Kubelet is told the proxy's `own` options when it connects. The `plugin` gets only the calls that it serves.
  void set_options(PluginOptions own, PluginOptions plugin);
  /// Sends kubelet a list, on the newest stream or on the next to open.
  void send_list(const HealthyDevices& healthy, const DeviceIds& unhealthy);
  /// From now on these devices are never preferred, and are refused in Allocate.
  void withhold(DeviceIds devices);

  /// Kubelet's calls wait until this names the plugin. One that has waited may only have a device in `healthy`.
  void forward_to(const std::filesystem::path& plugin, DeviceIds healthy);
  /// Lets kubelet's calls wait again.
  void hold_calls();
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
