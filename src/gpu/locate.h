#pragma once

// From the names that Kubernetes has for a device to the hardware, and each pod's part in what that does.

#include <span>

#include "gpu/card.h"
#include "gpu/tenancy.h"

namespace dray::gpu {

struct Location {
  const Card* card = nullptr;
  /// Null for the whole card.
  const Instance* instance = nullptr;

  [[nodiscard]] const Engine& engine() const { return instance ? static_cast<const Engine&>(*instance) : *card; }
  auto operator<=>(const Location&) const = default;
};

/// Nothing for another vendor's device, or where it could be one of several.
[[nodiscard]] std::optional<Location> locate(const Tenancy& tenancy, std::span<const Card> cards);

/// "1" in a device plugin's "GPU-20f3::1" or "nvidia0/vgpu1"; empty for a device that is not time-sliced.
[[nodiscard]] std::string_view replica_of(std::string_view device_id);

struct Usage {
  std::optional<double> memory_bytes;
  std::optional<double> utilization;
};

/// What a pod's processes use of a card or an instance.
[[nodiscard]] Usage usage_of(const std::string& pod_uid, const Engine& engine);

/// From the text of /proc/PID/cgroup; empty for a process outside any pod.
[[nodiscard]] std::string pod_uid_in(std::string_view cgroups);

}  // namespace dray::gpu
