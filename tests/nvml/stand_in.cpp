// Stands in for libnvidia-ml.so.1. It answers from the file that DRAY_NVML_SCRIPT names, which may grow while it runs.
//
// A line is KEY VALUE, and overrules earlier ones. What has no value is not supported.
//
//   gpu0.uuid GPU-a                 a text or a reading; gpu0.field83 is one of NVML's fields, gpu0.gpm1 a GPM metric
//   gpu0.mig0.uuid MIG-a            likewise, of a MIG device
//   gpu0.processes 7 1024 60 ...    PID, bytes and percent of each
//   gpu0.field138.3 7               a field of one link, where it differs from gpu0.field138
//   gpu0.gpu1.peer 0                the status of the way to another card
//   gpu0.nvlink3 1                  whether that link is up
//   gpu0.fabric 3 0 1               state, status and health summary
//   gpu0.status 15                  what every call about that GPU returns
//   nvmlInit_v2 9                   what a function returns; "hang" for a function that does not
//   xid 0 79                        an event of gpu0

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "nvml/abi.h"

namespace dray::nvml {

/// A device is identified by the prefix of its keys in the script.
struct DeviceHandle {
  std::string prefix;
};
struct GpmSampleHandle {
  std::string prefix;
};

namespace {

using namespace std::chrono_literals;
using enum Status;

class Script {
 public:
  void catch_up() {
    for (std::string line; std::getline(file_, line);) {
      const std::size_t blank = std::min(line.find(' '), line.size());
      const std::string value = line.substr(std::min(blank + 1, line.size()));
      if (line.starts_with("xid ")) xids.push_back(value);
      values_[line.substr(0, blank)] = value;
    }
    file_.clear();
  }

  [[nodiscard]] std::string text(const std::string& key) const { return values_.contains(key) ? values_.at(key) : ""; }
  [[nodiscard]] Device device(const std::string& prefix) { return &devices_.try_emplace(prefix, prefix).first->second; }

  std::deque<std::string> xids;

 private:
  std::ifstream file_{std::getenv("DRAY_NVML_SCRIPT")};  // NOLINT(concurrency-mt-unsafe): nothing sets variables
  std::map<std::string, std::string> values_;
  std::map<std::string, DeviceHandle> devices_;
};

Script& script() {
  static Script only;
  return only;
}

std::vector<Count> numbers(const std::string& text) {
  std::vector<Count> all;
  std::istringstream words(text);
  for (Count each = 0; words >> each;) all.push_back(each);
  return all;
}

std::optional<Count> number(const std::string& key) {
  const std::vector<Count> all = numbers(script().text(key));
  return all.empty() ? std::nullopt : std::optional(all.front());
}

/// Every function calls this first: it hangs or returns a failure if the script says so.
Status enter(const std::string& function, Device device = nullptr) {
  for (script().catch_up(); script().text(function) == "hang"; script().catch_up()) std::this_thread::sleep_for(10ms);
  const auto of_device = device ? number(device->prefix.substr(0, device->prefix.find('.')) + ".status") : std::nullopt;
  return static_cast<Status>(number(function).value_or(of_device.value_or(0)));
}

Status give_text(const std::string& function, Device device, const std::string& key, char* out, unsigned size) {
  if (const Status status = enter(function, device); status != Success) return status;
  const std::string text = script().text(device ? device->prefix + key : key);
  if (text.empty()) return NotSupported;
  if (text.size() >= size) return InsufficientSize;
  std::memcpy(out, text.c_str(), text.size() + 1);
  return Success;
}

template <class... T>
Status give(const std::string& function, Device device, const std::string& key, T*... out) {
  if (const Status status = enter(function, device); status != Success) return status;
  const std::vector<Count> all = numbers(script().text(device->prefix + key));
  if (all.size() < sizeof...(out)) return NotSupported;
  auto next = all.begin();
  ((*out = static_cast<T>(*next++)), ...);
  return Success;
}

template <class T, class Make>
Status give_processes(const std::string& function, Device device, unsigned* count, T* out, Make make) {
  if (const Status status = enter(function, device); status != Success) return status;
  const std::vector<Count> all = numbers(script().text(device->prefix + "processes"));
  if (const unsigned room = std::exchange(*count, all.size() / 3); room < *count) return InsufficientSize;
  for (std::size_t at = 0; at < *count; ++at)
    out[at] = make(static_cast<unsigned>(all[3 * at]), all[(3 * at) + 1], static_cast<unsigned>(all[(3 * at) + 2]));
  return Success;
}

Device mig_with_id(Device card, unsigned id) {
  for (int index = 0; index < 7; ++index) {
    const std::string prefix = card->prefix + "mig" + std::to_string(index) + ".";
    if (number(prefix + "id") == id) return script().device(prefix);
  }
  return script().device("none.");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): the names and types are NVML's
extern "C" {

#define DRAY_DECLARE(member, symbol, ...) Status symbol(__VA_ARGS__);
DRAY_NVML_FUNCTIONS(DRAY_DECLARE)
#undef DRAY_DECLARE

Status nvmlInit_v2() {
  const Status status = enter(__func__);
  script().xids.clear();
  return status;
}
Status nvmlShutdown() { return enter(__func__); }
Status nvmlSystemGetDriverVersion(char* out, unsigned size) {
  return give_text(__func__, nullptr, "driver", out, size);
}

Status nvmlDeviceGetCount_v2(unsigned* count) {
  const Status status = enter(__func__);
  for (*count = 0; !script().text("gpu" + std::to_string(*count) + ".uuid").empty();) ++*count;
  return status;
}
Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  *device = script().device("gpu" + std::to_string(index) + ".");
  return enter(__func__, *device);
}

Status nvmlDeviceGetUUID(Device device, char* out, unsigned size) {
  return give_text(__func__, device, "uuid", out, size);
}
Status nvmlDeviceGetName(Device device, char* out, unsigned size) {
  return give_text(__func__, device, "name", out, size);
}
Status nvmlDeviceGetSerial(Device device, char* out, unsigned size) {
  return give_text(__func__, device, "serial", out, size);
}
Status nvmlDeviceGetMinorNumber(Device device, unsigned* out) { return give(__func__, device, "minor", out); }
Status nvmlDeviceGetPciInfo_v3(Device device, PciInfo* out) {
  return give_text(__func__, device, "bus", out->bus_id.data(), sizeof out->bus_id);
}
Status nvmlDeviceGetClockInfo(Device device, unsigned which, unsigned* out) {
  return give(__func__, device, "clock" + std::to_string(which), out);
}
Status nvmlDeviceGetTemperature(Device device, unsigned /*sensor*/, unsigned* out) {
  return give(__func__, device, "temperature", out);
}
Status nvmlDeviceGetPowerUsage(Device device, unsigned* out) { return give(__func__, device, "power", out); }
Status nvmlDeviceGetPcieReplayCounter(Device device, unsigned* out) { return give(__func__, device, "replays", out); }
Status nvmlDeviceGetUtilizationRates(Device device, Utilization* out) {
  return give(__func__, device, "utilization", &out->gpu, &out->memory);
}
Status nvmlDeviceGetEncoderUtilization(Device device, unsigned* out, unsigned* /*period*/) {
  return give(__func__, device, "encoder", out);
}
Status nvmlDeviceGetDecoderUtilization(Device device, unsigned* out, unsigned* /*period*/) {
  return give(__func__, device, "decoder", out);
}
Status nvmlDeviceGetMemoryInfo(Device device, Memory* out) {
  return give(__func__, device, "memory", &out->total, &out->free, &out->used);
}
Status nvmlDeviceGetMemoryInfo_v2(Device device, Memory2* out) {
  return give(__func__, device, "memory", &out->total, &out->free, &out->used, &out->reserved);
}
Status nvmlDeviceGetGridLicensableFeatures_v4(Device device, Licenses* out) {
  *out = {.is_supported = 1, .count = 1};
  return give(__func__, device, "license", &out->licenses[0].state);
}

Status nvmlDeviceGetVbiosVersion(Device device, char* out, unsigned size) {
  return give_text(__func__, device, "vbios", out, size);
}
Status nvmlDeviceGetArchitecture(Device device, unsigned* out) { return give(__func__, device, "architecture", out); }
Status nvmlDeviceGetPersistenceMode(Device device, unsigned* out) { return give(__func__, device, "persistence", out); }
Status nvmlDeviceGetCurrentClocksEventReasons(Device device, Count* out) {
  return give(__func__, device, "clock_reasons", out);
}
Status nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned* out) {
  return give(__func__, device, "pcie_width", out);
}
Status nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned* out) {
  return give(__func__, device, "possible_pcie_width", out);
}
Status nvmlDeviceGetNvLinkState(Device device, unsigned link, unsigned* out) {
  return give(__func__, device, "nvlink" + std::to_string(link), out);
}
Status nvmlDeviceGetGpuFabricInfoV(Device device, FabricInfo3* out) {
  return give(__func__, device, "fabric", &out->state, &out->status, &out->health_summary);
}
Status nvmlDeviceGetSramEccErrorStatus(Device device, SramErrors* out) {
  return give(__func__, device, "sram_exceeded", &out->is_threshold_exceeded);
}
Status nvmlDeviceGetUnrepairableMemoryFlag_v1(Device device, UnrepairableMemory* out) {
  return give(__func__, device, "unrepairable", &out->is_present);
}

Status nvmlDeviceGetBrand(Device device, unsigned* out) { return give(__func__, device, "brand", out); }
Status nvmlDeviceGetComputeMode(Device device, unsigned* out) { return give(__func__, device, "compute_mode", out); }
Status nvmlDeviceGetVirtualizationMode(Device device, unsigned* out) {
  return give(__func__, device, "virtualization", out);
}
Status nvmlDeviceGetPerformanceState(Device device, unsigned* out) { return give(__func__, device, "pstate", out); }
Status nvmlDeviceGetFanSpeed(Device device, unsigned* out) { return give(__func__, device, "fan", out); }
Status nvmlDeviceGetPowerManagementLimit(Device device, unsigned* out) {
  return give(__func__, device, "power_limit", out);
}
Status nvmlDeviceGetEnforcedPowerLimit(Device device, unsigned* out) {
  return give(__func__, device, "enforced_power_limit", out);
}
Status nvmlDeviceGetPowerManagementDefaultLimit(Device device, unsigned* out) {
  return give(__func__, device, "default_power_limit", out);
}
Status nvmlDeviceGetCurrPcieLinkGeneration(Device device, unsigned* out) {
  return give(__func__, device, "pcie_generation", out);
}
Status nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned* out) {
  return give(__func__, device, "max_pcie_generation", out);
}
Status nvmlDeviceGetMaxClockInfo(Device device, unsigned which, unsigned* out) {
  return give(__func__, device, "max_clock" + std::to_string(which), out);
}
Status nvmlDeviceGetApplicationsClock(Device device, unsigned which, unsigned* out) {
  return give(__func__, device, "application_clock" + std::to_string(which), out);
}
Status nvmlDeviceGetTemperatureThreshold(Device device, unsigned which, unsigned* out) {
  return give(__func__, device, "threshold" + std::to_string(which), out);
}
Status nvmlDeviceGetPcieThroughput(Device device, unsigned which, unsigned* out) {
  return give(__func__, device, "pcie_throughput" + std::to_string(which), out);
}
Status nvmlSystemGetNVMLVersion(char* out, unsigned size) { return give_text(__func__, nullptr, "nvml", out, size); }
Status nvmlSystemGetCudaDriverVersion(int* out) { return give(__func__, script().device("system."), "cuda", out); }
Status nvmlSystemGetConfComputeState(ConfidentialState* out) {
  return give(__func__, script().device("system."), "confidential", &out->mode);
}
Status nvmlDeviceGetInforomVersion(Device device, unsigned which, char* out, unsigned size) {
  return give_text(__func__, device, "inforom" + std::to_string(which), out, size);
}
Status nvmlDeviceGetInforomImageVersion(Device device, char* out, unsigned size) {
  return give_text(__func__, device, "inforom_image", out, size);
}
Status nvmlDeviceGetCudaComputeCapability(Device device, int* major, int* minor) {
  return give(__func__, device, "capability", major, minor);
}
Status nvmlDeviceGetAutoBoostedClocksEnabled(Device device, unsigned* now, unsigned* by_default) {
  return give(__func__, device, "auto_boost", now, by_default);
}
Status nvmlDeviceGetMarginTemperature(Device device, TemperatureMargin* out) {
  return give(__func__, device, "margin", &out->degrees);
}
Status nvmlDeviceGetPowerManagementLimitConstraints(Device device, unsigned* least, unsigned* most) {
  return give(__func__, device, "power_limit_range", least, most);
}
Status nvmlDeviceGetBAR1MemoryInfo(Device device, Bar1Memory* out) {
  return give(__func__, device, "bar1", &out->total, &out->free, &out->used);
}
Status nvmlDeviceGetRowRemapperHistogram(Device device, SpareRowHistogram* out) {
  auto& [all, most, some, few, none] = out->banks;
  return give(__func__, device, "spare_rows", &all, &most, &some, &few, &none);
}
Status nvmlDeviceGetP2PStatus(Device device, Device peer, unsigned /*capability*/, unsigned* out) {
  return give(__func__, device, peer->prefix + "peer", out);
}

Status nvmlDeviceGetFieldValues(Device device, int count, FieldValue* fields) {
  for (FieldValue* field = fields; field != fields + count; ++field) {
    Count value = 0;
    const std::string key = "field" + std::to_string(field->id);
    const std::string of_link = key + "." + std::to_string(field->scope);
    field->status = give(__func__, device, number(device->prefix + of_link) ? of_link : key, &value);
    field->type = ValueType::UnsignedLongLong;
    std::memcpy(field->value.data(), &value, sizeof value);
  }
  return enter(__func__, device);
}

Status nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count, ProcessInfo* out) {
  return give_processes(__func__, device, count, out,
                        [](unsigned pid, Count bytes, unsigned) { return ProcessInfo{pid, bytes}; });
}
Status nvmlDeviceGetProcessUtilization(Device device, ProcessSample* out, unsigned* count, Count /*since*/) {
  return give_processes(__func__, device, count, out,
                        [](unsigned pid, Count, unsigned percent) { return ProcessSample{pid, 1, percent}; });
}

Status nvmlDeviceGetMigMode(Device device, unsigned* mode, unsigned* pending) {
  *mode = *pending = number(device->prefix + "mig0.id") ? mig_enabled : 0;
  return enter(__func__, device);
}
Status nvmlDeviceGetMaxMigDeviceCount(Device device, unsigned* count) {
  *count = 7;
  return enter(__func__, device);
}
Status nvmlDeviceGetMigDeviceHandleByIndex(Device device, unsigned index, Device* out) {
  *out = script().device(device->prefix + "mig" + std::to_string(index) + ".");
  return number((*out)->prefix + "id") ? enter(__func__, device) : NotFound;
}
Status nvmlDeviceGetGpuInstanceId(Device device, unsigned* out) { return give(__func__, device, "id", out); }
Status nvmlDeviceGetGpuInstanceById(Device device, unsigned id, GpuInstance* out) {
  *out = reinterpret_cast<GpuInstance>(mig_with_id(device, id));
  return enter(__func__, device);
}
Status nvmlGpuInstanceGetInfo(GpuInstance instance, GpuInstanceInfo* out) {
  return give(__func__, reinterpret_cast<Device>(instance), "placement", &out->profile_id, &out->start);
}

Status nvmlGpmQueryDeviceSupport(Device device, GpmSupport* out) {
  return give(__func__, device, "gpm", &out->is_supported);
}
Status nvmlGpmSampleAlloc(GpmSample* out) {
  *out = new GpmSampleHandle;
  return Success;
}
Status nvmlGpmSampleFree(GpmSample sample) {
  delete sample;
  return Success;
}
Status nvmlGpmSampleGet(Device device, GpmSample sample) {
  sample->prefix = device->prefix;
  return enter(__func__, device);
}
Status nvmlGpmMigSampleGet(Device device, unsigned id, GpmSample sample) {
  sample->prefix = mig_with_id(device, id)->prefix;
  return enter(__func__, device);
}
Status nvmlGpmMetricsGet(GpmQuery* query) {
  if (query->earlier->prefix != query->later->prefix) return Unknown;
  for (unsigned index = 0; index < query->count; ++index) {
    GpmMetric& metric = query->metrics.at(index);
    metric.status =
        give(__func__, script().device(query->later->prefix), "gpm" + std::to_string(metric.id), &metric.value);
  }
  return Success;
}

Status nvmlEventSetCreate(EventSet* out) {
  *out = reinterpret_cast<EventSet>(&script());
  return enter(__func__);
}
Status nvmlEventSetFree(EventSet /*events*/) { return enter(__func__); }
Status nvmlDeviceGetSupportedEventTypes(Device device, Count* out) {
  *out = xid_event;
  return enter(__func__, device);
}
Status nvmlDeviceRegisterEvents(Device device, Count /*types*/, EventSet /*events*/) { return enter(__func__, device); }
Status nvmlEventSetWait_v2(EventSet /*events*/, Event* out, unsigned milliseconds) {
  if (script().xids.empty()) std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
  if (const Status status = enter(__func__); status != Success) return status;
  if (script().xids.empty()) return Timeout;
  const std::vector<Count> event = numbers(script().xids.front());
  script().xids.pop_front();
  *out = {script().device("gpu" + std::to_string(event.at(0)) + "."), xid_event, event.at(1)};
  return Success;
}
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)

}  // namespace dray::nvml
