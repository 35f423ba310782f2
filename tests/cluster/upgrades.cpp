#include "cluster/upgrades.h"

#include "base/lookup.h"
#include "kube/write.h"
#include "os/clock.h"
#include "support/simulated_kubelet.h"

namespace dray::test {
namespace {

/// Stands in for the DRA plugin: while its pod and the driver's are ready, a node publishes two GPUs of that version.
void publish_slices(kube::Client& client) {
  api::Named<std::string> versions;
  std::set<std::string> with_plugin;
  for (const api::Pod& pod : all<api::Pod>(client)) {
    if (pod.ready && is_of(pod, "driver")) versions[pod.node] = pod.meta.labels.at("version");
    if (pod.ready && is_of(pod, "plugin")) with_plugin.insert(pod.node);
  }
  const auto published = all<api::Slice>(client);
  for (const std::string& node : with_plugin) {
    api::Slice wanted = slice(node, gpus(node, 2));
    for (api::Device& device : wanted.spec.devices) device.attributes.edit()["version"] = versions[node];
    const api::Slice* old = find_by(published, wanted.meta.name, [](const api::Slice& each) { return each.meta.name; });
    if (old) wanted.meta = old->meta;
    if (!versions[node].empty() && (!old || old->spec != wanted.spec))
      std::ignore = kube::perform(client, api::Put{wanted});
  }
}

}  // namespace

bool is_of(const api::Pod& pod, std::string_view daemon_set) {
  return api::daemon_set_of(pod).value_or(api::ObjectRef{}).name == daemon_set;
}

void Upgrades::TearDown() {
  plugins_ = {};
  Scenario::TearDown();
}

void Upgrades::add_nodes(int count) {
  for (int index = 0; index < count; ++index) add_node(fmt::format("n{}", index), {});
  add_daemon_sets();
  plugins_ = std::jthread([this](const std::stop_token& stop) {
    while (os::sleep_for(200ms, stop)) publish_slices(plane.client());
  });
  ASSERT_TRUE(eventually([&] { return std::ssize(all<api::Slice>(plane.client())) == count; }, 60s));
}

void Upgrades::add_daemon_sets() {
  ASSERT_EQ(plane
                .kubectl({"label", "nodes", "--all", "nvidia.com/gpu.deploy.driver=true",
                          "nvidia.com/gpu.deploy.dra-driver=true", "nvidia.com/gpu.deploy.dcgm=true"})
                .status,
            0);
  for (const auto& [name, label] : {std::pair("driver", "driver"), {"plugin", "dra-driver"}, {"exporter", "dcgm"}}) {
    plane.create(
        fmt::format("{{apiVersion: apps/v1, kind: DaemonSet, metadata: {{name: {0}, namespace: ml}}, spec: "
                    "{{updateStrategy: {{type: OnDelete}}, "
                    "selector: {{matchLabels: {{app: {0}}}}}, template: {{metadata: {{labels: {{app: {0}, version: "
                    "'1'}}}}, spec: {{nodeSelector: "
                    "{{nvidia.com/gpu.deploy.{1}: 'true'}}, containers: [{{name: main, image: none, env: [{{name: "
                    "NVIDIA_VISIBLE_DEVICES, value: all}}]}}]}}}}}}}}",
                    name, label));
  }
}

void Upgrades::set_driver(std::string_view version, bool broken) {
  patch("daemonset/driver",
        fmt::format(R"({{"spec": {{"template": {{"metadata": {{"labels": {{"version": "{}", "{}": {}}}}}}}}}}})",
                    version, broken_label, broken ? R"("yes")" : "null"));
}

Outcome Upgrades::upgrade(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"upgrade", "start", "u", "--daemonset", "ml/driver"});
  return start(std::move(flags))->wait(5min);
}

std::string Upgrades::versions() {
  return plane
      .kubectl({"get", "pods", "-n", "ml", "-l", "app=driver", "--sort-by=.spec.nodeName", "-o",
                "jsonpath={.items[*].metadata.labels.version}"})
      .out;
}

std::vector<std::string> Upgrades::marked_nodes() {
  std::vector<std::string> names;
  for (const api::Node& each : all<api::Node>(plane.client())) {
    const auto is_paused = [](const auto& label) { return label.second.contains("paused"); };
    if (each.unschedulable || !each.meta.annotations.empty() || std::ranges::any_of(each.meta.labels, is_paused))
      names.push_back(each.meta.name);
  }
  return names;
}

bool Upgrades::status_shows(std::string_view text) {
  return eventually([&] { return must_dray({"upgrade", "status", "u"}).contains(text); }, 60s);
}

}  // namespace dray::test
