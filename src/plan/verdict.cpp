#include "plan/verdict.h"

#include <algorithm>

#include "base/text.h"

namespace dray::plan {

api::Condition condition(std::string_view type, const Verdict& verdict, const api::Meta& meta,
                         const api::Report& stored, Time now) {
  const api::Condition* before = stored.condition(type);
  return {.type = std::string(type),
          .holds = verdict.holds,
          .reason = std::string(verdict.reason),
          .message = verdict.message,
          .since = before && before->since && before->holds == verdict.holds ? before->since : whole_seconds(now),
          .observed_generation = meta.generation};
}

Verdict selector_verdict(std::size_t failures, std::string_view first) {
  if (failures == 0) return {false, "NoErrors", ""};
  return {true, "EvaluationFailed",
          fmt::format("the selector fails on {}, such as {}", counted(failures, "device"), first)};
}

bool same_verdicts(const api::Report& a, const api::Report& b) {
  const auto same = [](const api::Condition& x, const api::Condition& y) {
    return x.holds == y.holds && x.reason == y.reason;
  };
  return a.observed_generation == b.observed_generation && std::ranges::equal(a.conditions, b.conditions, same);
}

}  // namespace dray::plan
