#include "kubelet/pod_resources.h"

#include <pod_resources.grpc.pb.h>

#include "kubelet/channel.h"

namespace dray::kubelet {
namespace {

using namespace std::chrono_literals;

void add_container(const v1::Pod& pod, const v1::Container& container,
                   std::vector<gpu::ContainerDevice>& container_devices) {
  const api::ObjectRef ref{pod.ns(), pod.name()};
  for (const v1::Devices& devices : container.devices()) {
    for (const std::string& id : devices.ids())
      container_devices.push_back({ref, container.name(), gpu::PluginDevice{devices.resource(), id}});
  }
  for (const v1::Claim& claim : container.claims()) {
    for (const v1::Claim::Device& device : claim.devices()) {
      if (device.name().empty()) continue;
      const api::DeviceKey key{{device.driver(), device.pool()}, device.name()};
      container_devices.push_back({ref, container.name(), gpu::ClaimedDevice{claim.name(), key}});
    }
  }
}

}  // namespace

Result<std::vector<gpu::ContainerDevice>> list_container_devices(const std::filesystem::path& socket) {
  Call call(2s);
  v1::PodList reply;
  DRAY_TRY(result_of(connect<v1::PodResourcesLister>(socket)->List(&call, {}, &reply), socket));
  std::vector<gpu::ContainerDevice> container_devices;
  for (const v1::Pod& pod : reply.pods()) {
    for (const v1::Container& container : pod.containers()) add_container(pod, container, container_devices);
  }
  return container_devices;
}

Result<std::vector<std::string>> list_pod_names(const std::filesystem::path& socket) {
  Call call(400ms);
  v1::PodList reply;
  DRAY_TRY(result_of(connect<v1::PodResourcesLister>(socket)->List(&call, {}, &reply), socket));
  std::vector<std::string> names;
  for (const v1::Pod& pod : reply.pods()) names.push_back(pod.name());
  return names;
}

Result<api::Named<HealthyDevices>> list_allocatable(const std::filesystem::path& socket) {
  Call call(400ms);
  v1::Allocatable reply;
  DRAY_TRY(result_of(connect<v1::PodResourcesLister>(socket)->GetAllocatableResources(&call, {}, &reply), socket));
  api::Named<HealthyDevices> allocatable;
  for (const v1::Devices& devices : reply.devices()) {
    for (const std::string& id : devices.ids()) {
      // A device comes once for each of its NUMA nodes, and protobuf merges messages that are concatenated.
      allocatable[devices.resource()][id] += devices.topology();
    }
  }
  return allocatable;
}

}  // namespace dray::kubelet
