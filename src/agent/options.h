#pragma once

#include <filesystem>
#include <functional>

#include "api/taint.h"
#include "gpu/counters.h"
#include "gpu/health.h"
#include "kube/config.h"
#include "nvml/sampling.h"
#include "telemetry/server.h"

namespace dray::agent {

/// dcgm-exporter's --devices.
struct DeviceFilter {
  /// Export a card's MIG instances if it has any, and else the card.
  bool is_flexible = true;
  bool instances = false;
  /// The cards to export, as ranges of indexes with both ends included.
  std::vector<std::pair<unsigned, unsigned>> cards;
};

/// Which metrics are exported, and with which labels.
struct MetricsOptions {
  gpu::Counters counters;
  DeviceFilter devices;
  std::string hostname_label = "Hostname";
  bool has_hostname = true;
  bool uses_old_labels = false;
  bool replaces_blanks = false;
  bool has_pod_uid = false;
  bool has_replica = false;
  /// Which of a pod's labels to copy; null for none.
  std::function<bool(const std::string&)> copies_pod_label;
  Duration xid_window = std::chrono::minutes(5);
  /// What the names of AMD's exporter start with.
  std::string amd_prefix = "amd_";
};

/// What the agent may do for a DeviceRepair. Every command that it runs comes from here.
struct RepairOptions {
  bool allows_reset = false;
  bool allows_reboot = false;
  std::string nvidia_smi = "nvidia-smi";
  /// The root folder in which nvidia-smi and the verify command run; empty for the agent's own.
  std::filesystem::path driver_root;
  std::vector<std::string> verify_command;
  Duration reset_timeout = std::chrono::minutes(5);
  Duration verify_timeout = std::chrono::minutes(20);
  /// If reboots are allowed, exactly one of these three is set.
  std::vector<std::string> reboot_command;
  bool reboots_by_signal = false;
  std::filesystem::path reboot_sentinel;
};

struct Options {
  telemetry::ServerOptions server{.address = {.port = 9400}, .probes = {"/health"}};
  std::string node;
  std::filesystem::path state_dir = "/var/lib/dray";
  std::filesystem::path proc = "/proc";
  std::filesystem::path sys = "/sys";

  bool uses_nvml = true;
  /// The files to load NVML from, tried in turn.
  std::vector<std::string> nvml_libraries;
  nvml::Sampling sampling;
  bool uses_amdgpu = true;
  Duration interval = std::chrono::seconds(30);
  Duration hang_timeout = std::chrono::minutes(1);
  std::filesystem::path kernel_log = "/dev/kmsg";
  MetricsOptions metrics;

  bool uses_kubernetes = false;
  kube::ConfigFlags config;
  std::filesystem::path pod_resources = "/var/lib/kubelet/pod-resources/kubelet.sock";

  gpu::HealthPolicy health;
  /// The effect of the taint on a faulty card. With None, no taint is made.
  api::Effect effect = api::Effect::NoSchedule;
  RepairOptions repair;
  /// How long a held card must do nothing before the cluster is told that it is idle.
  Duration idle_delay = std::chrono::minutes(10);

  /// The agent's own pod; empty outside Kubernetes.
  api::ObjectRef pod;
  std::string pod_uid;

  bool guards_restarts = false;
  bool withholds_cards = true;
  /// Only hand back what an earlier agent has left withheld, and exit.
  bool only_hands_back = false;
  std::filesystem::path plugin_dir = "/var/lib/kubelet/device-plugins";
  Duration guard_timeout = std::chrono::seconds(30);

  /// One warning for each flag or counter that was asked for and cannot be honoured.
  std::vector<std::string> warnings;
};

/// Reads the flags, and the environment variable of each flag that is not given.
/// Returns nothing if the arguments only asked for the help or the version, which has then been printed.
[[nodiscard]] Result<std::optional<Options>> parse_options(const std::vector<std::string>& arguments);

}  // namespace dray::agent
