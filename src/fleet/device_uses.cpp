#include "fleet/device_uses.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"
#include "fleet/device_plugins.h"
#include "fleet/drivers.h"
#include "fleet/plugin_usage.h"
#include "fleet/select.h"

namespace dray::fleet {
namespace {

using vendors::Vendor;

DeviceUse use_by(const api::Pod& pod, UseKind kind, std::string what) {
  return {{.pod_name = pod.meta.name, .pod = &pod}, kind, {}, std::move(what)};
}

DeviceUse use_by(const ClaimUse& claim_use) {
  const bool is_admin = claim_use.allocation->admin_access;
  return {claim_use, is_admin ? UseKind::AdminAccess : UseKind::Claim, claim_use.allocation->device,
          (is_admin ? "admin access through claim " : "claim ") + claim_use.claim->meta.name};
}

/// The node's unfinished pods, except dray's agent, which closes the driver by itself.
std::vector<const api::Pod*> live_pods_on(const Fleet& fleet, const std::string& node) {
  std::vector<const api::Pod*> pods = fleet.pods_on(node);
  std::erase_if(pods, [](const api::Pod* pod) {
    return pod->phase == api::Phase::Finished || pod->meta.label(api::keys::agent) == "true";
  });
  return pods;
}

bool opens_no_card(const api::VisibleDevices& each) { return contains(std::array{"", "void", "none"}, each.value); }

/// The ways in which a pod reaches a vendor's cards without asking for one. `runtime_classes` are patterns.
std::vector<std::string> direct_access_of(const api::Pod& pod, const Vendor& vendor,
                                          const vendors::Names& runtime_classes) {
  std::vector<std::string> ways;
  for (const api::VisibleDevices& each : pod.visible_devices) {
    if (each.variable == vendor.visible_devices_variable && !opens_no_card(each))
      ways.push_back("the variable " + each.variable);
  }
  for (const std::string& path : pod.device_paths) {
    if (vendors::fits_any(path, vendor.device_paths)) ways.push_back("the host path " + path);
  }
  if (!pod.runtime_class.empty() && vendors::fits_any(pod.runtime_class, runtime_classes))
    ways.push_back("runtime class " + pod.runtime_class);
  return ways;
}

/// The direct use of the first of these devices whose ID one of the pod's variables lists.
std::optional<DeviceUse> use_by_id(const api::Pod& pod, std::span<const Device* const> devices) {
  for (const api::VisibleDevices& each : pod.visible_devices) {
    for (const std::string_view id : split(each.value, ',')) {
      const auto* named =
          find_by(devices, true, [&](const Device* device) { return is_or_belongs_to(*device, trim(id)); });
      if (!named) continue;
      DeviceUse use = use_by(pod, UseKind::DirectAccess, fmt::format("its ID in the variable {}", each.variable));
      use.device = (*named)->key;
      use.names_the_card = true;
      return use;
    }
  }
  return std::nullopt;
}

/// Whether the pod's variables list cards of this node by ID, and say nothing else. An index could be any card's.
bool lists_cards_by_id(const Fleet& fleet, const api::Pod& pod) {
  const auto is_known = [&](std::string_view id) {
    const auto has_it = [&](const Pool* pool) {
      return std::ranges::any_of(pool->devices,
                                 [&](const Device& device) { return is_or_belongs_to(device, trim(id)); });
    };
    return std::ranges::any_of(fleet.pools_of(pod.node), has_it) ||
           std::ranges::any_of(fleet.plugin_pools_of(pod.node), has_it);
  };
  return !pod.visible_devices.empty() && pod.device_paths.empty() &&
         std::ranges::all_of(pod.visible_devices, [&](const api::VisibleDevices& each) {
           return opens_no_card(each) || std::ranges::all_of(split(each.value, ','), is_known);
         });
}

bool has_claimed_a_gpu(const Fleet& fleet, const api::Pod& pod) {
  return std::ranges::any_of(pod.claims, [&](const api::PodClaim& named) {
    const api::Claim* claim = find_in(fleet.claims(), api::ObjectRef{pod.meta.ns, named.name});
    return claim && std::ranges::any_of(claim->allocations,
                                        [](const api::Allocation& each) { return is_accelerator(each.device.pool); });
  });
}

/// The ways in which a pod may use a vendor's card, other than through a claim or by the card's ID. `vendor` is null if
/// it is unknown.
std::vector<DeviceUse> possible_uses_by(const Fleet& fleet, const api::Pod& pod, const Vendor* vendor) {
  const std::vector<PluginRequest> requests = plugin_requests_of(pod);
  // A pod that asks for its own GPUs needs the runtime class for those, and its other resources are most likely NICs.
  const bool has_its_own = has_claimed_a_gpu(fleet, pod) || std::ranges::any_of(requests, &PluginRequest::vendor);
  std::vector<DeviceUse> uses;
  for (const PluginRequest& request : requests) {
    if (vendor && request.vendor == vendor) uses.push_back(use_by(pod, UseKind::DevicePlugin, request.text()));
    if (!has_its_own && !vendors::is_other_resource(request.resource))
      uses.push_back(use_by(pod, UseKind::UnknownResource, request.text()));
  }
  if (!vendor || lists_cards_by_id(fleet, pod)) return uses;
  for (std::string& way : direct_access_of(pod, *vendor, has_its_own ? vendors::Names{} : vendor->runtime_classes))
    uses.push_back(use_by(pod, UseKind::DirectAccess, std::move(way)));
  return uses;
}

/// The requests to device plugins that may be for the card of this device behind a plugin, and that no device shows.
std::vector<DeviceUse> unreported_uses_of(const Fleet& fleet, const Device& device) {
  const Vendor* vendor = vendor_of(device.key.pool);
  std::vector<PluginRequest> requests = uncounted_requests_on(fleet, device.node, vendor);
  for (const Pool* pool : fleet.plugin_pools_of(device.node)) {
    if (vendor_of(pool->key) != vendor || device.is_anonymous()) continue;
    const PluginUsage usage(fleet, *pool);
    std::ranges::copy(usage.is_named() ? usage.unreported_requests() : usage.requests(), std::back_inserter(requests));
  }
  std::vector<DeviceUse> uses;
  for (const PluginRequest& request : requests)
    uses.emplace_back(use_by(*request.pod, UseKind::DevicePlugin, request.text())).device = device.key;
  return uses;
}

/// On a node that offers its cards twice: the pods that have this card through DRA, where `selected` lacks that device.
std::vector<DeviceUse> uses_through_dra_of(const Fleet& fleet, const Device& device, std::span<const Device> selected) {
  std::vector<DeviceUse> uses;
  for (const Pool* pool : fleet.pools_of(device.node)) {
    if (vendor_of(pool->key) != vendor_of(device.key.pool) || device.is_anonymous()) continue;
    for (const api::DeviceKey& key : fleet.claimed_in(pool->key)) {
      if (!equals_ignoring_case(pool->find(key.name)->card(), device.card()) || find_by(selected, key, &Device::key))
        continue;
      for (const ClaimUse& claim_use : users_of(fleet, key)) {
        if (claim_use.pod)
          uses.emplace_back(use_by(*claim_use.pod, UseKind::DirectAccess, "claim " + claim_use.claim->meta.name))
              .device = device.key;
      }
    }
  }
  return uses;
}

/// Collects the uses on one node that matter to a drain with these rules.
class NodeUses {
 public:
  NodeUses(const Fleet& fleet, const std::string& node, const api::NodeDrainRules& rules)
      : fleet_(fleet), node_(node), rules_(rules) {}

  std::vector<DeviceUse> collect() && {
    for (const ClaimUse& claim_use : users_on(fleet_, node_)) {
      // The node's live pods follow below, and a claim for the fabric may have pods on other nodes too.
      const api::Pod* pod = claim_use.pod;
      if (!pod || pod->node.empty() || (pod->node == node_ && pod->phase == api::Phase::Finished)) add_claim(claim_use);
    }
    for (const api::Pod* pod : live_pods_on(fleet_, node_)) {
      add_claims(*pod);
      add_requests(*pod);
      add_direct_access(*pod);
    }
    return std::move(uses_);
  }

 private:
  void add_claim(const ClaimUse& claim_use) {
    DeviceUse use = use_by(claim_use);
    const std::string& driver = use.device.pool.driver;
    if (!is_drained_driver(rules_, driver)) {
      if (!is_accelerator(use.device.pool) || !concerns_drain(vendors::vendor_of_driver(driver))) return;
      use.kind = UseKind::LeftOut;
      use.what += " of driver " + driver;
    }
    uses_.push_back(std::move(use));
  }

  /// Starting from the pod also finds the claims that have not been read yet, and claims for devices that serve many
  /// nodes.
  void add_claims(const api::Pod& pod) {
    for (const api::PodClaim& named : pod.claims) {
      const api::Claim* claim = find_in(fleet_.claims(), api::ObjectRef{pod.meta.ns, named.name});
      if (!claim || claim->allocations.empty()) {
        uses_.push_back(
            use_by(pod, UseKind::Claim,
                   named.name.empty() ? "a claim from template " + named.from_template : "claim " + named.name));
        continue;
      }
      for (const api::Allocation& allocation : claim->allocations) add_claim({claim, &allocation, pod.meta.name, &pod});
    }
  }

  void add_requests(const api::Pod& pod) {
    for (const PluginRequest& request : plugin_requests_of(pod)) {
      if (is_drained_resource(rules_, request.resource)) {
        uses_.push_back(use_by(pod, UseKind::DevicePlugin, request.text()));
      } else if (request.vendor && (!rules_.resources.empty() || concerns_drain(request.vendor))) {
        uses_.push_back(use_by(pod, UseKind::LeftOut, request.text()));
      } else if (!request.vendor && !vendors::is_other_resource(request.resource)) {
        uses_.push_back(use_by(pod, UseKind::UnknownResource, request.text()));
      }
    }
  }

  void add_direct_access(const api::Pod& pod) {
    const vendors::Names given(rules_.runtime_classes.begin(), rules_.runtime_classes.end());
    for (const Vendor& vendor : vendors::all()) {
      if (!concerns_drain(&vendor)) continue;
      for (std::string& way : direct_access_of(pod, vendor, given.empty() ? vendor.runtime_classes : given))
        uses_.push_back(use_by(pod, UseKind::DirectAccess, std::move(way)));
    }
  }

  [[nodiscard]] bool is_named(const Vendor& vendor) const {
    return std::ranges::any_of(vendor.drivers,
                               [&](const vendors::Driver& each) { return is_drained_driver(rules_, each.name); });
  }

  /// Another vendor's GPUs are no concern of the drain, unless the drivers that it names have nothing on this node.
  [[nodiscard]] bool concerns_drain(const Vendor* vendor) const {
    if (vendor && is_named(*vendor)) return true;
    const api::Node* node = find_in(fleet_.nodes(), node_);
    const auto is_drained = [&](const auto& offer) { return is_drained_resource(rules_, offer.first); };
    const auto is_drained_pool = [&](const Pool* pool) { return is_drained_driver(rules_, pool->key.driver); };
    return std::ranges::none_of(fleet_.pools_near(node_), is_drained_pool) &&
           (!node || std::ranges::none_of(node->extended_capacity, is_drained));
  }

  const Fleet& fleet_;
  const std::string& node_;
  const api::NodeDrainRules& rules_;
  std::vector<DeviceUse> uses_;
};

}  // namespace

std::vector<DeviceUse> claim_uses_of(const Fleet& fleet, const api::DeviceKey& device) {
  std::vector<DeviceUse> uses;
  for (const ClaimUse& claim_use : users_of(fleet, device)) uses.push_back(use_by(claim_use));
  return uses;
}

std::vector<DeviceUse> uses_of(const Fleet& fleet, const Device& device) {
  if (!device.key.pool.is_device_plugin()) return claim_uses_of(fleet, device.key);
  return PluginUsage(fleet, fleet.pools().at(device.key.pool)).uses_of(device);
}

std::vector<api::ContainerUse> containers_using(const DeviceUse& use, const Device& device) {
  if (use.claim) return containers_of(use);
  std::vector<api::ContainerUse> containers;
  for (const api::PluginUse& each : use.pod->plugin_uses) {
    const bool has_it =
        !device.reported || contains(device.reported->holders, api::PluginHolder{use.pod->meta.uid, each.container});
    if (has_it && each.resource == device.key.pool.driver) containers.push_back({each.container, each.role});
  }
  return containers;
}

std::vector<DeviceUse> unclaimed_uses_of(const Fleet& fleet, std::span<const Device> devices) {
  std::map<std::pair<std::string, std::string>, std::vector<const Device*>> by_node_and_driver;
  for (const Device& device : devices) {
    if (!device.node.empty() && is_accelerator(device.key.pool))
      by_node_and_driver[{device.node, device.key.pool.driver}].push_back(&device);
  }
  std::vector<DeviceUse> uses;
  for (const auto& [place, there] : by_node_and_driver) {
    const api::DeviceKey& first = there.front()->key;
    for (const api::Pod* pod : live_pods_on(fleet, place.first)) {
      if (auto by_id = use_by_id(*pod, there)) uses.push_back(*std::move(by_id));
      for (DeviceUse& use : possible_uses_by(fleet, *pod, vendor_of(first.pool))) {
        use.device = first;
        if (use.kind != UseKind::DevicePlugin || !first.pool.is_device_plugin()) uses.push_back(std::move(use));
      }
    }
    if (!first.pool.is_device_plugin()) continue;
    std::ranges::move(unreported_uses_of(fleet, *there.front()), std::back_inserter(uses));
    for (const Device* device : there)
      std::ranges::move(uses_through_dra_of(fleet, *device, devices), std::back_inserter(uses));
  }
  return uses;
}

const api::Pod* pod_naming_the_card_of(const Fleet& fleet, const Device& device) {
  const std::vector<const api::Pod*> pods = fleet.non_dra_gpu_pods_on(device.node);
  const auto* found =
      find_by(pods, true, [&](const api::Pod* pod) { return use_by_id(*pod, std::array{&device}).has_value(); });
  return found ? *found : nullptr;
}

std::vector<DeviceUse> other_plugins_uses_beside(const Fleet& fleet, std::span<const Device> devices) {
  std::set<const Vendor*> covered;
  for (const Device& device : devices) {
    if (device.key.pool.is_device_plugin()) covered.insert(vendor_of(device.key.pool));
  }
  std::vector<DeviceUse> uses;
  for (const PluginRequest& request : plugin_gpu_requests_on(fleet, devices.front().node)) {
    if (!covered.contains(request.vendor))
      uses.emplace_back(use_by(*request.pod, UseKind::DevicePlugin, request.text())).device = devices.front().key;
  }
  return uses;
}

std::vector<DeviceUse> uses_on(const Fleet& fleet, const std::string& node, const api::NodeDrainRules& rules) {
  return NodeUses(fleet, node, rules).collect();
}

std::vector<ClaimUse> users_on(const Fleet& fleet, const std::string& node) {
  std::vector<ClaimUse> uses;
  for (const Pool* pool : fleet.pools_near(node)) {
    for (const api::DeviceKey& key : fleet.claimed_in(pool->key)) {
      const bool is_here = pool->find(key.name)->node == node;
      std::ranges::copy_if(users_of(fleet, key), std::back_inserter(uses),
                           [&](const ClaimUse& claim_use) { return is_here || claim_use.claim->node == node; });
    }
  }
  return uses;
}

bool may_have_direct_access(const api::Pod& pod) {
  return std::ranges::any_of(vendors::all(), [&](const Vendor& vendor) {
    return !direct_access_of(pod, vendor, vendor.runtime_classes).empty();
  });
}

}  // namespace dray::fleet
