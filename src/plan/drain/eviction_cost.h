#pragma once

// What the eviction of a pod costs beyond that pod: its Job's retries, and the rest of its gang.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "fleet/fleet.h"

namespace dray::plan {

enum class JobOutcome : std::uint8_t {
  /// The pod has no Job, or one that is over.
  None,
  /// The Job's podFailurePolicy does not count the eviction.
  Ignored,
  UsesRetry,
  /// The Job has not been read.
  Unknown,
  /// The pod's index is not run again, so the Job fails in the end.
  FailsIndex,
  FailsJob,
};

inline constexpr std::array<std::string_view, 6> job_outcome_names{"None",    "Ignored",    "UsesRetry",
                                                                   "Unknown", "FailsIndex", "FailsJob"};
[[nodiscard]] inline std::string_view name_of(JobOutcome outcome) {
  return job_outcome_names.at(std::to_underlying(outcome));
}

struct EvictionCost {
  std::optional<fleet::Gang> gang;
  /// The rest of the gang.
  std::size_t other_pods = 0;
  std::size_t other_gpus = 0;
  std::string job;
  JobOutcome outcome = JobOutcome::None;
  /// The Job's retries before the eviction; nothing if they do not matter or are not known.
  std::optional<std::int64_t> retries_left;
  /// "evicting it fails Job/train, which has no retries left"
  std::string consequence;

  [[nodiscard]] bool needs_force() const {
    return outcome == JobOutcome::Unknown || outcome == JobOutcome::FailsIndex || outcome == JobOutcome::FailsJob;
  }
  /// The consequence and the gang; empty if the pod stands alone.
  [[nodiscard]] std::string text() const;
};

class EvictionCosts {
 public:
  /// The pods in `leaving` use up their Job's retries together, along with the pods that other drains are evicting.
  explicit EvictionCosts(const fleet::Fleet& fleet, std::set<const api::Pod*> leaving = {})
      : fleet_(fleet), leaving_(std::move(leaving)) {}

  [[nodiscard]] EvictionCost of(const api::Pod& pod);

 private:
  struct GangCount {
    std::size_t pods = 0;
    std::size_t gpus = 0;
    /// By Job: the terminating pods that the Job has not counted as failed yet, and the pods that drains will evict.
    api::Named<std::int64_t> uncounted;
    api::Named<std::set<const api::Pod*>> drained;
  };

  [[nodiscard]] const GangCount& count_of(const fleet::Gang& gang);
  [[nodiscard]] bool is_drained(const api::Pod& pod) const;

  const fleet::Fleet& fleet_;
  std::set<const api::Pod*> leaving_;
  std::map<fleet::Gang, GangCount> counts_;
};

}  // namespace dray::plan
