#include "explain/why/kubelet.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/remedies.h"
#include "fleet/kubelet_health.h"

namespace dray::explain {
namespace {

using scheduler::Cause;

std::string quote(const api::Warning& warning) {
  return warning.message.empty() ? warning.reason : fmt::format("{}: {}", warning.reason, warning.message);
}

std::string command_to_describe(const api::Pod& pod) { return kubectl("describe", {api::Kind::Pod, pod.meta.ref()}); }

Obstacle unhealthy_obstacle(const Evidence& evidence, const fleet::UnhealthyReport& report) {
  const api::UnhealthyDevice& reported = *report.reported;
  const std::string message =
      fmt::format("kubelet reports {} as unhealthy{}", report.device ? report.device->key.short_text() : reported.id,
                  reported.message.empty() ? "" : ": " + reported.message);
  if (!report.device) {
    return {Cause::Unhealthy, message,
            fmt::format("find the device, drain it, and have it repaired (see: dray who node/{})",
                        shell_word(report.pod->node))};
  }
  const Remedy drain = remedy_by_draining({evidence.fleet, evidence.provenance, evidence.snapshot, evidence.now},
                                          *report.device, "drain the card, and have it repaired", "unhealthy");
  return {Cause::Unhealthy, message, fmt::format("{}; run: {}", drain.advice, drain.command)};
}

Obstacle unprepared_obstacle(const api::Warning& warning, const api::Pod& pod,
                             std::span<const api::DeviceKey> devices) {
  std::set<std::string> drivers;
  for (const api::DeviceKey& device : devices) {
    if (!device.pool.is_device_plugin()) drivers.insert(device.pool.driver);
  }
  return {
      Cause::NotPrepared, "kubelet cannot prepare its devices: " + quote(warning),
      fmt::format("check that the DRA driver {0} runs on {1}, and read its log; kubelet tries again by itself (see: "
                  "{2})",
                  join(drivers, " and "), pod.node, command_to_list_pods_on(pod.node))};
}

bool is_from_before_binding(const api::Warning& warning, const api::Pod& pod) {
  return warning.reason == api::reasons::claim_not_created || warning.reason == "FailedScheduling" ||
         (warning.last_seen.has_value() && warning.last_seen < pod.bound_at);
}

std::string advice_to_correct(const api::Pod& pod) {
  return fmt::format("correct that (see: {})", command_to_describe(pod));
}

/// dray does not read the message of a waiting container, but kubelet puts the same into a Warning event.
Obstacle stalled_container_obstacle(const Evidence& evidence, const api::Pod& pod) {
  std::vector<const api::Warning*> warnings = evidence.fleet.warnings_about(api::Kind::Pod, pod.meta);
  std::erase_if(warnings, [&](const api::Warning* warning) {
    return is_from_before_binding(*warning, pod) || warning->reason == api::reasons::claim_not_prepared;
  });
  // BackOff says only that kubelet will try again, so any other warning tells more.
  std::ranges::stable_partition(warnings, [](const api::Warning* warning) { return warning->reason != "BackOff"; });
  std::string message = "kubelet says that a container waits: " + pod.startup->waiting_reason;
  if (!warnings.empty()) message += "; it has warned of " + quote(*warnings.front());
  return {Cause::NotStarted, std::move(message), advice_to_correct(pod)};
}

/// Nothing if kubelet has given no sign of trouble.
std::optional<Obstacle> obstacle_to_starting(const Evidence& evidence, const api::Pod& pod,
                                             std::span<const api::DeviceKey> devices) {
  if (const api::Node* node = find_in(evidence.fleet.nodes(), pod.node); node && !node->ready)
    return Obstacle{Cause::Node, fmt::format("node {} is not ready", pod.node),
                    "repair the node, or restart its kubelet"};
  if (has_stalled_container(pod)) return stalled_container_obstacle(evidence, pod);
  // An event outlasts its cause, and these causes are over once the pod has its sandbox.
  if (pod.startup && pod.startup->has_sandbox) return std::nullopt;
  for (const api::Warning* warning : evidence.fleet.warnings_about(api::Kind::Pod, pod.meta)) {
    if (warning->reason == api::reasons::claim_not_prepared) return unprepared_obstacle(*warning, pod, devices);
    if (!is_from_before_binding(*warning, pod))
      return Obstacle{Cause::NotStarted, "its latest warning is " + quote(*warning), advice_to_correct(pod)};
  }
  return std::nullopt;
}

void report_pod_not_started(const Evidence& evidence, const api::Pod& pod, Explanation& out) {
  out.summary = fmt::format("it is on node {}, but has not started{}", pod.node,
                            pod.bound_at ? " since it was placed there at " + format_time(*pod.bound_at) : "");
  if (std::optional<Obstacle> obstacle = obstacle_to_starting(evidence, pod, out.devices)) {
    out.obstacles.push_back(*std::move(obstacle));
  } else if (pod.startup && pod.startup->has_sandbox) {
    out.notes.emplace_back("kubelet has prepared its devices, and is pulling images or running init containers");
  } else {
    const std::string unseen = evidence.why_unseen(api::Kind::Warning, pod.meta.ns);
    out.notes.push_back(fmt::format(
        "{} (see: {})",
        unseen.empty() ? "kubelet has reported no problem" : "dray cannot tell what kubelet says of it: " + unseen,
        command_to_describe(pod)));
  }
}

void report_rejection(const api::Pod& pod, Explanation& out) {
  const std::string message = pod.startup ? pod.startup->rejection : "";
  out.answer = Answer::DoesNotFit;
  out.summary = fmt::format("kubelet on node {} has rejected it", pod.node);
  out.obstacles.push_back(
      {Cause::Rejected, "kubelet says: " + (message.empty() ? "UnexpectedAdmissionError" : message),
       fmt::format("a rejected pod never starts; check the node's device plugin, and {} (see: dray doctor node/{})",
                   pod.meta.controller() ? "let the pod's owner replace it" : "create the pod again",
                   shell_word(pod.node))});
}

}  // namespace

bool has_stalled_container(const api::Pod& pod) {
  return pod.startup && !contains(std::array{"", "ContainerCreating", "PodInitializing"}, pod.startup->waiting_reason);
}

void report_kubelet_verdict(const Evidence& evidence, const api::Pod& pod, Explanation& out) {
  out.summary = fmt::format("it {} node {}", pod.phase == api::Phase::Finished ? "has finished on" : "is on", pod.node);
  const std::vector<fleet::UnhealthyReport> unhealthy = fleet::unhealthy_reports_of(evidence.fleet, pod);
  if (!unhealthy.empty()) out.summary += ", on an unhealthy device";
  if (pod.is_rejected) report_rejection(pod, out);
  if (pod.phase == api::Phase::Pending) report_pod_not_started(evidence, pod, out);
  if (pod.phase == api::Phase::Running && has_stalled_container(pod)) {
    out.summary += ", but one of its containers does not run";
    out.obstacles.push_back(stalled_container_obstacle(evidence, pod));
  }
  for (const fleet::UnhealthyReport& report : unhealthy) out.obstacles.push_back(unhealthy_obstacle(evidence, report));
}

}  // namespace dray::explain
