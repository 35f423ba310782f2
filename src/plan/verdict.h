#pragma once

#include <string>
#include <string_view>

#include "api/condition.h"

namespace dray::plan {

/// A condition, before it has a type and a time.
struct Verdict {
  bool holds = false;
  std::string_view reason;
  std::string message;
};

/// Keeps the time of the stored condition unless the verdict has flipped.
[[nodiscard]] api::Condition condition(std::string_view type, const Verdict& verdict, const api::Meta& meta,
                                       const api::Report& stored, Time now);

/// For SelectorError, from how many devices fail and how the first does.
[[nodiscard]] Verdict selector_verdict(std::size_t failures, std::string_view first);

/// Whether two statuses agree on all but counts and messages.
[[nodiscard]] bool same_verdicts(const api::Report& a, const api::Report& b);

}  // namespace dray::plan
