// A controller that is refused, or is given what it cannot read, and the marks that its deletions leave.

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "base/text.h"
#include "cluster/relay.h"
#include "cluster/scenario.h"
#include "kube/read.h"
#include "kube/write.h"
#include "support/simulated_kubelet.h"

namespace dray::test {
namespace {

using api::Kind;

/// Objects that a test makes and that must not outlive it.
class Temporary {
 public:
  Temporary(const ControlPlane& plane, const std::string& yaml) : plane_(plane), yaml_("---\n" + yaml) {
    plane.create(yaml);
  }
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary() { std::ignore = plane_.kubectl({"delete", "--ignore-not-found", "--wait=false", "-f", "-"}, yaml_); }

 private:
  const ControlPlane& plane_;
  std::string yaml_;
};

/// Grants a user these rules, in YAML's flow style.
std::string grant(std::string_view user, std::string_view name, std::string_view rules) {
  return fmt::format(
      "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: {0}-{1}}}, rules: "
      "[{2}]}}\n---\n"
      "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {{name: {0}-{1}}}, "
      "roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {0}-{1}}}, subjects: [{{kind: User, "
      "name: {0}}}]}}\n---\n",
      user, name, rules);
}

// Together these are enough for a controller that only cordons.
constexpr std::string_view basic_rules =
    "{apiGroups: ['', apps, policy, resource.k8s.io], verbs: [list, watch], resources: [nodes, pods, daemonsets, "
    "controllerrevisions, poddisruptionbudgets, resourceslices, resourceclaims, deviceclasses, devicetaintrules]}, "
    "{apiGroups: [''], resources: [events], verbs: [create]}, {apiGroups: [dray.dev], resources: ['*'], verbs: ['*']}";
constexpr std::string_view slice_rules = "{apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: ['*']}";
constexpr std::string_view lease_rules = "{apiGroups: [coordination.k8s.io], resources: [leases], verbs: ['*']}";
constexpr std::string_view optional_rules =
    "{apiGroups: ['', batch], resources: [jobs, persistentvolumeclaims], verbs: [list, watch]}";

std::vector<std::string> controller_as(const std::string& user) {
  return {"controller", "--as", user, "--metrics-address", "127.0.0.1:0"};
}

/// Whether the controller's metrics come to have this line.
testing::AssertionResult exports(const Process& controller, const std::string& line) {
  std::string page;
  const auto is_there = [&] {
    page = scrape(controller, "/readyz on ", "/metrics").value_or("");
    return page.contains("\n" + line + "\n");
  };
  return eventually(is_there) ? testing::AssertionSuccess() : testing::AssertionFailure() << page;
}

std::ptrdiff_t count_lines(const Process& process, std::string_view text) {
  const std::string log = process.so_far().err;
  return std::ranges::count_if(split(log, '\n'), [&](std::string_view line) { return line.contains(text); });
}

/// Refuses, with a 422, the slices for which the expression is false. Returns once it does so for unknown drivers.
std::unique_ptr<Temporary> admit_slices_if(const ControlPlane& plane, std::string_view expression) {
  auto policy = std::make_unique<Temporary>(
      plane,
      fmt::format(
          "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {{name: guard}}, "
          "spec: {{matchConstraints: {{resourceRules: [{{apiGroups: [resource.k8s.io], apiVersions: ['*'], "
          "operations: [CREATE], resources: [resourceslices]}}]}}, validations: [{{expression: \"{}\"}}]}}}}\n---\n"
          "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, "
          "metadata: {{name: guard}}, spec: {{policyName: guard, validationActions: [Deny]}}}}",
          expression));
  api::Slice unknown = slice("unknown", {});
  unknown.spec.pool.driver = "unknown.example.com";
  EXPECT_TRUE(eventually([&] { return !kube::perform(plane.client(), api::Put{unknown}, {.dry_run = true}); }));
  return policy;
}

/// The server takes a moment to forget a policy, and the next test must not meet it.
void lift(const ControlPlane& plane, std::unique_ptr<Temporary> policy) {
  policy.reset();
  api::Slice unknown = slice("unknown", {});
  unknown.spec.pool.driver = "unknown.example.com";
  EXPECT_TRUE(
      eventually([&] { return kube::perform(plane.client(), api::Put{unknown}, {.dry_run = true}).has_value(); }));
}

std::string true_conditions_of(const ControlPlane& plane, const std::string& pod) {
  return plane.kubectl({"get", "pod", "-n", "ml", pod, "-o", "jsonpath={.status.conditions[?(@.status=='True')].type}"})
      .out;
}

TEST_P(Anywhere, AJobThatIgnoresDisruptionsSurvivesADeletionPastItsBudget) {
  add_node("n1", gpus("n1", 1));
  const Temporary job(plane, R"(
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: train, namespace: ml}
spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: train, namespace: ml}
spec: {minAvailable: 1, selector: {matchLabels: {app: train}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: ml}
spec:
  backoffLimit: 0
  podFailurePolicy:
    rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]
  template:
    metadata: {labels: {app: train, test.dray.dev/stuck: 'true'}}
    spec:
      restartPolicy: Never
      resourceClaims: [{name: gpu, resourceClaimTemplateName: train}]
      containers: [{name: main, image: none, resources: {claims: [{name: gpu}]}}])");
  ASSERT_TRUE(eventually([&] { return running().size() == 1; }, 60s));
  const api::Meta first = snapshot().pods().begin()->second.meta;
  add_node("n2", gpus("n2", 1));
  start_controller();

  const auto drain = start({"drain", "GPU-n1-0", "--ignore-budgets-after", "1s", "--timeout", "60s"});
  ASSERT_TRUE(eventually([&] { return count_writes("delete pods") == 1; })) << drain->so_far();
  EXPECT_THAT(true_conditions_of(plane, first.name), HasSubstr("DisruptionTarget"));
  // Only now may the simulated kubelet end the pod.
  output_of(plane.kubectl({"label", "pod", "-n", "ml", first.name, fmt::format("{}-", stuck_label)}));
  EXPECT_TRUE(allocates({"n2/gpu-0"}));
  EXPECT_EQ(drain->wait().status, 0) << drain->so_far();
  EXPECT_EQ(plane.kubectl({"get", "job", "-n", "ml", "train", "-o", "jsonpath={.status.failed}"}).out, "");
}

TEST_P(Anywhere, OnlyThePodThatWasMeantIsMarkedAndDeleted) {
  add_node("n1", gpus("n1", 1));
  run({.kind = "Pod", .labels = fmt::format("{}: 'true'", stuck_label)});
  const auto read_pod = [&] { return api::meta_of(must(kube::get(plane.client(), {Kind::Pod, {"ml", "app"}}))); };
  const auto delete_pod = [&](const api::Meta& pod, bool dry_run = false) {
    return kube::perform(plane.client(), api::Remove{Kind::Pod, pod}, {.dry_run = dry_run});
  };
  const api::Meta outdated = read_pod();
  patch("pod/app", R"({"metadata": {"labels": {"changed": "yes"}}})");
  api::Meta namesake = read_pod();
  namesake.uid = "another";

  EXPECT_TRUE(failed_with(
      kube::evict(plane.client(), {.pod = namesake.ref(), .uid = namesake.uid, .ignores_budget = true}, {}, {}),
      Fault::NotFound));
  must(delete_pod(namesake));
  EXPECT_TRUE(failed_with(delete_pod(outdated), Fault::Conflict));
  must(delete_pod(read_pod(), true));
  EXPECT_EQ(true_conditions_of(plane, "app"), "Ready");
  EXPECT_FALSE(read_pod().deleting);

  must(delete_pod(read_pod()));
  EXPECT_THAT(true_conditions_of(plane, "app"), AllOf(HasSubstr("DisruptionTarget"), HasSubstr("Ready")));
  EXPECT_TRUE(read_pod().deleting);
}

TEST_P(Anywhere, AControllerThatMayNotProbeOrLeadIsNotReadyUntilItMay) {
  add_node("n1", gpus("n1", 2));
  const Temporary basic(plane, grant("idle", "basic", basic_rules));
  controller = start(controller_as("idle"));
  EXPECT_TRUE(exports(*controller, R"(dray_cannot_act{reason="lease"} 1)"));

  const Temporary lease(plane, grant("idle", "lease", lease_rules));
  ASSERT_TRUE(exports(*controller, "dray_leader 1"));
  ASSERT_TRUE(eventually([&] { return error_of(scrape("/readyz")).contains("cannot create resource"); }));
  EXPECT_THAT(must(scrape("/metrics")),
              AllOf(HasSubstr("\ndray_ready 0"), HasSubstr(R"(dray_cannot_act{reason="features"} 1)")));
  EXPECT_EQ(must(scrape("/healthz")), "ok\n");

  const Temporary slices(plane, grant("idle", "slices", slice_rules));
  EXPECT_TRUE(exports(*controller, "dray_ready 1"));
  must_dray({"cordon", "GPU-n1-0"});
}

TEST_P(WithRules, APolicyThatRefusesTheProbeIsNamedAndNotTakenForAMissingFeature) {
  add_node("n1", gpus("n1", 2));
  auto policy = admit_slices_if(plane, "false");
  controller = start({"controller", "--metrics-address", "127.0.0.1:0"});
  EXPECT_TRUE(eventually([&] { return error_of(scrape("/readyz")).contains("ValidatingAdmissionPolicy 'guard'"); }));
  EXPECT_EQ(count_lines(*controller, "enforcing taints"), 0);

  lift(plane, std::move(policy));
  EXPECT_TRUE(eventually([&] { return count_lines(*controller, "enforcing taints through DeviceTaintRules") > 0; }));
  EXPECT_EQ(must(scrape("/readyz")), "ok\n");
}

TEST_P(WithRules, APolicyThatAdmitsOnlyRealDriversDoesNotStopTheProbe) {
  add_node("n1", gpus("n1", 2));
  auto policy = admit_slices_if(plane, fmt::format("object.spec.driver == '{}'", driver));
  start_controller();
  EXPECT_THAT(controller->so_far().err, HasSubstr("enforcing taints through DeviceTaintRules"));
  lift(plane, std::move(policy));
}

TEST_P(WithRules, AServerThatSaysItIs135GetsRulesOnlyWhenTheyAreAskedFor) {
  RelayedServer server(plane);
  server.relay().claim_version(35);
  const auto mechanism = [&](const std::string& flag) {
    const Process process({DRAY_PROGRAM, "controller", "--server", server.url(), "--leader-elect=false", flag});
    EXPECT_TRUE(eventually([&] { return count_lines(process, "enforcing taints") > 0; })) << process.so_far();
    return address_after("enforcing taints through ", process);
  };
  EXPECT_EQ(mechanism("--slice-watchdog"), "overlays that taint devices");
  EXPECT_EQ(mechanism("--use-rules"), "DeviceTaintRules");
  EXPECT_EQ(mechanism("--use-rules=true"), "DeviceTaintRules");
  EXPECT_EQ(mechanism("--use-rules=false"), "overlays that taint devices");
  server.relay().claim_version(37);
  EXPECT_EQ(mechanism("--slice-watchdog"), "DeviceTaintRules");
}

TEST_P(Anywhere, AControllerThatMayNotWatchJobsActsSaysSoAndRecovers) {
  add_node("n1", gpus("n1", 2));
  const Temporary needed(plane,
                         grant("old", "needed", fmt::format("{}, {}, {}", basic_rules, slice_rules, lease_rules)));
  controller = start(controller_as("old"));
  ASSERT_TRUE(exports(*controller, "dray_ready 1"));
  must_dray({"cordon", "GPU-n1-0"});
  EXPECT_EQ(count_lines(*controller, "acting without jobs"), 1);
  EXPECT_EQ(count_lines(*controller, "acting without persistentvolumeclaims"), 1);
  EXPECT_TRUE(exports(*controller, R"(dray_watch_forbidden{kind="Job"} 1)"));

  const Temporary granted(plane, grant("old", "optional", optional_rules));
  EXPECT_TRUE(exports(*controller, R"(dray_watch_forbidden{kind="Job"} 0)"));
  EXPECT_TRUE(exports(*controller, R"(dray_watch_forbidden{kind="PersistentVolumeClaim"} 0)"));
}

TEST_P(Anywhere, NoOpaqueParametersThatTheServerAcceptsStopAnything) {
  add_node("n1", gpus("n1", 2));
  const auto add_claim = [&](const std::string& name, const std::string& value) {
    must(plane.client().send({.method = "POST",
                              .path = "/apis/resource.k8s.io/v1/namespaces/ml/resourceclaims",
                              .body = fmt::format(R"({{"metadata": {{"name": "{}"}}, "spec": {{"devices": {{
           "config": [{{"opaque": {{"driver": "{}", "parameters": {{"a": {}}}}}}}],
           "requests": [{{"name": "gpu", "exactly": {{"deviceClassName": "gpu"}}}}]}}}}}})",
                                                  name, driver, value)}));
  };
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  add_claim("listed", nested(200));
  start_controller();
  add_claim("deep", nested(5000));
  add_claim("half-a-character", R"("\ud800")");
  add_claim("not-unicode", "\"\xff\"");
  add_claim("tiny", "1e-99999999999");

  must_dray({"cordon", "GPU-n1-0"});
  EXPECT_THAT(controller->so_far().err, Not(HasSubstr("cannot read")));
  EXPECT_THAT(snapshot().claims(), SizeIs(5));
  EXPECT_THAT(must_dray({"get"}), HasSubstr("Free"));
  EXPECT_THAT(must_dray({"dump"}), AllOf(HasSubstr("half-a-character"), Not(HasSubstr("drayUnreadable"))));
}

TEST_P(Anywhere, AnUnreadableObjectIsNamedOnceAndCostsOnlyItself) {
  add_node("n1", gpus("n1", 2));
  add_node("n2", gpus("n2", 2));
  const auto add_unreadable = [&](const std::string& name) {
    must(kube::put(plane.client(),
                   api::DeviceTaint{{.name = name}, device_taint(name, {.ids = {"GPU-absent"}, .node = "n2"}).spec}));
    // The server's check of a date-time lets any character stand for the decimal point.
    output_of(plane.kubectl({"patch", "devicetaint", name, "--subresource=status", "--type=merge", "-p",
                             R"({"status": {"evictingSince": "2026-01-01T00:00:00x5Z"}})"}));
  };
  add_unreadable("listed");
  start_controller();
  add_unreadable("watched");
  patch("devicetaint/listed", R"({"metadata": {"labels": {"changed": "yes"}}})");
  EXPECT_TRUE(exports(*controller, R"(dray_unreadable_objects{kind="DeviceTaint"} 2)"));
  must_dray({"cordon", "GPU-n1-0"});
  EXPECT_EQ(must(scrape("/readyz")), "ok\n");
  EXPECT_EQ(count_lines(*controller, "cannot read DeviceTaint/listed: status.evictingSince"), 1);
  EXPECT_EQ(count_lines(*controller, "cannot read DeviceTaint/watched"), 1);

  const Outcome dump = dray({"dump"});
  EXPECT_EQ(dump.status, 0) << dump;
  EXPECT_THAT(dump.err, HasSubstr("cannot read DeviceTaint/listed"));
  EXPECT_THAT(dump.out, HasSubstr("drayUnreadable"));

  remove({Kind::DeviceTaint, {.name = "watched"}});
  EXPECT_TRUE(exports(*controller, R"(dray_unreadable_objects{kind="DeviceTaint"} 1)"));
  EXPECT_THAT(must_dray({"cleanup", "--yes"}), HasSubstr("removed DeviceTaint/listed"));
  EXPECT_THAT(must(kube::list(plane.client(), {.kind = Kind::DeviceTaint})).objects, IsEmpty());
}

}  // namespace
}  // namespace dray::test
