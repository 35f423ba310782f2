#include "gpu/card.h"

#include <fmt/format.h>

namespace dray::gpu {

std::optional<double> Card::reading(Field field) const {
  const auto found = readings.find(field);
  return found == readings.end() ? std::nullopt : std::optional(found->second);
}

std::string Card::device_name() const {
  // dcgm-exporter names the device after the index, not after its file.
  return vendor == Vendor::Nvidia ? fmt::format("nvidia{}", index) : fmt::format("card{}", minor.value_or(index));
}

}  // namespace dray::gpu
