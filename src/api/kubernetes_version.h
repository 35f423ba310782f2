#pragma once

// Every difference between Kubernetes versions that dray acts on. No other file compares version numbers.

#include <cstddef>
#include <optional>
#include <string>

namespace dray::api {

class KubernetesVersion {
 public:
  /// 34 for Kubernetes 1.34. Without a number, as for files that give none, the latest version that dray knows.
  constexpr explicit KubernetesVersion(std::optional<int> minor) : minor_(minor.value_or(latest_minor)) {}

  /// "1.34"
  [[nodiscard]] std::string text() const { return "1." + std::to_string(minor_); }

  // The API server:

  /// Whether the API has fields for device taints. A feature gate may still switch them off.
  [[nodiscard]] constexpr bool may_have_device_taints() const { return minor_ >= 33; }
  [[nodiscard]] constexpr std::size_t most_taints_per_device() const { return minor_ >= 35 ? 16 : 4; }
  /// Whether a slice may hold fewer devices once any of them has a taint.
  [[nodiscard]] constexpr bool has_smaller_tainted_slices() const { return minor_ >= 35; }

  // DeviceTaintRules:

  /// Whether a rule can select by a class or by CEL.
  [[nodiscard]] constexpr bool rules_have_cel() const { return minor_ < 35; }
  /// Whether a rule without a selector evicts. It blocks new pods in every version.
  [[nodiscard]] constexpr bool rules_evict_without_selector() const { return minor_ < 35; }
  /// Whether a rule also applies to an allocated device that no slice lists any more.
  [[nodiscard]] constexpr bool rules_reach_unpublished_devices() const { return minor_ >= 35; }
  /// Whether the scheduler ignores the rules that the server has, unless it has the gate DRADeviceTaintRules.
  [[nodiscard]] constexpr bool scheduler_needs_gate_for_rules() const { return minor_ == 35 || minor_ == 36; }

  /// Whether a rule may hold a class or CEL that an upgrade to 1.35 drops, after which it selects more devices.
  [[nodiscard]] constexpr bool rules_widen_on_upgrade() const { return may_have_device_taints() && rules_have_cel(); }

  // Bugs in the eviction of pods from tainted devices:

  /// Whether a NoExecute taint of a driver or a rule evicts even the pods that tolerate it.
  [[nodiscard]] constexpr bool eviction_ignores_tolerations() const { return minor_ == 33 || minor_ == 34; }
  /// Whether a toleration prevents eviction only if it names the effect NoExecute.
  [[nodiscard]] constexpr bool eviction_needs_toleration_effect() const { return minor_ >= 35; }
  /// Whether pods that have their device through an extended resource are never evicted.
  [[nodiscard]] constexpr bool eviction_misses_extended_resources() const { return minor_ >= 34; }

  // The scheduler's allocator:

  /// Whether it passes over a pool that is incomplete or has invalid counters, as if the pool were not there.
  [[nodiscard]] constexpr bool skips_broken_pools() const { return minor_ >= 35; }
  /// Whether a repeated counter set, or a consumed counter that no slice offers, makes a pool invalid.
  [[nodiscard]] constexpr bool validates_counters() const { return minor_ >= 35; }
  /// Whether a device that a request gets with admin access is taken for the other requests of the same pod.
  [[nodiscard]] constexpr bool admin_access_takes_device() const { return minor_ >= 34; }
  /// Whether a request for several devices can get several shares of the same shareable device.
  [[nodiscard]] constexpr bool request_may_repeat_shared_device() const { return minor_ < 36; }
  /// Whether each share of a device that one pod gets consumes the device's counters again.
  [[nodiscard]] constexpr bool charges_counters_for_each_share() const { return minor_ < 35; }
  /// Whether it remembers that a device of which only shares are allocated has consumed its counters.
  [[nodiscard]] constexpr bool remembers_counters_of_shared_devices() const { return minor_ >= 36; }
  /// Whether it looks for a request's next device only after the previous one, instead of from the start.
  [[nodiscard]] constexpr bool resumes_after_previous_device() const { return minor_ >= 36; }

  // Bugs in the scheduler's allocator:

  /// Whether a request with allocationMode All succeeds on a node that has no matching device.
  [[nodiscard]] constexpr bool mode_all_accepts_no_devices() const { return minor_ <= 32; }
  /// Whether allocationMode All works only in the first alternative of firstAvailable.
  [[nodiscard]] constexpr bool mode_all_fails_in_later_alternative() const { return minor_ >= 33 && minor_ <= 35; }
  /// Whether allocationMode All on devices with shared counters may crash the scheduler. Fixed in 1.35.6 and 1.36.2.
  [[nodiscard]] constexpr bool mode_all_may_crash_on_counters() const { return minor_ == 35 || minor_ == 36; }
  /// Whether distinctAttribute compares the addresses of values, so that any two devices count as distinct.
  [[nodiscard]] constexpr bool distinct_attribute_ignores_values() const { return minor_ == 34; }
  /// Whether distinctAttribute compares a device only with the latest device of each request, not with all.
  [[nodiscard]] constexpr bool distinct_attribute_checks_only_latest() const { return minor_ >= 35; }
  /// Whether the nth device of a request is also turned down when the nth device of its slice lacks the capacity.
  [[nodiscard]] constexpr bool checks_capacity_of_wrong_device() const { return minor_ == 34; }
  /// Whether a device that is turned down for a taint keeps its shared counters booked for the rest of the search.
  [[nodiscard]] constexpr bool leaks_counters_of_tainted_devices() const { return minor_ >= 33; }

 private:
  static constexpr int latest_minor = 36;

  int minor_;
};

}  // namespace dray::api
