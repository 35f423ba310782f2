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
  if (report_) match_holders();
  why_use_unknown_ = find_unknown_use();
}

void PluginUsage::match_holders() {
  std::set<std::string_view> living;
  for (const PluginRequest& request : requests_) living.insert(request.pod->meta.uid);
  std::set<std::string_view> reported;
  for (const Device& device : pool_.devices) {
    if (!device.reported) continue;
    bool is_held = false;
    for (const api::PluginHolder& holder : device.reported->holders) {
      reported.insert(holder.pod_uid);
      is_held = is_held || living.contains(holder.pod_uid);
    }
    if (is_held && !device.reported->is_offered()) held_out_of_service_ = &device;
    // The scheduler goes by counts alone, so it may leave devices unused that kubelet would hand out.
    if (!is_held && device.reported->is_offered() && requested_ + within_count_.size() < allocatable_)
      within_count_.insert(device.reported.get());
  }
  std::ranges::copy_if(requests_, std::back_inserter(unreported_),
                       [&](const PluginRequest& request) { return !reported.contains(request.pod->meta.uid); });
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

std::string PluginUsage::why_unavailable(const Device& device) const {
  if (!device.published) return "its device plugin does not list it";
  if (device.reported && device.reported->withheld && device.reported->healthy) return "dray's agent withholds it";
  if (allocatable_ == 0)
    return fmt::format("its node has no allocatable {}: the device plugin is down, or calls all unhealthy",
                       pool_.key.driver);
  if (report_ ? !device.reported || !device.reported->healthy : device.ordinal >= allocatable_)
    return "its device plugin calls it unhealthy";
  return !report_ || within_count_.contains(device.reported.get()) ? "" : why_no_room();
}

std::string PluginUsage::why_no_room() const {
  if (!unreported_.empty())
    return fmt::format("pod {} is about to get some of the node's devices", unreported_.front().pod->meta.ref().text());
  if (held_out_of_service_)
    return fmt::format("the scheduler counts the pod on {}, which is out of service, against the other devices",
                       held_out_of_service_->key.name);
  return fmt::format("its node shows only {} allocatable {}", allocatable_, pool_.key.driver);
}

std::string PluginUsage::find_unknown_use() const {
  const vendors::Vendor* vendor = vendor_of(pool_.key);
  if (const auto uncounted = uncounted_requests_on(fleet_, pool_.node, vendor); !uncounted.empty())
    return fmt::format("pod {} has {}, on one of the node's cards", uncounted.front().pod->meta.ref().text(),
                       uncounted.front().text());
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
  for (const PluginRequest& request : unreported_) {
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

}  // namespace dray::fleet
