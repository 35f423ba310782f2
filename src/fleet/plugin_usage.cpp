#include "fleet/plugin_usage.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"
#include "fleet/plugin_reports.h"

namespace dray::fleet {
namespace {

bool holds(const api::Pod& pod, const Device& device) {
  return device.reported && find_by(device.reported->holders, pod.meta.uid, &api::PluginHolder::pod_uid);
}

}  // namespace

PluginUsage::PluginUsage(const Fleet& fleet, const Pool& pool)
    : fleet_(fleet), pool_(pool), requests_(plugin_gpu_requests_on(fleet, pool.node)) {
  const std::string& resource = pool.key.driver;
  if (std::ranges::any_of(pool.devices, [](const Device& device) { return device.reported != nullptr; }))
    report_ = fleet.plugin_report_of(pool.node);
  if (const api::Node* node = find_in(fleet.nodes(), pool.node)) {
    capacity_ = count_in(node->extended_capacity, resource);
    allocatable_ = node->allocatable.empty() ? capacity_ : count_in(node->allocatable, resource);
  }
  std::erase_if(requests_, [&](const PluginRequest& request) { return request.resource != resource; });
  for (const PluginRequest& request : requests_) requested_ += request.gpus();
}

std::vector<DeviceUse> PluginUsage::uses_of(const Device& device) const {
  std::vector<DeviceUse> uses;
  std::size_t laid_out = 0;
  for (const PluginRequest& request : requests_) {
    const bool is_its_turn = device.ordinal >= laid_out && device.ordinal < laid_out + request.gpus();
    laid_out += request.gpus();
    if (report_ ? !holds(*request.pod, device) : !device.is_anonymous() || !is_its_turn) continue;
    uses.push_back({{.pod_name = request.pod->meta.name, .pod = request.pod},
                    report_ ? UseKind::PluginDevice : UseKind::DevicePlugin,
                    device.key,
                    request.text()});
  }
  return uses;
}

std::vector<PluginRequest> PluginUsage::unreported_requests() const {
  std::vector<PluginRequest> unreported;
  if (!report_) return unreported;
  std::ranges::copy_if(requests_, std::back_inserter(unreported), [&](const PluginRequest& request) {
    return std::ranges::none_of(pool_.devices, [&](const Device& device) { return holds(*request.pod, device); });
  });
  return unreported;
}

std::string PluginUsage::why_unavailable(const Device& device) const {
  if (!device.published) return "its device plugin does not list it";
  if (device.reported && device.reported->withheld && device.reported->healthy) return "dray's agent withholds it";
  if (allocatable_ == 0)
    return fmt::format("its node has no allocatable {}: the device plugin is down, or calls all unhealthy",
                       pool_.key.driver);
  if (report_ ? !device.reported || !device.reported->healthy : device.ordinal >= allocatable_)
    return "its device plugin calls it unhealthy";
  if (!report_) return "";
  // The scheduler goes by counts alone, so it may leave devices unused that kubelet would hand out.
  const auto earlier = std::ranges::count_if(pool_.devices, [&](const Device& other) {
    return other.key.name < device.key.name && other.reported && other.reported->is_offered() && !is_held(other);
  });
  return requested_ + static_cast<std::size_t>(earlier) < allocatable_ ? "" : why_no_room();
}

std::string PluginUsage::why_no_room() const {
  if (const auto unreported = unreported_requests(); !unreported.empty())
    return fmt::format("pod {} is about to get some of the node's devices", unreported.front().pod->meta.ref().text());
  const auto is_held_but_not_offered = [&](const Device& device) {
    return is_held(device) && !device.reported->is_offered();
  };
  if (const Device* busy = find_by(pool_.devices, true, is_held_but_not_offered))
    return fmt::format("the scheduler counts the pod on {}, which is out of service, against the other devices",
                       busy->key.name);
  return fmt::format("its node shows only {} allocatable {}", allocatable_, pool_.key.driver);
}

std::string PluginUsage::why_use_unknown() const {
  const vendors::Vendor* vendor = vendor_of(pool_.key);
  const auto overlaps = [&](const std::string& resource) {
    return vendors::fits_any(resource, vendor->overlapping_resources);
  };
  if (!vendor->overlapping_resources.empty()) {
    for (const PluginRequest& other : plugin_gpu_requests_on(fleet_, pool_.node, vendor)) {
      if (other.resource != pool_.key.driver && (overlaps(other.resource) || overlaps(pool_.key.driver)))
        return fmt::format("pod {} has {}, on the same cards", other.pod->meta.ref().text(), other.text());
    }
  }
  for (const Pool* other : fleet_.pools_of(pool_.node)) {
    if (vendor_of(other->key) == vendor && is_accelerator(other->key) && !fleet_.claimed_in(other->key).empty())
      return fmt::format("claims hold devices of driver {} on its node, and one may be this card", other->key.driver);
  }
  if (!report_) return "";
  const std::string stale = why_stale(fleet_, *report_);
  for (const PluginRequest& request : unreported_requests()) {
    if (stale.empty() && request.pod->phase == api::Phase::Pending) continue;
    return fmt::format("the agent has not said which devices pod {} has{}", request.pod->meta.ref().text(),
                       stale.empty() ? "" : "; the node's report is stale, since " + stale);
  }
  if (stale.empty() || allocatable_ == 0 || allocatable_ == count_offered(*report_, pool_.key.driver)) return "";
  return "the node's report is stale, since " + stale;
}

std::size_t PluginUsage::unhealthy() const { return capacity_ - std::min(capacity_, allocatable_ + withheld()); }

std::size_t PluginUsage::withheld() const {
  return static_cast<std::size_t>(std::ranges::count_if(pool_.devices, [](const Device& device) {
    return device.reported && device.reported->withheld && device.reported->healthy;
  }));
}

bool PluginUsage::is_held(const Device& device) const {
  return std::ranges::any_of(requests_, [&](const PluginRequest& request) { return holds(*request.pod, device); });
}

}  // namespace dray::fleet
