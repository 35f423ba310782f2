#include "plan/conditions.h"

#include <algorithm>

#include "base/text.h"

namespace dray::plan {

api::Condition condition(std::string_view type, const ConditionValue& value, const api::Meta& meta,
                         const api::CommonStatus& stored, Time now) {
  const api::Condition* before = stored.condition(type);
  return {.type = std::string(type),
          .holds = value.holds,
          .reason = std::string(value.reason),
          .message = value.message,
          .since = before && before->since && before->holds == value.holds ? before->since : whole_seconds(now),
          .observed_generation = meta.generation};
}

ConditionValue selector_error_value(std::size_t failures, std::string_view first) {
  if (failures == 0) return {false, "NoErrors", ""};
  return {true, "EvaluationFailed",
          fmt::format("the selector fails on {}, such as {}", counted(failures, "device"), first)};
}

bool same_conditions(const api::CommonStatus& a, const api::CommonStatus& b) {
  const auto same = [](const api::Condition& x, const api::Condition& y) {
    return x.holds == y.holds && x.reason == y.reason;
  };
  return a.observed_generation == b.observed_generation && std::ranges::equal(a.conditions, b.conditions, same);
}

}  // namespace dray::plan
