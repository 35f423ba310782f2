#include "gpu/counters.h"

#include <array>

#include "base/encoding.h"
#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"

namespace dray::gpu {
namespace {

constexpr std::string_view defaults_of_4_8 = R"(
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

constexpr std::string_view defaults_of_4_9 = R"(
DCGM_FI_DEV_SM_CLOCK_HERTZ, gauge, Clock of the streaming multiprocessors.
DCGM_FI_DEV_MEMORY_CLOCK_HERTZ, gauge, Clock of the memory.
DCGM_FI_DEV_MEMORY_TEMP_CELSIUS, gauge, Temperature of the memory.
DCGM_FI_DEV_GPU_TEMP_CELSIUS, gauge, Temperature of the GPU.
DCGM_FI_DEV_BOARD_POWER_WATTS, gauge, Power that the card draws.
DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL, counter, Energy used since the driver was loaded.
DCGM_FI_DEV_PCIE_REPLAY_TOTAL, counter, PCIe packets that had to be sent again.
DCGM_FI_DEV_GPU_UTIL_RATIO, gauge, Share of the time that a kernel ran.
DCGM_FI_DEV_MEMORY_UTIL_RATIO, gauge, Share of the time that memory was read or written.
DCGM_FI_DEV_ENC_UTIL_RATIO, gauge, Share of the video encoder in use.
DCGM_FI_DEV_DEC_UTIL_RATIO, gauge, Share of the video decoder in use.
DCGM_FI_DEV_XID_ERROR, gauge, The latest XID since the agent started.
DCGM_FI_DEV_FB_CAPACITY_BYTES, gauge, All of the memory.
DCGM_FI_DEV_FB_FREE_BYTES, gauge, Memory that is free.
DCGM_FI_DEV_FB_USED_BYTES, gauge, Memory that is in use.
DCGM_FI_DEV_FB_RESERVED_BYTES, gauge, Memory that the driver keeps.
DCGM_FI_DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND, gauge, Data sent and received over all NVLinks.
DCGM_FI_DEV_VGPU_LICENSE_STATUS, gauge, 1 if the vGPU is licensed.
DCGM_FI_DEV_ROW_REMAP_UNCORRECTABLE_TOTAL, counter, Memory rows replaced after uncorrectable errors.
DCGM_FI_DEV_ROW_REMAP_CORRECTABLE_TOTAL, counter, Memory rows replaced after correctable errors.
DCGM_FI_DEV_ROW_REMAP_FAILED, gauge, 1 if a memory row could not be replaced.
DCGM_FI_SYSTEM_DRIVER_VERSION, label,
DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO, gauge, Share of the time that the graphics engine worked.
DCGM_FI_PROF_TENSOR_UTIL_RATIO, gauge, Share of the time that the tensor cores worked.
DCGM_FI_PROF_DRAM_UTIL_RATIO, gauge, Share of the memory bandwidth in use.
DCGM_FI_PROF_PCIE_TX_BYTES, gauge, Bytes a second sent over PCIe.
DCGM_FI_PROF_PCIE_RX_BYTES, gauge, Bytes a second received over PCIe.
)";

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

    const ScaledField* found = find_in(names_, to_upper(name));
    if (!found) {
      warn_of_omission(truncate(name, 100));
    } else if (find_by(counters_.metrics, name, &Metric::name) || find_by(counters_.labels, name, &LabelRow::name)) {
      warn("{} is listed more than once; only its first row is used", name);
    } else if (type == "label") {
      counters_.labels.push_back({name, found->field, found->scale});
    } else if (const Field* field = std::get_if<Field>(&found->field)) {
      const std::string help = unquoted(row.substr(cells[0].size() + cells[1].size() + 2));
      counters_.metrics.push_back({name, type_named(type, name), help, *field, found->scale});
    } else {
      warn("{} is text, so it can only be a label, and is left out", name);
    }
    return {};
  }

  void warn_of_omission(std::string_view name) {
    const Omission omission = omission_of(to_upper(name));
    if (omission == Omission::NeedsDcgm) return warn("only DCGM can give {}, so it is left out", name);
    if (omission == Omission::NotRead)
      return warn("{} is a field of DCGM that dray does not read, so it is left out", name);
    Vocabulary vocabulary;
    for (const auto& [each, field] : names_) vocabulary.insert(each);
    warn("dray knows no field {}, so it is left out{}", name, suggestion(to_upper(name), vocabulary));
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

  std::map<std::string, ScaledField, std::less<>> names_ = exported_names();
  std::size_t line_ = 0;
  Counters counters_;
};

}  // namespace

Result<Counters> parse_counters(std::string_view csv) {
  std::string text = DRAY_TRY(to_utf8(std::string(csv)));
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  return CountersParser().read(text);
}

Counters default_counters(ExporterVersion version) {
  return parse_counters(version == ExporterVersion::V48 ? defaults_of_4_8 : defaults_of_4_9).value();
}

std::set<AnyField> Counters::fields() const {
  std::set<AnyField> all;
  for (const Metric& metric : metrics) all.insert(metric.field);
  for (const LabelRow& label : labels) all.insert(label.field);
  return all;
}

}  // namespace dray::gpu
