#pragma once

// One sample of a GPU. A reading that the GPU does not support is absent, never zero.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace dray::gpu {

/// The numeric readings, each in the unit that DCGM gives it.
enum class Field : std::uint8_t {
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

/// Whether a MIG instance shares this reading with its card. Any other reading it has of its own, or not at all.
[[nodiscard]] bool is_card_wide(Field field);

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

/// The part of a sample that a card and a MIG instance both have.
struct DeviceSample {
  Readings readings;
  std::optional<std::vector<Process>> processes;
};

struct MigPlacement {
  unsigned profile_id = 0;
  unsigned start = 0;

  bool operator==(const MigPlacement&) const = default;
};

/// A MIG GPU instance.
struct Instance : DeviceSample {
  unsigned id = 0;
  /// One UUID for each of its compute instances.
  std::vector<std::string> uuids;
  /// "1g.10gb"
  std::string profile;
  /// NVML tells this only to a privileged process.
  std::optional<MigPlacement> placement;
};

struct Card : DeviceSample {
  unsigned index = 0;
  /// The minor number of the card's device file: N in /dev/nvidiaN.
  std::optional<unsigned> minor;
  std::string uuid;
  /// "00000000:3B:00.0"
  std::string bus_id;
  std::map<TextField, std::string> texts;
  std::vector<Instance> instances;
  bool is_lost = false;
  /// Whether the backend delivers this card's driver errors as events.
  bool reports_errors = false;
  Time sampled;
};

}  // namespace dray::gpu
