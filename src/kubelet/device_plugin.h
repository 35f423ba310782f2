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
using Offer = api::Named<std::string>;

struct PluginOptions {
  bool needs_pre_start = false;
  bool has_preferences = false;
};

/// Has kubelet, whose socket is in the same folder, use the plugin at this socket from now on.
[[nodiscard]] Result<> register_plugin(const std::filesystem::path& socket, const std::string& resource,
                                       PluginOptions options);
/// When a stream of a resource ends, kubelet cuts off whichever plugin registered for it last. After a registration
/// that fails, which this is, it cuts off none, and goes on using the plugin that it has.
void make_kubelet_forget(const std::filesystem::path& unused_socket, const std::string& resource);
[[nodiscard]] Result<PluginOptions> options_of(const std::filesystem::path& socket);
/// Healthy or not. It opens a ListAndWatch stream for a moment, which a plugin may not expect.
[[nodiscard]] Result<std::set<std::string>> device_ids_of(const std::filesystem::path& socket);

/// Serves as a plugin that is not there. Destroying it ends kubelet's stream, and fails the calls that still wait.
class StandIn {
 public:
  [[nodiscard]] static Result<StandIn> serve(const std::filesystem::path& socket, PluginOptions options, Offer offer);
  StandIn(StandIn&&) noexcept;
  StandIn& operator=(StandIn&&) noexcept;
  ~StandIn();

  /// Calls wait until this is called. From then on a device that is not in `healthy` is refused.
  void forward_to(const std::filesystem::path& plugin, Offer healthy);
  /// Whether kubelet is in a call, or has just been and may have the same pod's next container to ask about.
  [[nodiscard]] bool is_busy() const;
  [[nodiscard]] std::size_t forwarded() const;

 private:
  class Service;
  explicit StandIn(std::unique_ptr<Service> service);

  std::unique_ptr<Service> service_;
};

}  // namespace dray::kubelet
