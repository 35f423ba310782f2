#include "plan/drain/notices.h"

namespace dray::plan {

std::optional<NoticePlan> plan_notice(const api::Pod& pod, const Notice* notice, Time now) {
  const std::string deadline = notice ? format_time(notice->deadline) : "";
  const bool is_ending = pod.meta.deleting || pod.phase == api::Phase::Finished;
  if (is_ending || pod.meta.annotation(api::keys::eviction_deadline) == deadline) return std::nullopt;

  NoticePlan plan{.write = {.pod = pod.meta},
                  .event = {.about = pod.meta.ref(),
                            .about_uid = pod.meta.uid,
                            .reason = "EvictionDeadlineRemoved",
                            .message = "No drain waits for this pod to finish any more",
                            .time = now}};
  if (!notice) return plan;
  plan.write.deadline = notice->deadline;
  plan.event.warning = true;
  plan.event.reason = "EvictionDeadline";
  plan.event.message = fmt::format("Must finish by {}, because {}", deadline, notice->cause);
  return plan;
}

}  // namespace dray::plan
