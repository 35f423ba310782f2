#include "gpu/card.h"

#include <fmt/format.h>

namespace dray::gpu {

std::optional<double> Card::reading(Field field) const {
  const auto found = readings.find(field);
  return found == readings.end() ? std::nullopt : std::optional(found->second);
}

std::span<const double> Card::die_activity_of(const Instance* partition) const {
  const std::span<const double> dies = amd.die_activity;
  if (!partition) return dies;
  if (partition->id >= instances.size() || dies.size() % instances.size() != 0) return {};
  const std::size_t each = dies.size() / instances.size();
  return dies.subspan(partition->id * each, each);
}

std::string Card::device_name() const {
  // dcgm-exporter names the device after the index, not after its file.
  return vendor == Vendor::Nvidia ? fmt::format("nvidia{}", index) : fmt::format("card{}", minor.value_or(index));
}

}  // namespace dray::gpu
