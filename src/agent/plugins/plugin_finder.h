#pragma once

#include "agent/plugins/guard_state.h"
#include "os/clock.h"

namespace dray::agent {

/// The names of the agent's own sockets start with this.
inline constexpr std::string_view guard_socket_prefix = "dray-guard-";

/// Works out which socket serves which resource, which kubelet does not expose. An ambiguous socket matches nothing.
class PluginFinder {
 public:
  explicit PluginFinder(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// The resource's plugin, if it answers. `plugins` has every resource, with the socket that it had, if any.
  [[nodiscard]] std::optional<KnownPlugin> find(const std::string& resource, const api::Named<KnownPlugin>& plugins);
  /// Whether some socket lists the resource's devices, though it may be another resource's.
  [[nodiscard]] bool has_candidate(const std::string& resource, const api::Named<KnownPlugin>& plugins);

 private:
  /// What one socket has answered, kept so that a plugin is never asked the same thing twice.
  struct SocketInfo {
    std::string stamp;
    std::optional<kubelet::PluginOptions> options;
    std::optional<std::set<std::string>> ids;
    os::Steady::time_point retry_at;
  };

  void list_sockets();
  [[nodiscard]] bool answers(const std::string& socket);
  [[nodiscard]] bool lists_any(const std::string& socket, const kubelet::HealthyDevices& devices);
  [[nodiscard]] std::vector<std::string> candidates(const std::string& resource,
                                                    const api::Named<KnownPlugin>& plugins);
  /// The one socket that lists the resource's devices; empty if there is none, or more than one.
  [[nodiscard]] std::string find_by_devices(const std::string& resource, const api::Named<KnownPlugin>& plugins);

  std::filesystem::path folder_;
  api::Named<SocketInfo> sockets_;
};

}  // namespace dray::agent
