#include "scheduler/gpu_nodes.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "vendors/vendors.h"

namespace dray::scheduler {
namespace {

/// Vendors name their nodes' labels and taints after their resource, as in nvidia.com/gpu.present.
bool is_gpu_key(std::string_view key) {
  return std::ranges::any_of(vendors::all(), [&](const vendors::Vendor& vendor) {
    return key == vendor.count_label || contains(vendor.model_labels, key) ||
           (!vendor.resources.empty() && key.starts_with(vendor.resources.front()));
  });
}

/// Node Feature Discovery and the vendors' operators mark a node with "true", and some mark the others with "false".
bool is_gpu_label(const std::pair<std::string, std::string>& label) {
  const auto& [key, value] = label;
  const bool is_pci_label = key.starts_with("feature.node.kubernetes.io/pci-") &&
                            (key.ends_with("10de.present") || key.ends_with("1002.present"));
  return is_pci_label || key.ends_with("/gpu.present") || key.ends_with("/amd-gpu") ? value == "true" : is_gpu_key(key);
}

bool shows_sign_of_gpu(const api::Node& node) {
  return std::ranges::any_of(node.meta.labels, is_gpu_label) ||
         std::ranges::any_of(node.taints, is_gpu_key, &api::Taint::key) ||
         !std::ranges::all_of(node.extended_capacity | std::views::keys, vendors::is_other_resource);
}

}  // namespace

bool lacks_gpu_nodes(const fleet::Fleet& fleet) {
  const auto has_accelerators = [](const api::PoolKey& pool) {
    return vendors::driver_named(pool.driver).is_accelerator;
  };
  return !fleet.nodes().empty() && std::ranges::none_of(fleet.pools() | std::views::keys, has_accelerators) &&
         std::ranges::none_of(fleet.nodes() | std::views::values, shows_sign_of_gpu);
}

}  // namespace dray::scheduler
