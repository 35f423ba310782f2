// Which objects a Fleet has a use for, and which parts of them.

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "fleet/device_uses.h"
#include "fleet/fleet.h"

namespace dray::fleet {
namespace {

bool is_relevant(const api::Pod& pod) {
  const bool asks_for_devices =
      !pod.claims.empty() || std::ranges::any_of(pod.requests | std::views::keys, api::is_extended_resource);
  return asks_for_devices || pod.meta.labels.contains(api::keys::restart_guard) ||
         pod.meta.labels.contains(api::keys::agent) ||
         (pod.phase != api::Phase::Finished && (gang_of(pod) || may_have_direct_access(pod)));
}

}  // namespace

bool is_relevant(const api::Object& object) {
  return std::visit(
      Match{[](const api::Pod& pod) { return is_relevant(pod); }, [](const api::Job& job) { return !job.is_over; },
            [](const api::VolumeClaim& claim) { return !claim.selected_node.empty(); },
            [](const api::Workload& workload) { return workload.pod_template && is_relevant(*workload.pod_template); },
            [](const auto&) { return true; }},
      object);
}

bool is_relevant_to_upgrades(const api::Object& object) {
  if (const auto* revision = std::get_if<api::Revision>(&object)) return !revision->template_digest.empty();
  const auto* pod = std::get_if<api::Pod>(&object);
  const bool may_matter = pod && (api::daemon_set_of(*pod) || pod->can_finish || !pod->runtime_class.empty());
  return is_relevant(object) || (may_matter && !pod->node.empty() && pod->phase != api::Phase::Finished);
}

void drop_scheduling_details(api::Object& object) {
  if (auto* job = std::get_if<api::Job>(&object)) job->workload.reset();
  auto* pod = std::get_if<api::Pod>(&object);
  if (!pod) return;
  pod->startup.reset();
  api::keep_if(pod->requests, [](const auto& request) { return api::is_extended_resource(request.first); });
  // Every pod has two of these. The node taints that dray asks about are NoSchedule.
  std::erase_if(pod->tolerations, [](const api::Toleration& each) { return each.effect == api::Effect::NoExecute; });
  pod->tolerations.shrink_to_fit();
}

}  // namespace dray::fleet
