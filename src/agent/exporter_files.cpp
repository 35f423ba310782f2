#include "agent/exporter_files.h"

#include "api/encoding/yaml.h"
#include "os/files.h"

namespace dray::agent {
namespace {

constexpr const char* default_counters_file = "/etc/dcgm-exporter/default-counters.csv";
constexpr const char* profiling_counters_file = "/etc/dcgm-exporter/dcp-metrics-included.csv";

void read_access(const api::Field& root, ExporterAccess& access) {
  for (const char* key : {"web_config_file", "webConfigFile"}) {
    if (const api::Field file = root["server"][key]) access.web_config_file = file.text();
  }
  for (const auto& [name, output] : root["outputs"].members()) {
    if (const api::Field listen = output["listen"])
      access.address = listen.unwrap(telemetry::ListenAddress::parse(listen.view()));
  }
}

}  // namespace

Result<gpu::Counters> load_counters(std::string file, gpu::ExporterVersion version) {
  if (file.empty()) file = default_counters_file;
  const auto content = os::read_file(file);
  if (failed_with(content, Fault::NotFound) && (file == default_counters_file || file == profiling_counters_file))
    return gpu::default_counters(version);
  if (!content) return fail(Fault::BadInput, "--collectors: {}", content.error().message);
  gpu::Counters counters = DRAY_TRY(within(file, gpu::parse_counters(*content)));
  for (std::string& warning : counters.warnings) warning = fmt::format("{}: {}", file, warning);
  return counters;
}

Result<ExporterAccess> load_exporter_access(const std::string& file) {
  auto content = os::read_file(file);
  if (!content) return fail(Fault::BadInput, "--config-file: {}", content.error().message);
  const std::vector<json::value> documents = DRAY_TRY(within(file, api::parse_documents(*std::move(content))));
  ExporterAccess access;
  for (const json::value& document : documents)
    DRAY_TRY(within(file, api::read_fields(document, [&](const api::Field& root) { read_access(root, access); })));
  return access;
}

}  // namespace dray::agent
