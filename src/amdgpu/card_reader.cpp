#include "amdgpu/card_reader.h"

#include <charconv>
#include <cmath>
#include <numeric>

#include "amdgpu/gpu_metrics.h"
#include "amdgpu/possible_range.h"
#include "amdgpu/ras.h"
#include "base/lookup.h"
#include "base/text.h"

namespace dray::amdgpu {
namespace {

using gpu::AmdField;
using gpu::Field;

template <class Key>
void keep(std::map<Key, double>& readings, Key key, std::optional<double> value) {
  if (value) readings[key] = *value;
}

Presence presence_of(const Path& device) {
  constexpr std::size_t pci_header_size = 16;
  const std::string power = read_text(device / "power/runtime_status");
  if (power == "suspended" || power == "suspending") return Presence::Asleep;
  if (power == "resuming") return Presence::Busy;
  if (power == "error") return Presence::Lost;
  const std::string pci_header = read_attribute(device / "config", pci_header_size).value_or("");
  return presence_when_awake(read_attribute(device / "gpu_busy_percent"), pci_header);
}

/// The driver answers all of this from its memory.
void identify(const Path& sys, const Path& device, gpu::Card& card) {
  const auto keep_text = [&](gpu::TextField field, const std::string& text) {
    if (!text.empty()) card.texts.try_emplace(field, text);
  };
  keep_text(gpu::TextField::Model, read_text(device / "product_name"));
  keep_text(gpu::TextField::Model, std::string(trim("AMD GPU " + read_text(device / "device"))));
  card.amd.identity = {.serial_number = read_text(device / "serial_number"),
                       .unique_id = read_text(device / "unique_id")};
  keep_text(gpu::TextField::Serial, card.amd.identity.serial());
  keep_text(gpu::TextField::Vbios, read_text(device / "vbios_version"));
  keep_text(gpu::TextField::DriverVersion, read_text(sys / "module/amdgpu/version"));
  card.amd.part_number = read_text(device / "product_number");
  card.minor = number_in(device / "drm", "card");
  card.render_minor = number_in(device / "drm", "renderD");
}

void add_memory(gpu::Readings& readings, std::optional<double> total_bytes, std::optional<double> used_bytes) {
  const auto mebibytes = [](double bytes) { return std::floor(bytes / (1U << 20U)); };
  total_bytes = possible_bytes.filter(total_bytes);
  used_bytes = PossibleRange{.highest = total_bytes.value_or(possible_bytes.highest)}.filter(used_bytes);
  if (total_bytes) readings[Field::MemoryTotal] = mebibytes(*total_bytes);
  if (used_bytes) readings[Field::MemoryUsed] = mebibytes(*used_bytes);
  if (total_bytes && used_bytes) readings[Field::MemoryFree] = mebibytes(*total_bytes - *used_bytes);
}

/// Some cards have the file of a sensor that they lack, and it reads as zero.
std::optional<double> read_celsius(const Path& file) {
  const std::optional<double> celsius = possible_celsius.filter(read_number(file, 1e3));
  return celsius == 0 ? std::nullopt : celsius;
}

void add_hwmon(const Path& hwmon, gpu::Card& card) {
  const auto edge = read_celsius(hwmon / "temp1_input");
  const auto junction = read_celsius(hwmon / "temp2_input");
  keep(card.amd.values, AmdField::EdgeTemperature, edge);
  keep(card.amd.values, AmdField::JunctionTemperature, junction);
  keep(card.readings, Field::Temperature, edge ? edge : junction);
  keep(card.readings, Field::MemoryTemperature, read_celsius(hwmon / "temp3_input"));

  const auto average = possible_watts.filter(read_number(hwmon / "power1_average", 1e6));
  const auto current = possible_watts.filter(read_number(hwmon / "power1_input", 1e6));
  keep(card.amd.values, AmdField::AveragePower, average);
  keep(card.amd.values, AmdField::CurrentPower, current);
  keep(card.readings, Field::Power, average ? average : current);

  keep(card.readings, Field::SmClock, possible_megahertz.filter(read_number(hwmon / "freq1_input", 1e6)));
  keep(card.readings, Field::MemoryClock, possible_megahertz.filter(read_number(hwmon / "freq2_input", 1e6)));
}

/// For a file that has "8.0 GT/s PCIe", or "Unknown".
std::optional<double> read_link_speed(const Path& file) {
  const std::string text = read_text(file);
  double speed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), speed);
  return error == std::errc() && std::string_view(end).starts_with(" GT/s") ? std::optional(speed) : std::nullopt;
}

void add_sensors(const Path& device, gpu::Card& card) {
  card.amd = decode_gpu_metrics(read_attribute(device / "gpu_metrics").value_or(""));
  card.amd.compute_partition = to_lower(read_text(device / "current_compute_partition"));
  card.amd.memory_partition = to_lower(read_text(device / "current_memory_partition"));
  keep(card.readings, Field::Utilization, possible_percent.filter(read_number(device / "gpu_busy_percent")));
  keep(card.readings, Field::CopyUtilization, possible_percent.filter(read_number(device / "mem_busy_percent")));
  add_memory(card.readings, read_number(device / "mem_info_vram_total"), read_number(device / "mem_info_vram_used"));
  if (const auto number = number_in(device / "hwmon", "hwmon"))
    add_hwmon(device / fmt::format("hwmon/hwmon{}", *number), card);
  keep(card.amd.values, AmdField::PcieSpeed, read_link_speed(device / "current_link_speed"));
  keep(card.amd.values, AmdField::PcieMaxSpeed, read_link_speed(device / "max_link_speed"));
  if (!card.amd.values.contains(AmdField::PcieReplays))
    keep(card.amd.values, AmdField::PcieReplays, read_number(device / "pcie_replay_count"));
  add_error_counts(device / "ras", card);
}

gpu::Instance partition_at(const KfdNode& node, unsigned id, const gpu::Card& card) {
  gpu::Instance partition;
  partition.id = id;
  partition.uuids = {node.platform_device.empty() ? card.uuid : node.platform_device};
  if (!card.amd.compute_partition.empty())
    partition.profile = card.amd.compute_partition + "_" + card.amd.memory_partition;
  partition.render_minor = node.render_minor;
  partition.processes = node.processes;
  std::optional<double> used_bytes;
  if (node.processes) {
    used_bytes = std::transform_reduce(node.processes->begin(), node.processes->end(), 0.0, std::plus(),
                                       [](const gpu::Process& process) { return process.memory_bytes.value_or(0); });
  }
  add_memory(partition.readings, node.memory_bytes, used_bytes);
  return partition;
}

void add_partitions_and_processes(std::span<const KfdNode> nodes, gpu::Card& card) {
  const KfdNode* first = find_by(nodes, card.render_minor, &KfdNode::render_minor);
  if (!first) return;
  const auto slot_of = [](const KfdNode& node) {
    return std::tuple(node.location.domain, node.location.bus, node.location.device);
  };
  std::vector<const KfdNode*> parts{first};
  for (const KfdNode& node : nodes) {
    if (!node.platform_device.empty() && slot_of(node) == slot_of(*first)) parts.push_back(&node);
  }
  if (parts.size() == 1) {
    card.processes = first->processes;
    return;
  }
  for (unsigned id = 0; id < parts.size(); ++id) card.instances.push_back(partition_at(*parts[id], id, card));
  for (gpu::Instance& partition : card.instances) {
    if (const std::span<const double> dies = card.die_activity_of(&partition); !dies.empty())
      partition.readings[Field::Utilization] = std::reduce(dies.begin(), dies.end()) / static_cast<double>(dies.size());
  }
}

}  // namespace

Presence presence_when_awake(const Result<std::string>& sensor, std::string_view pci_header) {
  // This comes first, since a card is off the bus for a moment in some kinds of reset.
  if (failed_with(sensor, Fault::Throttled)) return Presence::Busy;
  // A read that no device answers gives all ones.
  const bool is_off_bus = !pci_header.empty() && pci_header.find_first_not_of('\xff') == std::string_view::npos;
  return is_off_bus ? Presence::Lost : Presence::Awake;
}

gpu::Card read_card(const Path& sys, const PciAddress& address, std::span<const KfdNode> nodes) {
  gpu::Card card;
  card.vendor = gpu::Vendor::Amd;
  card.uuid = card.bus_id = address.text();
  const Path device = sys / "bus/pci/devices" / card.bus_id;
  const Presence presence = presence_of(device);
  card.is_asleep = presence == Presence::Asleep;
  card.is_lost = presence == Presence::Lost;
  if (presence == Presence::Awake) add_sensors(device, card);
  if (presence == Presence::Awake || card.is_asleep) add_bad_pages(device / "ras", card);
  identify(sys, device, card);
  add_partitions_and_processes(nodes, card);
  return card;
}

}  // namespace dray::amdgpu
