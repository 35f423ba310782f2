#include "gpu/field.h"

namespace dray::gpu {

bool is_card_wide(Field field) {
  const auto whole = static_cast<Field>(std::to_underlying(field) & 0xffU);
  switch (whole) {
    case Field::Utilization:
    case Field::CopyUtilization:
    case Field::EncoderUtilization:
    case Field::DecoderUtilization:
    case Field::MemoryTotal:
    case Field::MemoryFree:
    case Field::MemoryUsed:
    case Field::MemoryReserved:
    case Field::MemoryTotalBytes:
    case Field::MemoryFreeBytes:
    case Field::MemoryUsedBytes:
    case Field::MemoryReservedBytes:
    case Field::MemoryUsedShare:
    case Field::Bar1Total:
    case Field::Bar1Free:
    case Field::Bar1Used:
    case Field::Bar1TotalBytes:
    case Field::Bar1FreeBytes:
    case Field::Bar1UsedBytes:
    case Field::GraphicsActive:
    case Field::SmActive:
    case Field::SmOccupancy:
    case Field::TensorActive:
    case Field::ImmaActive:
    case Field::HmmaActive:
    case Field::DfmaActive:
    case Field::IntegerActive:
    case Field::DramActive:
    case Field::Fp64Active:
    case Field::Fp32Active:
    case Field::Fp16Active:
    case Field::DecoderActive:
    case Field::JpegActive:
    case Field::OpticalFlowActive:
    case Field::PcieSent:
    case Field::PcieReceived:
    case Field::NvlinkSent:
    case Field::NvlinkReceived:
      return false;
    default:
      return true;
  }
}

}  // namespace dray::gpu
