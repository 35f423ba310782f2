#include "controller/notices.h"

#include "base/lookup.h"

namespace dray::controller {

/// Finds the notices of drains that were called off while no controller ran.
void NoticeController::enqueue(const Changes& changes) {
  for (const std::string& node : changes.objects.nodes) {
    for (const api::Pod* pod : state().fleet.pods_on(node)) {
      if (pod->meta.annotations.contains(api::keys::eviction_deadline)) queue().add(pod->meta.ref());
    }
  }
}

void NoticeController::request(const api::ObjectId& drain, plan::Notices notices) {
  if (const plan::Notices* before = find_in(notices_by_drain_, drain)) {
    for (const auto& [pod, notice] : *before) queue().add(pod);
  }
  notices_by_drain_.erase(drain);
  for (const auto& [pod, notice] : notices) queue().add(pod);
  if (!notices.empty()) notices_by_drain_.emplace(drain, std::move(notices));
}

Actions NoticeController::reconcile(const api::ObjectRef& ref, Time now) {
  const plan::Notice* earliest = nullptr;
  for (const auto& [drain, notices] : notices_by_drain_) {
    const plan::Notice* notice = find_in(notices, ref);
    if (notice && (!earliest || notice->deadline < earliest->deadline)) earliest = notice;
  }
  const api::Pod* pod = find_in(state().fleet.pods(), ref);
  const auto plan = pod ? plan::plan_notice(*pod, earliest, now) : std::nullopt;
  if (!plan) return {};
  return {.writes = {plan->write}, .priority = Priority::Background, .events = {plan->event}};
}

}  // namespace dray::controller
