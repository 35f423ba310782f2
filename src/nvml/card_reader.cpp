#include "nvml/card_reader.h"

#include <span>

#include "base/lookup.h"
#include "nvml/field_values.h"

namespace dray::nvml {
namespace {

using gpu::Field;

constexpr auto basic_queries = std::to_array<FieldQuery>({
    {Field::CorrectedEcc, field::corrected_ecc},
    {Field::UncorrectedEcc, field::uncorrected_ecc},
    {Field::CorrectedEccEver, field::corrected_ecc_ever},
    {Field::UncorrectedEccEver, field::uncorrected_ecc_ever},
    {Field::RetiredForCorrected, field::retired_for_corrected},
    {Field::RetiredForUncorrected, field::retired_for_uncorrected},
    {Field::RetirementPending, field::retirement_pending},
    {Field::PowerViolation, field::power_violation},
    {Field::ThermalViolation, field::thermal_violation},
    {Field::MemoryTemperature, field::memory_temperature},
    {Field::Energy, field::energy},
    {Field::RemappedForCorrected, field::remapped_for_corrected},
    {Field::RemappedForUncorrected, field::remapped_for_uncorrected},
    {Field::RemapPending, field::remap_pending},
    {Field::RemapFailure, field::remap_failure},
    {Field::RecoveryAction, field::recovery_action},
});

void add_size(gpu::Readings& readings, Field in_mebibytes, Field in_bytes, Count bytes) {
  readings[in_mebibytes] = static_cast<double>(bytes >> 20U);
  readings[in_bytes] = static_cast<double>(bytes);
}

/// DCGM's number for a card's state in the fabric: NVML's, with one more for a failure.
double fabric_status(const FabricInfo3& info) {
  constexpr double failed = 4;
  return info.state == fabric::completed && info.status != Status::Success ? failed : info.state;
}

/// "1g.10gb" from "NVIDIA H100 MIG 1g.10gb", and "3g.40gb" from a compute instance's "... MIG 1c.3g.40gb".
std::string profile_in(std::string_view name) {
  const auto at = name.rfind("MIG ");
  name = at == std::string_view::npos ? "" : name.substr(at + 4);
  return std::string(name.substr(1 < name.size() && name.substr(1).starts_with("c.") ? 3 : 0));
}

}  // namespace

bool CardReader::check(Status status) {
  latest_ = status;
  is_lost_ |= status == Status::GpuIsLost;
  needs_reset_ |= status == Status::ResetRequired;
  return status == Status::Success;
}

void CardReader::identify(Device device, gpu::Card& card) {
  using enum gpu::TextField;
  if (unsigned minor = 0; check(library_.minor(device, &minor))) card.minor = minor;
  if (PciInfo pci{}; check(library_.pci(device, &pci))) card.bus_id = text_in(pci.bus_id);
  card.texts = {{DriverVersion, text(library_.driver_version)},
                {NvmlVersion, text(library_.nvml_version)},
                {Model, text(library_.name, device)},
                {Serial, text(library_.serial, device)},
                {Vbios, text(library_.vbios, device)},
                {Uuid, card.uuid},
                {BusId, card.bus_id}};
  std::erase_if(card.texts, [](const auto& entry) { return entry.second.empty(); });
  card.readings[Field::Index] = card.index;
  if (card.minor) card.readings[Field::MinorNumber] = *card.minor;
}

void CardReader::add_condition(Device device, gpu::Card& card) {
  unsigned value = 0;
  unsigned pending = 0;
  gpu::Readings& readings = card.readings;
  if (check(library_.mig_mode(device, &value, &pending))) readings[Field::MigMode] = value;
  if (check(library_.persistence(device, &value))) readings[Field::PersistenceMode] = value;
  card.is_mig_enabled = card.reading(Field::MigMode) == mig_enabled;
  card.is_persistent = card.reading(Field::PersistenceMode) == feature_enabled;
  card.shares_resets_over_nvlink = check(library_.architecture(device, &value)) && value < ampere;
  if (Count reasons = 0;
      check(library_.clock_reasons(device, &reasons)) || check(library_.old_clock_reasons(device, &reasons))) {
    readings[Field::ClockReasons] = static_cast<double>(reasons);
    card.is_slowed_down = (reasons & hardware_slowdown) != 0;
  }
  if (SramErrors errors{}; check(library_.sram_errors(device, &errors)))
    readings[Field::SramThresholdExceeded] = errors.is_threshold_exceeded;
  if (UnrepairableMemory memory{}; check(library_.unrepairable_memory(device, &memory)))
    readings[Field::UnrepairableMemory] = memory.is_present;
  card.has_worn_memory = card.reading(Field::SramThresholdExceeded) > 0 || card.reading(Field::UnrepairableMemory) > 0;

  if (check(library_.pcie_width(device, &value))) {
    card.links.pcie_width = value;
    readings[Field::PcieWidth] = value;
  }
  if (check(library_.possible_pcie_width(device, &value))) {
    card.links.possible_pcie_width = value;
    readings[Field::MaxPcieWidth] = value;
  }
  if (card.is_mig_enabled) return;
  card.links.nvlinks_up = nvlinks_up(device);
  card.links.fabric = read_fabric(device, readings);
}

std::optional<std::uint32_t> CardReader::nvlinks_up(Device device) {
  std::optional<std::uint32_t> links;
  for (unsigned link = 0; link < most_nvlinks; ++link) {
    if (unsigned state = 0; check(library_.nvlink_state(device, link, &state)))
      links = links.value_or(0) | (state == feature_enabled ? 1U << link : 0);
  }
  return links;
}

gpu::FabricState CardReader::read_fabric(Device device, gpu::Readings& readings) {
  using enum gpu::FabricState;
  FabricInfo3 info{};
  if (check(library_.fabric_info3(device, &info))) {
    readings[Field::FabricHealthMask] = info.health_mask;
    readings[Field::FabricHealthSummary] = info.health_summary;
  } else {
    FabricInfo older{};
    if (!check(library_.fabric_info(device, &older))) return None;
    info = {.status = older.status, .clique = older.clique, .state = older.state};
  }
  readings[Field::FabricStatus] = fabric_status(info);
  if (info.state == fabric::completed) readings[Field::FabricClique] = info.clique;
  if (info.state == fabric::not_supported) return None;
  if (info.state != fabric::completed) return Joining;
  if (info.status == Status::NotSupported) return None;
  if (info.status != Status::Success || info.health_summary == fabric::unhealthy) return Failed;
  return info.health_summary == fabric::limited_capacity ? Degraded : Joined;
}

gpu::Readings CardReader::sensors(Device device) {
  gpu::Readings readings;
  unsigned value = 0;
  unsigned period = 0;
  const auto keep = [&](Field field, Status status, double divisor = 1) {
    if (check(status)) readings[field] = value / divisor;
  };
  keep(Field::SmClock, library_.clock(device, sm_clock, &value));
  keep(Field::MemoryClock, library_.clock(device, memory_clock, &value));
  keep(Field::Temperature, library_.temperature(device, gpu_sensor, &value));
  keep(Field::Power, library_.power(device, &value), 1000);
  keep(Field::PowerLimit, library_.power_limit(device, &value), 1000);
  keep(Field::EnforcedPowerLimit, library_.enforced_power_limit(device, &value), 1000);
  keep(Field::FanSpeed, library_.fan_speed(device, &value));
  keep(Field::PcieReplays, library_.pcie_replays(device, &value));
  keep(Field::EncoderUtilization, library_.encoder(device, &value, &period));
  keep(Field::DecoderUtilization, library_.decoder(device, &value, &period));
  if (Utilization rates{}; check(library_.utilization(device, &rates))) {
    readings[Field::Utilization] = rates.gpu;
    readings[Field::CopyUtilization] = rates.memory;
  }
  add_memory(device, readings);
  add_bar1(device, readings);
  for (const Status status : read_field_values(library_, device, basic_queries, readings)) check(status);
  add_license(device, readings);
  if (needs_reset_) readings[Field::RecoveryAction] = std::max(readings[Field::RecoveryAction], 1.0);
  return readings;
}

void CardReader::add_memory(Device device, gpu::Readings& readings) {
  Memory memory{};
  Count reserved = 0;
  if (Memory2 detailed{}; check(library_.memory2(device, &detailed))) {
    memory = {detailed.total, detailed.free, detailed.used};
    reserved = detailed.reserved;
    add_size(readings, Field::MemoryReserved, Field::MemoryReservedBytes, reserved);
  } else if (!check(library_.memory(device, &memory))) {
    return;
  }
  add_size(readings, Field::MemoryTotal, Field::MemoryTotalBytes, memory.total);
  add_size(readings, Field::MemoryFree, Field::MemoryFreeBytes, memory.free);
  add_size(readings, Field::MemoryUsed, Field::MemoryUsedBytes, memory.used);
  if (memory.total > reserved)
    readings[Field::MemoryUsedShare] = static_cast<double>(memory.used) / static_cast<double>(memory.total - reserved);
}

void CardReader::add_bar1(Device device, gpu::Readings& readings) {
  using enum Field;
  if (!sampling_.wants_any(Bar1Total, Bar1Free, Bar1Used, Bar1TotalBytes, Bar1FreeBytes, Bar1UsedBytes)) return;
  Bar1Memory memory{};
  if (!check(library_.bar1(device, &memory))) return;
  add_size(readings, Bar1Total, Bar1TotalBytes, memory.total);
  add_size(readings, Bar1Free, Bar1FreeBytes, memory.free);
  add_size(readings, Bar1Used, Bar1UsedBytes, memory.used);
}

void CardReader::add_license(Device device, gpu::Readings& readings) {
  Licenses answer{};
  if (!check(library_.licenses(device, &answer)) || answer.is_supported == 0) return;
  const auto licenses = std::span(answer.licenses).first(std::min<std::size_t>(answer.count, answer.licenses.size()));
  readings[Field::VgpuLicense] =
      std::ranges::any_of(licenses, [](const License& each) { return each.state != 0; }) ? 1 : 0;
}

std::optional<std::vector<gpu::Process>> CardReader::processes(Device device) {
  std::vector<gpu::Process> all;
  for (const auto* list : {&library_.compute_processes, &library_.graphics_processes, &library_.mps_processes}) {
    std::vector<ProcessInfo> found;
    const Status status =
        ask_for_list(found, [&](unsigned* count, ProcessInfo* items) { return (*list)(device, count, items); });
    if (!check(status) && list == &library_.compute_processes) return std::nullopt;
    for (const ProcessInfo& info : found) {
      if (find_by(all, info.pid, &gpu::Process::pid)) continue;
      all.push_back({.pid = info.pid});
      if (info.memory != not_available) all.back().memory_bytes = static_cast<double>(info.memory);
    }
  }
  return all;
}

gpu::Instance CardReader::instance(Device card, Device mig_device, unsigned id) {
  gpu::Instance made;
  made.id = id;
  made.profile = profile_in(text(library_.name, mig_device));
  add_memory(mig_device, made.readings);
  add_bar1(mig_device, made.readings);
  GpuInstance handle = nullptr;
  GpuInstanceInfo info{};
  if (check(library_.instance(card, id, &handle)) && check(library_.instance_info(handle, &info)))
    made.placement = {info.profile_id, info.start};
  return made;
}

std::vector<gpu::Instance> CardReader::instances(Device device) {
  std::vector<gpu::Instance> found;
  unsigned mode = 0;
  unsigned pending = 0;
  unsigned most = 0;
  if (!check(library_.mig_mode(device, &mode, &pending)) || mode != mig_enabled) return found;
  if (!check(library_.most_mig_devices(device, &most))) return found;
  for (unsigned index = 0; index < most; ++index) {
    Device mig_device = nullptr;
    unsigned id = 0;
    if (!check(library_.mig_device(device, index, &mig_device)) || !check(library_.instance_id(mig_device, &id)))
      continue;
    if (!find_by(found, id, &gpu::Instance::id)) found.push_back(instance(device, mig_device, id));
    gpu::Instance& each = *find_by(found, id, &gpu::Instance::id);
    if (std::string uuid = text(library_.uuid, mig_device); !uuid.empty()) each.uuids.push_back(std::move(uuid));
    if (auto running = processes(mig_device)) {
      if (!each.processes) each.processes.emplace();
      std::ranges::move(*running, std::back_inserter(*each.processes));
    }
  }
  return found;
}

}  // namespace dray::nvml
