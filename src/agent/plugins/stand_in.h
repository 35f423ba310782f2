#pragma once

#include <atomic>

#include "agent/plugins/device_ledger.h"
#include "agent/plugins/folder_watch.h"
#include "agent/plugins/guard_state.h"
#include "agent/shared_state.h"
#include "kubelet/plugin_proxy.h"

namespace dray::agent {

/// What a poll has found out about one resource.
struct ResourceView {
  /// The plugin, if it is up.
  std::optional<KnownPlugin> plugin;
  /// The devices that kubelet considers healthy; nothing if it does not answer.
  std::optional<kubelet::HealthyDevices> allocatable;
  /// The same by kubelet's checkpoint; nothing if that cannot be read.
  std::optional<kubelet::DeviceIds> checkpointed;
  /// Every device that the plugin is known to have, healthy or not.
  kubelet::DeviceIds known;
  DeviceOrder order;
};

/// Performs the state machine's actions for one resource, on kubelet's sockets.
///
/// Every registration, the plugin's too, goes through a new symbolic link. A kubelet that tracks plugins by their
/// sockets refuses a path that it is connected to, and then loses track of that connection.
class StandIn {
 public:
  StandIn(std::filesystem::path folder, std::string resource, const KnownPlugin& plugin, const ResourceView& view,
          SharedState& shared, const FolderWatch& watch);

  /// The actions that follow work with this view.
  [[nodiscard]] takeover::Polled observe(ResourceView view);
  /// Any action but SearchSockets.
  std::optional<takeover::Event> perform(takeover::Action action);
  void report(takeover::Outcome outcome);

  [[nodiscard]] const DeviceLedger& ledger() const { return ledger_; }
  /// The plugin as it was last seen running.
  [[nodiscard]] KnownPlugin plugin() const { return {socket_, options_, ledger_.healthy()}; }
  /// Whether kubelet's checkpoint showed the list that the proxy should send.
  [[nodiscard]] bool is_list_accepted() const { return view_.checkpointed == kubelet::ids_of(ledger_.offered()); }
  /// Whether kubelet is in a call to the proxy, or has just been.
  [[nodiscard]] bool is_called() const { return proxy_ && proxy_->is_busy(); }
  /// Why the proxy's last registration failed; empty if it succeeded.
  [[nodiscard]] const std::string& proxy_error() const { return proxy_error_; }

 private:
  [[nodiscard]] std::filesystem::path own_socket(std::string_view suffix) const;
  /// Registers a socket in kubelet's folder for the resource, and returns the path that kubelet knows it by.
  [[nodiscard]] Result<std::filesystem::path> register_socket(const std::filesystem::path& socket,
                                                              kubelet::PluginOptions options) const;
  [[nodiscard]] Result<> register_proxy();
  void send_list();
  void leave_list();
  /// Registers the proxy with the plugin's own options, under a path that then leads to the plugin.
  [[nodiscard]] Result<> redirect_to_plugin();
  void stop_proxy();
  void count_action(const char* action, double times = 1);

  std::filesystem::path folder_;
  std::string resource_;
  SharedState& shared_;
  const FolderWatch& watch_;
  SourceStatus registration_source_;

  std::string socket_;
  kubelet::PluginOptions options_;
  /// The file stamp of the plugin's socket; empty while the plugin is away.
  std::string plugin_stamp_;
  std::string proxy_error_;
  DeviceLedger ledger_;
  ResourceView view_;
  std::atomic<bool> is_cut_off_ = false;
  std::optional<kubelet::DevicePluginProxy> proxy_;
};

}  // namespace dray::agent
