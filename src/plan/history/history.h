#pragma once

#include <optional>
#include <string>

#include "api/write.h"
#include "plan/history/sources.h"

namespace dray::plan {

struct HistoryPlan {
  std::optional<api::Write> write;
  /// Whether the write changes the entry of a fault or a repair, on which further repairs may depend.
  bool is_urgent = false;
  /// When an entry is dropped for its age.
  std::optional<Time> revisit;
};

/// Brings the CardHistory of this name in line with the cluster as it is now. An entry whose source is gone ends now,
/// unless that source is only unreadable or of a forbidden kind.
[[nodiscard]] HistoryPlan plan_history(const fleet::Fleet& fleet, const HistorySources& sources,
                                       const std::string& name, Time now);

}  // namespace dray::plan
