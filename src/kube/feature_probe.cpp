#include "kube/feature_probe.h"

#include <optional>
#include <string>

#include "api/encoding/field.h"
#include "kube/read.h"
#include "kube/write.h"

namespace dray::kube {
namespace {

using api::Kind;

/// The pool and the node that the slice of a dry run names.
struct ProbeTarget {
  api::PoolKey pool{.driver = "probe.dray.dev", .name = "probe"};
  std::string node = "probe";
};

/// Whether the server's own validation refused the slice, which it does if a dropped field leaves the rest invalid.
bool is_invalid(const Error& error) {
  return error.fault == Fault::Rejected && !is_admission_denial(error) &&
         (error.message.contains(" is invalid: ") || error.message.contains("strict decoding error"));
}

/// Whether the server would store the taints and the node of this device, in a slice that has only that device.
Result<bool> server_stores(Client& client, const ProbeTarget& target, const api::Device& device,
                           const std::stop_token& stop) {
  const api::Slice slice{
      .meta = {.name = "dray-feature-probe", .labels = {{std::string(api::keys::managed_by), "dray"}}},
      .spec = {
          .pool = target.pool,
          .node_selection = device.node.empty() ? api::NodeSelection::OneBySelector : api::NodeSelection::PerDevice,
          .node = device.node.empty() ? target.node : "",
          .devices = {device}}};
  auto answer = put(client, slice, {.dry_run = true, .stop = stop});
  if (!answer && is_invalid(answer.error())) return false;
  const api::Object stored = DRAY_TRY(within("a dry run of a ResourceSlice failed", std::move(answer)));
  const auto& devices = std::get<api::Slice>(stored).spec.devices;
  return !devices.empty() && devices.front().taints.size() >= device.taints.size() &&
         devices.front().node == device.node;
}

Result<api::Features> probe_slices(Client& client, const ProbeTarget& target, const std::stop_token& stop) {
  const api::Taint taint{
      .key = "dray.dev/probe", .effect = api::Effect::NoSchedule, .time_added = Time{std::chrono::days(1)}};
  api::Features features;
  features.slice_taints = DRAY_TRY(server_stores(client, target, {.name = "probe", .taints = {taint}}, stop));
  features.per_device_nodes = DRAY_TRY(server_stores(client, target, {.name = "probe", .node = target.node}, stop));
  return features;
}

/// The first pool that a driver has published for a node; nothing if there is none.
Result<std::optional<ProbeTarget>> find_real_pool(Client& client, const std::stop_token& stop) {
  const std::string path = DRAY_TRY(path_of(client, Kind::Slice, {}, stop));
  const std::string page =
      DRAY_TRY(client.send({.path = path + "?limit=1&fieldSelector=spec.nodeName%21%3D", .stop = stop}));
  return api::read_json(page, [](const api::Field& list) -> std::optional<ProbeTarget> {
    const auto slices = list["items"].items();
    if (slices.empty()) return std::nullopt;
    const api::Field spec = slices.front()["spec"];
    return ProbeTarget{{spec["driver"].text(), spec["pool"]["name"].text()}, spec["nodeName"].text()};
  });
}

}  // namespace

bool is_admission_denial(const Error& error) {
  return error.message.contains("ValidatingAdmissionPolicy") || error.message.contains("denied the request") ||
         error.message.contains("denied request");
}

Result<api::Features> probe_features(Client& client, const std::stop_token& stop) {
  const int minor = DRAY_TRY(server_minor(client, stop));
  if (!api::KubernetesVersion(minor).may_have_device_taints() ||
      failed_with(client.version_of(Kind::Slice, stop), Fault::NotServed))
    return api::Features{.server_minor = minor};
  Result<api::Features> probed = probe_slices(client, {}, stop);
  // A policy that admits only the cluster's real drivers or nodes admits overlays too.
  if (!probed && is_admission_denial(probed.error())) {
    if (const auto real = DRAY_TRY(find_real_pool(client, stop))) probed = probe_slices(client, *real, stop);
  }
  api::Features features = DRAY_TRY(std::move(probed));
  features.server_minor = minor;
  const auto rules = client.version_of(Kind::Rule, stop);
  if (!rules && rules.error().fault != Fault::NotServed) return std::unexpected(rules.error());
  // Rules can be served while the feature is off, and then they do nothing.
  features.rules = rules && features.slice_taints;
  return features;
}

}  // namespace dray::kube
