// Checks for the pods that a restart of kubelet would kill, or has killed.

#include <fmt/format.h>

#include "explain/doctor/checks.h"
#include "explain/doctor/remedies.h"
#include "fleet/claim_uses.h"
#include "plan/recovery/rejected_pods.h"

namespace dray::explain {
namespace {

constexpr Code would_kill{"RestartWouldKill", Severity::Warning};
constexpr Code guarded{"RestartGuarded", Severity::Note};
constexpr Code rejected{"PodRejected", Severity::Fault};

std::string hazard_text(const api::PluginUse& use) {
  if (use.role == api::ContainerRole::Init)
    return fmt::format("init container {} asks for {}", use.container, use.resource);
  return fmt::format("container {} asks for {} and {}", use.container, use.resource,
                     use.is_stopped ? "is not running" : "has restarted");
}

Remedy remedy_for_rejected(const api::Pod& pod) {
  const std::string removal = kubectl("delete", {api::Kind::Pod, pod.meta.ref()});
  if (!pod.meta.controller())
    return {"nothing re-creates it, so save its spec, delete it, and create it again", removal};
  return {fmt::format("check that {} has replaced it, and then delete it", fleet::workload_of(pod)), removal};
}

}  // namespace

void check_restarts(CheckContext& context) {
  for (const auto& [ref, pod] : context.fleet.pods()) {
    if (pod.is_rejected && !pod.plugin_uses.empty()) {
      context.report(rejected, "pod " + ref.text(), pod.node,
                     "kubelet has failed it with UnexpectedAdmissionError, as happens when kubelet restarts before "
                     "the device plugin of " +
                         pod.plugin_uses.front().resource + " has registered again",
                     remedy_for_rejected(pod));
    }
    const api::PluginUse* hazard = plan::restart_hazard(pod);
    if (!hazard) continue;
    if (const std::string guard = plan::guard_on(context.fleet, pod.node); !guard.empty()) {
      context.report({guarded, "pod " + ref.text(), pod.node,
                      fmt::format("{}, but a restart guard runs on its node ({})", hazard_text(*hazard), guard),
                      fmt::format(R"(before a restart, check that its dray_guard_covered{{resource="{}"}} is 1)",
                                  hazard->resource)});
    } else {
      context.report({would_kill, "pod " + ref.text(), pod.node,
                      fmt::format("{}, so restarting the kubelet of {} can kill the pod, and no guard covers it",
                                  hazard_text(*hazard), pod.node),
                      "run dray-agent --kubelet-restart-guard there, or move the pod before the restart"});
    }
  }
}

}  // namespace dray::explain
