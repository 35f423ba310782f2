#pragma once

#include "agent/options.h"
#include "agent/state_file.h"
#include "kubelet/checkpoint.h"
#include "kubelet/device_plugin.h"
#include "os/clock.h"

namespace dray::agent {

/// A resource that the agent has taken over from its plugin.
struct TakenResource {
  /// What the plugin last called healthy. Kubelet's checkpoint has the agent's list instead.
  kubelet::DeviceIds healthy;
  /// The devices that the agent lists as unhealthy for its own reasons.
  kubelet::DeviceIds held_back;
  /// The devices that it lists as healthy only until kubelet has admitted their pods again.
  kubelet::DeviceIds spared;
};

/// How far the agent has got with the cards that it is to withhold.
enum class Progress : std::uint8_t {
  Exchanging,  ///< Kubelet is about to get another list, so what it shows now is not worth reporting.
  Waiting,     ///< The agent waits for a plugin, for kubelet, or for a hand-back to be confirmed.
  Done,
};

/// What one poll has found out about all resources.
struct PluginsView {
  /// The resources with a device that kubelet considers healthy now; nothing if kubelet does not answer.
  std::optional<std::set<std::string>> served;
  api::Named<TakenResource> taken;
  /// Whether kubelet has started so recently that its plugins may not be back yet.
  bool is_kubelet_new = false;
  Progress progress = Progress::Done;
  std::string cannot_withhold;
};

/// The agent's own copy of its node's PluginReport. It is kept in report.json, so that a new agent knows which cards to
/// withhold, and which devices are theirs, without the API server or the GPU backend.
class NodeReport {
 public:
  NodeReport(const Options& options, SharedState& shared);

  /// Takes the spec that the API server has shown, if that is news, and returns whether it is.
  bool follow_stored_report();
  void clear_spec();
  /// Whether there was no report.json, so that only the stored report can tell what an earlier agent has done.
  [[nodiscard]] bool was_file_missing() const { return was_file_missing_; }
  [[nodiscard]] const api::PluginReportStatus& status() const { return status_; }

  /// Every device that the resource is known to have.
  [[nodiscard]] kubelet::DeviceIds devices_of(const std::string& resource) const;
  /// Those of `devices` that are of a card that is to be withheld.
  [[nodiscard]] kubelet::DeviceIds to_withhold(const std::string& resource, kubelet::DeviceIds devices) const;

  /// Works out the status, and leaves it in the shared state.
  void update(const Result<kubelet::Checkpoint>& checkpoint, const PluginsView& view);

 private:
  [[nodiscard]] api::Named<kubelet::DeviceIds> healthy_devices(const kubelet::Checkpoint& checkpoint,
                                                               const PluginsView& view);
  void report_changes() const;
  void save();

  const Options& options_;
  SharedState& shared_;
  StateFile file_;
  bool was_file_missing_ = true;
  /// The last stored report that has been followed; null before the first.
  std::shared_ptr<const std::optional<api::PluginReport>> stored_;
  api::Meta meta_;
  api::PluginReportSpec spec_;
  api::PluginReportStatus status_;
  api::PluginReportStatus published_;
  /// By resource: since when kubelet has shown none of its devices.
  api::Named<os::Steady::time_point> empty_since_;
  std::optional<os::Steady::time_point> exchanging_since_;
};

}  // namespace dray::agent
