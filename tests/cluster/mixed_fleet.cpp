#include "cluster/mixed_fleet.h"

#include "kube/read.h"

namespace dray::test {

INSTANTIATE_TEST_SUITE_P(Mixed134, OnAMixedFleet, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(MixedRules134, OnAMixedFleetWithRules, testing::Values(rules_134));

void OnAMixedFleet::SetUp() {
  Scenario::SetUp();
  patch("deviceclass/gpu",
        R"({"spec": {"selectors": [{"cel": {"expression": "device.driver == 'gpu.nvidia.com'"}}]}})");
  plane.create(
      "{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: one, namespace: ml}, "
      "spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}}");
}

void OnAMixedFleet::add_dra_node(const std::string& name, int gpus) {
  add_node(name, {});
  patch("node/" + name, R"({"metadata": {"labels": {"rack": "r1"}}})");
  publish(h100s(name, gpus));
  publish(nics(name, 4));
}

void OnAMixedFleet::add_plugin(const std::string& name, std::string_view resources) {
  if (!kube::get(plane.client(), {api::Kind::Node, {.name = name}})) add_node(name, {});
  patch("node/" + name, R"({"metadata": {"labels": {"rack": "r1"}}})");
  output_of(plane.kubectl({"patch", "node", name, "--subresource=status", "--type=merge", "-p",
                           fmt::format("status: {{capacity: {{{0}}}, allocatable: {{{0}}}}}", resources)}));
}

void OnAMixedFleet::run_unclaimed(const std::string& name, const std::string& node, std::string_view container) {
  plane.create(
      fmt::format("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {0}, namespace: ml}}, spec: {{selector: "
                  "{{matchLabels: {{app: {0}}}}}, "
                  "template: {{metadata: {{labels: {{app: {0}}}}}, spec: {{nodeSelector: {{host: {1}}}, containers: "
                  "[{{name: main, image: none, {2}}}]}}}}}}}}",
                  name, node, container));
  ASSERT_TRUE(eventually([&] { return field_of("deployment/" + name, ".status.readyReplicas") == "1"; })) << events();
}

void OnAMixedFleet::run_job(int pods, std::string_view spec) {
  plane.create(
      fmt::format("{{apiVersion: batch/v1, kind: Job, metadata: {{name: train, namespace: ml}}, spec: {{completions: "
                  "{0}, parallelism: {0}, "
                  "completionMode: Indexed, {1}, template: {{spec: {{restartPolicy: Never, resourceClaims: [{{name: "
                  "gpu, resourceClaimTemplateName: one}}], "
                  "volumes: [{{name: shm, emptyDir: {{medium: Memory}}}}], containers: [{{name: main, image: none, "
                  "volumeMounts: [{{name: shm, mountPath: /dev/shm}}]}}]}}}}}}}}",
                  pods, spec));
  ASSERT_TRUE(eventually([&] { return std::ssize(running()) == pods; })) << events();
}

void OnAMixedFleet::start_pod_that_waits_for_a_volume() {
  output_of(plane.kubectl({"apply", "-f", "-"},
                          "---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: slow}, "
                          "provisioner: example.com/slow, volumeBindingMode: WaitForFirstConsumer}"));
  plane.create(
      "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: ml}, spec: {storageClassName: "
      "slow, "
      "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}");
  deploy({.name = "late", .spec = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"});
  ASSERT_TRUE(eventually([&] {
    return field_of("pvc/data", R"(.metadata.annotations.volume\.kubernetes\.io/selected-node)") == "n1";
  })) << events();
  ASSERT_THAT(allocated(), IsEmpty());
}

void OnAMixedFleet::provide_the_volume() {
  plane.create(fmt::format(
      "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: data-{0}}}, spec: {{storageClassName: slow, "
      "capacity: {{storage: 1Gi}}, "
      "accessModes: [ReadWriteOnce], hostPath: {{path: /data}}, claimRef: {{namespace: ml, name: data, uid: {0}}}}}}}",
      field_of("pvc/data", ".metadata.uid")));
}

std::string OnAMixedFleet::field_of(const std::string& objects, const std::string& json_path) {
  return plane.kubectl({"get", "-n", "ml", objects, "-o", "jsonpath={" + json_path + "}"}).out;
}

}  // namespace dray::test
