#include "explain/why/overview.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::explain {
namespace {

using api::Kind;

bool lacks_gpu_pods(const Evidence& evidence, const api::Workload& workload) {
  const bool has_ended =
      workload.state == api::Workload::State::Succeeded || workload.state == api::Workload::State::Failed;
  return !has_ended && workload.pod_template && may_want_gpus(*workload.pod_template) &&
         (workload.creation_failure || evidence.pods_of(workload).size() < workload.wanted);
}

void note_unseen_kinds(const Evidence& evidence, Overview& out) {
  for (const Kind kind : {Kind::Pod, Kind::Job, Kind::Deployment, Kind::StatefulSet}) {
    const bool is_unseen =
        out.ns.empty() ? evidence.provenance.refused.contains(kind) : !evidence.why_unseen(kind, out.ns).empty();
    if (is_unseen)
      out.notes.push_back(fmt::format("more may be waiting: you may not list all {}", api::info(kind).plural));
  }
  for (const auto& [id, object] : evidence.fleet.unreadable()) {
    if ((id.kind == Kind::Pod || is_workload(id.kind)) && (out.ns.empty() || id.ref.ns == out.ns))
      out.notes.push_back(fmt::format("{} may be waiting too, but cannot be read", id.text()));
  }
}

}  // namespace

Result<Overview> explain_all_pending(const Evidence& evidence, const std::string& ns) {
  const fleet::Fleet& fleet = evidence.fleet;
  if (fleet.pods().empty() && evidence.provenance.refused.contains(Kind::Pod))
    return fail(Fault::Forbidden, "cannot see any pod; you may not be allowed to list pods{}",
                ns.empty() ? "" : " in " + ns);
  const auto is_in_scope = [&](const api::Meta& meta) { return ns.empty() || meta.ns == ns; };
  std::vector<const api::Pod*> pending;
  for (const auto& [ref, pod] : fleet.pods()) {
    if (is_in_scope(pod.meta) && is_pending(pod) && may_want_gpus(pod)) pending.push_back(&pod);
  }
  Overview out{.ns = ns, .pending = pending.size(), .causes = group_by_cause(evidence, pending)};
  for (const api::Workload* workload : all_workloads(fleet)) {
    if (is_in_scope(workload->meta) && lacks_gpu_pods(evidence, *workload))
      out.workloads.push_back(explain_workload(evidence, *workload));
  }
  note_unseen_kinds(evidence, out);
  if (fleet.pods().empty() && !evidence.provenance.taken) out.notes.emplace_back("the input holds no pods");
  return out;
}

}  // namespace dray::explain
