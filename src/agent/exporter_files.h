#pragma once

// The files that dcgm-exporter's flags name.

#include <filesystem>

#include "gpu/counters.h"
#include "telemetry/server.h"

namespace dray::agent {

/// The file of --collectors; empty for the default. A file of dcgm-exporter's own image need not exist, and then has
/// the default rows of `version`. The warnings name the file.
[[nodiscard]] Result<gpu::Counters> load_counters(std::string file, gpu::ExporterVersion version);

/// The settings of --config-file that say who can reach the metrics, and that therefore must not be ignored.
struct ExporterAccess {
  std::optional<telemetry::ListenAddress> address;
  std::filesystem::path web_config_file;
};

[[nodiscard]] Result<ExporterAccess> load_exporter_access(const std::string& file);

}  // namespace dray::agent
