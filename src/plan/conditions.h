#pragma once

#include <string>
#include <string_view>

#include "api/condition.h"

namespace dray::plan {

/// A condition, before it has a type and a time.
struct ConditionValue {
  bool holds = false;
  std::string_view reason;
  std::string message;
};

/// Makes a condition. Its transition time is that of the stored condition, unless `holds` has changed.
[[nodiscard]] api::Condition condition(std::string_view type, const ConditionValue& value, const api::Meta& meta,
                                       const api::CommonStatus& stored, Time now);

/// The value of a stored condition.
[[nodiscard]] inline ConditionValue value_of(const api::Condition& condition) {
  return {condition.holds, condition.reason, condition.message};
}

/// The value of the condition SelectorError, given how many devices the selector fails on and the first error.
[[nodiscard]] ConditionValue selector_error_value(std::size_t failures, std::string_view first);

/// Whether two statuses agree on all but counts and messages.
[[nodiscard]] bool same_conditions(const api::CommonStatus& a, const api::CommonStatus& b);

}  // namespace dray::plan
