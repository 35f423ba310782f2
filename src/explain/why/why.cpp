#include "explain/why/why.h"

#include "base/lookup.h"
#include "base/text.h"
#include "explain/why/placement.h"
#include "fleet/device_plugins.h"
#include "fleet/plugin_usage.h"
#include "scheduler/required_claims.h"

namespace dray::explain {
namespace {

using api::Kind;
using scheduler::Cause;
using scheduler::names_in;
using scheduler::RequiredClaims;

/// Why an object of this kind may exist although dray has not seen it; empty if dray would have seen it.
std::string why_unseen(const fleet::Fleet& fleet, const api::Provenance& provenance, Kind kind, const std::string& ns) {
  const std::string_view plural = api::info(kind).plural;
  const bool saw_some = (kind == Kind::Claim && !names_in(fleet.claims(), ns).empty()) ||
                        (kind == Kind::Pod && !names_in(fleet.pods(), ns).empty()) ||
                        (kind == Kind::ClaimTemplate && !names_in(fleet.claim_templates(), ns).empty()) ||
                        (kind == Kind::DeviceClass && !fleet.classes().empty());
  if (saw_some) return "";
  if (provenance.refused.contains(kind))
    return fmt::format("you may not be allowed to list {}{}", plural, api::info(kind).namespaced ? " in " + ns : "");
  return provenance.taken || kind != Kind::DeviceClass ? "" : fmt::format("the input holds no {}", plural);
}

/// Fills in the answer and returns true if a claim, a template or a class is missing or unusable.
bool report_missing(const fleet::Fleet& fleet, const api::Provenance& provenance, const RequiredClaims& claims,
                    Explanation& out) {
  const std::map<Cause, Kind> kinds{{Cause::MissingClaim, Kind::Claim},
                                    {Cause::MissingTemplate, Kind::ClaimTemplate},
                                    {Cause::MissingClass, Kind::DeviceClass}};
  for (const Obstacle& obstacle : claims.obstacles) {
    const std::string unseen = kinds.contains(obstacle.cause)
                                   ? why_unseen(fleet, provenance, kinds.at(obstacle.cause), out.subject.ref.ns)
                                   : "";
    if (unseen.empty()) {
      out.obstacles.push_back(obstacle);
    } else {
      out.summary = fmt::format("dray cannot tell: {}, or {}", obstacle.message, unseen);
    }
  }
  out.answer = out.obstacles.empty() ? Answer::Unknown : Answer::DoesNotFit;
  const bool has_claims = !claims.pending.empty() || !claims.allocated.empty();
  const bool lacks_resource = !has_claims && std::ranges::all_of(out.obstacles, [](const Obstacle& each) {
    return each.cause == Cause::MissingClass;
  });
  if (!out.obstacles.empty())
    out.summary = lacks_resource ? "it asks for a resource that nothing offers"
                                 : "a claim, template or class that it needs is missing or unusable";
  return !claims.obstacles.empty();
}

void report_allocation(const fleet::Fleet& fleet, const api::Provenance& provenance, const RequiredClaims& claims,
                       const std::string& node, Explanation& out) {
  out.answer = Answer::Allocated;
  if (!node.empty()) out.nodes = {node};
  for (const api::Claim* claim : claims.allocated) {
    for (const api::Allocation& allocation : claim->allocations) {
      out.devices.push_back(allocation.device);
      if (provenance.refused.contains(Kind::Slice) ||
          fleet.pools().at(allocation.device.pool).find(allocation.device.name)->published)
        continue;
      out.notes.push_back(
          fmt::format("no current ResourceSlice lists {} (see: dray doctor)", allocation.device.short_text()));
    }
  }
}

void report_bound(const fleet::Fleet& fleet, const api::Provenance& provenance, const api::Pod& pod,
                  const RequiredClaims& claims, Explanation& out) {
  if (pod.phase == api::Phase::Pending && report_missing(fleet, provenance, claims, out)) return;
  report_allocation(fleet, provenance, claims, pod.node, out);
  for (const fleet::Pool* pool : fleet.plugin_pools_of(pod.node)) {
    const fleet::PluginUsage usage(fleet, *pool);
    for (const fleet::Device& device : pool->devices) {
      const std::vector<fleet::DeviceUse> uses = usage.uses_of(device);
      if (device.reported && find_by(uses, &pod, &fleet::DeviceUse::pod)) out.devices.push_back(device.key);
    }
  }
  out.summary = fmt::format("it {} node {}", pod.phase == api::Phase::Finished ? "has finished on" : "is on", pod.node);
  if (pod.phase != api::Phase::Pending) return;
  if (claims.pending.empty()) {
    out.notes.emplace_back(
        "the pod is scheduled; if it does not start, its events show whether the driver can prepare the devices");
    return;
  }
  out.answer = Answer::DoesNotFit;
  out.obstacles.push_back({Cause::ClaimUnusable,
                           fmt::format("{} is not allocated, since a pod with spec.nodeName bypasses the scheduler",
                                       claims.pending.front().label),
                           "use a nodeSelector on kubernetes.io/hostname instead"});
}

/// Whether the pod has a limit such as nvidia.com/gpu.
bool asks_for_gpus(const api::Pod& pod) {
  return std::ranges::any_of(fleet::plugin_requests_of(pod), &fleet::PluginRequest::vendor);
}

/// Notes what dray had to assume, and turns an answer that depends on unreadable objects into Unknown.
void note_assumptions(const fleet::Fleet& fleet, const api::Provenance& provenance, const api::Pod* pod,
                      Explanation& out) {
  const auto withdraw = [&](std::string_view why) {
    out.answer = Answer::Unknown;
    out.summary = fmt::format("dray cannot tell: {}", why);
    out.nodes.clear();
    out.devices.clear();
  };
  const bool asks_a_plugin = pod && asks_for_gpus(*pod);
  const bool chooses_nodes = pod && (pod->placement.affinity || !pod->placement.node_labels.empty());
  if (fleet.nodes().empty() && chooses_nodes) {
    withdraw("the pod has a nodeSelector or node affinity, and dray has seen no Node objects");
    out.nearest_miss.reset();
    out.unusable_nodes.clear();
  } else if (fleet.nodes().empty() && asks_a_plugin && fleet.classes().empty()) {
    withdraw("only Node objects show what device plugins offer, and dray has seen none");
    out.obstacles.clear();
  } else if (fleet.nodes().empty()) {
    out.notes.emplace_back("dray has seen no Node objects, so it takes every node that has devices to be usable");
  }
  // Objects that dray could not list can only take devices away, so DoesNotFit stands. The exception is a selector
  // error, since the scheduler does not evaluate selectors on a device that is allocated.
  const bool could_change =
      out.answer == Answer::Fits || find_by(out.obstacles, Cause::SelectorFails, &Obstacle::cause);
  for (const Kind kind : {Kind::DeviceTaint, Kind::Rule, Kind::Pod, Kind::Node, Kind::Claim}) {
    if (!provenance.refused.contains(kind)) continue;
    if (could_change && (kind != Kind::Pod || asks_a_plugin) && kind != Kind::DeviceTaint)
      withdraw(fmt::format("listing {} across the cluster is forbidden", api::info(kind).plural));
    if (kind != Kind::Claim) continue;
    out.nearest_miss.reset();
    for (Funnel& funnel : out.funnels)
      std::erase_if(funnel.stages, [](const Stage& stage) {
        return stage.type == Stage::Type::Free || stage.type == Stage::Type::OnOneNode;
      });
  }
  if (!provenance.server_minor)
    out.notes.push_back(fmt::format("the input does not give the server's version; assuming {}",
                                    api::KubernetesVersion(std::nullopt).text()));
}

template <class T>
Result<const T*> find_subject(const std::map<api::ObjectRef, T>& objects, const api::ObjectRef& ref,
                              std::string_view unseen) {
  if (const T* found = find_in(objects, ref)) return found;
  if (!unseen.empty())
    return fail(Fault::Forbidden, "cannot see {} {}; {}", api::info(T::kind).name, ref.text(), unseen);
  const auto* elsewhere = find_by(objects, ref.name, [](const auto& entry) { return entry.first.name; });
  return fail(
      Fault::NotFound, "there is no {} {} in namespace {}{}", api::info(T::kind).name, ref.name, ref.ns,
      elsewhere ? "; there is one with: -n " + elsewhere->first.ns : suggestion(ref.name, names_in(objects, ref.ns)));
}

void note_waiting_pods(const fleet::Fleet& fleet, const api::Claim& claim, Explanation& out) {
  const auto pods = fleet.pods_naming(claim.meta.ref());
  out.notes.push_back(
      pods.empty()
          ? "no pod uses this claim, and the scheduler allocates a claim only for a pod"
          : fmt::format("the pod that uses this claim may have further requirements (see: dray why -n {} pod/{})",
                        claim.meta.ns, pods.front()->meta.name));
}

void report_pending(const fleet::Fleet& fleet, const api::Provenance& provenance, const RequiredClaims& claims,
                    const api::Pod* pod, Time now, Explanation& out) {
  const auto is_forbidden = [&](Kind kind) { return provenance.refused.contains(kind); };
  if (report_missing(fleet, provenance, claims, out)) return;
  if (pod && (pod->phase == api::Phase::Finished || pod->meta.deleting)) {
    out.answer = Answer::DoesNotFit;
    out.summary = "devices are not the obstacle: it has ended, or is being deleted";
  } else if (pod && !pod->placement.gates.empty()) {
    out.answer = Answer::DoesNotFit;
    out.summary = "devices are not the obstacle: it has scheduling gates";
    out.obstacles.push_back(
        {Cause::Gated,
         "the scheduler ignores the pod until these scheduling gates are removed: " + join(pod->placement.gates, ", "),
         "check the controller that set the gates, such as a job queue"});
  } else if (is_forbidden(Kind::Slice) || is_forbidden(Kind::DeviceClass)) {
    out.summary = "dray cannot tell: listing resourceslices or deviceclasses is forbidden";
  } else {
    const scheduler::Snapshot snapshot(fleet, provenance, now);
    explain_placement(snapshot, claims, pod, out);
    note_assumptions(fleet, provenance, pod, out);
    for (const scheduler::PendingClaim& pending : claims.pending) {
      if (pending.requests.empty())
        out.notes.push_back(pending.label + " requests no device; is a field misspelt or misplaced?");
    }
  }
}

}  // namespace

Result<Explanation> why(const fleet::Fleet& fleet, const api::Provenance& provenance, const api::ObjectId& subject,
                        Time now) {
  Explanation out{.subject = subject};
  RequiredClaims claims;
  const std::string unseen = why_unseen(fleet, provenance, subject.kind, subject.ref.ns);
  if (subject.kind == Kind::ClaimTemplate) {
    claims.add(fleet, *DRAY_TRY(find_subject(fleet.claim_templates(), subject.ref, unseen)));
    report_pending(fleet, provenance, claims, nullptr, now, out);
  } else if (subject.kind == Kind::Claim) {
    const api::Claim& claim = *DRAY_TRY(find_subject(fleet.claims(), subject.ref, unseen));
    claims.add(fleet, claim);
    if (claim.allocations.empty()) {
      report_pending(fleet, provenance, claims, nullptr, now, out);
      note_waiting_pods(fleet, claim, out);
    } else {
      report_allocation(fleet, provenance, claims, claim.node, out);
      out.summary = "it has its devices";
    }
  } else {
    const api::Pod& pod = *DRAY_TRY(find_subject(fleet.pods(), subject.ref, unseen));
    claims.add(fleet, pod);
    if (pod.node.empty()) {
      report_pending(fleet, provenance, claims, &pod, now, out);
    } else {
      report_bound(fleet, provenance, pod, claims, out);
    }
    if (pod.claims.empty() && claims.pending.empty() && !asks_for_gpus(pod))
      out.notes.emplace_back("it asks for no GPU, through DRA or a device plugin");
    if (out.answer == Answer::Fits)
      out.notes.emplace_back("dray does not check volumes, ports, quotas, or affinity and spread between pods");
    if (const std::string& message = pod.placement.scheduler_message; !message.empty())
      out.notes.push_back("the scheduler last said: " + message);
  }
  return out;
}

}  // namespace dray::explain
