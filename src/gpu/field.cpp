#include "gpu/field.h"

#include <utility>

namespace dray::gpu {

bool is_card_wide(Field field) {
  switch (field) {
    case Field::SmClock:
    case Field::MemoryClock:
    case Field::MemoryTemperature:
    case Field::Temperature:
    case Field::Power:
    case Field::PowerLimit:
    case Field::EnforcedPowerLimit:
    case Field::Energy:
    case Field::FanSpeed:
    case Field::PcieReplays:
    case Field::PowerViolation:
    case Field::ThermalViolation:
    case Field::CorrectedEcc:
    case Field::UncorrectedEcc:
    case Field::CorrectedEccEver:
    case Field::UncorrectedEccEver:
    case Field::RetiredForCorrected:
    case Field::RetiredForUncorrected:
    case Field::RetirementPending:
    case Field::RemappedForCorrected:
    case Field::RemappedForUncorrected:
    case Field::RemapPending:
    case Field::RemapFailure:
    case Field::RecoveryAction:
    case Field::NvlinkRate:
    case Field::VgpuLicense:
    case Field::LastXid:
    case Field::RecentXids:
      return true;
    case Field::Utilization:
    case Field::CopyUtilization:
    case Field::EncoderUtilization:
    case Field::DecoderUtilization:
    case Field::MemoryTotal:
    case Field::MemoryFree:
    case Field::MemoryUsed:
    case Field::MemoryReserved:
    case Field::GraphicsActive:
    case Field::SmActive:
    case Field::SmOccupancy:
    case Field::TensorActive:
    case Field::DramActive:
    case Field::Fp64Active:
    case Field::Fp32Active:
    case Field::Fp16Active:
    case Field::PcieSent:
    case Field::PcieReceived:
      return false;
  }
  std::unreachable();
}

}  // namespace dray::gpu
