#include "plan/drain/selection_matcher.h"

#include <ranges>

namespace dray::plan {

SelectionMatcher::SelectionMatcher(const fleet::Fleet& fleet, const fleet::Selection& selection)
    : matcher_(fleet, devices_) {
  for (const fleet::Device& device : selection | std::views::values | std::views::join) {
    if (device.key.pool.is_device_plugin()) continue;
    has_undescribed_device_ |= !device.effective;
    if (!device.effective) continue;
    indexes_.push_back(devices_.size());
    devices_.push_back({.key = device.key, .spec = device.effective.get(), .index = indexes_.back()});
  }
}

bool SelectionMatcher::could_meet(const api::DeviceRequest& request) {
  if (has_undescribed_device_) return true;
  std::vector key{request.device_class};
  for (const api::CelSelector& selector : request.selectors) key.push_back(selector.expression);
  const auto [answer, is_new] = answers_.try_emplace(std::move(key));
  if (is_new) answer->second = matcher_.has_candidate_among(request, indexes_);
  return answer->second;
}

}  // namespace dray::plan
