#include "explain/why/evidence.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "scheduler/required_claims.h"

namespace dray::explain {
namespace {

using api::Kind;

constexpr Duration time_to_settle = std::chrono::seconds(10);

bool has_seen_any(const fleet::Fleet& fleet, Kind kind, const std::string& ns) {
  const auto has_some = [&](const auto& objects) {
    const auto first = objects.lower_bound({.ns = ns});
    return first != objects.end() && first->first.ns == ns;
  };
  if (kind == Kind::DeviceClass) return !fleet.classes().empty();
  if (kind == Kind::Quota) return has_some(fleet.quotas());
  return kind != Kind::Warning && with_subjects(fleet, kind, has_some);
}

std::optional<api::ObjectId> workload_of(const api::Pod& pod) {
  const api::Owner* owner = pod.meta.controller();
  if (!owner) return std::nullopt;
  // A Deployment names each of its ReplicaSets after itself and the hash in their pods' labels.
  const std::string suffix = fmt::format("-{}", pod.meta.label("pod-template-hash"));
  if (owner->kind == "ReplicaSet" && owner->name.ends_with(suffix))
    return api::ObjectId{Kind::Deployment,
                         {pod.meta.ns, owner->name.view().substr(0, owner->name.size() - suffix.size())}};
  const std::optional<Kind> kind = api::kind_named(owner->api_version, owner->kind);
  if (!kind) return std::nullopt;
  return api::ObjectId{*kind, {pod.meta.ns, owner->name}};
}

}  // namespace

Evidence::Evidence(const fleet::Fleet& seen, const api::Provenance& source, Time time)
    : fleet(seen), provenance(source), now(time), snapshot(seen, source, time) {
  for (const auto& [ref, pod] : fleet.pods()) {
    if (pod.phase == api::Phase::Finished || pod.meta.deleting) continue;
    if (const auto workload = workload_of(pod)) pods_by_workload[*workload].push_back(&pod);
  }
}

std::vector<const api::Pod*> Evidence::pods_of(const api::Workload& workload) const {
  const auto* named = find_in(pods_by_workload, api::ObjectId{workload.kind, workload.meta.ref()});
  std::vector<const api::Pod*> pods = named ? *named : std::vector<const api::Pod*>{};
  // The pods of a deleted workload of the same name may still be there.
  std::erase_if(pods, [&](const api::Pod* pod) {
    return workload.kind != Kind::Deployment && !api::same_uid(pod->meta.controller()->uid, workload.meta.uid);
  });
  return pods;
}

const NodeSurvey& Evidence::survey_for(const api::Pod* pod, const scheduler::RequiredClaims& claims) const {
  constexpr std::size_t most_kept = 16;
  const auto holds = [&](const NodeSurvey& survey) { return survey.holds_for(pod, claims); };
  if (const NodeSurvey* known = find_by(latest_surveys_, true, holds)) return *known;
  if (latest_surveys_.size() == most_kept) latest_surveys_.pop_front();
  return latest_surveys_.emplace_back(snapshot, pod, claims);
}

std::string Evidence::why_unseen(Kind kind, const std::string& ns) const {
  const api::KindInfo& info = api::info(kind);
  if (has_seen_any(fleet, kind, ns)) return "";
  if (provenance.refused.contains(kind))
    return fmt::format("you may not be allowed to list {}{}", info.plural, info.namespaced ? " in " + ns : "");
  // Only a dump and a live read are known to hold every kind.
  if (provenance.taken) return "";
  if (kind == Kind::Warning) return "the input may lack its events";
  return kind == Kind::DeviceClass || kind == Kind::Quota ? fmt::format("the input holds no {}", info.plural) : "";
}

std::string Evidence::unseen_causes(const std::string& ns) const {
  std::string text;
  for (const Kind kind : {Kind::Quota, Kind::Warning}) {
    if (const std::string unseen = why_unseen(kind, ns); !unseen.empty()) text += "; " + unseen;
  }
  return text;
}

const api::Warning* Evidence::latest_warning(Kind kind, const api::Meta& object, std::string_view reason) const {
  const auto warnings = fleet.warnings_about(kind, object);
  const auto* found = find_by(warnings, reason, &api::Warning::reason);
  return found ? *found : nullptr;
}

bool Evidence::is_settled(const api::Meta& object) const {
  return object.created && now - *object.created >= time_to_settle;
}

std::vector<const api::Workload*> all_workloads(const fleet::Fleet& fleet) {
  std::vector<const api::Workload*> workloads;
  for (const auto& [ref, job] : fleet.jobs()) {
    if (job.workload) workloads.push_back(job.workload.get());
  }
  for (const auto& [ref, deployment] : fleet.deployments()) workloads.push_back(&deployment);
  for (const auto& [ref, stateful_set] : fleet.stateful_sets()) workloads.push_back(&stateful_set);
  return workloads;
}

Result<> check_subject(const Evidence& evidence, const api::ObjectId& subject) {
  const std::string_view kind = api::info(subject.kind).name;
  const api::ObjectRef& ref = subject.ref;
  if (const api::Unreadable* unreadable = find_in(evidence.fleet.unreadable(), subject))
    return fail(Fault::Rejected, "{} cannot be read: {}", subject.text(), unreadable->problem);
  return with_subjects(evidence.fleet, subject.kind, [&](const auto& objects) -> Result<> {
    if (objects.contains(ref)) return {};
    if (const std::string unseen = evidence.why_unseen(subject.kind, ref.ns); !unseen.empty())
      return fail(Fault::Forbidden, "cannot see {} {}; {}", kind, ref.text(), unseen);
    const auto* elsewhere = find_by(objects, ref.name, [](const auto& entry) { return entry.first.name; });
    return fail(Fault::NotFound, "there is no {} {} in namespace {}{}", kind, ref.name, ref.ns,
                elsewhere ? "; there is one with: -n " + elsewhere->first.ns
                          : suggestion(ref.name, scheduler::names_in(objects, ref.ns)));
  });
}

}  // namespace dray::explain
