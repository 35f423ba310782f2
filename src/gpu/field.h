#pragma once

// The readings that a GPU can give.

#include <cstdint>
#include <map>
#include <utility>
#include <variant>

namespace dray::gpu {

/// The numeric readings, each in the unit that DCGM 4.6 gives it: MHz, degrees Celsius, watts, millijoules, MiB,
/// percent and nanoseconds. A profiling field is a share from 0 to 1, or bytes a second.
enum class Field : std::uint16_t {  // NOLINT(performance-enum-size): `part_of` uses the upper byte
  SmClock,
  MemoryClock,
  VideoClock,
  ApplicationSmClock,
  ApplicationMemoryClock,
  MaxSmClock,
  MaxMemoryClock,
  MaxVideoClock,
  AutoBoost,
  PerformanceState,
  /// One bit for each reason why the clocks are held down.
  ClockReasons,
  /// By bit of ClockReasons: how many recent samples had it, and how often it has been set anew.
  RecentClockEvents,
  ClockEvents,

  MemoryTemperature,
  Temperature,
  MaxMemoryTemperature,
  MaxTemperature,
  SlowdownTemperature,
  ShutdownTemperature,
  TemperatureMargin,
  FanSpeed,

  Power,
  InstantPower,
  PowerLimit,
  EnforcedPowerLimit,
  MinPowerLimit,
  MaxPowerLimit,
  DefaultPowerLimit,
  Energy,

  PowerViolation,
  ThermalViolation,
  SyncBoostViolation,
  BoardLimitViolation,
  LowUtilizationViolation,
  ReliabilityViolation,
  ApplicationClocksViolation,
  BaseClocksViolation,
  SoftwareThermalSlowdown,
  HardwareThermalSlowdown,
  PowerBrakeSlowdown,

  EccMode,
  PendingEccMode,
  /// These four also come by MemoryPart.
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
  /// By SpareRows only: the number of memory banks.
  BanksWithSpareRows,
  SramThresholdExceeded,
  UnrepairableMemory,
  RecoveryAction,

  PcieReplays,
  PcieCorrectableErrors,
  PcieGeneration,
  MaxPcieGeneration,
  PcieWidth,
  MaxPcieWidth,
  /// In KB a second.
  PcieSendRate,
  PcieReceiveRate,

  /// These eight also come by link. The first three rates are in thousands of KiB a second.
  NvlinkRate,
  NvlinkSendRate,
  NvlinkReceiveRate,
  NvlinkBytesPerSecond,
  NvlinkFlitErrors,
  NvlinkDataErrors,
  NvlinkReplayErrors,
  NvlinkRecoveryErrors,
  NvlinkEccErrors,
  /// Hopper's counters.
  NvlinkCrcErrors,
  NvlinkRecoveries,
  NvlinkReplays,
  /// The counters from Blackwell on.
  NvlinkSentPackets,
  NvlinkSentBytes,
  NvlinkReceivedPackets,
  NvlinkReceivedBytes,
  NvlinkMalformedPackets,
  NvlinkBufferOverruns,
  NvlinkReceiveErrors,
  NvlinkRemoteErrors,
  NvlinkGeneralErrors,
  NvlinkIntegrityErrors,
  NvlinkDiscards,
  NvlinkSuccessfulRecoveries,
  NvlinkFailedRecoveries,
  NvlinkRecoveryEvents,
  NvlinkEffectiveErrors,
  NvlinkSymbolErrors,
  /// By the other card's index only: 0 if the two can reach each other over NVLink, or else why not.
  PeerStatus,
  FabricStatus,
  FabricClique,
  FabricHealthMask,
  FabricHealthSummary,
  C2cLinks,
  C2cLinkStatus,
  /// In MB a second.
  C2cMaxBandwidth,

  CardCount,
  Index,
  MinorNumber,
  CudaVersion,
  /// The major version in the upper 16 bits, and the minor one in the lower.
  ComputeCapability,
  ComputeMode,
  PersistenceMode,
  MigMode,
  VirtualizationMode,
  ConfidentialMode,
  VgpuLicense,

  /// No sample has these three. They come from the errors that the driver has reported.
  LastXid,
  RecentXids,
  XidTotals,

  Utilization,
  CopyUtilization,
  EncoderUtilization,
  DecoderUtilization,
  MemoryTotal,
  MemoryFree,
  MemoryUsed,
  MemoryReserved,
  MemoryTotalBytes,
  MemoryFreeBytes,
  MemoryUsedBytes,
  MemoryReservedBytes,
  /// From 0 to 1, of the memory that the driver has not reserved.
  MemoryUsedShare,
  Bar1Total,
  Bar1Free,
  Bar1Used,
  Bar1TotalBytes,
  Bar1FreeBytes,
  Bar1UsedBytes,

  GraphicsActive,
  SmActive,
  SmOccupancy,
  TensorActive,
  ImmaActive,
  HmmaActive,
  DfmaActive,
  IntegerActive,
  DramActive,
  Fp64Active,
  Fp32Active,
  Fp16Active,
  /// These three come by engine only.
  DecoderActive,
  JpegActive,
  OpticalFlowActive,
  PcieSent,
  PcieReceived,
  /// These two also come by link.
  NvlinkSent,
  NvlinkReceived,
};

enum class MemoryPart : std::uint8_t { L1Cache, L2Cache, Device, Registers, Texture };
enum class SpareRows : std::uint8_t { All, Most, Some, Few, None };

/// How many parts a field can have.
inline constexpr unsigned most_parts = 255;

/// The reading of one link, engine or other part, for a field whose comment says that it comes so.
[[nodiscard]] constexpr Field part_of(Field whole, auto part) {
  return static_cast<Field>(std::to_underlying(whole) | ((static_cast<unsigned>(part) + 1) << 8U));
}

/// Whether a MIG instance shares this reading with its card. Any other reading it has of its own, or not at all.
[[nodiscard]] bool is_card_wide(Field field);

using Readings = std::map<Field, double>;

enum class TextField : std::uint8_t {
  DriverVersion,
  NvmlVersion,
  Model,
  Serial,
  Vbios,
  Brand,
  Uuid,
  BusId,
  OemInforom,
  EccInforom,
  PowerInforom,
  InforomImage,
};

using AnyField = std::variant<TextField, Field>;

}  // namespace dray::gpu
