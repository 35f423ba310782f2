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
