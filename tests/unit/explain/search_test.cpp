#include "scheduler/search.h"

#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

/// Tries every way to give each device to one request or none.
bool can_be_met(const std::vector<api::Device>& devices, const scheduler::PendingClaim& claim,
                std::vector<std::size_t>& owners) {
  const auto& requests = claim.requests;
  if (owners.size() < devices.size()) {
    for (owners.push_back(0); owners.back() <= requests.size(); ++owners.back()) {
      if (can_be_met(devices, claim, owners)) return true;
    }
    owners.pop_back();
    return false;
  }
  std::vector<std::int64_t> counts(requests.size());
  std::set<std::int64_t> groups;
  Quantity drawn;
  for (std::size_t at = 0; at < devices.size(); ++at) {
    if (owners[at] == requests.size()) continue;
    if (!requests[owners[at]].selectors.empty() && !std::get<bool>(devices[at].attributes->at("fast"))) return false;
    ++counts[owners[at]];
    groups.insert(std::get<std::int64_t>(devices[at].attributes->at("numa")));
    for (const api::CounterSet& set : *devices[at].consumes) drawn = drawn + set.counters.at("memory").value;
  }
  return std::ranges::equal(counts, requests, {}, {}, &api::DeviceRequest::count) &&
         (claim.constraints.empty() || groups.size() == 1) && drawn <= must(Quantity::parse("4"));
}

RC_GTEST_PROP(Search, FindsDevicesExactlyWhenBruteForceDoes, ()) {
  api::Slice published = slice("n1", gpus("n1", 1 + pick(6)));
  published.spec.shared_counters = {memory_counter("card", "4")};
  for (api::Device& device : published.spec.devices) {
    device.attributes = {{"numa", std::int64_t{pick(2)}}, {"fast", pick(2) == 0}};
    if (pick(3) == 0) device = consuming(device, "card", std::to_string(1 + pick(4)));
  }
  std::array claims{scheduler::PendingClaim{}};
  for (int left = 1 + pick(3); left > 0; --left) {
    auto& request = claims[0].requests.emplace_back(
        api::DeviceRequest{.name = std::to_string(left), .device_class = "gpu", .count = 1 + pick(2)});
    if (pick(2) == 0) request.selectors = by_cel("g.fast").filter.selectors;
  }
  if (pick(2) == 0) claims[0].constraints = {{.attribute = "gpu.example.com/numa"}};

  World world;
  world.put(published, api::DeviceClass{{.name = "gpu"}});
  const scheduler::Snapshot snapshot(world.fleet, {}, world.now);
  const auto requests = scheduler::match_requests(claims, snapshot);
  const api::Node n1 = node("n1");
  scheduler::SearchBudget search_budget;
  std::vector<std::size_t> owners;
  const bool found =
      scheduler::search(scheduler::NodeInfo::of(n1, snapshot, requests), {}, search_budget).fit == scheduler::Fit::Yes;
  RC_ASSERT(found == can_be_met(published.spec.devices, claims[0], owners));
}

}  // namespace
}  // namespace dray::test
