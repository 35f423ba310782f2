// The commands that `why` prints are run, and the real scheduler must then place the pods.

#include "base/text.h"
#include "cluster/scenario.h"

namespace dray::test {
namespace {

/// What depends on how taints are enforced.
class WhyRemedies : public Scenario {
 protected:
  void TearDown() override {
    std::ignore = plane.kubectl({"delete", "resourcequotas,statefulsets", "--all", "-n", "ml"});
    Scenario::TearDown();
  }

  /// The output of `why` in namespace ml, once it has this text.
  std::string await_why(const std::string& subject, std::string_view text) {
    std::string out;
    const auto says_it = [&] {
      out = subject.empty() ? must_dray({"why", "-n", "ml"}) : must_dray({"why", subject, "-n", "ml"});
      return out.contains(text);
    };
    if (!eventually(says_it)) throw std::runtime_error(fmt::format("why does not say \"{}\":\n{}", text, out));
    return out;
  }

  /// Runs each command of the output in a shell, as an admin would.
  void run_fixes_in(std::string_view output) {
    constexpr std::string_view marker = "run: ";
    std::set<std::string> commands;
    for (const std::string_view line : split(output, '\n')) {
      if (trim(line).starts_with("Fix: ") && line.contains(marker))
        commands.emplace(line.substr(line.find(marker) + marker.size()));
    }
    ASSERT_THAT(commands, Not(IsEmpty())) << output;
    for (const std::string& command : commands) {
      const Outcome outcome = plane.start_shell(command)->wait();
      EXPECT_EQ(outcome.status, 0) << command << ": " << outcome;
    }
  }

  /// Follows the advice of `why` once it says `text`, after which so many GPU pods must run.
  void expect_fix(const std::string& subject, std::string_view text, std::size_t pods) {
    const std::string advice = await_why(subject, text);
    EXPECT_LT(running().size(), pods) << advice;
    run_fixes_in(advice);
    EXPECT_TRUE(eventually([&] { return running().size() == pods; }, 90s)) << advice << events();
  }

  void add_quota(std::string_view hard) {
    plane.create(fmt::format(
        "{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q, namespace: ml}}, spec: {{hard: {{{}}}}}}}", hard));
    ASSERT_TRUE(eventually(
        [&] { return !plane.kubectl({"get", "quota/q", "-n", "ml", "-o", "jsonpath={.status.used}"}).out.empty(); }));
  }

  /// A workload named w, each of whose pods has one GPU.
  void add_workload(std::string_view kind, std::string_view spec) {
    const bool is_job = kind == "Job";
    plane.create(fmt::format(R"(
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {{name: w, namespace: ml}}
spec: {{spec: {{devices: {{requests: [{{name: gpu, exactly: {{deviceClassName: gpu}}}}]}}}}}}
---
apiVersion: {}/v1
kind: {}
metadata: {{name: w, namespace: ml}}
spec: {{{}, {} template: {{metadata: {{labels: {{app: w}}}}, spec: {{restartPolicy: {},
  resourceClaims: [{{name: gpu, resourceClaimTemplateName: w}}], containers: [{{name: main, image: hunter2}}]}}}}}}
)",
                             is_job ? "batch" : "apps", kind, spec, is_job ? "" : "selector: {matchLabels: {app: w}},",
                             is_job ? "Never" : "Always"));
  }

  void expect_same_from_a_dump(const std::string& subject) {
    Scratch files;
    const std::string dump = must_dray({"dump"});
    EXPECT_THAT(dump, Not(HasSubstr("hunter2")));
    EXPECT_EQ(must_dray({"why", subject, "--from", files.write("dump.json", dump)}), must_dray({"why", subject, "-A"}));
  }
};

/// What does not.
class WhyWorkloadRemedies : public WhyRemedies {};
class WhyRuleRemedies : public WhyRemedies {};

INSTANTIATE_TEST_SUITE_P(Plain134, WhyRemedies, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Plain134, WhyWorkloadRemedies, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Rules134, WhyRemedies, testing::Values(rules_134));
INSTANTIATE_TEST_SUITE_P(Rules134, WhyRuleRemedies, testing::Values(rules_134));

TEST_P(WhyRemedies, APartitionOfACordonedCardReturnsWithTheCard) {
  add_node("n1", {partition("mig-0", "GPU-card"), partition("mig-1", "GPU-card")});
  start_controller();
  must_dray({"cordon", "GPU-card"});
  deploy({.kind = "Pod"});
  expect_fix("pod/app", "run: dray uncordon", 1);
}

TEST_P(WhyRemedies, ACordonThatIsWiderThanTheDeviceIsLiftedWhole) {
  add_node("n1", gpus("n1", 2));
  start_controller();
  must_dray({"cordon", "--driver", driver, "--override-limit"});
  deploy({.kind = "Pod"});
  expect_fix("pod/app", "from all 2 devices", 1);
}

TEST_P(WhyRemedies, EachTaintInTheWayHasItsCommand) {
  add_node("n1", gpus("n1", 3));
  start_controller();
  must_dray({"taint", "n1/gpu-1", "n1/gpu-2", "example.com/reserved=ml:NoSchedule"});
  deploy({.request = "count: 3"});
  expect_fix("deploy/app", "Tainted (1 pod)", 1);
}

TEST_P(WhyRuleRemedies, SomeoneElsesRuleIsDeleted) {
  add_node("n1", gpus("n1", 1));
  plane.create(fmt::format(
      "{{apiVersion: resource.k8s.io/{}, kind: DeviceTaintRule, metadata: {{name: theirs}}, spec: {{deviceSelector: "
      "{{pool: n1}}, taint: {{key: example.com/held, effect: NoSchedule}}}}}}",
      must(plane.client().version_of(api::Kind::Rule))));
  deploy({.kind = "Pod"});
  await_why("pod/app", "cannot allocate all claims");
  expect_fix("pod/app", "DeviceTaintRule/theirs", 1);
}

TEST_P(WhyRuleRemedies, TheTolerationThatItNamesGetsTheDevice) {
  add_node("n1", gpus("n1", 1));
  start_controller();
  must_dray({"taint", "n1/gpu-0", "example.com/reserved=ml:NoExecute"});
  deploy({.kind = "Pod"});
  const std::string advice = await_why("pod/app", "with the toleration {");
  const std::size_t start = advice.find('{');
  const std::string toleration = advice.substr(start, advice.find('}') + 1 - start);
  run({.name = "tolerant", .kind = "Pod", .request = fmt::format("tolerations: [{}]", toleration)});
}

TEST_P(WhyWorkloadRemedies, ANodeIsUncordonedByWhoeverCordonedIt) {
  add_node("n1", gpus("n1", 2));
  must_dray({"cordon", "node/n1"});
  deploy({.kind = "Pod"});
  expect_fix("pod/app", "dray uncordon node/n1", 1);
  ASSERT_EQ(plane.kubectl({"cordon", "n1"}).status, 0);
  deploy({.name = "late", .kind = "Pod"});
  expect_fix("", "kubectl uncordon n1", 2);
}

TEST_P(WhyWorkloadRemedies, AQuotaIsRaisedForEveryClaimThatItRefuses) {
  add_node("n1", gpus("n1", 4));
  add_quota("gpu.deviceclass.resource.k8s.io/devices: 1");
  deploy({.replicas = 2, .request = "count: 2"});
  await_why("deploy/app", "Quota (2 pods)");
  expect_same_from_a_dump("deploy/app");
  expect_fix("deploy/app", "its claim has not been created", 2);
}

TEST_P(WhyWorkloadRemedies, AQuotaIsRaisedForAJobThatHasNoPods) {
  add_node("n1", gpus("n1", 4));
  add_quota("pods: 0, gpu.deviceclass.resource.k8s.io/devices: 1");
  add_workload("Job", "parallelism: 3");
  expect_same_from_a_dump("job/w");
  expect_fix("job/w", "3 not created", 3);
}

TEST_P(WhyWorkloadRemedies, AQuotaThatDrayDoesNotWeighIsQuoted) {
  add_node("n1", gpus("n1", 2));
  add_quota("limits.cpu: 1");
  add_workload("StatefulSet", "replicas: 1");
  deploy({});
  for (const char* subject : {"sts/w", "deploy/app"}) {
    await_why(subject, "must specify limits.cpu");
    expect_same_from_a_dump(subject);
  }
  const std::string advice = await_why("", "Workloads that lack pods");
  ASSERT_EQ(plane.kubectl({"delete", "quota/q", "-n", "ml"}).status, 0);
  run_fixes_in(advice);
  EXPECT_TRUE(eventually([&] { return running().size() == 2; })) << advice << events();
}

TEST_P(WhyWorkloadRemedies, ASuspendedJobIsResumed) {
  add_node("n1", gpus("n1", 2));
  add_workload("Job", "parallelism: 2, suspend: true");
  expect_same_from_a_dump("job/w");
  expect_fix("", "it is suspended", 2);
}

TEST_P(WhyWorkloadRemedies, ADeploymentIsScaledUpAndResumed) {
  add_node("n1", gpus("n1", 1));
  add_workload("Deployment", "replicas: 0, paused: true");
  run_fixes_in(await_why("deploy/w", "scaled to 0"));
  expect_fix("deploy/w", "paused", 1);
}

TEST_P(WhyWorkloadRemedies, APodIsMovedOffTheDeviceThatKubeletCallsUnhealthy) {
  add_node("n1", gpus("n1", 1));
  start_controller();
  run({.kind = "Pod"});
  // The server drops this part of a status unless ResourceHealthStatus is on, so it is added to a copy of the pod.
  json::value copy = must(api::parse_json(plane.kubectl({"get", "pod/app", "-n", "ml", "-o", "json"}).out));
  copy.at("status").as_object()["containerStatuses"] = must(api::parse_json(
      R"([{"allocatedResourcesStatus": [{"name": "claim:gpu", "resources": [{"resourceID": "gpu-0",
 "health": "Unhealthy"}]}]}])"));
  Scratch files;
  run_fixes_in(must_dray({"why", "pod/app", "--from", files.write("dump.json", must_dray({"dump"})), "--from",
                          files.write("pod.json", api::to_compact_json(copy))}));
  EXPECT_THAT(running(), IsEmpty());
}

}  // namespace
}  // namespace dray::test
