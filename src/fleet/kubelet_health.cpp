#include "fleet/kubelet_health.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/lookup.h"

namespace dray::fleet {
namespace {

constexpr std::string_view claim_source_prefix = "claim:";

/// The devices that the pod's claims hold for the request in "claim:ALIAS/REQUEST", or for any in "claim:ALIAS".
std::set<api::DeviceKey> devices_claimed_for(const Fleet& fleet, const api::Pod& pod, std::string_view source) {
  const std::string_view request = source.contains('/') ? source.substr(source.find('/') + 1) : "";
  std::set<api::DeviceKey> devices;
  for (const api::PodClaim& entry : pod.claims) {
    const api::Claim* claim = find_in(fleet.claims(), api::ObjectRef{pod.meta.ns, entry.name});
    if (!claim) continue;
    for (const api::Allocation& allocation : claim->allocations) {
      const std::string_view main_request = allocation.request.view().substr(0, allocation.request.view().find('/'));
      if (request.empty() || request == allocation.request || request == main_request)
        devices.insert(allocation.device);
    }
  }
  return devices;
}

/// Kubelet's ID is DRIVER/POOL/DEVICE, or a CDI name such as k8s.DRIVER/device=DEVICE or k8s.DRIVER/claim=UID-DEVICE.
bool is_named_by(std::string_view id, const api::DeviceKey& device) {
  return id == device.text() ||
         (id.contains(device.pool.driver) && (id.ends_with("=" + device.name) || id.ends_with("-" + device.name)));
}

const Device* claimed_device_of(const Fleet& fleet, const api::Pod& pod, const api::UnhealthyDevice& reported) {
  std::set<api::DeviceKey> devices = devices_claimed_for(fleet, pod, reported.source);
  if (devices.size() > 1) std::erase_if(devices, [&](const auto& device) { return !is_named_by(reported.id, device); });
  const Pool* pool = devices.size() == 1 ? find_in(fleet.pools(), devices.begin()->pool) : nullptr;
  return pool ? pool->find(devices.begin()->name) : nullptr;
}

const Device* plugin_device_of(const Fleet& fleet, const api::Pod& pod, const api::UnhealthyDevice& reported) {
  const Pool* pool = find_in(fleet.pools(), api::PoolKey{reported.source, pod.node});
  if (!pool) return nullptr;
  return find_by(pool->devices, true,
                 [&](const Device& device) { return device.reported && device.reported->id == reported.id; });
}

}  // namespace

std::string UnhealthyReport::text() const {
  return fmt::format("kubelet reports {} as Unhealthy in pod {}{}{}", reported->id, pod->meta.ref().text(),
                     reported->message.empty() ? "" : ": ", reported->message);
}

std::vector<UnhealthyReport> unhealthy_reports_of(const Fleet& fleet, const api::Pod& pod) {
  std::vector<UnhealthyReport> reports;
  if (pod.phase == api::Phase::Finished) return reports;
  for (const api::UnhealthyDevice& reported : pod.unhealthy_devices) {
    const Device* device = reported.source.starts_with(claim_source_prefix) ? claimed_device_of(fleet, pod, reported)
                                                                            : plugin_device_of(fleet, pod, reported);
    // dray's agent withholds a cordoned card by listing it as unhealthy.
    const bool is_only_withheld = device && device->reported && device->reported->healthy && device->reported->withheld;
    if (!is_only_withheld) reports.push_back({&pod, &reported, device});
  }
  return reports;
}

}  // namespace dray::fleet
