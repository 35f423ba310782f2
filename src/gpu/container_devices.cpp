#include "gpu/container_devices.h"

#include "base/lookup.h"
#include "fleet/claim_uses.h"

namespace dray::gpu {
namespace {

/// More devices than any node has, so only a driver that keeps inventing names gets here.
constexpr std::size_t most_devices = 4096;

std::string attribute_text(const api::Device& device, const std::string& driver, std::string_view attribute) {
  const api::Attribute* value = fleet::find_entry(*device.attributes, driver, attribute);
  return value ? api::text_of(*value) : "";
}

/// The containers that use a claim now. A pod is Pending for as long as its init containers run.
std::vector<std::string> running_containers(const fleet::ClaimUse& claim_use) {
  std::vector<std::string> init;
  std::vector<std::string> others;
  for (const api::ContainerUse& use : fleet::containers_of(claim_use))
    (use.role == api::ContainerRole::Init ? init : others).push_back(use.container);
  if (claim_use.pod->phase == api::Phase::Pending && !init.empty()) return init;
  return others.empty() ? std::vector<std::string>{""} : others;
}

}  // namespace

void ContainerDeviceTracker::apply(api::Update update) {
  std::visit(Match{[&](api::Object& object) { put(std::move(object)); },
                   [&](const api::ObjectId& id) {
                     if (id.kind == api::Kind::Pod) pods_.erase(id.ref);
                   },
                   [&](api::Listing& listing) {
                     if (listing.kind == api::Kind::Pod) pods_.clear();
                     for (api::Object& object : listing.objects) put(std::move(object));
                   }},
             update);
}

void ContainerDeviceTracker::put(api::Object object) {
  const api::ObjectRef ref = api::meta_of(object).ref();
  if (auto* pod = std::get_if<api::Pod>(&object)) pods_.insert_or_assign(ref, std::move(*pod));
  if (auto* claim = std::get_if<api::Claim>(&object)) claims_.insert_or_assign(ref, std::move(*claim));
  const auto* slice = std::get_if<api::Slice>(&object);
  if (!slice) return;
  const api::PoolKey& pool = slice->spec.pool;
  for (const api::Device& device : slice->spec.devices) {
    devices_[{pool, device.name}] = {.uuid = attribute_text(device, pool.driver, "uuid"),
                                     .parent_uuid = attribute_text(device, pool.driver, "parentUUID"),
                                     .profile = attribute_text(device, pool.driver, "profile")};
  }
}

void ContainerDeviceTracker::set_kubelet_report(std::vector<ContainerDevice> report) {
  std::set<api::ObjectRef> reported;
  for (ContainerDevice& container_device : report) {
    reported.insert(container_device.pod);
    if (const api::Pod* pod = find_in(pods_, container_device.pod)) container_device.pod_uid = pod->meta.uid;
  }
  // A kubelet that has just started does not know its pods yet.
  std::ranges::copy_if(report_, std::back_inserter(report), [&](const ContainerDevice& old) {
    const api::Pod* pod = find_in(pods_, old.pod);
    return pods_are_current_ && pod && pod->meta.uid == old.pod_uid && !reported.contains(old.pod);
  });
  report_ = std::move(report);
}

/// The cached claim, if it is reserved for this pod. Its allocation cannot change while it is, so the copy is current.
const api::Claim* ContainerDeviceTracker::claim_of(const api::Pod& pod, const api::PodClaim& use) const {
  const api::Claim* claim = find_in(claims_, api::ObjectRef{pod.meta.ns, use.name});
  const auto covers = [&](const api::Consumer& consumer) { return !consumer.is_pod() || consumer.uid == pod.meta.uid; };
  return claim && !claim->allocations.empty() && std::ranges::any_of(claim->reserved_for, covers) ? claim : nullptr;
}

std::set<api::ObjectRef> ContainerDeviceTracker::claims_to_fetch() const {
  std::set<api::ObjectRef> wanted;
  for (const auto& [ref, pod] : pods_) {
    for (const api::PodClaim& use : pod.claims) {
      if (pod.phase != api::Phase::Finished && !use.name.empty() && !claim_of(pod, use))
        wanted.insert({ref.ns, use.name});
    }
  }
  return wanted;
}

std::optional<api::Named<api::ObjectRef>> ContainerDeviceTracker::unfinished_pods() const {
  if (!pods_are_current_) return std::nullopt;
  api::Named<api::ObjectRef> pods;
  for (const auto& [ref, pod] : pods_) {
    if (pod.phase != api::Phase::Finished) pods.emplace(pod.meta.uid, ref);
  }
  return pods;
}

ClaimedDevice ContainerDeviceTracker::identify(const std::string& claim, const api::DeviceKey& key) const {
  const ClaimedDevice* known = find_in(devices_, key);
  ClaimedDevice device = known ? *known : ClaimedDevice{};
  device.claim = claim;
  device.key = key;
  return device;
}

void ContainerDeviceTracker::add_claims(const api::Pod& pod, std::set<ContainerDevice>& container_devices) const {
  for (const api::PodClaim& use : pod.claims) {
    const api::Claim* claim = claim_of(pod, use);
    if (!claim) continue;
    for (const api::Allocation& allocation : claim->allocations) {
      if (allocation.admin_access) continue;
      for (const std::string& container : running_containers({claim, &allocation, pod.meta.name, &pod}))
        container_devices.insert(
            {pod.meta.ref(), container, identify(use.name, allocation.device), pod.meta.uid, pod.meta.labels});
    }
  }
}

void ContainerDeviceTracker::add_reported(ContainerDevice container_device,
                                          std::set<ContainerDevice>& container_devices) const {
  const api::Pod* pod = find_in(pods_, container_device.pod);
  const bool is_gone =
      pod ? pod->phase == api::Phase::Finished || !api::same_uid(pod->meta.uid, container_device.pod_uid)
          : pods_are_current_;
  if (is_gone) return;
  if (pod) std::tie(container_device.pod_uid, container_device.pod_labels) = std::tie(pod->meta.uid, pod->meta.labels);
  if (const auto* device = std::get_if<ClaimedDevice>(&container_device.device)) {
    // Kubelet shows a container all of a claim's devices, whichever it gets.
    if (pod && claim_of(*pod, {.name = device->claim})) return;
    container_device.device = identify(device->claim, device->key);
  }
  container_devices.insert(std::move(container_device));
}

std::vector<ContainerDevice> ContainerDeviceTracker::resolve() {
  std::set<ContainerDevice> container_devices;
  std::set<api::ObjectRef> named;
  for (const auto& [ref, pod] : pods_) {
    if (pod.phase == api::Phase::Finished) continue;
    add_claims(pod, container_devices);
    for (const api::PodClaim& use : pod.claims) named.insert({ref.ns, use.name});
  }
  for (const ContainerDevice& container_device : report_) add_reported(container_device, container_devices);

  std::erase_if(claims_, [&](const auto& entry) { return !named.contains(entry.first); });
  if (devices_.size() > most_devices) {
    devices_.clear();
    for (const ContainerDevice& container_device : container_devices) {
      if (const auto* device = std::get_if<ClaimedDevice>(&container_device.device))
        devices_.emplace(device->key, *device);
    }
  }
  return {container_devices.begin(), container_devices.end()};
}

}  // namespace dray::gpu
