#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace dray::api {

enum class Kind : std::uint8_t {
  Node,
  Pod,
  Budget,
  Slice,
  Claim,
  ClaimTemplate,
  DeviceClass,
  Rule,
  DeviceTaint,
  Patch,
  DaemonSet,
  Revision,
  Upgrade,
  Inventory,
  PluginReport,
  Repair,
  HealthReport,
  CardHistory,
  Job,
  VolumeClaim,
  Lease,
  Deployment,
  StatefulSet,
  Quota,
  /// Events, as dray reads them: only those of type Warning.
  Warning,
  /// The events in which kubelets say that they start.
  KubeletStart,
  /// Events, as dray writes them.
  Event,
};

struct KindInfo {
  std::string_view name;
  std::string_view plural;
  std::string_view group;
  /// The API versions that dray supports, the preferred one first.
  std::span<const std::string_view> versions;
  bool namespaced;
};

inline constexpr std::string_view dra_group = "resource.k8s.io";
inline constexpr std::string_view dray_group = "dray.dev";

[[nodiscard]] const KindInfo& info(Kind kind);

/// The kind with this name; nothing if dray does not know it, or if `api_version` is of another group.
[[nodiscard]] std::optional<Kind> kind_named(std::string_view api_version, std::string_view name);

/// The apiVersion field of a kind in a version: "v1", or "policy/v1".
[[nodiscard]] std::string api_version(Kind kind, std::string_view version);

}  // namespace dray::api
