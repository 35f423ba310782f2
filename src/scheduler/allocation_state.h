#pragma once

// The rules by which the scheduler's allocator gives one more device to a request.

#include <cstdint>
#include <map>
#include <vector>

#include "scheduler/requests.h"

namespace dray::scheduler {

/// One device given to one request.
struct Assignment {
  const RequestInfo* request;
  const DeviceInfo* device;
};

/// The rules to leave out, for asking what would have to change before a pod fits.
struct Ignore {
  /// Also lets in the devices that an overlay hides, and the pools that the scheduler skips.
  bool taints = false;
  /// Takes every device for free, with all of its capacity and counters.
  bool allocations = false;
  bool constraints = false;
  /// A distinctAttribute then only has to be present on each device.
  bool distinct_values = false;
};

/// Why the allocator turns down a device that matches a request.
enum class Rejection : std::uint8_t { None, InUse, Capacity, Counters, Tainted, Constraint };

/// The devices that one pod has been given so far on one node.
class AllocationState {
 public:
  explicit AllocationState(const NodeInfo& node, Ignore ignore = {});

  /// Whether the scheduler knows of the device: no overlay hides it, and its pool is not skipped.
  [[nodiscard]] bool is_visible(const DeviceInfo& device) const;

  /// The first of the scheduler's checks that the assignment fails. The device must match the request.
  [[nodiscard]] Rejection rejection_of(Assignment assignment) const;
  [[nodiscard]] bool is_in_use(Assignment assignment) const;
  [[nodiscard]] bool has_capacity(const DeviceInfo& device, const api::Entries<Quantity>& share) const;
  /// Null if the assignment keeps all of its request's constraints.
  [[nodiscard]] const api::Constraint* violated_constraint(Assignment assignment) const;

  /// The devices that a request with allocationMode All must get.
  [[nodiscard]] std::vector<const DeviceInfo*> all_devices_for(const RequestInfo& request) const;

  /// Whether the request may get this same device once more.
  [[nodiscard]] bool may_repeat(Assignment assignment) const;
  /// Whether `more` devices would take the request's claim past most_devices_per_claim.
  [[nodiscard]] bool exceeds_claim_limit(const RequestInfo& request, std::size_t more) const;

  void add(Assignment assignment);
  void remove_last();
  [[nodiscard]] const std::vector<Assignment>& assignments() const { return assignments_; }

  // For replaying the scheduler's bugs: where it turns a device down halfway, it keeps what it has booked by then.
  void leak_counters(const DeviceInfo& device);
  void leak_assignment(Assignment assignment);

 private:
  /// Whether giving out the device now takes from the shared counters. Only a device's first share does, as a rule.
  [[nodiscard]] bool consumes_counters(const DeviceInfo& device) const;
  [[nodiscard]] fleet::Counters& counters_of(const DeviceInfo& device) const;
  [[nodiscard]] bool satisfies(Assignment assignment, const api::Constraint& constraint) const;
  /// Looks at the leaked assignments too.
  template <class Predicate>
  [[nodiscard]] bool any_assignment(Predicate predicate) const;

  const NodeInfo& node_;
  Ignore ignore_;
  std::vector<Assignment> assignments_;
  std::vector<Assignment> leaked_;
  /// A pool's counters are copied here when they are first needed.
  mutable std::map<const PoolInfo*, fleet::Counters> counters_;
};

/// The attribute that a constraint compares; null if the device lacks it.
[[nodiscard]] const api::Attribute* constrained_value(const DeviceInfo& device, const api::Constraint& constraint);

}  // namespace dray::scheduler
