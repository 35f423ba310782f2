#pragma once

// The flags of dcgm-exporter that the agent accepts only so that existing manifests keep working.

#include <array>
#include <string_view>

namespace dray::agent {

/// One of dcgm-exporter's flags that changes nothing here.
struct IgnoredFlag {
  const char* names;
  const char* variable;
  /// The value that asks for nothing; "false" for a flag that takes no value.
  std::string_view neutral;
  /// Why the flag cannot be honoured; empty if the agent does what it asks for anyway.
  std::string_view reason;
};

inline constexpr std::string_view no_dcgm = "dray reads NVML itself, without DCGM";
inline constexpr std::string_view no_debugging = "dray has no such aid to debugging";
inline constexpr std::string_view no_hpc_jobs = "there is no hpc_job label";
inline constexpr std::string_view no_runtime = "containers are known only from Kubernetes, with --kubernetes";
inline constexpr auto ignored_flags = std::to_array<IgnoredFlag>({
    {"--kubernetes-enable-dra", "KUBERNETES_ENABLE_DRA", "false", ""},
    {"--kubernetes-gpu-id-type", "DCGM_EXPORTER_KUBERNETES_GPU_ID_TYPE", "", ""},
    {"--nvidia-resource-names", "NVIDIA_RESOURCE_NAMES", "", ""},
    {"--disable-startup-validate", "DISABLE_STARTUP_VALIDATE", "false", ""},
    {"--enable-gpu-bind-unbind-watch", "DCGM_EXPORTER_ENABLE_GPU_BIND_UNBIND_WATCH", "false",
     "GPUs are only counted anew at each sample"},
    {"--gpu-bind-unbind-poll-interval", "DCGM_EXPORTER_GPU_BIND_UNBIND_POLL_INTERVAL", "", ""},
    {"-r,--remote-hostengine-info", "DCGM_REMOTE_HOSTENGINE_INFO", "", no_dcgm},
    {"--fake-gpus", "DCGM_EXPORTER_USE_FAKE_GPUS", "false", no_dcgm},
    {"--enable-dcgm-log", "DCGM_EXPORTER_ENABLE_DCGM_LOG", "false", no_dcgm},
    {"--dcgm-log-level", "DCGM_EXPORTER_DCGM_LOG_LEVEL", "NONE", no_dcgm},
    {"--dcgm-cleanup-timeout", "DCGM_EXPORTER_DCGM_CLEANUP_TIMEOUT", "5m0s", no_dcgm},
    {"--watch-max-keep-age", "DCGM_EXPORTER_WATCH_MAX_KEEP_AGE", "10m0s", no_dcgm},
    {"--watch-max-keep-samples", "DCGM_EXPORTER_WATCH_MAX_KEEP_SAMPLES", "0", no_dcgm},
    {"-m,--configmap-data", "DCGM_EXPORTER_CONFIGMAP_DATA", "none",
     "mount the ConfigMap, and name its file with --collectors"},
    {"-s,--switch-devices", "DCGM_EXPORTER_OTHER_DEVICES_STR", "f", "there are no metrics of NVSwitches"},
    {"-p,--cpu-devices", "DCGM_EXPORTER_CPU_DEVICES_STR", "f", "there are no metrics of CPUs"},
    {"--hpc-job-mapping-dir", "DCGM_HPC_JOB_MAPPING_DIR", "", no_hpc_jobs},
    {"--hpc-job-mapping-max-file-bytes", "DCGM_HPC_JOB_MAPPING_MAX_FILE_BYTES", "65536", no_hpc_jobs},
    {"--hpc-job-mapping-max-job-id-bytes", "DCGM_HPC_JOB_MAPPING_MAX_JOB_ID_BYTES", "256", no_hpc_jobs},
    {"--hpc-job-mapping-max-jobs-per-file", "DCGM_HPC_JOB_MAPPING_MAX_JOBS_PER_FILE", "64", no_hpc_jobs},
    {"--container-labels", "DCGM_EXPORTER_CONTAINER_LABELS", "false", no_runtime},
    {"--container-runtime-socket", "DCGM_CONTAINER_RUNTIME_SOCKET", "", no_runtime},
    {"--enable-exporter-metrics", "DCGM_EXPORTER_ENABLE_EXPORTER_METRICS", "false",
     "there are no metrics of a Go runtime"},
    {"--web-systemd-socket", "DCGM_EXPORTER_SYSTEMD_SOCKET", "false", "the agent listens on --address"},
    {"--log-format", "DCGM_EXPORTER_LOG_FORMAT", "text", "the log is always text"},
    {"--debug", "DCGM_EXPORTER_DEBUG", "false", no_debugging},
    {"--enable-pprof", "DCGM_EXPORTER_ENABLE_PPROF", "false", no_debugging},
    {"--dump-enabled", "DCGM_EXPORTER_DUMP_ENABLED", "false", no_debugging},
    {"--dump-compression", "DCGM_EXPORTER_DUMP_COMPRESSION", "false", no_debugging},
    {"--dump-directory", "DCGM_EXPORTER_DUMP_DIRECTORY", "", no_debugging},
    {"--dump-retention", "DCGM_EXPORTER_DUMP_RETENTION", "", no_debugging},
    {"--dump-min-interval", "DCGM_EXPORTER_DUMP_MIN_INTERVAL", "", no_debugging},
    {"--dump-max-file-bytes", "DCGM_EXPORTER_DUMP_MAX_FILE_BYTES", "", no_debugging},
    {"--dump-max-total-bytes", "DCGM_EXPORTER_DUMP_MAX_TOTAL_BYTES", "", no_debugging},
    {"--dump-max-files", "DCGM_EXPORTER_DUMP_MAX_FILES", "", no_debugging},
});

}  // namespace dray::agent
