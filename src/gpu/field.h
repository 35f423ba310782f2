#pragma once

// The readings that a GPU can give.

#include <cstdint>
#include <map>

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

}  // namespace dray::gpu
