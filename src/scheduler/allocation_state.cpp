#include "scheduler/allocation_state.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::scheduler {
namespace {

/// A single value counts as a list of one.
std::vector<api::Scalar> items_of(const api::Attribute& attribute) {
  using Items = std::vector<api::Scalar>;
  return std::visit(
      Match{[](const api::ScalarList& list) { return *list.items; }, [](const api::UnknownFields&) { return Items{}; },
            [](const auto& scalar) { return Items{scalar}; }},
      attribute);
}

}  // namespace

const api::Attribute* constrained_value(const DeviceInfo& device, const api::Constraint& constraint) {
  return fleet::find_entry(*device.spec->attributes, device.key.pool.driver, constraint.attribute);
}

AllocationState::AllocationState(const NodeInfo& node, Ignore ignore) : node_(node), ignore_(ignore) {
  if (node.version().distinct_attribute_ignores_values()) ignore_.distinct_values = true;
}

template <class Predicate>
bool AllocationState::any_assignment(Predicate predicate) const {
  return std::ranges::any_of(assignments_, predicate) || std::ranges::any_of(leaked_, predicate);
}

bool AllocationState::is_visible(const DeviceInfo& device) const {
  return ignore_.taints || (!device.hidden_by_overlay && !node_.snapshot->skips(*device.pool));
}

bool AllocationState::is_in_use(Assignment assignment) const {
  const bool admin = assignment.request->spec->admin_access;
  if (!admin && assignment.device->allocated_whole && !ignore_.allocations) return true;
  if (assignment.device->spec->shareable) return false;
  const bool admin_takes_device = node_.version().admin_access_takes_device();
  return any_assignment([&](Assignment earlier) {
    if (earlier.device != assignment.device) return false;
    if (admin) return admin_takes_device && earlier.request->claim == assignment.request->claim;
    return admin_takes_device || !earlier.request->spec->admin_access;
  });
}

bool AllocationState::has_capacity(const DeviceInfo& device, const api::Entries<Quantity>& share) const {
  if (!device.spec->shareable) return true;
  return std::ranges::all_of(share, [&](const auto& entry) {
    const auto& [name, amount] = entry;
    Quantity::Nanos left =
        (ignore_.allocations ? device.spec->capacity->at(name).value : device.capacity_left.at(name)).nanos();
    for (const Assignment& earlier : assignments_) {
      if (earlier.device == &device) left -= earlier.request->shares.at(&device).at(name).nanos();
    }
    return amount.nanos() <= left;
  });
}

bool AllocationState::consumes_counters(const DeviceInfo& device) const {
  if (device.counter_draws.empty()) return false;
  if (!device.spec->shareable || node_.version().charges_counters_for_each_share()) return true;
  const bool consumed_by_others =
      node_.version().remembers_counters_of_shared_devices() && device.is_occupied && !ignore_.allocations;
  return !consumed_by_others && !find_by(assignments_, &device, &Assignment::device);
}

fleet::Counters& AllocationState::counters_of(const DeviceInfo& device) const {
  const PoolInfo& pool = *device.pool;
  return counters_.try_emplace(&pool, ignore_.allocations ? pool.idle_counters : pool.counters).first->second;
}

bool AllocationState::satisfies(Assignment assignment, const api::Constraint& constraint) const {
  if (ignore_.constraints) return true;
  const api::Attribute* value = constrained_value(*assignment.device, constraint);
  if (!value) return false;
  if (constraint.distinct && ignore_.distinct_values) return true;
  const auto is_acceptable = [&](const api::Scalar& item) {
    return !any_assignment([&](Assignment earlier) {
      return contains(earlier.request->constraints, &constraint) &&
             contains(items_of(*constrained_value(*earlier.device, constraint)), item) == constraint.distinct;
    });
  };
  const auto items = items_of(*value);
  return constraint.distinct ? std::ranges::all_of(items, is_acceptable) : std::ranges::any_of(items, is_acceptable);
}

Rejection AllocationState::rejection_of(Assignment assignment) const {
  const auto& [request, device] = assignment;
  if (is_in_use(assignment)) return Rejection::InUse;
  if (device->spec->shareable && !has_capacity(*device, request->shares.at(device))) return Rejection::Capacity;
  if (consumes_counters(*device) && !counters_of(*device).cover(device->counter_draws)) return Rejection::Counters;
  if (!ignore_.taints && !device->untolerated_taints(*request->spec).empty()) return Rejection::Tainted;
  return violated_constraint(assignment) ? Rejection::Constraint : Rejection::None;
}

const api::Constraint* AllocationState::violated_constraint(Assignment assignment) const {
  for (const api::Constraint* constraint : assignment.request->constraints) {
    if (!satisfies(assignment, *constraint)) return constraint;
  }
  return nullptr;
}

std::vector<const DeviceInfo*> AllocationState::all_devices_for(const RequestInfo& request) const {
  const AllocationState at_start(node_, ignore_);
  std::vector<const DeviceInfo*> all;
  std::ranges::copy_if(node_.devices, std::back_inserter(all), [&](const DeviceInfo* device) {
    return is_visible(*device) && request.matches(*device) &&
           (!device->spec->shareable || at_start.has_capacity(*device, request.shares.at(device)));
  });
  return all;
}

bool AllocationState::may_repeat(Assignment assignment) const {
  if (assignment.device->spec->shareable) return node_.version().request_may_repeat_shared_device();
  return assignment.request->spec->admin_access && !node_.version().admin_access_takes_device();
}

bool AllocationState::exceeds_claim_limit(const RequestInfo& request, std::size_t more) const {
  const auto so_far =
      std::ranges::count(assignments_, request.claim, [](Assignment earlier) { return earlier.request->claim; });
  return static_cast<std::size_t>(so_far) + more > most_devices_per_claim;
}

void AllocationState::add(Assignment assignment) {
  const DeviceInfo& device = *assignment.device;
  if (consumes_counters(device)) counters_of(device).take(device.counter_draws);
  assignments_.push_back(assignment);
}

void AllocationState::remove_last() {
  const DeviceInfo& device = *assignments_.back().device;
  assignments_.pop_back();
  if (consumes_counters(device)) counters_of(device).give_back(device.counter_draws);
}

void AllocationState::leak_counters(const DeviceInfo& device) {
  if (consumes_counters(device)) counters_of(device).take(device.counter_draws);
}

void AllocationState::leak_assignment(Assignment assignment) {
  leak_counters(*assignment.device);
  const auto same = [&](Assignment earlier) {
    return earlier.device == assignment.device && earlier.request == assignment.request;
  };
  if (std::ranges::none_of(leaked_, same)) leaked_.push_back(assignment);
}

}  // namespace dray::scheduler
