#include "scheduler/requests.h"

#include "base/lookup.h"

namespace dray::scheduler {
namespace {

RequestInfo match_request(const PendingClaim& claim, const api::DeviceRequest& spec, const Snapshot& snapshot) {
  RequestInfo request{.claim = &claim, .spec = &spec, .devices = snapshot.matcher().match(spec)};
  for (const api::Constraint& constraint : claim.constraints) {
    const auto& names = constraint.requests;
    if (names.empty() || contains(names, spec.name) || contains(names, spec.main_name()))
      request.constraints.push_back(&constraint);
  }
  for (const DeviceInfo* device : request.devices.candidates) {
    if (!request.matches(*device) || (spec.capacity.empty() && !device->spec->shareable)) continue;
    auto share = fleet::share_of(*device->spec, spec.capacity);
    if (!share) {
      request.devices.by_index[device->index] = DeviceMatch::TooSmall;
    } else if (device->spec->shareable) {
      request.shares.emplace(device, *std::move(share));
    }
  }
  return request;
}

}  // namespace

std::string RequestInfo::label() const {
  return claim->extended_resource.empty() ? fmt::format("{}, request {}", claim->label, spec->name) : claim->label;
}

std::vector<Alternatives> match_requests(std::span<const PendingClaim> claims, const Snapshot& snapshot) {
  std::vector<Alternatives> requests;
  for (const PendingClaim& claim : claims) {
    for (const api::DeviceRequest& spec : claim.requests) {
      const bool starts_request =
          &spec == claim.requests.data() || requests.back().back().spec->main_name() != spec.main_name();
      if (starts_request) requests.emplace_back();
      requests.back().push_back(match_request(claim, spec, snapshot));
    }
  }
  return requests;
}

std::string selector_error_on(const RequestInfo& request, const DeviceInfo& device, const fleet::Fleet& fleet) {
  const Result<bool> passed =
      device.passes(fleet, {.device_class = request.spec->device_class, .selectors = request.spec->selectors});
  return passed ? "" : fmt::format("{}: {}", device.key.short_text(), passed.error().message);
}

NodeInfo NodeInfo::of(const api::Node& node, const Snapshot& snapshot, std::span<const Alternatives> requests) {
  NodeInfo info{snapshot.devices_in(snapshot.reach_of(node)), &snapshot, &node};
  for (const Alternatives& alternatives : requests) {
    const Quantity* from_plugin = find_in(node.allocatable, alternatives.front().claim->extended_resource);
    if (!from_plugin || *from_plugin == Quantity()) info.requests.push_back(&alternatives);
  }
  return info;
}

std::size_t NodeInfo::count_matching(const RequestInfo& request) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(devices, [&](const DeviceInfo* device) { return request.matches(*device); }));
}

}  // namespace dray::scheduler
