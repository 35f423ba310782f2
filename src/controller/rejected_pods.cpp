#include "controller/rejected_pods.h"

#include "base/lookup.h"
#include "plan/recovery/rejected_pods.h"

namespace dray::controller {
namespace {

constexpr Duration deletion_retry = std::chrono::seconds(10);
constexpr telemetry::Counter deleted_pods_counter{"dray_rejected_pods_deleted_total",
                                                  "Pods that kubelet had rejected, and that were then deleted."};

}  // namespace

RejectedPodController::RejectedPodController(const Runtime& runtime)
    : KeyedController(
          runtime, {.echo_timeout = deletion_retry, .first_retry = deletion_retry, .longest_retry = deletion_retry}) {
  runtime.metrics.add(deleted_pods_counter, {}, 0);
}

void RejectedPodController::enqueue(const Changes& changes) { queue().add(changes.objects.rejected); }

Actions RejectedPodController::reconcile(const api::ObjectRef& ref, Time now) {
  const api::Pod* pod = find_in(state().fleet.pods(), ref);
  if (!pod || !plan::is_disposable(*pod)) return {};
  return {.writes = {api::Remove{api::Kind::Pod, pod->meta}},
          .priority = Priority::Background,
          .events = {{.about = ref,
                      .about_uid = pod->meta.uid,
                      .reason = "RejectedPodDeleted",
                      .message = "Deleted, since kubelet had failed it with UnexpectedAdmissionError",
                      .time = now}},
          .on_success = [this] { runtime().metrics.add(deleted_pods_counter, {}); }};
}

}  // namespace dray::controller
