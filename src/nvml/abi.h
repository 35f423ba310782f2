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

inline constexpr unsigned graphics_clock = 0;
inline constexpr unsigned sm_clock = 1;
inline constexpr unsigned memory_clock = 2;
inline constexpr unsigned video_clock = 3;
inline constexpr unsigned shutdown_threshold = 0;
inline constexpr unsigned slowdown_threshold = 1;
inline constexpr unsigned memory_threshold = 2;
inline constexpr unsigned gpu_threshold = 3;
inline constexpr unsigned oem_inforom = 0;
inline constexpr unsigned ecc_inforom = 1;
inline constexpr unsigned power_inforom = 2;
inline constexpr unsigned pcie_sent_counter = 0;
inline constexpr unsigned pcie_received_counter = 1;
inline constexpr unsigned nvlink_capability = 2;
inline constexpr unsigned unknown_performance_state = 32;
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
inline constexpr unsigned ecc_mode = 1;
inline constexpr unsigned pending_ecc_mode = 2;
inline constexpr unsigned corrected_ecc = 3;
inline constexpr unsigned uncorrected_ecc = 4;
inline constexpr unsigned corrected_ecc_ever = 5;
inline constexpr unsigned uncorrected_ecc_ever = 6;
inline constexpr unsigned retired_for_corrected = 29;
inline constexpr unsigned retired_for_uncorrected = 30;
inline constexpr unsigned retirement_pending = 31;
inline constexpr unsigned nvlink_flit_errors = 38;
inline constexpr unsigned nvlink_data_errors = 45;
inline constexpr unsigned nvlink_replay_errors = 52;
inline constexpr unsigned nvlink_recovery_errors = 59;
inline constexpr unsigned power_violation = 74;
inline constexpr unsigned thermal_violation = 75;
inline constexpr unsigned sync_boost_violation = 76;
inline constexpr unsigned board_limit_violation = 77;
inline constexpr unsigned low_utilization_violation = 78;
inline constexpr unsigned reliability_violation = 79;
inline constexpr unsigned application_clocks_violation = 80;
inline constexpr unsigned base_clocks_violation = 81;
inline constexpr unsigned memory_temperature = 82;
inline constexpr unsigned energy = 83;
inline constexpr unsigned nvlink_sent = 138;
inline constexpr unsigned nvlink_received = 139;
inline constexpr unsigned remapped_for_corrected = 142;
inline constexpr unsigned remapped_for_uncorrected = 143;
inline constexpr unsigned remap_pending = 144;
inline constexpr unsigned remap_failure = 145;
inline constexpr unsigned nvlink_ecc_errors = 160;
inline constexpr unsigned nvlink_replays = 161;
inline constexpr unsigned nvlink_recoveries = 162;
inline constexpr unsigned nvlink_crc_errors = 163;
inline constexpr unsigned c2c_links = 170;
inline constexpr unsigned c2c_link_status = 171;
inline constexpr unsigned c2c_max_bandwidth = 172;
inline constexpr unsigned pcie_correctable_errors = 173;
inline constexpr unsigned instant_power = 186;
inline constexpr unsigned nvlink_sent_packets = 201;
inline constexpr unsigned nvlink_sent_bytes = 202;
inline constexpr unsigned nvlink_received_packets = 203;
inline constexpr unsigned nvlink_received_bytes = 204;
inline constexpr unsigned nvlink_malformed_packets = 206;
inline constexpr unsigned nvlink_buffer_overruns = 207;
inline constexpr unsigned nvlink_receive_errors = 208;
inline constexpr unsigned nvlink_remote_errors = 209;
inline constexpr unsigned nvlink_general_errors = 210;
inline constexpr unsigned nvlink_integrity_errors = 211;
inline constexpr unsigned nvlink_discards = 212;
inline constexpr unsigned nvlink_successful_recoveries = 213;
inline constexpr unsigned nvlink_failed_recoveries = 214;
inline constexpr unsigned nvlink_recovery_events = 215;
inline constexpr unsigned nvlink_effective_errors = 219;
inline constexpr unsigned nvlink_symbol_errors = 221;
inline constexpr unsigned recovery_action = 230;
inline constexpr unsigned software_thermal_slowdown = 269;
inline constexpr unsigned hardware_thermal_slowdown = 270;
inline constexpr unsigned power_brake_slowdown = 271;

/// The counts of ECC errors in the L1 cache, the L2 cache, device memory, the registers and texture memory.
using ByMemoryPart = std::array<unsigned, 5>;
inline constexpr ByMemoryPart corrected_ecc_in{7, 9, 11, 13, 15};
inline constexpr ByMemoryPart uncorrected_ecc_in{8, 10, 12, 14, 16};
inline constexpr ByMemoryPart corrected_ecc_ever_in{18, 20, 22, 24, 26};
inline constexpr ByMemoryPart uncorrected_ecc_ever_in{19, 21, 23, 25, 27};

/// The cards that have these counters have at most twelve links.
using ByLink = std::array<unsigned, 12>;
inline constexpr ByLink nvlink_flit_errors_of{32, 33, 34, 35, 36, 37, 96, 97, 98, 99, 100, 101};
inline constexpr ByLink nvlink_data_errors_of{39, 40, 41, 42, 43, 44, 102, 103, 104, 105, 106, 107};
inline constexpr ByLink nvlink_replay_errors_of{46, 47, 48, 49, 50, 51, 108, 109, 110, 111, 112, 113};
inline constexpr ByLink nvlink_recovery_errors_of{53, 54, 55, 56, 57, 58, 114, 115, 116, 117, 118, 119};
}  // namespace field

namespace gpm {
inline constexpr unsigned graphics = 1;
inline constexpr unsigned sm = 2;
inline constexpr unsigned occupancy = 3;
inline constexpr unsigned integer = 4;
inline constexpr unsigned tensor = 5;
inline constexpr unsigned dfma = 6;
inline constexpr unsigned hmma = 7;
inline constexpr unsigned imma = 9;
inline constexpr unsigned dram = 10;
inline constexpr unsigned fp64 = 11;
inline constexpr unsigned fp32 = 12;
inline constexpr unsigned fp16 = 13;
inline constexpr unsigned pcie_sent = 20;
inline constexpr unsigned pcie_received = 21;
inline constexpr unsigned nvlink_received = 60;
inline constexpr unsigned nvlink_sent = 61;

constexpr unsigned decoder(unsigned engine) { return 30 + engine; }
constexpr unsigned jpeg(unsigned engine) { return 40 + engine; }
constexpr unsigned optical_flow(unsigned engine) { return 50 + engine; }
constexpr unsigned received_on(unsigned link) { return 62 + (2 * link); }
constexpr unsigned sent_on(unsigned link) { return 63 + (2 * link); }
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

struct Bar1Memory {
  Count total;
  Count free;
  Count used;
};

struct TemperatureMargin {
  unsigned version = sizeof(TemperatureMargin) | (1U << 24U);
  int degrees;
};

/// The number of memory banks that have all of their spare rows left, most, some, few, and none.
struct SpareRowHistogram {
  std::array<unsigned, 5> banks;
};

struct ConfidentialState {
  unsigned environment;
  unsigned mode;
  unsigned tools_mode;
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
  X(cuda_version, nvmlSystemGetCudaDriverVersion, int*)                                            \
  X(confidential_state, nvmlSystemGetConfComputeState, ConfidentialState*)                         \
  X(brand, nvmlDeviceGetBrand, Device, unsigned*)                                                  \
  X(inforom, nvmlDeviceGetInforomVersion, Device, unsigned, char*, unsigned)                       \
  X(inforom_image, nvmlDeviceGetInforomImageVersion, Device, char*, unsigned)                      \
  X(compute_capability, nvmlDeviceGetCudaComputeCapability, Device, int*, int*)                    \
  X(compute_mode, nvmlDeviceGetComputeMode, Device, unsigned*)                                     \
  X(virtualization_mode, nvmlDeviceGetVirtualizationMode, Device, unsigned*)                       \
  X(max_clock, nvmlDeviceGetMaxClockInfo, Device, unsigned, unsigned*)                             \
  X(application_clock, nvmlDeviceGetApplicationsClock, Device, unsigned, unsigned*)                \
  X(auto_boost, nvmlDeviceGetAutoBoostedClocksEnabled, Device, unsigned*, unsigned*)               \
  X(performance_state, nvmlDeviceGetPerformanceState, Device, unsigned*)                           \
  X(temperature_threshold, nvmlDeviceGetTemperatureThreshold, Device, unsigned, unsigned*)         \
  X(temperature_margin, nvmlDeviceGetMarginTemperature, Device, TemperatureMargin*)                \
  X(power_limit_range, nvmlDeviceGetPowerManagementLimitConstraints, Device, unsigned*, unsigned*) \
  X(default_power_limit, nvmlDeviceGetPowerManagementDefaultLimit, Device, unsigned*)              \
  X(bar1, nvmlDeviceGetBAR1MemoryInfo, Device, Bar1Memory*)                                        \
  X(spare_rows, nvmlDeviceGetRowRemapperHistogram, Device, SpareRowHistogram*)                     \
  X(pcie_generation, nvmlDeviceGetCurrPcieLinkGeneration, Device, unsigned*)                       \
  X(max_pcie_generation, nvmlDeviceGetMaxPcieLinkGeneration, Device, unsigned*)                    \
  X(pcie_throughput, nvmlDeviceGetPcieThroughput, Device, unsigned, unsigned*)                     \
  X(peer_status, nvmlDeviceGetP2PStatus, Device, Device, unsigned, unsigned*)                      \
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
