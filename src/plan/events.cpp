#include "plan/events.h"

#include "base/lookup.h"

namespace dray::plan {
namespace {

bool deserves_event(const api::Condition& condition, const api::Condition* before) {
  if (condition.type == api::conditions::ready) return false;  // It only sums up the others.
  const bool changed = !before || before->holds != condition.holds || before->reason != condition.reason;
  if (condition.type == api::conditions::enforced) {
    return changed && condition.reason != api::conditions::pending && condition.reason != api::conditions::over_limit;
  }
  return changed && condition.holds;
}

template <class Resource>
std::vector<api::Event> condition_events(const Resource& resource, const api::CommonStatus& status, Time now) {
  std::vector<api::Event> events;
  for (const api::Condition& condition : status.conditions) {
    if (!deserves_event(condition, resource.status.condition(condition.type))) continue;
    const bool is_normal =
        contains(std::array{"Rule", "Overlay", "Withheld", "Expired", "Preview", "Planned"}, condition.reason) ||
        condition.type == api::conditions::drained;
    events.push_back({.about_kind = Resource::kind,
                      .about = resource.meta.ref(),
                      .about_uid = resource.meta.uid,
                      .warning = !is_normal,
                      .reason = condition.holds ? condition.type : condition.reason,
                      .message = condition.message,
                      .time = now});
  }
  return events;
}

}  // namespace

std::string eviction_cause(const fleet::Fleet& fleet, const api::DeviceTaint& taint, const api::DeviceKey& key) {
  const fleet::Pool* pool = find_in(fleet.pools(), key.pool);
  const fleet::Device* device = pool ? pool->find(key.name) : nullptr;
  const std::string id = device && !device->card().empty() ? fmt::format(" ({})", device->card()) : "";
  return fmt::format("device {}{} has taint {} from DeviceTaint {}{}{}", key.text(), id, taint.spec.taint.text(),
                     taint.meta.name, taint.spec.reason.empty() ? "" : ": ", taint.spec.reason);
}

std::vector<api::Event> events_for(const api::Patch& patch, const api::PatchStatus& status, Time now) {
  return condition_events(patch, status, now);
}

std::vector<api::Event> events_for(const fleet::Fleet& fleet, const api::DeviceTaint& taint,
                                   const api::DeviceTaintStatus& status, Time now) {
  std::vector<api::Event> events = condition_events(taint, status, now);
  for (const api::HolderStatus& holder : status.pods) {
    const api::HolderStatus* before = find_by(taint.status.pods, holder.text(), &api::HolderStatus::text);
    const api::Pod* pod = find_in(fleet.pods(), api::ObjectRef{.ns = holder.ns, .name = holder.pod});
    if (!pod || !api::is_obstacle(holder.hold) || (before && before->hold == holder.hold)) continue;
    events.push_back({.about = pod->meta.ref(),
                      .about_uid = pod->meta.uid,
                      .warning = true,
                      .reason = "DeviceDrainBlocked",
                      .message = fmt::format("Cannot be evicted yet: {}. It must leave because {}", holder.message,
                                             eviction_cause(fleet, taint, holder.device)),
                      .time = now});
  }
  return events;
}

api::Event event_for(const fleet::Fleet& fleet, const api::DeviceTaint& taint, const api::Eviction& eviction,
                     Time now) {
  return {
      .about = eviction.pod,
      .about_uid = eviction.uid,
      .warning = true,
      .reason = "DeviceTaintEviction",
      .message = fmt::format("{} because {}", eviction.ignores_budget ? "Deleted in spite of its budget" : "Evicted",
                             eviction_cause(fleet, taint, eviction.device)),
      .time = now};
}

}  // namespace dray::plan
