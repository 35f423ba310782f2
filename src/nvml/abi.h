#pragma once

// The part of NVML's binary interface that dray uses. tests/nvml/abi_check.cc checks it against NVIDIA's header.

#include <array>
#include <cstdint>

namespace dray::nvml {

// NOLINTNEXTLINE(performance-enum-size): the size is NVML's
enum class Status : int {
  Success = 0,

  NotSupported = 3,
  NoPermission = 4,
  NotFound = 6,
  InsufficientSize = 7,
  InsufficientPower = 8,
  DriverNotLoaded = 9,
  Timeout = 10,
  IrqIssue = 11,
  FunctionNotFound = 13,
  GpuIsLost = 15,
  ResetRequired = 16,
  VersionMismatch = 18,
  Unknown = 999,
};

using Device = struct DeviceHandle*;
using GpuInstance = struct GpuInstanceHandle*;
using EventSet = struct EventSetHandle*;
using GpmSample = struct GpmSampleHandle*;
using Count = unsigned long long;

/// Enough for any name, UUID, serial number or version.
using TextBuffer = std::array<char, 96>;

inline constexpr unsigned sm_clock = 1;
inline constexpr unsigned memory_clock = 2;
inline constexpr unsigned gpu_sensor = 0;
inline constexpr unsigned mig_enabled = 1;
inline constexpr unsigned all_links = ~0U;
inline constexpr Count not_available = ~0ULL;
inline constexpr Count double_bit_event = 0x2;
inline constexpr Count xid_event = 0x8;
inline constexpr Count recovery_action_event = 0x8000;
inline constexpr unsigned feature_enabled = 1;
inline constexpr unsigned most_nvlinks = 18;
inline constexpr unsigned ampere = 7;
/// The reasons for lower clocks that the hardware imposes: in general, for heat, and by the power brake.
inline constexpr Count hardware_slowdown = 0x8U | 0x40U | 0x80U;

namespace fabric {
inline constexpr unsigned char not_supported = 0;
inline constexpr unsigned char completed = 3;
inline constexpr unsigned char unhealthy = 2;
inline constexpr unsigned char limited_capacity = 3;
}  // namespace fabric

namespace field {
inline constexpr unsigned corrected_ecc = 3;
inline constexpr unsigned uncorrected_ecc = 4;
inline constexpr unsigned corrected_ecc_ever = 5;
inline constexpr unsigned uncorrected_ecc_ever = 6;
inline constexpr unsigned retired_for_corrected = 29;
inline constexpr unsigned retired_for_uncorrected = 30;
inline constexpr unsigned retirement_pending = 31;
inline constexpr unsigned power_violation = 74;
inline constexpr unsigned thermal_violation = 75;
inline constexpr unsigned memory_temperature = 82;
inline constexpr unsigned energy = 83;
inline constexpr unsigned nvlink_sent = 138;
inline constexpr unsigned nvlink_received = 139;
inline constexpr unsigned remapped_for_corrected = 142;
inline constexpr unsigned remapped_for_uncorrected = 143;
inline constexpr unsigned remap_pending = 144;
inline constexpr unsigned remap_failure = 145;
inline constexpr unsigned recovery_action = 230;
}  // namespace field

namespace gpm {
inline constexpr unsigned graphics = 1;
inline constexpr unsigned sm = 2;
inline constexpr unsigned occupancy = 3;
inline constexpr unsigned tensor = 5;
inline constexpr unsigned dram = 10;
inline constexpr unsigned fp64 = 11;
inline constexpr unsigned fp32 = 12;
inline constexpr unsigned fp16 = 13;
inline constexpr unsigned pcie_sent = 20;
inline constexpr unsigned pcie_received = 21;
}  // namespace gpm

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  std::array<unsigned, 5> numbers;
  std::array<char, 32> bus_id;
};

struct Memory {
  Count total;
  Count free;
  Count used;
};

struct Memory2 {
  unsigned version = sizeof(Memory2) | (2U << 24U);
  Count total;
  Count reserved;
  Count free;
  Count used;
};

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

// NOLINTNEXTLINE(performance-enum-size): the size is NVML's
enum class ValueType : int { Double, Unsigned, UnsignedLong, UnsignedLongLong, LongLong, Int, UnsignedShort };

struct FieldValue {
  unsigned id;
  unsigned scope;
  long long timestamp;
  long long latency;
  ValueType type;
  Status status;
  /// A union, whose active member `type` names.
  alignas(8) std::array<unsigned char, 8> value;
};

struct Event {
  Device device;
  Count type;
  Count data;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct ProcessInfo {
  unsigned pid;
  Count memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct ProcessSample {
  unsigned pid;
  Count timestamp;
  unsigned sm;
  unsigned memory;
  unsigned encoder;
  unsigned decoder;
};

struct GpuInstanceInfo {
  Device device;
  unsigned id;
  unsigned profile_id;
  unsigned start;
  unsigned size;
};

struct GpmSupport {
  unsigned version = 1;
  unsigned is_supported;
};

struct GpmMetric {
  unsigned id;
  Status status;
  double value;
  std::array<char*, 3> names;
};

struct GpmQuery {
  unsigned version = 1;
  unsigned count;
  GpmSample earlier;
  GpmSample later;
  /// NVML's array grows with each release, so this one leaves room.
  std::array<GpmMetric, 512> metrics;
};

struct FabricInfo {
  std::array<unsigned char, 16> cluster;
  Status status;
  unsigned clique;
  unsigned char state;
};

struct FabricInfo3 {
  unsigned version = sizeof(FabricInfo3) | (3U << 24U);
  std::array<unsigned char, 16> cluster;
  Status status;
  unsigned clique;
  unsigned char state;
  unsigned health_mask;
  unsigned char health_summary;
};

struct SramErrors {
  unsigned version = sizeof(SramErrors) | (1U << 24U);
  std::array<Count, 11> counts;
  unsigned is_threshold_exceeded;
};

struct UnrepairableMemory {
  unsigned is_present;
};

struct License {
  unsigned feature;
  unsigned state;
  std::array<char, 128> info;
  std::array<char, 128> product;
  unsigned is_enabled;
  std::array<unsigned, 4> expiry;
};

struct Licenses {
  int is_supported;
  unsigned count;
  std::array<License, 3> licenses;
};

}  // namespace dray::nvml

/// Calls X(member, symbol, parameter types...) for each function.
#define DRAY_NVML_FUNCTIONS(X)                                                                     \
  X(init, nvmlInit_v2, void)                                                                       \
  X(shutdown, nvmlShutdown, void)                                                                  \
  X(driver_version, nvmlSystemGetDriverVersion, char*, unsigned)                                   \
  X(nvml_version, nvmlSystemGetNVMLVersion, char*, unsigned)                                       \
  X(count, nvmlDeviceGetCount_v2, unsigned*)                                                       \
  X(device, nvmlDeviceGetHandleByIndex_v2, unsigned, Device*)                                      \
  X(uuid, nvmlDeviceGetUUID, Device, char*, unsigned)                                              \
  X(name, nvmlDeviceGetName, Device, char*, unsigned)                                              \
  X(serial, nvmlDeviceGetSerial, Device, char*, unsigned)                                          \
  X(vbios, nvmlDeviceGetVbiosVersion, Device, char*, unsigned)                                     \
  X(minor, nvmlDeviceGetMinorNumber, Device, unsigned*)                                            \
  X(pci, nvmlDeviceGetPciInfo_v3, Device, PciInfo*)                                                \
  X(clock, nvmlDeviceGetClockInfo, Device, unsigned, unsigned*)                                    \
  X(temperature, nvmlDeviceGetTemperature, Device, unsigned, unsigned*)                            \
  X(power, nvmlDeviceGetPowerUsage, Device, unsigned*)                                             \
  X(power_limit, nvmlDeviceGetPowerManagementLimit, Device, unsigned*)                             \
  X(enforced_power_limit, nvmlDeviceGetEnforcedPowerLimit, Device, unsigned*)                      \
  X(fan_speed, nvmlDeviceGetFanSpeed, Device, unsigned*)                                           \
  X(pcie_replays, nvmlDeviceGetPcieReplayCounter, Device, unsigned*)                               \
  X(utilization, nvmlDeviceGetUtilizationRates, Device, Utilization*)                              \
  X(encoder, nvmlDeviceGetEncoderUtilization, Device, unsigned*, unsigned*)                        \
  X(decoder, nvmlDeviceGetDecoderUtilization, Device, unsigned*, unsigned*)                        \
  X(memory, nvmlDeviceGetMemoryInfo, Device, Memory*)                                              \
  X(memory2, nvmlDeviceGetMemoryInfo_v2, Device, Memory2*)                                         \
  X(fields, nvmlDeviceGetFieldValues, Device, int, FieldValue*)                                    \
  X(licenses, nvmlDeviceGetGridLicensableFeatures_v4, Device, Licenses*)                           \
  X(compute_processes, nvmlDeviceGetComputeRunningProcesses_v3, Device, unsigned*, ProcessInfo*)   \
  X(graphics_processes, nvmlDeviceGetGraphicsRunningProcesses_v3, Device, unsigned*, ProcessInfo*) \
  X(mps_processes, nvmlDeviceGetMPSComputeRunningProcesses_v3, Device, unsigned*, ProcessInfo*)    \
  X(process_samples, nvmlDeviceGetProcessUtilization, Device, ProcessSample*, unsigned*, Count)    \
  X(architecture, nvmlDeviceGetArchitecture, Device, unsigned*)                                    \
  X(persistence, nvmlDeviceGetPersistenceMode, Device, unsigned*)                                  \
  X(clock_reasons, nvmlDeviceGetCurrentClocksEventReasons, Device, Count*)                         \
  X(old_clock_reasons, nvmlDeviceGetCurrentClocksThrottleReasons, Device, Count*)                  \
  X(pcie_width, nvmlDeviceGetCurrPcieLinkWidth, Device, unsigned*)                                 \
  X(possible_pcie_width, nvmlDeviceGetMaxPcieLinkWidth, Device, unsigned*)                         \
  X(nvlink_state, nvmlDeviceGetNvLinkState, Device, unsigned, unsigned*)                           \
  X(fabric_info, nvmlDeviceGetGpuFabricInfo, Device, FabricInfo*)                                  \
  X(fabric_info3, nvmlDeviceGetGpuFabricInfoV, Device, FabricInfo3*)                               \
  X(sram_errors, nvmlDeviceGetSramEccErrorStatus, Device, SramErrors*)                             \
  X(unrepairable_memory, nvmlDeviceGetUnrepairableMemoryFlag_v1, Device, UnrepairableMemory*)      \
  X(mig_mode, nvmlDeviceGetMigMode, Device, unsigned*, unsigned*)                                  \
  X(most_mig_devices, nvmlDeviceGetMaxMigDeviceCount, Device, unsigned*)                           \
  X(mig_device, nvmlDeviceGetMigDeviceHandleByIndex, Device, unsigned, Device*)                    \
  X(instance_id, nvmlDeviceGetGpuInstanceId, Device, unsigned*)                                    \
  X(instance, nvmlDeviceGetGpuInstanceById, Device, unsigned, GpuInstance*)                        \
  X(instance_info, nvmlGpuInstanceGetInfo, GpuInstance, GpuInstanceInfo*)                          \
  X(gpm_support, nvmlGpmQueryDeviceSupport, Device, GpmSupport*)                                   \
  X(gpm_allocate, nvmlGpmSampleAlloc, GpmSample*)                                                  \
  X(gpm_free, nvmlGpmSampleFree, GpmSample)                                                        \
  X(gpm_sample, nvmlGpmSampleGet, Device, GpmSample)                                               \
  X(gpm_mig_sample, nvmlGpmMigSampleGet, Device, unsigned, GpmSample)                              \
  X(gpm_metrics, nvmlGpmMetricsGet, GpmQuery*)                                                     \
  X(create_events, nvmlEventSetCreate, EventSet*)                                                  \
  X(free_events, nvmlEventSetFree, EventSet)                                                       \
  X(supported_events, nvmlDeviceGetSupportedEventTypes, Device, Count*)                            \
  X(register_events, nvmlDeviceRegisterEvents, Device, Count, EventSet)                            \
  X(wait, nvmlEventSetWait_v2, EventSet, Event*, unsigned)
