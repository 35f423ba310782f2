#pragma once

#include "kube/read.h"
#include "node/real_node.h"

namespace dray::test {

/// A real node on which the project's own DRA driver can be installed.
class OnANodeWithDrivers : public OnARealNode {
 protected:
  /// Installs a driver as a DaemonSet labelled plugin=DRIVER. It publishes again `delay` after its slices are deleted.
  void install(const std::string& name, const std::string& id_prefix, std::chrono::seconds delay) {
    plane.create(fmt::format(R"(
apiVersion: apps/v1
kind: DaemonSet
metadata: {{name: {0}, namespace: web}}
spec:
  selector: {{matchLabels: {{plugin: {0}}}}}
  template:
    metadata: {{labels: {{plugin: {0}}}}}
    spec:
      hostNetwork: true
      volumes: [{{name: host, hostPath: {{path: /}}}}]
      containers: [{{name: main, {1}, volumeMounts: [{{name: host, mountPath: /host}}],
                    command: [chroot, /host, '{2}', '{3}', {0}, {4}, '{5}']}}])",
                             name, busybox, DRAY_TEST_DRIVER, plane.file("kubeconfig"), id_prefix, delay.count()));
    ASSERT_TRUE(eventually([&] { return publishes(name); }, 60s));
  }

  [[nodiscard]] bool publishes(const std::string& name) {
    return kube::get(plane.client(), {api::Kind::Slice, {"", name}}).has_value();
  }
  [[nodiscard]] std::string pod_of(const std::string& name) const {
    return plane.kubectl({"get", "pods", "-n", "web", "-l", "plugin=" + name, "-o", "name"}).out;
  }

  /// A pod that wants a device of the first driver.
  void create_pod(const std::string& name, const std::string& condition = "true") {
    deploy({.name = name,
            .kind = "Pod",
            .request = fmt::format(R"(selectors: [{{cel: {{expression: "device.driver == '{}' && {}"}}}}])", driver,
                                   condition)});
  }
};

}  // namespace dray::test
