#include "scheduler/node_index.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"

namespace dray::scheduler {
namespace {

/// A device plugin may serve an extended resource, and some schedulers meet allocationMode All with nothing.
bool may_need_no_device(const RequestInfo& request) {
  return !request.claim->extended_resource.empty() || request.is_mode_all() || request.count() == 0;
}

}  // namespace

NodeIndex::NodeIndex(const Snapshot& snapshot) {
  for (const DeviceInfo& device : snapshot.devices()) {
    if (device.pool->is_invalid()) in_invalid_pools_.push_back(&device);
  }
}

std::vector<std::size_t> NodeIndex::places_for(std::span<const Alternatives> requests) const {
  if (requests.empty() || std::ranges::any_of(requests | std::views::join, may_need_no_device)) return all_places();
  std::vector<const DeviceInfo*> devices = in_invalid_pools_;
  for (const RequestInfo& request : requests | std::views::join)
    devices.insert(devices.end(), request.devices.candidates.begin(), request.devices.candidates.end());

  std::vector<std::size_t> places;
  for (const DeviceInfo* device : devices) {
    if (device->node_name().empty()) return all_places();
    const std::size_t* place = find_in(places_by_name_, std::string_view(device->node_name()));
    if (place && (places.empty() || places.back() != *place)) places.push_back(*place);
  }
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  return places;
}

std::vector<std::size_t> NodeIndex::all_places() const {
  std::vector<std::size_t> places(size_);
  std::ranges::copy(std::views::iota(std::size_t{0}, size_), places.begin());
  return places;
}

}  // namespace dray::scheduler
