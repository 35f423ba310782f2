#include "gpu/counters.h"

#include <array>

#include "base/encoding.h"
#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"

namespace dray::gpu {
namespace {

using enum Field;

struct KnownCounter {
  std::variant<TextField, Field> field;
  /// After "DCGM_FI_": the name up to DCGM 4.5, and the one since then if that differs.
  std::string_view name;
  std::string_view new_name;
  /// After "dcgm_", in the exporter's first version.
  std::string_view first_name;
  double scale = 1;
};

constexpr auto known_counters = std::to_array<KnownCounter>({
    {SmClock, "DEV_SM_CLOCK", "", "sm_clock"},
    {SmClock, "DEV_SM_CLOCK_HERTZ", "", "", 1e6},
    {MemoryClock, "DEV_MEM_CLOCK", "", "memory_clock"},
    {MemoryClock, "DEV_MEMORY_CLOCK_HERTZ", "", "", 1e6},
    {MemoryTemperature, "DEV_MEMORY_TEMP", "DEV_MEMORY_TEMP_CELSIUS", "memory_temp"},
    {Temperature, "DEV_GPU_TEMP", "DEV_GPU_TEMP_CELSIUS", "gpu_temp"},
    {Power, "DEV_POWER_USAGE", "DEV_BOARD_POWER_WATTS", "power_usage"},
    {PowerLimit, "DEV_POWER_MGMT_LIMIT", "DEV_BOARD_POWER_LIMIT_REQUESTED_WATTS"},
    {EnforcedPowerLimit, "DEV_ENFORCED_POWER_LIMIT", "DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS"},
    {Energy, "DEV_TOTAL_ENERGY_CONSUMPTION", "", "total_energy_consumption"},
    {Energy, "DEV_GPU_ENERGY_JOULES_TOTAL", "", "", 1e-3},
    {FanSpeed, "DEV_FAN_SPEED"},
    {PcieReplays, "DEV_PCIE_REPLAY_COUNTER", "DEV_PCIE_REPLAY_TOTAL", "pcie_replay_counter"},
    {PowerViolation, "DEV_POWER_VIOLATION", "", "power_violation"},
    {ThermalViolation, "DEV_THERMAL_VIOLATION", "", "thermal_violation"},
    {CorrectedEcc, "DEV_ECC_SBE_VOL_TOTAL", "", "ecc_sbe_volatile_total"},
    {UncorrectedEcc, "DEV_ECC_DBE_VOL_TOTAL", "", "ecc_dbe_volatile_total"},
    {CorrectedEccEver, "DEV_ECC_SBE_AGG_TOTAL", "", "ecc_sbe_aggregate_total"},
    {UncorrectedEccEver, "DEV_ECC_DBE_AGG_TOTAL", "", "ecc_dbe_aggregate_total"},
    {RetiredForCorrected, "DEV_RETIRED_SBE", "DEV_PAGE_RETIRED_SBE_TOTAL", "retired_pages_sbe"},
    {RetiredForUncorrected, "DEV_RETIRED_DBE", "DEV_PAGE_RETIRED_DBE_TOTAL", "retired_pages_dbe"},
    {RetirementPending, "DEV_RETIRED_PENDING", "DEV_PAGE_RETIRED_PENDING", "retired_pages_pending"},
    {RemappedForCorrected, "DEV_CORRECTABLE_REMAPPED_ROWS", "DEV_ROW_REMAP_CORRECTABLE_TOTAL"},
    {RemappedForUncorrected, "DEV_UNCORRECTABLE_REMAPPED_ROWS", "DEV_ROW_REMAP_UNCORRECTABLE_TOTAL"},
    {RemapPending, "DEV_ROW_REMAP_PENDING"},
    {RemapFailure, "DEV_ROW_REMAP_FAILURE", "DEV_ROW_REMAP_FAILED"},
    {RecoveryAction, "DEV_GET_GPU_RECOVERY_ACTION", "DEV_GPU_RECOVERY_ACTION"},
    {NvlinkRate, "DEV_NVLINK_BANDWIDTH_TOTAL", "DEV_NVLINK_THROUGHPUT_TOTAL", "nvlink_bandwidth_total"},
    {VgpuLicense, "DEV_VGPU_LICENSE_STATUS"},
    {LastXid, "DEV_XID_ERRORS", "DEV_XID_ERROR", "xid_errors"},
    {RecentXids, "", "", "exp_xid_errors_count"},
    {Utilization, "DEV_GPU_UTIL", "DEV_GPU_UTIL_RATIO", "gpu_utilization"},
    {CopyUtilization, "DEV_MEM_COPY_UTIL", "", "mem_copy_utilization"},
    {EncoderUtilization, "DEV_ENC_UTIL", "", "enc_utilization"},
    {DecoderUtilization, "DEV_DEC_UTIL", "", "dec_utilization"},
    {MemoryTotal, "DEV_FB_TOTAL"},
    {MemoryFree, "DEV_FB_FREE", "", "fb_free"},
    {MemoryUsed, "DEV_FB_USED", "", "fb_used"},
    {MemoryReserved, "DEV_FB_RESERVED"},
    {GraphicsActive, "PROF_GR_ENGINE_ACTIVE", "PROF_GR_ENGINE_UTIL_RATIO"},
    {SmActive, "PROF_SM_ACTIVE", "PROF_SM_UTIL_RATIO"},
    {SmOccupancy, "PROF_SM_OCCUPANCY", "PROF_SM_OCCUPANCY_RATIO"},
    {TensorActive, "PROF_PIPE_TENSOR_ACTIVE", "PROF_TENSOR_UTIL_RATIO"},
    {DramActive, "PROF_DRAM_ACTIVE", "PROF_DRAM_UTIL_RATIO"},
    {Fp64Active, "PROF_PIPE_FP64_ACTIVE", "PROF_FP64_UTIL_RATIO"},
    {Fp32Active, "PROF_PIPE_FP32_ACTIVE", "PROF_FP32_UTIL_RATIO"},
    {Fp16Active, "PROF_PIPE_FP16_ACTIVE", "PROF_FP16_UTIL_RATIO"},
    {PcieSent, "PROF_PCIE_TX_BYTES"},
    {PcieReceived, "PROF_PCIE_RX_BYTES"},
    {TextField::DriverVersion, "DRIVER_VERSION", "SYSTEM_DRIVER_VERSION"},
    {TextField::NvmlVersion, "NVML_VERSION", "SYSTEM_NVML_VERSION"},
    {TextField::Model, "DEV_NAME", "DEV_GPU_NAME"},
    {TextField::Serial, "DEV_SERIAL", "DEV_BOARD_SERIAL"},
    {TextField::Vbios, "DEV_VBIOS_VERSION"},
});

constexpr std::string_view default_csv = R"(
DCGM_FI_DEV_SM_CLOCK, gauge, Clock of the streaming multiprocessors in MHz.
DCGM_FI_DEV_MEM_CLOCK, gauge, Clock of the memory in MHz.
DCGM_FI_DEV_MEMORY_TEMP, gauge, Temperature of the memory in degrees Celsius.
DCGM_FI_DEV_GPU_TEMP, gauge, Temperature of the GPU in degrees Celsius.
DCGM_FI_DEV_POWER_USAGE, gauge, Power that the card draws in watts.
DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION, counter, Millijoules used since the driver was loaded.
DCGM_FI_DEV_PCIE_REPLAY_COUNTER, counter, PCIe packets that had to be sent again.
DCGM_FI_DEV_GPU_UTIL, gauge, Percent of the time that a kernel ran.
DCGM_FI_DEV_MEM_COPY_UTIL, gauge, Percent of the time that memory was read or written.
DCGM_FI_DEV_ENC_UTIL, gauge, Percent of the video encoder in use.
DCGM_FI_DEV_DEC_UTIL, gauge, Percent of the video decoder in use.
DCGM_FI_DEV_XID_ERRORS, gauge, The latest XID since the agent started.
DCGM_FI_DEV_FB_FREE, gauge, MiB of memory that are free.
DCGM_FI_DEV_FB_USED, gauge, MiB of memory that are in use.
DCGM_FI_DEV_FB_RESERVED, gauge, MiB of memory that the driver keeps.
DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL, counter, MB a second over all NVLinks; a rate in spite of its type.
DCGM_FI_DEV_VGPU_LICENSE_STATUS, gauge, 1 if the vGPU is licensed.
DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS, counter, Memory rows replaced after uncorrectable errors.
DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS, counter, Memory rows replaced after correctable errors.
DCGM_FI_DEV_ROW_REMAP_FAILURE, gauge, 1 if a memory row could not be replaced.
DCGM_FI_DRIVER_VERSION, label,
DCGM_FI_PROF_GR_ENGINE_ACTIVE, gauge, Share of the time that the graphics engine worked.
DCGM_FI_PROF_PIPE_TENSOR_ACTIVE, gauge, Share of the time that the tensor cores worked.
DCGM_FI_PROF_DRAM_ACTIVE, gauge, Share of the memory bandwidth in use.
DCGM_FI_PROF_PCIE_TX_BYTES, gauge, Bytes a second sent over PCIe.
DCGM_FI_PROF_PCIE_RX_BYTES, gauge, Bytes a second received over PCIe.
)";

/// Every name that a counter is known by, in upper case.
std::map<std::string, const KnownCounter*, std::less<>> known_by_name() {
  std::map<std::string, const KnownCounter*, std::less<>> names;
  for (const KnownCounter& each : known_counters) {
    for (const std::string_view name : {each.name, each.new_name}) {
      if (!name.empty()) names.emplace(fmt::format("DCGM_FI_{}", name), &each);
    }
    if (!each.first_name.empty()) names.emplace("DCGM_" + to_upper(each.first_name), &each);
  }
  return names;
}

std::string unquoted(std::string_view cell) {
  cell = trim(cell);
  if (cell.size() < 2 || !cell.starts_with('"') || !cell.ends_with('"')) return std::string(cell);
  std::string text;
  for (std::size_t at = 1; at + 1 < cell.size(); at += cell.substr(at, 2) == R"("")" ? 2 : 1) text += cell[at];
  return std::string(trim(text));
}

class CountersParser {
 public:
  Result<Counters> read(std::string_view text) && {
    for (const std::string_view line : split(text, '\n')) {
      ++line_;
      const std::string_view row = trim(line);
      const bool is_blank = row.find_first_not_of(", \t") == std::string_view::npos;
      if (!is_blank && !row.starts_with('#') && !row.starts_with("\"#"))
        DRAY_TRY(within(fmt::format("line {}", line_), add(row)));
    }
    if (counters_.metrics.empty()) counters_.warnings.emplace_back("no row names a metric that can be exported");
    return std::move(counters_);
  }

 private:
  Result<> add(std::string_view row) {
    const auto cells = split(row, ',');
    if (cells.size() < 3) return fail(Fault::BadInput, "expected NAME, TYPE, HELP, not \"{}\"", truncate(row, 60));
    const std::string name = unquoted(cells[0]);
    const std::string type = to_lower(unquoted(cells[1]));
    constexpr std::array types{"gauge", "counter", "histogram", "summary", "label"};
    if (!contains(types, type))
      return fail(Fault::BadInput, "the type \"{}\" is not one of {}", truncate(type, 60), join(types, ", "));
    if (!starts_with_ignoring_case(name, "DCGM_"))
      return fail(Fault::BadInput, "\"{}\" is not the name of a DCGM field", truncate(name, 60));

    const KnownCounter* const* found = find_in(names_, to_upper(name));
    if (!found) {
      Vocabulary vocabulary;
      for (const auto& [each, field] : names_) vocabulary.insert(each);
      warn("dray does not read {}, so it is left out{}", truncate(name, 100), suggestion(to_upper(name), vocabulary));
    } else if (find_by(counters_.metrics, name, &Metric::name) || find_by(counters_.labels, name, &LabelRow::name)) {
      warn("{} is listed more than once; only its first row is used", name);
    } else if (type == "label") {
      counters_.labels.push_back({name, (*found)->field});
    } else if (const Field* field = std::get_if<Field>(&(*found)->field)) {
      const std::string help = unquoted(row.substr(cells[0].size() + cells[1].size() + 2));
      counters_.metrics.push_back({name, type_named(type, name), help, *field, (*found)->scale});
    } else {
      warn("{} is text, so it can only be a label, and is left out", name);
    }
    return {};
  }

  MetricType type_named(std::string_view type, std::string_view name) {
    if (type == "gauge") return MetricType::Gauge;
    if (type == "counter") return MetricType::Counter;
    warn("{} is a single number, not a {}, so it is exported without a type", name, type);
    return MetricType::Untyped;
  }

  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) {
    counters_.warnings.push_back(fmt::format("line {}: {}", line_, fmt::format(format, std::forward<Args>(args)...)));
  }

  std::map<std::string, const KnownCounter*, std::less<>> names_ = known_by_name();
  std::size_t line_ = 0;
  Counters counters_;
};

}  // namespace

Result<Counters> parse_counters(std::string_view csv) {
  std::string text = DRAY_TRY(to_utf8(std::string(csv)));
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  return CountersParser().read(text);
}

Counters default_counters() { return parse_counters(default_csv).value(); }

}  // namespace dray::gpu
