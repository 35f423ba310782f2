#pragma once

// A pod that a drain lets finish is told its deadline: by an annotation, which it can read through the downward API,
// and by an event.

#include <map>
#include <optional>
#include <string>

#include "plan/drain/drain.h"

namespace dray::plan {

struct Notice {
  Time deadline;
  /// Why the pod must leave, to follow "because".
  std::string cause;
  bool operator==(const Notice&) const = default;
};

using Notices = std::map<api::ObjectRef, Notice>;

/// `cause_for` takes a Holder.
template <class CauseFor>
[[nodiscard]] Notices notices_of(const Drain& drain, CauseFor cause_for) {
  Notices notices;
  for (const Holder& holder : drain.holders) {
    if (holder.may_run_until) notices[{holder.ns, holder.pod}] = {*holder.may_run_until, cause_for(holder)};
  }
  return notices;
}

struct NoticePlan {
  api::SetPodDeadline write;
  /// To be recorded once the write has succeeded.
  api::Event event;
};

/// Gives the pod this notice or, with null, takes its notice back. Nothing if the pod knows already, or is ending.
[[nodiscard]] std::optional<NoticePlan> plan_notice(const api::Pod& pod, const Notice* notice, Time now);

}  // namespace dray::plan
