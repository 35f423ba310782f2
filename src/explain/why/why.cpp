#include "explain/why/why.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/remedies.h"
#include "explain/why/claim_creation.h"
#include "explain/why/doubts.h"
#include "explain/why/gang.h"
#include "explain/why/kubelet.h"
#include "explain/why/placement.h"
#include "explain/why/plugin_requests.h"
#include "explain/why/unseen.h"
#include "fleet/plugin_usage.h"
#include "scheduler/required_claims.h"

namespace dray::explain {
namespace {

using api::Kind;
using scheduler::Cause;
using scheduler::PendingClaim;
using scheduler::RequiredClaims;

/// Fills in the answer and returns true if a claim, a template or a class is missing or unusable.
bool report_missing(const Evidence& evidence, const RequiredClaims& claims, Explanation& out) {
  const std::map<Cause, Kind> kinds{{Cause::MissingClaim, Kind::Claim},
                                    {Cause::MissingTemplate, Kind::ClaimTemplate},
                                    {Cause::MissingClass, Kind::DeviceClass}};
  for (const Obstacle& obstacle : claims.obstacles) {
    const std::string unseen =
        kinds.contains(obstacle.cause) ? evidence.why_unseen(kinds.at(obstacle.cause), out.subject.ref.ns) : "";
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

void report_allocation(const Evidence& evidence, const RequiredClaims& claims, const std::string& node,
                       Explanation& out) {
  out.answer = Answer::Allocated;
  if (!node.empty()) out.nodes = {node};
  for (const api::Claim* claim : claims.allocated) {
    for (const api::Allocation& allocation : claim->allocations) {
      out.devices.push_back(allocation.device);
      if (evidence.provenance.refused.contains(Kind::Slice) ||
          evidence.fleet.pools().at(allocation.device.pool).find(allocation.device.name)->published)
        continue;
      out.notes.push_back(
          fmt::format("no current ResourceSlice lists {} (see: dray doctor)", allocation.device.short_text()));
    }
  }
}

void report_bound(const Evidence& evidence, const api::Pod& pod, const RequiredClaims& claims, Explanation& out) {
  if (pod.phase == api::Phase::Pending && report_missing(evidence, claims, out)) return;
  report_allocation(evidence, claims, pod.node, out);
  for (const fleet::Pool* pool : evidence.fleet.plugin_pools_of(pod.node)) {
    const fleet::PluginUsage usage(evidence.fleet, *pool);
    for (const fleet::Device& device : pool->devices) {
      const std::vector<fleet::DeviceUse> uses = usage.uses_of(device);
      if (device.reported && find_by(uses, &pod, &fleet::DeviceUse::pod)) out.devices.push_back(device.key);
    }
  }
  if (pod.phase != api::Phase::Pending || claims.pending.empty()) {
    report_kubelet_verdict(evidence, pod, out);
    return;
  }
  const PendingClaim& claim = claims.pending.front();
  if (!claim.object && !claim.awaits_creation) {
    out.withdraw(fmt::format("dray cannot tell: it is on node {}, and dray has not seen the claim made from {}",
                             pod.node, claim.label));
    return;
  }
  out.answer = Answer::DoesNotFit;
  out.summary = "it is on node " + pod.node;
  out.obstacles.push_back(
      {Cause::ClaimUnusable,
       fmt::format("{} is not allocated, since a pod with spec.nodeName bypasses the scheduler", claim.label),
       "use a nodeSelector on kubernetes.io/hostname instead"});
}

void note_waiting_pods(const fleet::Fleet& fleet, const api::Claim& claim, Explanation& out) {
  const auto pods = fleet.pods_naming(claim.meta.ref());
  out.notes.push_back(
      pods.empty()
          ? "no pod uses this claim, and the scheduler allocates a claim only for a pod"
          : fmt::format("the pod that uses this claim may have further requirements (see: dray why -n {} pod/{})",
                        shell_word(claim.meta.ns), shell_word(pods.front()->meta.name)));
}

/// Whether the claims can be allocated, once they exist and the scheduler tries.
void report_placement(const Evidence& evidence, const RequiredClaims& claims, const api::Pod* pod, Explanation& out) {
  const api::Provenance& provenance = evidence.provenance;
  if (report_missing(evidence, claims, out)) return;
  if (provenance.refused.contains(Kind::Slice) || provenance.refused.contains(Kind::DeviceClass)) {
    out.summary = "dray cannot tell: listing resourceslices or deviceclasses is forbidden";
    return;
  }
  explain_placement(evidence, claims, pod, out);
  allow_for_unseen_objects(evidence, pod, out);
  for (const PendingClaim& pending : claims.pending) {
    if (pending.requests.empty())
      out.notes.push_back(pending.label + " requests no device; is a field misspelt or misplaced?");
  }
}

/// Whether the scheduler has written down its choice of devices for the pod, which it does before it binds the pod.
bool awaits_binding(const api::Pod& pod, const RequiredClaims& claims) {
  return claims.pending.empty() && !claims.allocated.empty() &&
         std::ranges::all_of(claims.allocated, [&](const api::Claim* claim) {
           const api::Consumer* consumer = find_by(claim->reserved_for, pod.meta.name, &api::Consumer::name);
           return consumer && api::same_uid(consumer->uid, pod.meta.uid);
         });
}

void report_waiting(const Evidence& evidence, const api::Pod& pod, const RequiredClaims& claims, Explanation& out) {
  report_placement(evidence, claims, &pod, out);
  if (const std::string doubt = doubt_about_fit(pod); out.answer == Answer::Fits && !doubt.empty())
    out.qualify_fit(doubt);
  if (out.answer == Answer::Fits && awaits_binding(pod, claims))
    out.qualify_fit(
        "the scheduler has reserved them and not bound it yet; it may wait for a volume, or for a device to be "
        "attached");
  weigh_gang(evidence, pod, out);
  weigh_claim_creation(evidence, claims, &pod, out);
  if (pod.placement->gates.empty()) return;
  const Obstacle gates{
      Cause::Gated,
      "the scheduler ignores the pod until these scheduling gates are removed: " + join(pod.placement->gates, ", "),
      "check the controller that set the gates, such as a job queue, which may itself wait for devices or quota"};
  out.hold_back("it has scheduling gates", {&gates, 1});
}

Explanation explain_claim(const Evidence& evidence, const api::Claim& claim) {
  Explanation out{.subject = {Kind::Claim, claim.meta.ref()}};
  RequiredClaims claims;
  claims.add(evidence.fleet, claim);
  if (claim.allocations.empty()) {
    report_placement(evidence, claims, nullptr, out);
    if (out.answer == Answer::Fits && !evidence.fleet.pods_naming(claim.meta.ref()).empty())
      out.qualify_fit("its pod may be kept from them");
    note_waiting_pods(evidence.fleet, claim, out);
  } else {
    report_allocation(evidence, claims, claim.node, out);
    out.summary = "it has its devices";
  }
  return out;
}

Explanation explain_claim_template(const Evidence& evidence, const api::ClaimTemplate& claim_template) {
  Explanation out{.subject = {Kind::ClaimTemplate, claim_template.meta.ref()}};
  RequiredClaims claims;
  claims.add(evidence.fleet, claim_template);
  report_placement(evidence, claims, nullptr, out);
  weigh_claim_creation(evidence, claims, nullptr, out);
  return out;
}

}  // namespace

Explanation explain_pod(const Evidence& evidence, const api::Pod& pod) {
  Explanation out{.subject = {Kind::Pod, pod.meta.ref()}};
  RequiredClaims claims;
  claims.add(evidence.fleet, pod);
  if (is_waiting(pod)) {
    report_waiting(evidence, pod, claims, out);
  } else if (pod.node.empty()) {
    out.hold_back("it has ended, or is being deleted", {});
  } else {
    report_bound(evidence, pod, claims, out);
  }
  if (pod.claims.empty() && claims.pending.empty() && !asks_for_gpus(pod))
    out.notes.emplace_back("it asks for no GPU, through DRA or a device plugin");
  if (out.answer == Answer::Fits)
    out.notes.emplace_back("dray does not check volumes, ports, or affinity and spread between pods");
  if (const std::string& message = pod.placement->scheduler_message; !message.empty())
    out.notes.push_back("the scheduler last said: " + message);
  return out;
}

Explanation explain_pod_template(const Evidence& evidence, const api::Pod& pod) {
  Explanation out{.subject = {Kind::Pod, pod.meta.ref()}};
  RequiredClaims claims;
  claims.add(evidence.fleet, pod);
  report_placement(evidence, claims, &pod, out);
  if (const std::string doubt = doubt_about_fit(pod); out.answer == Answer::Fits && !doubt.empty())
    out.notes.push_back("a pod of it finds free devices, but " + doubt);
  return out;
}

Result<Explanation> why(const fleet::Fleet& fleet, const api::Provenance& provenance, const api::ObjectId& subject,
                        Time now) {
  const Evidence evidence(fleet, provenance, now);
  DRAY_TRY(check_subject(evidence, subject));
  if (subject.kind == Kind::ClaimTemplate)
    return explain_claim_template(evidence, fleet.claim_templates().at(subject.ref));
  if (subject.kind == Kind::Claim) return explain_claim(evidence, fleet.claims().at(subject.ref));
  return explain_pod(evidence, fleet.pods().at(subject.ref));
}

}  // namespace dray::explain
