#include "nvml/card_reader.h"

#include <cmath>
#include <cstring>
#include <span>

#include "base/lookup.h"

namespace dray::nvml {
namespace {

using gpu::Field;

constexpr auto field_ids = std::to_array<std::pair<Field, unsigned>>({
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

template <class T>
double as(const FieldValue& field) {
  T value{};
  std::memcpy(&value, field.value.data(), sizeof value);
  return static_cast<double>(value);
}

std::optional<double> value_of(const FieldValue& field) {
  if (field.status != Status::Success) return std::nullopt;
  switch (field.type) {
    case ValueType::Double:
      return as<double>(field);
    case ValueType::Unsigned:
      return as<unsigned>(field);
    case ValueType::UnsignedLong:
    case ValueType::UnsignedLongLong:
      return as<Count>(field);
    case ValueType::LongLong:
      return as<long long>(field);
    case ValueType::Int:
      return as<int>(field);
    case ValueType::UnsignedShort:
      return as<unsigned short>(field);
  }
  return std::nullopt;
}

/// A field that the library skips must not read as a success.
FieldValue query_for(unsigned id, unsigned scope = 0) {
  return {.id = id, .scope = scope, .status = Status::NotSupported};
}

double mebibytes(Count bytes) { return static_cast<double>(bytes >> 20U); }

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
                {Vbios, text(library_.vbios, device)}};
  std::erase_if(card.texts, [](const auto& entry) { return entry.second.empty(); });
}

void CardReader::add_condition(Device device, gpu::Card& card) {
  unsigned value = 0;
  unsigned pending = 0;
  card.is_mig_enabled = check(library_.mig_mode(device, &value, &pending)) && value == mig_enabled;
  card.is_persistent = check(library_.persistence(device, &value)) && value == feature_enabled;
  card.shares_resets_over_nvlink = check(library_.architecture(device, &value)) && value < ampere;
  if (Count reasons = 0;
      check(library_.clock_reasons(device, &reasons)) || check(library_.old_clock_reasons(device, &reasons)))
    card.is_slowed_down = (reasons & hardware_slowdown) != 0;
  if (SramErrors errors{}; check(library_.sram_errors(device, &errors)))
    card.has_worn_memory = errors.is_threshold_exceeded != 0;
  if (UnrepairableMemory memory{}; check(library_.unrepairable_memory(device, &memory)))
    card.has_worn_memory |= memory.is_present != 0;

  if (check(library_.pcie_width(device, &value))) card.links.pcie_width = value;
  if (check(library_.possible_pcie_width(device, &value))) card.links.possible_pcie_width = value;
  if (card.is_mig_enabled) return;
  card.links.nvlinks_up = nvlinks_up(device);
  card.links.fabric = fabric_state(device);
}

std::optional<std::uint32_t> CardReader::nvlinks_up(Device device) {
  std::optional<std::uint32_t> links;
  for (unsigned link = 0; link < most_nvlinks; ++link) {
    if (unsigned state = 0; check(library_.nvlink_state(device, link, &state)))
      links = links.value_or(0) | (state == feature_enabled ? 1U << link : 0);
  }
  return links;
}

gpu::FabricState CardReader::fabric_state(Device device) {
  using enum gpu::FabricState;
  FabricInfo3 info{};
  if (!check(library_.fabric_info3(device, &info))) {
    FabricInfo older{};
    if (!check(library_.fabric_info(device, &older))) return None;
    info = {.status = older.status, .state = older.state};
  }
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
  add_fields(device, readings);
  add_license(device, readings);
  if (needs_reset_) readings[Field::RecoveryAction] = std::max(readings[Field::RecoveryAction], 1.0);
  return readings;
}

void CardReader::add_memory(Device device, gpu::Readings& readings) {
  Memory memory{};
  if (Memory2 detailed{}; check(library_.memory2(device, &detailed))) {
    memory = {detailed.total, detailed.free, detailed.used};
    readings[Field::MemoryReserved] = mebibytes(detailed.reserved);
  } else if (!check(library_.memory(device, &memory))) {
    return;
  }
  readings[Field::MemoryTotal] = mebibytes(memory.total);
  readings[Field::MemoryFree] = mebibytes(memory.free);
  readings[Field::MemoryUsed] = mebibytes(memory.used);
}

void CardReader::add_fields(Device device, gpu::Readings& readings) {
  std::array<FieldValue, field_ids.size()> values{};
  std::ranges::transform(field_ids, values.begin(), [](const auto& entry) { return query_for(entry.second); });
  if (!check(library_.fields(device, static_cast<int>(values.size()), values.data()))) {
    // An older driver may refuse the whole query because of one field that it does not know.
    for (FieldValue& each : values) {
      if (!check(library_.fields(device, 1, &each))) each.status = Status::NotSupported;
    }
  }
  for (std::size_t index = 0; index < values.size(); ++index) {
    check(values.at(index).status);
    if (const auto value = value_of(values.at(index))) readings[field_ids.at(index).first] = *value;
  }
}

void CardReader::add_license(Device device, gpu::Readings& readings) {
  Licenses answer{};
  if (!check(library_.licenses(device, &answer)) || answer.is_supported == 0) return;
  const auto licenses = std::span(answer.licenses).first(std::min<std::size_t>(answer.count, answer.licenses.size()));
  readings[Field::VgpuLicense] =
      std::ranges::any_of(licenses, [](const License& each) { return each.state != 0; }) ? 1 : 0;
}

std::optional<double> CardReader::nvlink_traffic(Device device) {
  std::array values{query_for(field::nvlink_sent, all_links), query_for(field::nvlink_received, all_links)};
  if (!check(library_.fields(device, static_cast<int>(values.size()), values.data()))) return std::nullopt;
  const auto sent = value_of(values[0]);
  const auto received = value_of(values[1]);
  return sent && received ? std::optional(*sent + *received) : std::nullopt;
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
