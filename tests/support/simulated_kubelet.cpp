#include "support/simulated_kubelet.h"

#include "kube/read.h"
#include "os/clock.h"

namespace dray::test {
namespace {

using namespace std::chrono_literals;

/// Long enough for a pod's replacement to be scheduled while the pod is still there, as on a real node.
constexpr Duration time_to_terminate = 700ms;

}  // namespace

void simulate_kubelet(const kube::Config& config, const std::stop_token& stop) {
  kube::Client client(config, {.qps = 1000, .burst = 1000});
  api::Named<Time> terminating_since;
  // Whatever fails is simply tried again in the next round.
  while (os::sleep_for(100ms, stop)) {
    for (const api::Object& object :
         kube::list(client, {.kind = api::Kind::Pod, .stop = stop}).value_or(kube::Listed{}).objects) {
      const auto& pod = std::get<api::Pod>(object);
      if (pod.node == real_node) continue;
      kube::Request request{.path = fmt::format("/api/v1/namespaces/{}/pods/{}", pod.meta.ns, pod.meta.name),
                            .stop = stop};
      if (pod.meta.deleting) {
        const Time since = terminating_since.emplace(pod.meta.uid, os::now()).first->second;
        if (os::now() < since + time_to_terminate || pod.meta.labels.contains(stuck_label)) continue;
        // A Job with a podFailurePolicy keeps its pod until kubelet has reported the end.
        if (pod.is_tracked_by_job) {
          std::ignore = client.send({.method = "PATCH",
                                     .path = request.path + "/status",
                                     .body = R"({"status": {"phase": "Failed"}})",
                                     .stop = stop});
        }
        request.method = "DELETE";
        request.body = fmt::format(R"({{"gracePeriodSeconds": 0, "preconditions": {{"uid": "{}"}}}})", pod.meta.uid);
      } else if (!pod.node.empty() && pod.phase == api::Phase::Pending) {
        request.method = "PATCH";
        request.path += "/status";
        request.body =
            fmt::format(R"({{"status": {{"phase": "Running", "conditions": [{{"type": "Ready", "status": "{}"}}]}}}})",
                        pod.meta.labels.contains(broken_label) ? "False" : "True");
      } else {
        continue;
      }
      std::ignore = client.send(request);
    }
  }
}

}  // namespace dray::test
