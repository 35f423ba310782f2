#include "agent/exporter_files.h"

#include "api/encoding/yaml.h"
#include "os/files.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

constexpr const char* default_counters_file = "/etc/dcgm-exporter/default-counters.csv";
constexpr const char* profiling_counters_file = "/etc/dcgm-exporter/dcp-metrics-included.csv";

/// `metrics` is one object in version 1 of the file, and a list of them later.
api::Field first_metrics_entry(const api::Field& metrics) {
  if (metrics.is_object()) return metrics;
  const std::vector<api::Field> entries = metrics.items();
  return entries.empty() ? api::Field() : entries.front();
}

void read_exporter_config(const api::Field& root, const std::filesystem::path& folder, ExporterConfig& config) {
  const auto read_path = [&](const api::Field& field, std::filesystem::path& path) {
    if (!field.view().empty()) path = folder / field.view();
  };
  for (const char* key : {"web_config_file", "webConfigFile"}) read_path(root["server"][key], config.web_config_file);
  read_path(first_metrics_entry(root["metrics"])["file"], config.counters_file);
  for (const auto& [name, output] : root["outputs"].members()) {
    if (const api::Field listen = output["listen"])
      config.address = listen.unwrap(telemetry::ListenAddress::parse(listen.view()));
  }
}

}  // namespace

Result<gpu::Counters> load_counters(std::string file, gpu::ExporterVersion version) {
  if (file.empty()) file = default_counters_file;
  const auto content = os::read_file(file);
  if (failed_with(content, Fault::NotFound) && (file == default_counters_file || file == profiling_counters_file)) {
    log::info("there is no {}, so the counters are the defaults of dcgm-exporter {} (see --default-counters)", file,
              version == gpu::ExporterVersion::V48 ? "4.8" : "4.9");
    return gpu::default_counters(version);
  }
  if (!content) return fail(Fault::BadInput, "cannot read the counters (--collectors): {}", content.error().message);
  gpu::Counters counters = DRAY_TRY(within(file, gpu::parse_counters(*content)));
  for (std::string& warning : counters.warnings) warning = fmt::format("{}: {}", file, warning);
  return counters;
}

Result<ExporterConfig> load_exporter_config(const std::filesystem::path& file) {
  auto content = os::read_file(file);
  if (!content) return fail(Fault::BadInput, "--config-file: {}", content.error().message);
  const std::vector<json::value> documents = DRAY_TRY(within(file.string(), api::parse_documents(*std::move(content))));
  ExporterConfig config;
  const auto read = [&](const api::Field& root) { read_exporter_config(root, file.parent_path(), config); };
  for (const json::value& document : documents) DRAY_TRY(within(file.string(), api::read_fields(document, read)));
  return config;
}

}  // namespace dray::agent
