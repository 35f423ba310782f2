#include "explain/why/kubelet.h"

#include <set>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::explain {
namespace {

using scheduler::Cause;

std::string quote(const api::Warning& warning) {
  return warning.message.empty() ? warning.reason : fmt::format("{}: {}", warning.reason, warning.message);
}

std::string command_to_describe(const api::Pod& pod) {
  return fmt::format("kubectl describe pod {} -n {}", pod.meta.name, pod.meta.ns);
}

/// Kubelet knows a DRA device by a name that ends in that of the slice, and a plugin's by its ID. Null if none of the
/// pod's devices has the name.
const api::DeviceKey* device_called(const std::string& id, const fleet::Fleet& fleet,
                                    std::span<const api::DeviceKey> devices) {
  const std::string_view last_part = std::string_view(id).substr(id.find_last_of("=/") + 1);
  return find_by(devices, true, [&](const api::DeviceKey& key) {
    const fleet::Device* device = fleet.pools().at(key.pool).find(key.name);
    return key.name == last_part || last_part.ends_with("-" + key.name) || (device && device->id == last_part);
  });
}

Obstacle unhealthy_obstacle(const api::UnhealthyDevice& reported, const api::DeviceKey* device, const api::Pod& pod) {
  const std::string message =
      fmt::format("kubelet reports {} as unhealthy{}", device ? device->short_text() : reported.id,
                  reported.message.empty() ? "" : ": " + reported.message);
  if (!device) {
    return {Cause::Unhealthy, message,
            fmt::format("find the device, drain it, and have it repaired (see: dray who node/{})", pod.node)};
  }
  return {Cause::Unhealthy, message,
          fmt::format("have the device repaired; to {} and keep others off it, run: dray drain {}{}",
                      pod.meta.controller() ? "move its pods" : "end this pod, which nothing will create again,",
                      device->pool.is_device_plugin() ? device->short_text() : device->text(),
                      pod.meta.controller() ? "" : " --force")};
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
                  "kubectl get pods -A --field-selector spec.nodeName={1})",
                  join(drivers, " and "), pod.node)};
}

/// Nothing if kubelet has given no sign of trouble.
std::optional<Obstacle> obstacle_to_starting(const Evidence& evidence, const api::Pod& pod,
                                             std::span<const api::DeviceKey> devices) {
  if (const api::Node* node = find_in(evidence.fleet.nodes(), pod.node); node && !node->ready)
    return Obstacle{Cause::Node, fmt::format("node {} is not ready", pod.node),
                    "repair the node, or restart its kubelet"};
  const api::Startup startup = pod.startup ? *pod.startup : api::Startup{};
  const bool is_under_way = contains(std::array{"", "ContainerCreating", "PodInitializing"}, startup.waiting_reason);
  const std::string remedy = fmt::format("correct that (see: {})", command_to_describe(pod));
  if (!is_under_way)
    return Obstacle{Cause::NotStarted, "kubelet says that a container waits: " + startup.waiting_reason, remedy};
  // An event outlasts its cause, and these causes are over once the pod has its sandbox.
  if (startup.has_sandbox) return std::nullopt;
  for (const api::Warning* warning : evidence.fleet.warnings_about(api::Kind::Pod, pod.meta)) {
    if (warning->reason == api::reasons::claim_not_prepared) return unprepared_obstacle(*warning, pod, devices);
    const bool is_from_before_binding = warning->reason == api::reasons::claim_not_created ||
                                        warning->reason == "FailedScheduling" || warning->last_seen < pod.bound_at;
    if (!is_from_before_binding) return Obstacle{Cause::NotStarted, "its latest warning is " + quote(*warning), remedy};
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
                   pod.meta.controller() ? "let the pod's owner replace it" : "create the pod again", pod.node)});
}

}  // namespace

void report_kubelet_verdict(const Evidence& evidence, const api::Pod& pod, Explanation& out) {
  out.summary = fmt::format("it {} node {}", pod.phase == api::Phase::Finished ? "has finished on" : "is on", pod.node);
  if (!pod.unhealthy_devices.empty() && pod.phase == api::Phase::Running) out.summary += ", on an unhealthy device";
  if (pod.is_rejected) report_rejection(pod, out);
  if (pod.phase == api::Phase::Pending) report_pod_not_started(evidence, pod, out);
  for (const api::UnhealthyDevice& reported : pod.unhealthy_devices)
    out.obstacles.push_back(unhealthy_obstacle(reported, device_called(reported.id, evidence.fleet, out.devices), pod));
}

}  // namespace dray::explain
