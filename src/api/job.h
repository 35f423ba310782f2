#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/kind.h"
#include "api/meta.h"
#include "api/workload.h"

namespace dray::api {

/// One rule of a Job's podFailurePolicy.
struct FailureRule {
  enum class Action : std::uint8_t { Ignore, Count, FailIndex, FailJob };
  struct ExitCodes {
    /// The operator is NotIn.
    bool are_excluded = false;
    std::vector<std::int64_t> values;
  };

  Action action = Action::Count;
  /// The rule matches a pod whose condition DisruptionTarget is true.
  bool on_disruption = false;
  std::optional<ExitCodes> on_exit_codes;
};

/// The parts of a Job that decide what the eviction of one of its pods costs.
struct Job {
  static constexpr Kind kind = Kind::Job;
  Meta meta;
  /// Nothing if only the limit for each index applies.
  std::optional<std::int64_t> backoff_limit;
  std::optional<std::int64_t> backoff_limit_per_index;
  std::vector<FailureRule> failure_rules;
  std::int64_t failed = 0;
  /// The UIDs of failed pods that are about to be added to `failed`.
  std::vector<std::string> uncounted_failures;
  /// The Job has succeeded or failed, or is suspended, so the loss of a pod no longer matters to it.
  bool is_over = false;
  /// The pods that it is to run. Null in the controller, which has no use for that.
  std::shared_ptr<const Workload> workload;
};

}  // namespace dray::api
