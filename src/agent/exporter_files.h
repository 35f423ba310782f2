#pragma once

// The files that dcgm-exporter's flags name.

#include <filesystem>

#include "gpu/counters.h"
#include "telemetry/server.h"

namespace dray::agent {

/// The file of --collectors; empty for the default. A file of dcgm-exporter's own image need not exist, and then has
/// the default rows of `version`, as the log says. The warnings name the file.
[[nodiscard]] Result<gpu::Counters> load_counters(std::string file, gpu::ExporterVersion version);

/// The settings of --config-file that the agent honours. A path is empty if the file has none.
struct ExporterConfig {
  std::optional<telemetry::ListenAddress> address;
  std::filesystem::path web_config_file;
  std::filesystem::path counters_file;
};

/// A relative path in the file starts at the file's folder.
[[nodiscard]] Result<ExporterConfig> load_exporter_config(const std::filesystem::path& file);

}  // namespace dray::agent
