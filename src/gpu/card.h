#pragma once

// A GPU at one moment. What it does not support is absent, never zero.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace dray::gpu {

/// In DCGM's units.
enum class Field : std::uint8_t {
  // Those of a card, which hold for its MIG instances too:
  SmClock,
  MemoryClock,
  MemoryTemperature,
  Temperature,
  Power,
  PowerLimit,
  EnforcedPowerLimit,
  Energy,
  FanSpeed,
  PcieReplays,
  PowerViolation,
  ThermalViolation,
  CorrectedEcc,
  UncorrectedEcc,
  CorrectedEccEver,
  UncorrectedEccEver,
  RetiredForCorrected,
  RetiredForUncorrected,
  RetirementPending,
  RemappedForCorrected,
  RemappedForUncorrected,
  RemapPending,
  RemapFailure,
  RecoveryAction,
  NvlinkRate,
  VgpuLicense,
  LastXid,
  RecentXids,
  // Those that an instance has of its own, or not at all:
  Utilization,
  CopyUtilization,
  EncoderUtilization,
  DecoderUtilization,
  MemoryTotal,
  MemoryFree,
  MemoryUsed,
  MemoryReserved,
  GraphicsActive,
  SmActive,
  SmOccupancy,
  TensorActive,
  DramActive,
  Fp64Active,
  Fp32Active,
  Fp16Active,
  PcieSent,
  PcieReceived,
};

[[nodiscard]] constexpr bool is_card_wide(Field field) { return field < Field::Utilization; }

using Readings = std::map<Field, double>;

enum class TextField : std::uint8_t { DriverVersion, NvmlVersion, Model, Serial, Vbios };

struct Process {
  unsigned pid = 0;
  std::optional<double> memory_bytes;
  /// From 0 to 1.
  std::optional<double> utilization;
  /// Nothing if the process cannot be seen, and empty if it is in no pod.
  std::optional<std::string> pod_uid;
};

/// What a card and a MIG instance both have.
struct Engine {
  Readings readings;
  std::optional<std::vector<Process>> processes;
};

struct MigPlacement {
  unsigned profile_id = 0;
  unsigned start = 0;

  bool operator==(const MigPlacement&) const = default;
};

/// A MIG GPU instance.
struct Instance : Engine {
  unsigned id = 0;
  /// One for each of its compute instances.
  std::vector<std::string> uuids;
  /// "1g.10gb"
  std::string profile;
  /// NVML tells this only to a privileged process.
  std::optional<MigPlacement> placement;
};

struct Card : Engine {
  unsigned index = 0;
  /// Of /dev/nvidiaN.
  std::optional<unsigned> minor;
  std::string uuid;
  /// "00000000:3B:00.0"
  std::string bus_id;
  std::map<TextField, std::string> texts;
  std::vector<Instance> instances;
  bool is_lost = false;
  /// Whether NVML reports its XID errors.
  bool reports_xids = false;
  Time sampled;
};

}  // namespace dray::gpu
