#include "scheduler/prediction.h"

#include <algorithm>

#include "base/lookup.h"
#include "scheduler/replay.h"

namespace dray::scheduler {
namespace {

/// Four slices have 24 orders.
constexpr std::size_t most_slices_to_reorder = 4;

constexpr std::string_view depends_on_order =
    "the answer depends on the order in which the scheduler reads the ResourceSlices";

bool may_abort_at(const NodeInfo& node, const DeviceInfo& device) {
  return device.pool->is_invalid() ||
         node.any_request([&](const RequestInfo& request) { return request.fails_on(device); });
}

bool may_abort_at_any_device(const NodeInfo& node) {
  return std::ranges::any_of(node.devices, [&](const DeviceInfo* device) { return may_abort_at(node, *device); });
}

bool order_matters(const NodeInfo& node) {
  const bool has_constraints = node.any_request([](const RequestInfo& each) { return !each.constraints.empty(); });
  const bool asks_for_capacity = node.any_request([](const RequestInfo& each) { return !each.spec->capacity.empty(); });
  if (node.version().checks_capacity_of_wrong_device() && (node.snapshot->has_shareable_devices() || asks_for_capacity))
    return true;
  if (has_constraints && node.any_request(&RequestInfo::is_mode_all)) return true;
  const auto may_leak_counters = [&](const DeviceInfo* device) {
    return !device->counter_draws.empty() && (has_constraints || !device->taints.empty() || device->spec->shareable) &&
           node.any_request_matches(*device);
  };
  return may_abort_at_any_device(node) || std::ranges::any_of(node.devices, may_leak_counters);
}

/// Whether a scheduler that compares a device only with the latest one of each request could allocate devices that
/// violate a distinctAttribute.
bool may_violate_distinct_attribute(const NodeInfo& node, SearchBudget& budget) {
  const bool has_unchecked_pairs = node.any_request([](const RequestInfo& request) {
    const bool is_many = request.is_mode_all() || request.count() > (request.claim->requests.size() == 1 ? 2 : 1);
    return is_many && std::ranges::any_of(request.constraints, &api::Constraint::distinct);
  });
  return node.version().distinct_attribute_checks_only_latest() && has_unchecked_pairs &&
         search(node, {.distinct_values = true}, budget).fit != Fit::No;
}

std::vector<const api::Slice*> slices_that_matter(const NodeInfo& node) {
  std::vector<const api::Slice*> slices;
  for (const DeviceInfo* device : node.devices) {
    if (device->hidden_by_overlay || contains(slices, device->slice)) continue;
    if (node.any_request_matches(*device) || may_abort_at(node, *device)) slices.push_back(device->slice);
  }
  return slices;
}

/// The node with only the devices of these slices, in their order.
NodeInfo with_slice_order(NodeInfo node, const std::vector<const api::Slice*>& slices) {
  std::erase_if(node.devices, [&](const DeviceInfo* device) {
    return device->hidden_by_overlay || !contains(slices, device->slice);
  });
  std::ranges::stable_sort(node.devices, {},
                           [&](const DeviceInfo* device) { return std::ranges::find(slices, device->slice); });
  return node;
}

/// Every outcome that cannot be ruled out. `best_case` is what an exhaustive search finds.
Prediction uncertain(const NodeInfo& node, Fit best_case, std::string_view why) {
  Prediction prediction{.outcomes = {Fit::No}, .uncertainty = fmt::format("on node {}, {}", node.name(), why)};
  if (best_case != Fit::No) prediction.outcomes.insert(Fit::Yes);
  const auto is_constrained_all = [](const RequestInfo& each) {
    return each.is_mode_all() && !each.constraints.empty();
  };
  if (may_abort_at_any_device(node) || node.any_request(is_constrained_all)) prediction.outcomes.insert(Fit::Aborts);
  return prediction;
}

}  // namespace

Prediction predict(const NodeInfo& node, SearchBudget& budget) {
  const Fit best_case = search(node, {}, budget).fit;
  if (best_case == Fit::No) {
    if (may_violate_distinct_attribute(node, budget))
      return uncertain(node, Fit::Yes, "the answer depends on how strictly the scheduler enforces distinctAttribute");
    // Only an error, or a bug in allocationMode All, can lead to anything else than a plain No.
    if (!node.any_request(&RequestInfo::is_mode_all) && !may_abort_at_any_device(node)) return {.outcomes = {Fit::No}};
  }

  std::vector<const api::Slice*> slices = slices_that_matter(node);
  const bool try_every_order = order_matters(node);
  if (try_every_order && slices.size() > most_slices_to_reorder) return uncertain(node, best_case, depends_on_order);
  const auto by_name = [](const api::Slice* slice) { return std::string_view(slice->meta.name); };
  std::ranges::sort(slices, {}, by_name);

  Prediction prediction;
  for (bool has_next_order = true; has_next_order;) {
    const ReplayResult replay = replay_allocator(with_slice_order(node, slices), budget);
    if (replay.fit == Fit::OutOfBudget)
      return uncertain(node, best_case, "there are too many combinations of devices to try");
    prediction.outcomes.insert(replay.fit);
    if (replay.fit == Fit::Yes) prediction.assignments = replay.assignments;
    if (replay.fit == Fit::Aborts || (replay.fit == Fit::No && best_case == Fit::Yes)) {
      prediction.obstacle = replay.obstacle.value_or(
          Obstacle{Cause::Constraint, "a distinctAttribute keeps the claim from getting two shares of the same device",
                   "drop the constraint, or ask for fewer devices"});
    }
    has_next_order = try_every_order && std::ranges::next_permutation(slices, {}, by_name).found;
  }
  if (prediction.outcomes.size() > 1)
    prediction.uncertainty = fmt::format("on node {}, {}", node.name(), depends_on_order);
  return prediction;
}

}  // namespace dray::scheduler
