#include "api/kind.h"

#include <array>
#include <utility>

#include <fmt/core.h>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::api {
namespace {

constexpr std::array<std::string_view, 1> stable{"v1"};
constexpr std::array<std::string_view, 1> alpha{"v1alpha1"};
constexpr std::array<std::string_view, 3> dra{"v1", "v1beta2", "v1beta1"};
constexpr std::array<std::string_view, 4> rules{"v1", "v1beta2", "v1beta1", "v1alpha3"};

/// One entry for each Kind, in the order of their declaration.
constexpr auto kinds = std::to_array<KindInfo>({
    {"Node", "nodes", "", stable, false},
    {"Pod", "pods", "", stable, true},
    {"PodDisruptionBudget", "poddisruptionbudgets", "policy", stable, true},
    {"ResourceSlice", "resourceslices", dra_group, dra, false},
    {"ResourceClaim", "resourceclaims", dra_group, dra, true},
    {"ResourceClaimTemplate", "resourceclaimtemplates", dra_group, dra, true},
    {"DeviceClass", "deviceclasses", dra_group, dra, false},
    {"DeviceTaintRule", "devicetaintrules", dra_group, rules, false},
    {"DeviceTaint", "devicetaints", dray_group, alpha, false},
    {"ResourceSlicePatch", "resourceslicepatches", dray_group, alpha, false},
    {"DaemonSet", "daemonsets", "apps", stable, true},
    {"ControllerRevision", "controllerrevisions", "apps", stable, true},
    {"DriverUpgrade", "driverupgrades", dray_group, alpha, false},
    {"NodeInventory", "nodeinventories", dray_group, alpha, false},
    {"PluginReport", "pluginreports", dray_group, alpha, false},
    {"DeviceRepair", "devicerepairs", dray_group, alpha, false},
    {"HealthReport", "healthreports", dray_group, alpha, false},
    {"CardHistory", "cardhistories", dray_group, alpha, false},
    {"Job", "jobs", "batch", stable, true},
    {"PersistentVolumeClaim", "persistentvolumeclaims", "", stable, true},
    {"Lease", "leases", "coordination.k8s.io", stable, true},
    {"Deployment", "deployments", "apps", stable, true},
    {"StatefulSet", "statefulsets", "apps", stable, true},
    {"ResourceQuota", "resourcequotas", "", stable, true},
    {"Event", "events", "", stable, true},
    {"Event", "events", "", stable, true},
    {"Event", "events", "", stable, true},
});

}  // namespace

const KindInfo& info(Kind kind) { return kinds.at(std::to_underlying(kind)); }

std::optional<Kind> kind_named(std::string_view api_version, std::string_view name) {
  const auto slash = api_version.find('/');
  const std::string_view group = slash == std::string_view::npos ? "" : api_version.substr(0, slash);
  const KindInfo* found =
      find_by(kinds, true, [&](const KindInfo& kind) { return equals_ignoring_case(kind.name, name); });
  if (!found || (!api_version.empty() && found->group != group)) return std::nullopt;
  return static_cast<Kind>(found - kinds.data());
}

std::string api_version(Kind kind, std::string_view version) {
  const std::string_view group = info(kind).group;
  return group.empty() ? std::string(version) : fmt::format("{}/{}", group, version);
}

}  // namespace dray::api
