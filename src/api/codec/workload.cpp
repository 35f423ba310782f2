#include <algorithm>

#include "api/codec/codec.h"
#include "base/lookup.h"

namespace dray::api {
namespace {

std::size_t count_or_one(const Field& field) { return field ? field.count() : 1; }

std::size_t pods_wanted_by_job(const Field& root) {
  const std::size_t parallelism = count_or_one(root["spec"]["parallelism"]);
  const std::size_t succeeded = root["status"]["succeeded"].count();
  // A Job without a number of completions starts no more pods once one has succeeded.
  if (!root["spec"]["completions"]) return succeeded == 0 ? parallelism : root["status"]["active"].count();
  const std::size_t completions = root["spec"]["completions"].count();
  return std::min(parallelism, completions - std::min(completions, succeeded));
}

Workload::State state_of(const Field& root) {
  const auto holds = [&](std::string_view type) { return is_true(condition_of(root, type)); };
  if (holds("Complete") || holds("SuccessCriteriaMet")) return Workload::State::Succeeded;
  if (holds("Failed") || holds("FailureTarget")) return Workload::State::Failed;
  return root["spec"]["suspend"].flag() || root["spec"]["paused"].flag() ? Workload::State::Suspended
                                                                         : Workload::State::Active;
}

}  // namespace

Workload read_workload(Kind kind, const Field& root) {
  const Field spec = root["spec"];
  Workload workload{.kind = kind,
                    .meta = read_meta(root),
                    .state = state_of(root),
                    .wanted = kind == Kind::Job ? pods_wanted_by_job(root) : count_or_one(spec["replicas"]),
                    .starts_in_order = kind == Kind::StatefulSet && spec["podManagementPolicy"].view() != "Parallel"};
  if (const Field failure = condition_of(root, "ReplicaFailure"); is_true(failure))
    workload.creation_failure = failure["message"].text();
  if (spec["template"]["spec"])
    workload.pod_template = std::make_shared<const Pod>(read_pod_template(spec["template"], workload.meta));
  return workload;
}

Quota read_quota(const Field& root) {
  const Field spec = root["spec"];
  return {.meta = read_meta(root),
          .hard = spec["hard"].map(read_quantity),
          .used = root["status"]["used"].map(read_quantity),
          .has_scopes = !spec["scopes"].items().empty() || !spec["scopeSelector"]["matchExpressions"].items().empty()};
}

Warning read_warning(const Field& root) {
  const Field about = root["involvedObject"];
  Warning warning{.meta = read_meta(root),
                  .about = about["name"].text(),
                  .about_uid = about["uid"].text(),
                  .reason = root["reason"].text(),
                  .message = root["message"].loose_text(),
                  .last_seen = std::max({root["lastTimestamp"].time(), root["eventTime"].time(),
                                         root["series"]["lastObservedTime"].time()})};
  if (root["type"].view() == "Warning")
    warning.about_kind = kind_named(about["apiVersion"].view(), about["kind"].view());
  return warning;
}

}  // namespace dray::api
