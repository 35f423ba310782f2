#include "amdgpu/gpu_metrics.h"

#include <algorithm>
#include <array>

#include "amdgpu/possible_range.h"
#include "base/lookup.h"

namespace dray::amdgpu {
namespace {

using gpu::AmdField;

/// A little-endian integer of so many bytes. The caller has checked that the table has them.
std::uint64_t integer_at(std::string_view table, std::size_t offset, std::size_t width) {
  std::uint64_t value = 0;
  for (std::size_t byte = 0; byte < width; ++byte)
    value |= std::uint64_t{static_cast<unsigned char>(table[offset + byte])} << (8 * byte);
  return value;
}

/// Nothing for a field of all ones, by which the driver says that the card does not fill it.
std::optional<double> field_at(std::string_view table, std::size_t offset, std::size_t width) {
  if (table.substr(offset, width).find_first_not_of('\xff') == std::string_view::npos) return std::nullopt;
  return static_cast<double>(integer_at(table, offset, width));
}

void set_table_field(gpu::AmdReadings& readings, AmdField field, std::optional<double> value) {
  constexpr double microjoules_per_step = 1e6 / 65536;
  // Some Radeons leave the energy at zero.
  if (!value || (field == AmdField::Energy && *value == 0)) return;
  readings.values[field] = field == AmdField::Energy ? *value * microjoules_per_step : *value;
}

void add_dies(gpu::AmdReadings& readings, std::string_view values, std::size_t width) {
  for (std::size_t offset = 0; offset < values.size(); offset += width) {
    if (const auto percent = field_at(values, offset, width)) readings.die_activity.push_back(*percent);
  }
}

/// The offsets in one of the structs gpu_metrics_v1_N of Linux's kgd_pp_interface.h; 0 for what that struct lacks.
struct TableLayout {
  unsigned revision = 0;
  std::size_t size = 0;
  std::size_t energy = 0;
  std::size_t hbm_temperatures = 0;
  std::size_t pcie_counters = 0;
  std::size_t pcie_naks = 0;
  std::size_t partitions = 0;
  std::size_t partition_size = 0;
};

constexpr auto table_layouts = std::to_array<TableLayout>({
    {.revision = 1, .size = 96, .energy = 24, .hbm_temperatures = 88},
    {.revision = 2, .size = 104, .energy = 24, .hbm_temperatures = 88},
    {.revision = 3, .size = 120, .energy = 24, .hbm_temperatures = 88},
    {.revision = 4, .size = 288, .energy = 24, .pcie_counters = 72},
    {.revision = 5, .size = 360, .energy = 88, .pcie_counters = 136, .pcie_naks = 168},
    {.revision = 6,
     .size = 1664,
     .energy = 16,
     .pcie_counters = 88,
     .pcie_naks = 120,
     .partitions = 312,
     .partition_size = 168},
    {.revision = 7,
     .size = 2208,
     .energy = 24,
     .pcie_counters = 96,
     .pcie_naks = 128,
     .partitions = 344,
     .partition_size = 232},
    {.revision = 8,
     .size = 3872,
     .energy = 24,
     .pcie_counters = 96,
     .pcie_naks = 128,
     .partitions = 344,
     .partition_size = 440},
});

gpu::AmdReadings decode_fixed_table(std::string_view table, const TableLayout& layout) {
  constexpr unsigned hbm_stacks = 4;
  constexpr std::size_t most_partitions = 8;
  constexpr std::size_t most_dies = 8;
  gpu::AmdReadings readings;
  const auto read_run = [&](std::size_t offset, std::size_t width, std::initializer_list<AmdField> fields) {
    if (offset == 0) return;
    for (const AmdField field : fields) {
      set_table_field(readings, field, field_at(table, offset, width));
      offset += width;
    }
  };
  using enum AmdField;
  read_run(layout.energy, 8, {Energy});
  read_run(layout.pcie_counters, 8, {PcieBandwidth, PcieRecoveries, PcieReplays, PcieReplayRollovers});
  read_run(layout.pcie_naks, 4, {PcieNaksSent, PcieNaksReceived});
  for (unsigned stack = 0; layout.hbm_temperatures != 0 && stack < hbm_stacks; ++stack) {
    if (const auto celsius =
            possible_celsius.filter(field_at(table, layout.hbm_temperatures + (std::size_t{2} * stack), 2)))
      readings.hbm_temperatures[stack] = *celsius;
  }
  for (std::size_t partition = 0; layout.partitions != 0 && partition < most_partitions; ++partition)
    add_dies(readings, table.substr(layout.partitions + (partition * layout.partition_size), 4 * most_dies), 4);
  return readings;
}

/// The values of Linux's amdgpu_metrics_attr_id.
using TaggedField = std::pair<std::uint64_t, AmdField>;
constexpr auto tagged_fields = std::to_array<TaggedField>({{7, AmdField::Energy},
                                                           {23, AmdField::PcieBandwidth},
                                                           {24, AmdField::PcieRecoveries},
                                                           {25, AmdField::PcieReplays},
                                                           {26, AmdField::PcieReplayRollovers},
                                                           {27, AmdField::PcieNaksSent},
                                                           {28, AmdField::PcieNaksReceived}});
constexpr std::uint64_t die_activity_id = 40;

/// After its header, revision 1.9 has a count, and then for each field a tag and the values that the tag describes.
gpu::AmdReadings decode_tagged_table(std::string_view table) {
  constexpr std::size_t tag_size = 8;
  constexpr std::uint64_t last_type = 7;
  gpu::AmdReadings readings;
  std::string_view rest = table.substr(8);
  for (std::uint64_t left = integer_at(table, 4, 4); left > 0; --left) {
    if (rest.size() < tag_size) return {};
    const std::uint64_t tag = integer_at(rest, 0, tag_size);
    const std::uint64_t type = (tag >> 20U) & 0xfU;
    const std::uint64_t id = (tag >> 10U) & 0x3ffU;
    const std::size_t width = std::size_t{1} << (type / 2);  // The types are u8, s8, u16, s16 and so on.
    const std::size_t size = width * (tag & 0x3ffU);
    if (type > last_type || rest.size() < tag_size + size) return {};
    const std::string_view values = rest.substr(tag_size, size);
    rest.remove_prefix(tag_size + size);
    if (id == die_activity_id) add_dies(readings, values, width);
    if (const TaggedField* known = find_by(tagged_fields, id, &TaggedField::first))
      set_table_field(readings, known->second, field_at(values, 0, width));
  }
  return readings;
}

gpu::AmdReadings decode_table(std::string_view table) {
  constexpr std::uint64_t discrete_format = 1;
  constexpr std::uint64_t tagged_revision = 9;
  if (table.size() < 8 || integer_at(table, 2, 1) != discrete_format) return {};
  const std::uint64_t revision = integer_at(table, 3, 1);
  if (revision == tagged_revision) return decode_tagged_table(table);
  const TableLayout* layout = find_by(table_layouts, revision, &TableLayout::revision);
  const bool is_whole = layout && layout->size == integer_at(table, 0, 2) && layout->size <= table.size();
  return is_whole ? decode_fixed_table(table, *layout) : gpu::AmdReadings{};
}

}  // namespace

gpu::AmdReadings decode_gpu_metrics(std::string_view table) {
  gpu::AmdReadings readings = decode_table(table);
  // A die is known by its place in the list, so none can be left out alone.
  if (!std::ranges::all_of(readings.die_activity, [](double percent) { return possible_percent.has(percent); }))
    readings.die_activity.clear();
  return readings;
}

}  // namespace dray::amdgpu
