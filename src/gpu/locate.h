#pragma once

// Maps Kubernetes' names for a device to a card or an instance, and works out each pod's usage of it.

#include <span>

#include "gpu/card.h"
#include "gpu/container_devices.h"

namespace dray::gpu {

struct Location {
  const Card* card = nullptr;
  /// Null for the whole card.
  const Instance* instance = nullptr;

  [[nodiscard]] const DeviceSample& sample() const {
    return instance ? static_cast<const DeviceSample&>(*instance) : *card;
  }
  auto operator<=>(const Location&) const = default;
};

/// The hardware behind a container's device. Nothing if it is none of these cards, or if several would fit.
[[nodiscard]] std::optional<Location> locate(const ContainerDevice& container_device, std::span<const Card> cards);

/// "1" in a device plugin's "GPU-20f3::1" or "nvidia0/vgpu1"; empty for a device that is not time-sliced.
[[nodiscard]] std::string_view replica_of(std::string_view device_id);

struct Usage {
  std::optional<double> memory_bytes;
  std::optional<double> utilization;
};

/// What a pod's processes use of a card or an instance.
[[nodiscard]] Usage usage_of(const std::string& pod_uid, const DeviceSample& sample);

/// The pod UID in the text of /proc/PID/cgroup; empty for a process outside any pod.
[[nodiscard]] std::string pod_uid_in(std::string_view cgroups);

}  // namespace dray::gpu
