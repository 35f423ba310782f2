#include "cli/cluster/pod_notices.h"

#include "cli/output/console.h"
#include "kube/read.h"
#include "kube/write.h"
#include "os/clock.h"

namespace dray::cli {
namespace {

bool has_a_notice(const api::Object& pod) {
  return api::meta_of(pod).annotations.contains(api::keys::eviction_deadline);
}

}  // namespace

bool send_notice(const Cluster& cluster, const api::Pod& pod, const plan::Notice* notice) {
  const auto plan = plan::plan_notice(pod, notice, os::now());
  if (!plan) return true;
  const Result<> written = cluster.perform(plan->write, DryRun::None);
  if (failed_with(written, Fault::Conflict)) return false;
  if (written) {
    record_event(cluster, plan->event);
  } else if (written.error().fault != Fault::NotFound) {
    warn(written.error().message);
  }
  return true;
}

void withdraw_notices(const Cluster& cluster, const std::string& node) {
  for (bool is_done = false; !is_done;) {
    const auto listed =
        kube::list(cluster.client(), {.kind = api::Kind::Pod, .only = {.node = node}, .keep = has_a_notice});
    if (!listed) return warn("pods may still have a deadline in their annotations: " + listed.error().message);
    is_done = true;
    for (const api::Object& object : listed->objects) {
      if (const auto* pod = std::get_if<api::Pod>(&object)) is_done &= send_notice(cluster, *pod, nullptr);
    }
  }
}

void record_event(const Cluster& cluster, const api::Event& event) {
  const Result<> recorded = kube::record(cluster.client(), event, {});
  if (failed_with(recorded, Fault::Forbidden)) return warn("the pods get no events, since you may not create any");
  if (!recorded) warn("cannot record an event: " + recorded.error().message);
}

}  // namespace dray::cli
