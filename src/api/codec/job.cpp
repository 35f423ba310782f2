#include <algorithm>
#include <array>

#include "api/codec/codec.h"
#include "base/lookup.h"
#include "base/text.h"

namespace dray::api {
namespace {

constexpr std::int64_t default_backoff_limit = 6;

FailureRule read_failure_rule(const Field& field) {
  constexpr std::array<std::string_view, 4> actions{"Ignore", "Count", "FailIndex", "FailJob"};
  const auto is_disruption = [](const Field& pattern) {
    return pattern["type"].view() == "DisruptionTarget" && (!pattern["status"] || is_true(pattern));
  };
  // An action that a later Kubernetes adds is read as FailJob, the most costly one.
  FailureRule rule{
      .action = enum_named<FailureRule::Action>(actions, field["action"].view()).value_or(FailureRule::Action::FailJob),
      .on_disruption = std::ranges::any_of(field["onPodConditions"].items(), is_disruption)};
  if (const Field codes = field["onExitCodes"]) {
    rule.on_exit_codes = {.are_excluded = codes["operator"].view() == "NotIn",
                          .values = codes["values"].list([](const Field& code) { return code.integer(); })};
  }
  return rule;
}

}  // namespace

Job read_job(const Field& root) {
  const Field spec = root["spec"];
  const auto workload = std::make_shared<const Workload>(read_workload(Kind::Job, root));
  Job job{.meta = workload->meta,
          .failure_rules = spec["podFailurePolicy"]["rules"].list(read_failure_rule),
          .failed = root["status"]["failed"].integer(),
          .uncounted_failures = root["status"]["uncountedTerminatedPods"]["failed"].texts(),
          .is_over = workload->state != Workload::State::Active,
          .workload = workload};
  job.meta.labels = {};
  if (const Field limit = spec["backoffLimitPerIndex"]) job.backoff_limit_per_index = limit.integer();
  if (spec["backoffLimit"] || !job.backoff_limit_per_index)
    job.backoff_limit = spec["backoffLimit"].integer(default_backoff_limit);
  return job;
}

}  // namespace dray::api
