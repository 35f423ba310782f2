#include "gpu/counter_names.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.h"

namespace dray::gpu {
namespace {

using enum Field;

constexpr Scale from_mega{.factor = 1e6};
constexpr Scale from_milli{.divisor = 1e3};
constexpr Scale from_nano{.divisor = 1e9};
constexpr Scale from_percent{.divisor = 100};

struct NamedField {
  AnyField field;
  /// What follows "DCGM_FI_", separated by blanks: the name up to DCGM 4.5, and then any later ones.
  std::string_view names;
  Scale scale;
};

constexpr auto named_fields = std::to_array<NamedField>({
    {SmClock, "DEV_SM_CLOCK"},
    {SmClock, "DEV_SM_CLOCK_HERTZ", from_mega},
    {MemoryClock, "DEV_MEM_CLOCK"},
    {MemoryClock, "DEV_MEMORY_CLOCK_HERTZ", from_mega},
    {VideoClock, "DEV_VIDEO_CLOCK"},
    {VideoClock, "DEV_VIDEO_CLOCK_HERTZ", from_mega},
    {ApplicationSmClock, "DEV_APP_SM_CLOCK"},
    {ApplicationSmClock, "DEV_SM_APP_CLOCK_HERTZ", from_mega},
    {ApplicationMemoryClock, "DEV_APP_MEM_CLOCK"},
    {ApplicationMemoryClock, "DEV_MEMORY_APP_CLOCK_HERTZ", from_mega},
    {MaxSmClock, "DEV_MAX_SM_CLOCK"},
    {MaxSmClock, "DEV_SM_MAX_CLOCK_HERTZ", from_mega},
    {MaxMemoryClock, "DEV_MAX_MEM_CLOCK"},
    {MaxMemoryClock, "DEV_MEMORY_MAX_CLOCK_HERTZ", from_mega},
    {MaxVideoClock, "DEV_MAX_VIDEO_CLOCK"},
    {MaxVideoClock, "DEV_VIDEO_MAX_CLOCK_HERTZ", from_mega},
    {AutoBoost, "DEV_AUTOBOOST DEV_CLOCKS_AUTOBOOST_MODE"},
    {PerformanceState, "DEV_PSTATE DEV_GPU_PSTATE"},
    {ClockReasons, "DEV_CLOCK_THROTTLE_REASONS DEV_CLOCKS_EVENT_REASONS"},

    {MemoryTemperature, "DEV_MEMORY_TEMP DEV_MEMORY_TEMP_CELSIUS"},
    {Temperature, "DEV_GPU_TEMP DEV_GPU_TEMP_CELSIUS"},
    {MaxMemoryTemperature, "DEV_MEM_MAX_OP_TEMP DEV_MEMORY_MAX_OP_TEMP_CELSIUS"},
    {MaxTemperature, "DEV_GPU_MAX_OP_TEMP DEV_GPU_MAX_OP_TEMP_CELSIUS"},
    {SlowdownTemperature, "DEV_SLOWDOWN_TEMP DEV_GPU_TEMP_SLOWDOWN_CELSIUS"},
    {ShutdownTemperature, "DEV_SHUTDOWN_TEMP DEV_GPU_TEMP_SHUTDOWN_CELSIUS"},
    {TemperatureMargin, "DEV_GPU_TEMP_LIMIT DEV_GPU_TEMP_MARGIN_CELSIUS"},
    {FanSpeed, "DEV_FAN_SPEED"},
    {FanSpeed, "DEV_FAN_SPEED_RATIO", from_percent},

    {Power, "DEV_POWER_USAGE DEV_BOARD_POWER_WATTS"},
    {InstantPower, "DEV_POWER_USAGE_INSTANT DEV_BOARD_POWER_RAW_WATTS"},
    {PowerLimit, "DEV_POWER_MGMT_LIMIT DEV_BOARD_POWER_LIMIT_REQUESTED_WATTS"},
    {EnforcedPowerLimit, "DEV_ENFORCED_POWER_LIMIT DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS"},
    {MinPowerLimit, "DEV_POWER_MGMT_LIMIT_MIN DEV_BOARD_POWER_LIMIT_MIN_WATTS"},
    {MaxPowerLimit, "DEV_POWER_MGMT_LIMIT_MAX DEV_BOARD_POWER_LIMIT_MAX_WATTS"},
    {DefaultPowerLimit, "DEV_POWER_MGMT_LIMIT_DEF DEV_BOARD_POWER_LIMIT_DEFAULT_WATTS"},
    {Energy, "DEV_TOTAL_ENERGY_CONSUMPTION"},
    {Energy, "DEV_GPU_ENERGY_JOULES_TOTAL", from_milli},

    {PowerViolation, "DEV_POWER_VIOLATION DEV_CLOCKS_EVENT_REASON_SW_POWER_CAP_NS"},
    {PowerViolation, "DEV_GPU_POWER_THROTTLE_SECONDS_TOTAL", from_nano},
    {ThermalViolation, "DEV_THERMAL_VIOLATION"},
    {ThermalViolation, "DEV_GPU_THERMAL_THROTTLE_SECONDS_TOTAL", from_nano},
    {SyncBoostViolation, "DEV_SYNC_BOOST_VIOLATION DEV_CLOCKS_EVENT_REASON_SYNC_BOOST_NS"},
    {SyncBoostViolation, "DEV_GPU_SYNC_BOOST_THROTTLE_SECONDS_TOTAL", from_nano},
    {BoardLimitViolation, "DEV_BOARD_LIMIT_VIOLATION"},
    {BoardLimitViolation, "DEV_GPU_LIMIT_THROTTLE_SECONDS_TOTAL", from_nano},
    {LowUtilizationViolation, "DEV_LOW_UTIL_VIOLATION"},
    {LowUtilizationViolation, "DEV_GPU_LOW_UTIL_THROTTLE_SECONDS_TOTAL", from_nano},
    {ReliabilityViolation, "DEV_RELIABILITY_VIOLATION"},
    {ReliabilityViolation, "DEV_GPU_RELIABILITY_THROTTLE_SECONDS_TOTAL", from_nano},
    {ApplicationClocksViolation, "DEV_TOTAL_APP_CLOCKS_VIOLATION"},
    {ApplicationClocksViolation, "DEV_GPU_APP_THROTTLE_SECONDS_TOTAL", from_nano},
    {BaseClocksViolation, "DEV_TOTAL_BASE_CLOCKS_VIOLATION"},
    {BaseClocksViolation, "DEV_GPU_BASE_THROTTLE_SECONDS_TOTAL", from_nano},
    {SoftwareThermalSlowdown, "DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN_NS"},
    {HardwareThermalSlowdown, "DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN_NS"},
    {PowerBrakeSlowdown, "DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN_NS"},

    {EccMode, "DEV_ECC_CURRENT DEV_ECC_MODE"},
    {PendingEccMode, "DEV_ECC_PENDING"},
    {CorrectedEcc, "DEV_ECC_SBE_VOL_TOTAL"},
    {UncorrectedEcc, "DEV_ECC_DBE_VOL_TOTAL"},
    {CorrectedEccEver, "DEV_ECC_SBE_AGG_TOTAL"},
    {UncorrectedEccEver, "DEV_ECC_DBE_AGG_TOTAL"},
    {RetiredForCorrected, "DEV_RETIRED_SBE DEV_PAGE_RETIRED_SBE_TOTAL"},
    {RetiredForUncorrected, "DEV_RETIRED_DBE DEV_PAGE_RETIRED_DBE_TOTAL"},
    {RetirementPending, "DEV_RETIRED_PENDING DEV_PAGE_RETIRED_PENDING"},
    {RemappedForCorrected, "DEV_CORRECTABLE_REMAPPED_ROWS DEV_ROW_REMAP_CORRECTABLE_TOTAL"},
    {RemappedForUncorrected, "DEV_UNCORRECTABLE_REMAPPED_ROWS DEV_ROW_REMAP_UNCORRECTABLE_TOTAL"},
    {RemapPending, "DEV_ROW_REMAP_PENDING"},
    {RemapFailure, "DEV_ROW_REMAP_FAILURE DEV_ROW_REMAP_FAILED"},
    {part_of(BanksWithSpareRows, SpareRows::All), "DEV_BANKS_REMAP_ROWS_AVAIL_MAX DEV_BANK_REMAP_AVAIL_MAX"},
    {part_of(BanksWithSpareRows, SpareRows::Most), "DEV_BANKS_REMAP_ROWS_AVAIL_HIGH DEV_BANK_REMAP_AVAIL_HIGH"},
    {part_of(BanksWithSpareRows, SpareRows::Some), "DEV_BANKS_REMAP_ROWS_AVAIL_PARTIAL DEV_BANK_REMAP_AVAIL_PARTIAL"},
    {part_of(BanksWithSpareRows, SpareRows::Few), "DEV_BANKS_REMAP_ROWS_AVAIL_LOW DEV_BANK_REMAP_AVAIL_LOW"},
    {part_of(BanksWithSpareRows, SpareRows::None), "DEV_BANKS_REMAP_ROWS_AVAIL_NONE DEV_BANK_REMAP_AVAIL_NONE"},
    {SramThresholdExceeded, "DEV_THRESHOLD_SRM DEV_SRAM_EXCEEDED"},
    {UnrepairableMemory, "DEV_MEMORY_UNREPAIRABLE_FLAG DEV_MEMORY_UNREPAIRABLE"},
    {RecoveryAction, "DEV_GET_GPU_RECOVERY_ACTION DEV_GPU_RECOVERY_ACTION"},
    {LastXid, "DEV_XID_ERRORS DEV_XID_ERROR"},

    {PcieReplays, "DEV_PCIE_REPLAY_COUNTER DEV_PCIE_REPLAY_TOTAL"},
    {PcieCorrectableErrors, "DEV_PCIE_COUNT_CORRECTABLE_ERRORS DEV_PCIE_CORRECTABLE_ERROR_TOTAL"},
    {PcieGeneration, "DEV_PCIE_LINK_GEN"},
    {MaxPcieGeneration, "DEV_PCIE_MAX_LINK_GEN"},
    {PcieWidth, "DEV_PCIE_LINK_WIDTH"},
    {MaxPcieWidth, "DEV_PCIE_MAX_LINK_WIDTH"},
    {PcieSendRate, "DEV_PCIE_TX_THROUGHPUT"},
    {PcieReceiveRate, "DEV_PCIE_RX_THROUGHPUT"},

    {NvlinkRate, "DEV_NVLINK_BANDWIDTH_TOTAL DEV_NVLINK_THROUGHPUT_TOTAL"},
    {NvlinkSendRate, "DEV_NVLINK_TX_BANDWIDTH_TOTAL DEV_NVLINK_TX_THROUGHPUT_TOTAL"},
    {NvlinkReceiveRate, "DEV_NVLINK_RX_BANDWIDTH_TOTAL DEV_NVLINK_RX_THROUGHPUT_TOTAL"},
    {NvlinkBytesPerSecond, "DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND"},
    {NvlinkFlitErrors, "DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL DEV_NVLINK_CRC_FLIT_ERROR_TOTAL"},
    {NvlinkDataErrors, "DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL DEV_NVLINK_CRC_DATA_ERROR_TOTAL"},
    {NvlinkReplayErrors, "DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL DEV_NVLINK_REPLAY_ERROR_TOTAL"},
    {NvlinkRecoveryErrors, "DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL DEV_NVLINK_RECOVERY_ERROR_TOTAL"},
    {NvlinkEccErrors, "DEV_NVLINK_ECC_DATA_ERROR_COUNT_TOTAL DEV_NVLINK_ECC_ERROR_TOTAL"},
    {NvlinkCrcErrors, "DEV_NVLINK_ERROR_DL_CRC DEV_NVLINK_CRC_ERROR_TOTAL"},
    {NvlinkRecoveries, "DEV_NVLINK_ERROR_DL_RECOVERY DEV_NVLINK_RECOVERY_TOTAL"},
    {NvlinkReplays, "DEV_NVLINK_ERROR_DL_REPLAY DEV_NVLINK_REPLAY_TOTAL"},
    {NvlinkSentPackets, "DEV_NVLINK_COUNT_TX_PACKETS DEV_NVLINK_TX_PACKET_TOTAL"},
    {NvlinkSentBytes, "DEV_NVLINK_COUNT_TX_BYTES DEV_NVLINK_TX_BYTES_TOTAL"},
    {NvlinkReceivedPackets, "DEV_NVLINK_COUNT_RX_PACKETS DEV_NVLINK_RX_PACKET_TOTAL"},
    {NvlinkReceivedBytes, "DEV_NVLINK_COUNT_RX_BYTES DEV_NVLINK_RX_BYTES_TOTAL"},
    {NvlinkMalformedPackets, "DEV_NVLINK_COUNT_RX_MALFORMED_PACKET_ERRORS DEV_NVLINK_RX_PACKET_MALFORMED_TOTAL"},
    {NvlinkBufferOverruns, "DEV_NVLINK_COUNT_RX_BUFFER_OVERRUN_ERRORS DEV_NVLINK_RX_PACKET_DROPPED_TOTAL"},
    {NvlinkReceiveErrors, "DEV_NVLINK_COUNT_RX_ERRORS DEV_NVLINK_RX_ERROR_TOTAL"},
    {NvlinkRemoteErrors, "DEV_NVLINK_COUNT_RX_REMOTE_ERRORS DEV_NVLINK_RX_REMOTE_ERROR_TOTAL"},
    {NvlinkGeneralErrors, "DEV_NVLINK_COUNT_RX_GENERAL_ERRORS DEV_NVLINK_RX_GENERAL_ERROR_TOTAL"},
    {NvlinkIntegrityErrors, "DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS DEV_NVLINK_INTEGRITY_ERROR_TOTAL"},
    {NvlinkDiscards, "DEV_NVLINK_COUNT_TX_DISCARDS"},
    {NvlinkSuccessfulRecoveries,
     "DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS DEV_NVLINK_RECOVERY_SUCCESSFUL_TOTAL"},
    {NvlinkFailedRecoveries, "DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS DEV_NVLINK_RECOVERY_FAILED_TOTAL"},
    {NvlinkRecoveryEvents, "DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS DEV_NVLINK_RECOVERY_EVENT_TOTAL"},
    {NvlinkEffectiveErrors, "DEV_NVLINK_COUNT_EFFECTIVE_ERRORS DEV_NVLINK_EFFECTIVE_ERROR_TOTAL"},
    {NvlinkSymbolErrors, "DEV_NVLINK_COUNT_RX_SYMBOL_ERRORS DEV_NVLINK_RX_SYMBOL_ERROR_TOTAL"},
    {FabricStatus, "DEV_FABRIC_MANAGER_STATUS"},
    {FabricClique, "DEV_FABRIC_CLIQUE_ID"},
    {FabricHealthMask, "DEV_FABRIC_HEALTH_MASK"},
    {FabricHealthSummary, "DEV_FABRIC_HEALTH_SUMMARY"},
    {C2cLinks, "DEV_C2C_LINK_COUNT DEV_C2C_LINK_QUANTITY"},
    {C2cLinkStatus, "DEV_C2C_LINK_STATUS"},
    {C2cMaxBandwidth, "DEV_C2C_MAX_BANDWIDTH"},
    {C2cMaxBandwidth, "DEV_C2C_MAX_BANDWIDTH_BYTES_PER_SECOND", from_mega},

    {CardCount, "DEV_COUNT SYSTEM_GPU_QUANTITY"},
    {Index, "DEV_NVML_INDEX"},
    {MinorNumber, "DEV_MINOR_NUMBER DEV_GPU_MINOR_NUMBER"},
    {CudaVersion, "CUDA_DRIVER_VERSION"},
    {ComputeCapability, "DEV_CUDA_COMPUTE_CAPABILITY CUDA_GPU_COMPUTE_CAPABILITY"},
    {ComputeMode, "DEV_COMPUTE_MODE DEV_GPU_COMPUTE_MODE"},
    {PersistenceMode, "DEV_PERSISTENCE_MODE DEV_GPU_PERSISTENCE_MODE"},
    {MigMode, "DEV_MIG_MODE"},
    {VirtualizationMode, "DEV_VIRTUAL_MODE DEV_GPU_VIRTUAL_MODE"},
    {ConfidentialMode, "DEV_CC_MODE"},
    {VgpuLicense, "DEV_VGPU_LICENSE_STATUS"},

    {Utilization, "DEV_GPU_UTIL"},
    {Utilization, "DEV_GPU_UTIL_RATIO", from_percent},
    {CopyUtilization, "DEV_MEM_COPY_UTIL"},
    {CopyUtilization, "DEV_MEMORY_UTIL_RATIO", from_percent},
    {EncoderUtilization, "DEV_ENC_UTIL"},
    {EncoderUtilization, "DEV_ENC_UTIL_RATIO", from_percent},
    {DecoderUtilization, "DEV_DEC_UTIL"},
    {DecoderUtilization, "DEV_DEC_UTIL_RATIO", from_percent},
    {MemoryTotal, "DEV_FB_TOTAL"},
    {MemoryFree, "DEV_FB_FREE"},
    {MemoryUsed, "DEV_FB_USED"},
    {MemoryReserved, "DEV_FB_RESERVED"},
    {MemoryTotalBytes, "DEV_FB_CAPACITY_BYTES"},
    {MemoryFreeBytes, "DEV_FB_FREE_BYTES"},
    {MemoryUsedBytes, "DEV_FB_USED_BYTES"},
    {MemoryReservedBytes, "DEV_FB_RESERVED_BYTES"},
    {MemoryUsedShare, "DEV_FB_USED_PERCENT DEV_FB_USED_RATIO"},  // DCGM gives 0 to 1 under both names.
    {Bar1Total, "DEV_BAR1_TOTAL"},
    {Bar1Free, "DEV_BAR1_FREE"},
    {Bar1Used, "DEV_BAR1_USED"},
    {Bar1TotalBytes, "DEV_BAR1_CAPACITY_BYTES"},
    {Bar1FreeBytes, "DEV_BAR1_FREE_BYTES"},
    {Bar1UsedBytes, "DEV_BAR1_USED_BYTES"},

    {GraphicsActive, "PROF_GR_ENGINE_ACTIVE PROF_GR_ENGINE_UTIL_RATIO"},
    {SmActive, "PROF_SM_ACTIVE PROF_SM_UTIL_RATIO"},
    {SmOccupancy, "PROF_SM_OCCUPANCY PROF_SM_OCCUPANCY_RATIO"},
    {TensorActive, "PROF_PIPE_TENSOR_ACTIVE PROF_TENSOR_UTIL_RATIO"},
    {ImmaActive, "PROF_PIPE_TENSOR_IMMA_ACTIVE PROF_IMMA_UTIL_RATIO"},
    {HmmaActive, "PROF_PIPE_TENSOR_HMMA_ACTIVE PROF_HMMA_UTIL_RATIO"},
    {DfmaActive, "PROF_PIPE_TENSOR_DFMA_ACTIVE PROF_DFMA_UTIL_RATIO"},
    {IntegerActive, "PROF_PIPE_INT_ACTIVE PROF_INT_UTIL_RATIO"},
    {DramActive, "PROF_DRAM_ACTIVE PROF_DRAM_UTIL_RATIO"},
    {Fp64Active, "PROF_PIPE_FP64_ACTIVE PROF_FP64_UTIL_RATIO"},
    {Fp32Active, "PROF_PIPE_FP32_ACTIVE PROF_FP32_UTIL_RATIO"},
    {Fp16Active, "PROF_PIPE_FP16_ACTIVE PROF_FP16_UTIL_RATIO"},
    {PcieSent, "PROF_PCIE_TX_BYTES"},
    {PcieReceived, "PROF_PCIE_RX_BYTES"},
    {NvlinkSent, "PROF_NVLINK_TX_BYTES"},
    {NvlinkReceived, "PROF_NVLINK_RX_BYTES"},

    {TextField::DriverVersion, "DRIVER_VERSION SYSTEM_DRIVER_VERSION"},
    {TextField::NvmlVersion, "NVML_VERSION SYSTEM_NVML_VERSION"},
    {TextField::Model, "DEV_NAME DEV_GPU_NAME"},
    {TextField::Serial, "DEV_SERIAL DEV_BOARD_SERIAL"},
    {TextField::Vbios, "DEV_VBIOS_VERSION"},
    {TextField::Brand, "DEV_BRAND DEV_GPU_BRAND"},
    {TextField::Uuid, "DEV_UUID DEV_GPU_UUID"},
    {TextField::BusId, "DEV_PCI_BUSID DEV_PCI_BUS_ID"},
    {TextField::OemInforom, "DEV_OEM_INFOROM_VER DEV_INFOROM_OEM_VERSION"},
    {TextField::EccInforom, "DEV_ECC_INFOROM_VER DEV_INFOROM_ECC_VERSION"},
    {TextField::PowerInforom, "DEV_POWER_INFOROM_VER DEV_INFOROM_POWER_VERSION"},
    {TextField::InforomImage, "DEV_INFOROM_IMAGE_VER DEV_INFOROM_IMAGE_VERSION"},
});

struct NumberedField {
  Field whole;
  /// As in NamedField, with {0} for the number of a link or an engine.
  std::string_view names;
  unsigned parts;
};

constexpr auto numbered_fields = std::to_array<NumberedField>({
    {NvlinkRate, "DEV_NVLINK_BANDWIDTH_L{0} DEV_NVLINK_THROUGHPUT_L{0}", 18},
    {NvlinkSendRate, "DEV_NVLINK_TX_BANDWIDTH_L{0} DEV_NVLINK_TX_THROUGHPUT_L{0}", 18},
    {NvlinkReceiveRate, "DEV_NVLINK_RX_BANDWIDTH_L{0} DEV_NVLINK_RX_THROUGHPUT_L{0}", 18},
    {NvlinkBytesPerSecond, "DEV_NVLINK_THROUGHPUT_L{0}_BYTES_PER_SECOND", 18},
    {NvlinkFlitErrors, "DEV_NVLINK_CRC_FLIT_ERROR_COUNT_L{0} DEV_NVLINK_CRC_FLIT_ERROR_L{0}_TOTAL", 12},
    {NvlinkDataErrors, "DEV_NVLINK_CRC_DATA_ERROR_COUNT_L{0} DEV_NVLINK_CRC_DATA_ERROR_L{0}_TOTAL", 12},
    {NvlinkReplayErrors, "DEV_NVLINK_REPLAY_ERROR_COUNT_L{0} DEV_NVLINK_REPLAY_ERROR_L{0}_TOTAL", 12},
    {NvlinkRecoveryErrors, "DEV_NVLINK_RECOVERY_ERROR_COUNT_L{0} DEV_NVLINK_RECOVERY_ERROR_L{0}_TOTAL", 12},
    {NvlinkSent, "PROF_NVLINK_L{0}_TX_BYTES", 18},
    {NvlinkReceived, "PROF_NVLINK_L{0}_RX_BYTES", 18},
    {DecoderActive, "PROF_NVDEC{0}_ACTIVE PROF_NVDEC_UTIL_{0}_RATIO", 8},
    {JpegActive, "PROF_NVJPG{0}_ACTIVE PROF_NVJPG_UTIL_{0}_RATIO", 8},
    {OpticalFlowActive, "PROF_NVOFA{0}_ACTIVE PROF_NVOFA_UTIL_{0}_RATIO", 2},
});

/// The names "DEV_ECC_SBE_VOL_L1" and so on have one word of each of these two tables.
constexpr auto ecc_count_words = std::to_array<std::pair<Field, std::string_view>>({{CorrectedEcc, "SBE_VOL"},
                                                                                    {UncorrectedEcc, "DBE_VOL"},
                                                                                    {CorrectedEccEver, "SBE_AGG"},
                                                                                    {UncorrectedEccEver, "DBE_AGG"}});
constexpr auto memory_part_words =
    std::to_array<std::pair<MemoryPart, std::string_view>>({{MemoryPart::L1Cache, "L1"},
                                                            {MemoryPart::L2Cache, "L2"},
                                                            {MemoryPart::Device, "DEV"},
                                                            {MemoryPart::Registers, "REG"},
                                                            {MemoryPart::Texture, "TEX"}});

/// What follows "DCGM_" in the exporter's own names: those of what it computes itself, and those of its first version.
constexpr auto exporter_names = std::to_array<std::pair<Field, std::string_view>>({
    {RecentXids, "EXP_XID_ERRORS_COUNT"},
    {XidTotals, "EXP_XID_ERRORS_TOTAL"},
    {RecentClockEvents, "EXP_CLOCK_EVENTS_COUNT"},
    {ClockEvents, "EXP_CLOCK_EVENTS_TOTAL"},
    {PeerStatus, "EXP_P2P_STATUS"},
    {SmClock, "SM_CLOCK"},
    {MemoryClock, "MEMORY_CLOCK"},
    {MemoryTemperature, "MEMORY_TEMP"},
    {Temperature, "GPU_TEMP"},
    {Power, "POWER_USAGE"},
    {Energy, "TOTAL_ENERGY_CONSUMPTION"},
    {PcieReplays, "PCIE_REPLAY_COUNTER"},
    {PcieSendRate, "PCIE_TX_THROUGHPUT"},
    {PcieReceiveRate, "PCIE_RX_THROUGHPUT"},
    {PowerViolation, "POWER_VIOLATION"},
    {ThermalViolation, "THERMAL_VIOLATION"},
    {SyncBoostViolation, "SYNC_BOOST_VIOLATION"},
    {BoardLimitViolation, "BOARD_LIMIT_VIOLATION"},
    {LowUtilizationViolation, "LOW_UTIL_VIOLATION"},
    {ReliabilityViolation, "RELIABILITY_VIOLATION"},
    {CorrectedEcc, "ECC_SBE_VOLATILE_TOTAL"},
    {UncorrectedEcc, "ECC_DBE_VOLATILE_TOTAL"},
    {CorrectedEccEver, "ECC_SBE_AGGREGATE_TOTAL"},
    {UncorrectedEccEver, "ECC_DBE_AGGREGATE_TOTAL"},
    {RetiredForCorrected, "RETIRED_PAGES_SBE"},
    {RetiredForUncorrected, "RETIRED_PAGES_DBE"},
    {RetirementPending, "RETIRED_PAGES_PENDING"},
    {NvlinkFlitErrors, "NVLINK_FLIT_CRC_ERROR_COUNT_TOTAL"},
    {NvlinkDataErrors, "NVLINK_DATA_CRC_ERROR_COUNT_TOTAL"},
    {NvlinkReplayErrors, "NVLINK_REPLAY_ERROR_COUNT_TOTAL"},
    {NvlinkRecoveryErrors, "NVLINK_RECOVERY_ERROR_COUNT_TOTAL"},
    {NvlinkRate, "NVLINK_BANDWIDTH_TOTAL"},
    {LastXid, "XID_ERRORS"},
    {Utilization, "GPU_UTILIZATION"},
    {CopyUtilization, "MEM_COPY_UTILIZATION"},
    {EncoderUtilization, "ENC_UTILIZATION"},
    {DecoderUtilization, "DEC_UTILIZATION"},
    {MemoryFree, "FB_FREE"},
    {MemoryUsed, "FB_USED"},
});

// In these two, a pattern that ends in * stands for a family of fields. They follow "DCGM_FI_" or "DCGM_".
constexpr std::string_view patterns_that_need_dcgm =
    "EXP_GPU_HEALTH_STATUS EXP_SYSTEM_HEALTH_STATUS EXP_FIELD_POLICY_* DEV_DIAG_* DEV_NVSWITCH_* DEV_SXID_* "
    "DEV_CONNECTX_* DEV_CPU_UTIL_* DEV_CPU_TEMP_* DEV_CPU_POWER_* DEV_CPU_CLOCK_CURRENT DEV_CPU_MODEL DEV_CPU_VENDOR "
    "DEV_MODULE_POWER_* DEV_SYSIO_POWER_* IMEX_* PROCESS_NAME SYSTEM_PROCESS_NAME SYNC_BOOST SYSTEM_GPU_SYNC_BOOST "
    "BIND_UNBIND_EVENT SYSTEM_GPU_BIND_EVENT";
constexpr std::string_view patterns_not_read =
    "GPU_TOPOLOGY_* SYSTEM_PCI_TOPOLOGY SYSTEM_NVLINK_TOPOLOGY SYSTEM_GPU_AFFINITY DEV_CPU_AFFINITY_* "
    "DEV_MEM_AFFINITY_* DEV_MEMORY_AFFINITY_* DEV_PCI_COMBINED_ID DEV_PCI_SUBSYS_ID DEV_PLATFORM_* "
    "CUDA_GPU_VISIBLE_DEVICES DEV_CUDA_VISIBLE_DEVICES_STR DEV_MIG_MAX_SLICES DEV_MIG_ATTRIBUTES DEV_MIG_GI_INFO "
    "DEV_MIG_CI_INFO DEV_GPM_SUPPORT DEV_INFOROM_CHECKSUM DEV_INFOROM_VALID DEV_INFOROM_CONFIG_* "
    "DEV_CLOCKS_SUPPORTED DEV_SUPPORTED_* DEV_CREATABLE_VGPU_TYPE_IDS DEV_VGPU_* DEV_ENC_STATS DEV_FBC_* "
    "DEV_ACCOUNTING_DATA DEV_PROCESS_ACCOUNTING_STATS DEV_BOARD_POWER_PROFILE_* DEV_REQUESTED_POWER_PROFILE_MASK "
    "DEV_ENFORCED_POWER_PROFILE_MASK DEV_VALID_POWER_PROFILE_MASK DEV_PWR_SMOOTHING_* DEV_FABRIC_MANAGER_ERROR* "
    "DEV_FABRIC_CLUSTER_UUID DEV_C2C_LINK_ERROR_* DEV_C2C_LINK_POWER_STATE "
    "DEV_ECC_SBE_VOL_S* DEV_ECC_DBE_VOL_S* DEV_ECC_SBE_AGG_S* DEV_ECC_DBE_AGG_S* "
    "DEV_ECC_SBE_VOL_CBU DEV_ECC_DBE_VOL_CBU DEV_ECC_SBE_AGG_CBU DEV_ECC_DBE_AGG_CBU "
    "DEV_P2P_NVLINK_STATUS DEV_NVLINK_P2P_STATUS DEV_GPU_NVLINK_ERRORS DEV_NVLINK_ERROR DEV_NVLINK_GET_STATE "
    "DEV_NVLINK_PP* DEV_NVLINK_COUNT_FEC_* DEV_NVLINK_COUNT_SYMBOL_BER* DEV_NVLINK_COUNT_EFFECTIVE_BER* "
    "DEV_NVLINK_SYMBOL_BER_* DEV_NVLINK_EFFECTIVE_BER_* "
    "DEV_NVLINK_CRC_FLIT_ERROR_COUNT_L* DEV_NVLINK_CRC_FLIT_ERROR_L* DEV_NVLINK_CRC_FLIT_ERROR_PER_LINK_TOTAL "
    "DEV_NVLINK_CRC_DATA_ERROR_COUNT_L* DEV_NVLINK_CRC_DATA_ERROR_L* DEV_NVLINK_CRC_DATA_ERROR_PER_LINK_TOTAL "
    "DEV_NVLINK_REPLAY_ERROR_COUNT_L* DEV_NVLINK_REPLAY_ERROR_L* DEV_NVLINK_REPLAY_ERROR_PER_LINK_TOTAL "
    "DEV_NVLINK_RECOVERY_ERROR_COUNT_L* DEV_NVLINK_RECOVERY_ERROR_L* DEV_NVLINK_RECOVERY_ERROR_PER_LINK_TOTAL "
    "DEV_NVLINK_THROUGHPUT_PER_LINK DEV_NVLINK_TX_THROUGHPUT_PER_LINK DEV_NVLINK_RX_THROUGHPUT_PER_LINK "
    "PROF_NVLINK_TX_BYTES_PER_LINK PROF_NVLINK_RX_BYTES_PER_LINK PROF_C2C_* PROF_HOSTMEM_* PROF_PEERMEM_* "
    "PROF_PCIE_TX_BYTES_TOTAL PROF_PCIE_RX_BYTES_TOTAL PROF_SM_CYCLES_* PROF_MMA_CYCLES_* PROF_DMMA_CYCLES_* "
    "PROF_HMMA_CYCLES_* PROF_IMMA_CYCLES_* PROF_DFMA_CYCLES_* PROF_INT_CYCLES_* PROF_FP64_CYCLES_* "
    "PROF_FP32_CYCLES_* PROF_FP16_CYCLES_*";

}  // namespace

std::map<std::string, ScaledField, std::less<>> exported_names() {
  std::map<std::string, ScaledField, std::less<>> all;
  const auto add = [&](std::string_view names, const ScaledField& meaning) {
    for (const std::string_view name : split(names, ' ')) all.emplace(fmt::format("DCGM_FI_{}", name), meaning);
  };
  for (const NamedField& each : named_fields) add(each.names, {each.field, each.scale});
  for (const NumberedField& each : numbered_fields) {
    for (unsigned part = 0; part < each.parts; ++part)
      add(fmt::format(fmt::runtime(each.names), part), {part_of(each.whole, part)});
  }
  for (const auto& [count, count_word] : ecc_count_words) {
    for (const auto& [part, part_word] : memory_part_words)
      add(fmt::format("DEV_ECC_{}_{}", count_word, part_word), {part_of(count, part)});
  }
  for (const auto& [field, name] : exporter_names) all.emplace(fmt::format("DCGM_{}", name), ScaledField{field});
  return all;
}

Omission omission_of(std::string_view name) {
  for (const std::string_view prefix : {"DCGM_", "FI_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  const auto is_among = [&](std::string_view patterns) {
    return std::ranges::any_of(split(patterns, ' '),
                               [&](std::string_view each) { return matches_pattern(name, each); });
  };
  if (is_among(patterns_that_need_dcgm)) return Omission::NeedsDcgm;
  return is_among(patterns_not_read) ? Omission::NotRead : Omission::Unknown;
}

}  // namespace dray::gpu
