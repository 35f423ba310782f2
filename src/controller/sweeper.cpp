#include "controller/sweeper.h"

#include "controller/instruments.h"
#include "plan/restart.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

constexpr Duration between_attempts = std::chrono::seconds(10);

}  // namespace

Sweeper::Sweeper(Outlet outlet) : outlet_(outlet) { outlet_.metrics.add(swept_counter, {}, 0); }

void Sweeper::notice(const fleet::Fleet& fleet, const fleet::Changes& changes) {
  for (const api::ObjectRef& ref : changes.rejected) {
    const api::Pod* pod = find_in(fleet.pods(), ref);
    if (pod && plan::is_disposable(*pod)) {
      dead_.try_emplace(ref);
    } else {
      dead_.erase(ref);
    }
  }
}

std::optional<Time> Sweeper::act(const fleet::Fleet& fleet, Time now) {
  std::optional<Time> next;
  for (auto& [ref, due] : dead_) {
    if (due <= now) {
      due = Time::max();
      const api::Meta& pod = fleet.pods().at(ref).meta;
      const api::Event event{.about = ref,
                             .about_uid = pod.uid,
                             .reason = "RejectedPodDeleted",
                             .message = "Deleted, since kubelet had failed it with UnexpectedAdmissionError",
                             .time = now};
      const auto then = [this, event](const Result<>& result) {
        if (Time* again = find_in(dead_, event.about)) *again = kube::now() + between_attempts;
        if (!result) return log::warn("{}", result.error().message);
        outlet_.metrics.add(swept_counter, {});
        outlet_.announce(event);
      };
      outlet_.write({plan::Remove{api::Kind::Pod, pod}}, then, Priority::Announce);
    }
    keep_earliest(next, due);
  }
  return next;
}

}  // namespace dray::controller
