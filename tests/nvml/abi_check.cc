// Compiles only if src/nvml/abi.h agrees with NVIDIA's header. scripts/check-nvml-abi supplies that.

#include <cstddef>
#include <type_traits>

#include <nvml.h>

#include "nvml/abi.h"

namespace dray::nvml {

#define SAME_VALUE(ours, theirs) static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs))
#define SAME_MEMBER(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && sizeof(Ours::ours) == sizeof(Theirs::theirs))

SAME_VALUE(sm_clock, NVML_CLOCK_SM);
SAME_VALUE(memory_clock, NVML_CLOCK_MEM);
SAME_VALUE(graphics_clock, NVML_CLOCK_GRAPHICS);
SAME_VALUE(video_clock, NVML_CLOCK_VIDEO);
SAME_VALUE(shutdown_threshold, NVML_TEMPERATURE_THRESHOLD_SHUTDOWN);
SAME_VALUE(slowdown_threshold, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
SAME_VALUE(memory_threshold, NVML_TEMPERATURE_THRESHOLD_MEM_MAX);
SAME_VALUE(gpu_threshold, NVML_TEMPERATURE_THRESHOLD_GPU_MAX);
SAME_VALUE(oem_inforom, NVML_INFOROM_OEM);
SAME_VALUE(ecc_inforom, NVML_INFOROM_ECC);
SAME_VALUE(power_inforom, NVML_INFOROM_POWER);
SAME_VALUE(pcie_sent_counter, NVML_PCIE_UTIL_TX_BYTES);
SAME_VALUE(pcie_received_counter, NVML_PCIE_UTIL_RX_BYTES);
SAME_VALUE(nvlink_capability, NVML_P2P_CAPS_INDEX_NVLINK);
SAME_VALUE(unknown_performance_state, NVML_PSTATE_UNKNOWN);
SAME_VALUE(gpu_sensor, NVML_TEMPERATURE_GPU);
SAME_VALUE(mig_enabled, NVML_DEVICE_MIG_ENABLE);
SAME_VALUE(double_bit_event, nvmlEventTypeDoubleBitEccError);
SAME_VALUE(xid_event, nvmlEventTypeXidCriticalError);
SAME_VALUE(recovery_action_event, nvmlEventTypeGpuRecoveryAction);
SAME_VALUE(Status::Success, NVML_SUCCESS);
SAME_VALUE(Status::NotSupported, NVML_ERROR_NOT_SUPPORTED);
SAME_VALUE(Status::NoPermission, NVML_ERROR_NO_PERMISSION);
SAME_VALUE(Status::NotFound, NVML_ERROR_NOT_FOUND);
SAME_VALUE(Status::InsufficientSize, NVML_ERROR_INSUFFICIENT_SIZE);
SAME_VALUE(Status::DriverNotLoaded, NVML_ERROR_DRIVER_NOT_LOADED);
SAME_VALUE(Status::InsufficientPower, NVML_ERROR_INSUFFICIENT_POWER);
SAME_VALUE(Status::IrqIssue, NVML_ERROR_IRQ_ISSUE);
SAME_VALUE(Status::Timeout, NVML_ERROR_TIMEOUT);
SAME_VALUE(Status::FunctionNotFound, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME_VALUE(Status::GpuIsLost, NVML_ERROR_GPU_IS_LOST);
SAME_VALUE(Status::ResetRequired, NVML_ERROR_RESET_REQUIRED);
SAME_VALUE(Status::VersionMismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME_VALUE(Status::Unknown, NVML_ERROR_UNKNOWN);
SAME_VALUE(ValueType::Double, NVML_VALUE_TYPE_DOUBLE);
SAME_VALUE(ValueType::Unsigned, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME_VALUE(ValueType::UnsignedLong, NVML_VALUE_TYPE_UNSIGNED_LONG);
SAME_VALUE(ValueType::UnsignedLongLong, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
SAME_VALUE(ValueType::LongLong, NVML_VALUE_TYPE_SIGNED_LONG_LONG);
SAME_VALUE(ValueType::Int, NVML_VALUE_TYPE_SIGNED_INT);
SAME_VALUE(ValueType::UnsignedShort, NVML_VALUE_TYPE_UNSIGNED_SHORT);
SAME_VALUE(field::corrected_ecc, NVML_FI_DEV_ECC_SBE_VOL_TOTAL);
SAME_VALUE(field::uncorrected_ecc, NVML_FI_DEV_ECC_DBE_VOL_TOTAL);
SAME_VALUE(field::corrected_ecc_ever, NVML_FI_DEV_ECC_SBE_AGG_TOTAL);
SAME_VALUE(field::uncorrected_ecc_ever, NVML_FI_DEV_ECC_DBE_AGG_TOTAL);
SAME_VALUE(field::retired_for_corrected, NVML_FI_DEV_RETIRED_SBE);
SAME_VALUE(field::retired_for_uncorrected, NVML_FI_DEV_RETIRED_DBE);
SAME_VALUE(field::retirement_pending, NVML_FI_DEV_RETIRED_PENDING);
SAME_VALUE(field::power_violation, NVML_FI_DEV_PERF_POLICY_POWER);
SAME_VALUE(field::thermal_violation, NVML_FI_DEV_PERF_POLICY_THERMAL);
SAME_VALUE(field::memory_temperature, NVML_FI_DEV_MEMORY_TEMP);
SAME_VALUE(field::energy, NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION);
SAME_VALUE(field::nvlink_sent, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
SAME_VALUE(field::nvlink_received, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
SAME_VALUE(field::remapped_for_corrected, NVML_FI_DEV_REMAPPED_COR);
SAME_VALUE(field::remapped_for_uncorrected, NVML_FI_DEV_REMAPPED_UNC);
SAME_VALUE(field::remap_pending, NVML_FI_DEV_REMAPPED_PENDING);
SAME_VALUE(field::remap_failure, NVML_FI_DEV_REMAPPED_FAILURE);
SAME_VALUE(field::recovery_action, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
SAME_VALUE(field::ecc_mode, NVML_FI_DEV_ECC_CURRENT);
SAME_VALUE(field::pending_ecc_mode, NVML_FI_DEV_ECC_PENDING);
SAME_VALUE(field::nvlink_flit_errors, NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL);
SAME_VALUE(field::nvlink_data_errors, NVML_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL);
SAME_VALUE(field::nvlink_replay_errors, NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL);
SAME_VALUE(field::nvlink_recovery_errors, NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL);
SAME_VALUE(field::sync_boost_violation, NVML_FI_DEV_PERF_POLICY_SYNC_BOOST);
SAME_VALUE(field::board_limit_violation, NVML_FI_DEV_PERF_POLICY_BOARD_LIMIT);
SAME_VALUE(field::low_utilization_violation, NVML_FI_DEV_PERF_POLICY_LOW_UTILIZATION);
SAME_VALUE(field::reliability_violation, NVML_FI_DEV_PERF_POLICY_RELIABILITY);
SAME_VALUE(field::application_clocks_violation, NVML_FI_DEV_PERF_POLICY_TOTAL_APP_CLOCKS);
SAME_VALUE(field::base_clocks_violation, NVML_FI_DEV_PERF_POLICY_TOTAL_BASE_CLOCKS);
SAME_VALUE(field::nvlink_ecc_errors, NVML_FI_DEV_NVLINK_ECC_DATA_ERROR_COUNT_TOTAL);
SAME_VALUE(field::nvlink_replays, NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY);
SAME_VALUE(field::nvlink_recoveries, NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY);
SAME_VALUE(field::nvlink_crc_errors, NVML_FI_DEV_NVLINK_ERROR_DL_CRC);
SAME_VALUE(field::c2c_links, NVML_FI_DEV_C2C_LINK_COUNT);
SAME_VALUE(field::c2c_link_status, NVML_FI_DEV_C2C_LINK_GET_STATUS);
SAME_VALUE(field::c2c_max_bandwidth, NVML_FI_DEV_C2C_LINK_GET_MAX_BW);
SAME_VALUE(field::pcie_correctable_errors, NVML_FI_DEV_PCIE_COUNT_CORRECTABLE_ERRORS);
SAME_VALUE(field::instant_power, NVML_FI_DEV_POWER_INSTANT);
SAME_VALUE(field::nvlink_sent_packets, NVML_FI_DEV_NVLINK_COUNT_XMIT_PACKETS);
SAME_VALUE(field::nvlink_sent_bytes, NVML_FI_DEV_NVLINK_COUNT_XMIT_BYTES);
SAME_VALUE(field::nvlink_received_packets, NVML_FI_DEV_NVLINK_COUNT_RCV_PACKETS);
SAME_VALUE(field::nvlink_received_bytes, NVML_FI_DEV_NVLINK_COUNT_RCV_BYTES);
SAME_VALUE(field::nvlink_malformed_packets, NVML_FI_DEV_NVLINK_COUNT_MALFORMED_PACKET_ERRORS);
SAME_VALUE(field::nvlink_buffer_overruns, NVML_FI_DEV_NVLINK_COUNT_BUFFER_OVERRUN_ERRORS);
SAME_VALUE(field::nvlink_receive_errors, NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS);
SAME_VALUE(field::nvlink_remote_errors, NVML_FI_DEV_NVLINK_COUNT_RCV_REMOTE_ERRORS);
SAME_VALUE(field::nvlink_general_errors, NVML_FI_DEV_NVLINK_COUNT_RCV_GENERAL_ERRORS);
SAME_VALUE(field::nvlink_integrity_errors, NVML_FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS);
SAME_VALUE(field::nvlink_discards, NVML_FI_DEV_NVLINK_COUNT_XMIT_DISCARDS);
SAME_VALUE(field::nvlink_successful_recoveries, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS);
SAME_VALUE(field::nvlink_failed_recoveries, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS);
SAME_VALUE(field::nvlink_recovery_events, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS);
SAME_VALUE(field::nvlink_effective_errors, NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS);
SAME_VALUE(field::nvlink_symbol_errors, NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS);
SAME_VALUE(field::software_thermal_slowdown, NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN);
SAME_VALUE(field::hardware_thermal_slowdown, NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN);
SAME_VALUE(field::power_brake_slowdown, NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN);

#define SAME_BY_MEMORY_PART(ours, theirs) \
  static_assert(ours == field::ByMemoryPart{theirs##_L1, theirs##_L2, theirs##_DEV, theirs##_REG, theirs##_TEX})
SAME_BY_MEMORY_PART(field::corrected_ecc_in, NVML_FI_DEV_ECC_SBE_VOL);
SAME_BY_MEMORY_PART(field::uncorrected_ecc_in, NVML_FI_DEV_ECC_DBE_VOL);
SAME_BY_MEMORY_PART(field::corrected_ecc_ever_in, NVML_FI_DEV_ECC_SBE_AGG);
SAME_BY_MEMORY_PART(field::uncorrected_ecc_ever_in, NVML_FI_DEV_ECC_DBE_AGG);

#define SAME_BY_LINK(ours, theirs)                                                                                  \
  static_assert(ours == field::ByLink{theirs##_L0, theirs##_L1, theirs##_L2, theirs##_L3, theirs##_L4, theirs##_L5, \
                                      theirs##_L6, theirs##_L7, theirs##_L8, theirs##_L9, theirs##_L10, theirs##_L11})
SAME_BY_LINK(field::nvlink_flit_errors_of, NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT);
SAME_BY_LINK(field::nvlink_data_errors_of, NVML_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT);
SAME_BY_LINK(field::nvlink_replay_errors_of, NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT);
SAME_BY_LINK(field::nvlink_recovery_errors_of, NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT);

SAME_VALUE(gpm::integer, NVML_GPM_METRIC_INTEGER_UTIL);
SAME_VALUE(gpm::dfma, NVML_GPM_METRIC_DFMA_TENSOR_UTIL);
SAME_VALUE(gpm::hmma, NVML_GPM_METRIC_HMMA_TENSOR_UTIL);
SAME_VALUE(gpm::imma, NVML_GPM_METRIC_IMMA_TENSOR_UTIL);
SAME_VALUE(gpm::nvlink_received, NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC);
SAME_VALUE(gpm::nvlink_sent, NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC);
SAME_VALUE(gpm::decoder(7), NVML_GPM_METRIC_NVDEC_7_UTIL);
SAME_VALUE(gpm::jpeg(7), NVML_GPM_METRIC_NVJPG_7_UTIL);
SAME_VALUE(gpm::optical_flow(1), NVML_GPM_METRIC_NVOFA_1_UTIL);
SAME_VALUE(gpm::received_on(17), NVML_GPM_METRIC_NVLINK_L17_RX_PER_SEC);
SAME_VALUE(gpm::sent_on(17), NVML_GPM_METRIC_NVLINK_L17_TX_PER_SEC);
SAME_VALUE(gpm::graphics, NVML_GPM_METRIC_GRAPHICS_UTIL);
SAME_VALUE(gpm::sm, NVML_GPM_METRIC_SM_UTIL);
SAME_VALUE(gpm::occupancy, NVML_GPM_METRIC_SM_OCCUPANCY);
SAME_VALUE(gpm::tensor, NVML_GPM_METRIC_ANY_TENSOR_UTIL);
SAME_VALUE(gpm::dram, NVML_GPM_METRIC_DRAM_BW_UTIL);
SAME_VALUE(gpm::fp64, NVML_GPM_METRIC_FP64_UTIL);
SAME_VALUE(gpm::fp32, NVML_GPM_METRIC_FP32_UTIL);
SAME_VALUE(gpm::fp16, NVML_GPM_METRIC_FP16_UTIL);
SAME_VALUE(gpm::pcie_sent, NVML_GPM_METRIC_PCIE_TX_PER_SEC);
SAME_VALUE(gpm::pcie_received, NVML_GPM_METRIC_PCIE_RX_PER_SEC);
SAME_VALUE(not_available, NVML_VALUE_NOT_AVAILABLE);
SAME_VALUE(Memory2{}.version, nvmlMemory_v2);
SAME_VALUE(GpmSupport{}.version, NVML_GPM_SUPPORT_VERSION);
SAME_VALUE(GpmQuery{}.version, NVML_GPM_METRICS_GET_VERSION);
SAME_VALUE(feature_enabled, NVML_FEATURE_ENABLED);
SAME_VALUE(ampere, NVML_DEVICE_ARCH_AMPERE);
static_assert(most_nvlinks <= NVML_NVLINK_MAX_LINKS);
SAME_VALUE(hardware_slowdown, nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown |
                                  nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
SAME_VALUE(fabric::not_supported, NVML_GPU_FABRIC_STATE_NOT_SUPPORTED);
SAME_VALUE(fabric::completed, NVML_GPU_FABRIC_STATE_COMPLETED);
SAME_VALUE(fabric::unhealthy, NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY);
SAME_VALUE(fabric::limited_capacity, NVML_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY);
SAME_VALUE(FabricInfo3{}.version, nvmlGpuFabricInfo_v3);
SAME_VALUE(TemperatureMargin{}.version, nvmlMarginTemperature_v1);
SAME_VALUE(SramErrors{}.version, nvmlEccSramErrorStatus_v1);

SAME_MEMBER(FabricInfo, status, nvmlGpuFabricInfo_t, status);
SAME_MEMBER(FabricInfo, state, nvmlGpuFabricInfo_t, state);
SAME_MEMBER(FabricInfo3, version, nvmlGpuFabricInfo_v3_t, version);
SAME_MEMBER(FabricInfo3, status, nvmlGpuFabricInfo_v3_t, status);
SAME_MEMBER(FabricInfo3, state, nvmlGpuFabricInfo_v3_t, state);
SAME_MEMBER(FabricInfo3, health_summary, nvmlGpuFabricInfo_v3_t, healthSummary);
SAME_MEMBER(SramErrors, version, nvmlEccSramErrorStatus_v1_t, version);
SAME_MEMBER(SramErrors, is_threshold_exceeded, nvmlEccSramErrorStatus_v1_t, bThresholdExceeded);
SAME_MEMBER(UnrepairableMemory, is_present, nvmlUnrepairableMemoryStatus_v1_t, bUnrepairableMemory);
SAME_MEMBER(FabricInfo, clique, nvmlGpuFabricInfo_t, cliqueId);
SAME_MEMBER(FabricInfo3, clique, nvmlGpuFabricInfo_v3_t, cliqueId);
SAME_MEMBER(FabricInfo3, health_mask, nvmlGpuFabricInfo_v3_t, healthMask);
SAME_MEMBER(Bar1Memory, total, nvmlBAR1Memory_t, bar1Total);
SAME_MEMBER(Bar1Memory, free, nvmlBAR1Memory_t, bar1Free);
SAME_MEMBER(Bar1Memory, used, nvmlBAR1Memory_t, bar1Used);
SAME_MEMBER(TemperatureMargin, degrees, nvmlMarginTemperature_v1_t, marginTemperature);
SAME_MEMBER(ConfidentialState, mode, nvmlConfComputeSystemState_t, ccFeature);
static_assert(offsetof(nvmlRowRemapperHistogramValues_t, max) == 0 &&
              offsetof(nvmlRowRemapperHistogramValues_t, none) == 4 * sizeof(unsigned));
SAME_MEMBER(PciInfo, bus_id, nvmlPciInfo_t, busId);
SAME_MEMBER(Memory, total, nvmlMemory_t, total);
SAME_MEMBER(Memory, free, nvmlMemory_t, free);
SAME_MEMBER(Memory, used, nvmlMemory_t, used);
SAME_MEMBER(Memory2, version, nvmlMemory_v2_t, version);
SAME_MEMBER(Memory2, total, nvmlMemory_v2_t, total);
SAME_MEMBER(Memory2, reserved, nvmlMemory_v2_t, reserved);
SAME_MEMBER(Memory2, free, nvmlMemory_v2_t, free);
SAME_MEMBER(Memory2, used, nvmlMemory_v2_t, used);
SAME_MEMBER(Utilization, gpu, nvmlUtilization_t, gpu);
SAME_MEMBER(Utilization, memory, nvmlUtilization_t, memory);
SAME_MEMBER(FieldValue, id, nvmlFieldValue_t, fieldId);
SAME_MEMBER(FieldValue, scope, nvmlFieldValue_t, scopeId);
SAME_MEMBER(FieldValue, type, nvmlFieldValue_t, valueType);
SAME_MEMBER(FieldValue, status, nvmlFieldValue_t, nvmlReturn);
SAME_MEMBER(FieldValue, value, nvmlFieldValue_t, value);
SAME_MEMBER(Event, device, nvmlEventData_t, device);
SAME_MEMBER(Event, type, nvmlEventData_t, eventType);
SAME_MEMBER(Event, data, nvmlEventData_t, eventData);
SAME_MEMBER(ProcessInfo, pid, nvmlProcessInfo_t, pid);
SAME_MEMBER(ProcessInfo, memory, nvmlProcessInfo_t, usedGpuMemory);
SAME_MEMBER(ProcessSample, pid, nvmlProcessUtilizationSample_t, pid);
SAME_MEMBER(ProcessSample, timestamp, nvmlProcessUtilizationSample_t, timeStamp);
SAME_MEMBER(ProcessSample, sm, nvmlProcessUtilizationSample_t, smUtil);
SAME_MEMBER(GpuInstanceInfo, profile_id, nvmlGpuInstanceInfo_t, profileId);
SAME_MEMBER(GpuInstanceInfo, start, nvmlGpuInstanceInfo_t, placement.start);
SAME_MEMBER(GpmSupport, version, nvmlGpmSupport_t, version);
SAME_MEMBER(GpmSupport, is_supported, nvmlGpmSupport_t, isSupportedDevice);
SAME_MEMBER(GpmMetric, id, nvmlGpmMetric_t, metricId);
SAME_MEMBER(GpmMetric, status, nvmlGpmMetric_t, nvmlReturn);
SAME_MEMBER(GpmMetric, value, nvmlGpmMetric_t, value);
SAME_MEMBER(GpmQuery, version, nvmlGpmMetricsGet_t, version);
SAME_MEMBER(GpmQuery, count, nvmlGpmMetricsGet_t, numMetrics);
SAME_MEMBER(GpmQuery, earlier, nvmlGpmMetricsGet_t, sample1);
SAME_MEMBER(GpmQuery, later, nvmlGpmMetricsGet_t, sample2);
SAME_MEMBER(License, state, nvmlGridLicensableFeature_t, featureState);
SAME_MEMBER(Licenses, is_supported, nvmlGridLicensableFeatures_t, isGridLicenseSupported);
SAME_MEMBER(Licenses, count, nvmlGridLicensableFeatures_t, licensableFeaturesCount);
SAME_MEMBER(Licenses, licenses, nvmlGridLicensableFeatures_t, gridLicensableFeatures);
static_assert(offsetof(GpmQuery, metrics) == offsetof(nvmlGpmMetricsGet_t, metrics));
static_assert(sizeof(GpmMetric) == sizeof(nvmlGpmMetric_t) && sizeof(License) == sizeof(nvmlGridLicensableFeature_t));
static_assert(sizeof(TextBuffer) >= NVML_DEVICE_UUID_V2_BUFFER_SIZE &&
              sizeof(TextBuffer) >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);

/// Whether an argument, and what it points to, has the size that the library expects.
template <class Ours, class Theirs>
constexpr bool is_passed_alike() {
  using Target = std::remove_pointer_t<Ours>;
  if constexpr (std::is_same_v<Target, GpmQuery>) {
    return sizeof(Target) >= sizeof(std::remove_pointer_t<Theirs>);
  } else if constexpr (std::is_pointer_v<Ours> && requires { sizeof(Target); }) {
    return std::is_pointer_v<Theirs> && sizeof(Target) == sizeof(std::remove_pointer_t<Theirs>);
  } else {
    return sizeof(Ours) == sizeof(Theirs);
  }
}

template <class... Ours, class... Theirs>
constexpr bool is_called_alike(Status (* /*ours*/)(Ours...), nvmlReturn_t (* /*theirs*/)(Theirs...)) {
  return (is_passed_alike<Ours, Theirs>() && ...);
}

#define SAME_FUNCTION(member, symbol, ...) \
  static_assert(is_called_alike(static_cast<Status (*)(__VA_ARGS__)>(nullptr), &(symbol)));
DRAY_NVML_FUNCTIONS(SAME_FUNCTION)

}  // namespace dray::nvml
