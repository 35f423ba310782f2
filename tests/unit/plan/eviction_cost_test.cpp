#include "plan/drain/eviction_cost.h"

#include "api/encoding/json.h"
#include "api/files/dump.h"
#include "plan/drain/drain.h"
#include "plan/preview/impact.h"
#include "support/fields.h"
#include "support/snapshot.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

using plan::JobOutcome;

/// Job ml/train, with a pod on each of three cards.
class EvictionCosts : public testing::Test {
 protected:
  EvictionCosts() {
    world.put(node("n1"), slice("n1", gpus("n1", 3)));
    for (int rank = 0; rank < 3; ++rank) {
      api::Pod each = pod(fmt::format("rank-{}", rank), fmt::format("c{}", rank));
      each.meta.owners = {{.api_version = "batch/v1", .kind = "Job", .name = "train", .controller = true}};
      each.index_failures = rank;
      each.is_tracked_by_job = true;
      world.run_pod(each, fmt::format("n1/gpu-{}", rank));
    }
  }

  void set_job(std::string_view spec, std::string_view status = "") {
    world.load(fmt::format("{{kind: Job, metadata: {{name: train, namespace: ml}}, spec: {{{}}}, status: {{{}}}}}",
                           spec, status));
  }
  [[nodiscard]] api::Pod rank(int number) const {
    return world.fleet.pods().at({"ml", fmt::format("rank-{}", number)});
  }
  [[nodiscard]] plan::EvictionCost cost_of(int number) const {
    return plan::EvictionCosts(world.fleet).of(world.fleet.pods().at(rank(number).meta.ref()));
  }
  void drain(const std::string& name, api::DeviceSelector selector, api::Consent consent = {}) {
    api::DeviceTaint taint = device_taint(name, std::move(selector), api::Effect::NoExecute);
    taint.spec.eviction.consent = consent;
    world.put(taint);
    world.settle();
  }

  World world;
};

TEST_F(EvictionCosts, FollowTheJobsLimitsAndPolicy) {
  struct Case {
    std::string spec;
    std::string status;
    JobOutcome outcome;
    std::optional<std::int64_t> retries_left;
  };
  const std::string on_disruption = "onPodConditions: [{type: DisruptionTarget}]";
  const auto policy = [](const std::string& rules) {
    return "backoffLimit: 0, podFailurePolicy: {rules: [" + rules + "]}";
  };
  const std::vector<Case> cases{
      {"", "", JobOutcome::UsesRetry, 6},
      {"backoffLimit: 0", "", JobOutcome::FailsJob, 0},
      {"backoffLimit: 2", "failed: 1", JobOutcome::UsesRetry, 1},
      {"backoffLimit: 2", "failed: 1, uncountedTerminatedPods: {failed: [x]}", JobOutcome::FailsJob, 0},
      {"backoffLimit: 0", "conditions: [{type: FailureTarget, status: 'True'}]", JobOutcome::None, {}},
      {"backoffLimitPerIndex: 2", "failed: 40", JobOutcome::UsesRetry, 1},
      {"backoffLimitPerIndex: 1", "", JobOutcome::FailsIndex, 0},
      {policy("{action: Ignore, " + on_disruption + "}"), "", JobOutcome::Ignored, {}},
      {policy("{action: Count, " + on_disruption + "}, {action: Ignore, " + on_disruption + "}"), "",
       JobOutcome::FailsJob, 0},
      {policy("{action: FailIndex, " + on_disruption + "}"), "", JobOutcome::FailsIndex, {}},
      {policy("{action: FailJob, onExitCodes: {operator: In, values: [42]}}, {action: Ignore, " + on_disruption + "}"),
       "",
       JobOutcome::Ignored,
       {}},
      {policy("{action: FailJob, onExitCodes: {operator: NotIn, values: [143]}}, {action: Ignore, " + on_disruption +
              "}"),
       "",
       JobOutcome::FailsJob,
       {}},
      {policy("{action: Ignore, onExitCodes: {operator: In, values: [137, 143]}}"), "", JobOutcome::Ignored, {}}};
  for (const Case& each : cases) {
    set_job(each.spec, each.status);
    EXPECT_EQ(name_of(cost_of(1).outcome), name_of(each.outcome)) << each.spec;
    EXPECT_EQ(cost_of(1).retries_left, each.retries_left) << each.spec;
  }
}

TEST_F(EvictionCosts, NameTheRestOfTheGang) {
  set_job("backoffLimit: 0");
  EXPECT_EQ(cost_of(0).text(),
            "evicting it fails Job/train, which has no retries left, and ends its 2 other pods with 2 GPUs");
  for (const int number : {0, 1}) {
    api::Pod worker = rank(number);
    worker.meta.owners[0].kind = "StatefulSet";
    worker.meta.labels = {{"leaderworkerset.sigs.k8s.io/name", "llm"},
                          {"leaderworkerset.sigs.k8s.io/group-index", "4"}};
    world.put(worker);
  }
  EXPECT_EQ(cost_of(0).text(), "it works as one with 1 other pod with 1 GPU in LeaderWorkerSet/llm-4");
  EXPECT_FALSE(cost_of(0).needs_force());
}

TEST_F(EvictionCosts, AreUnknownWhereJobsMayNotBeRead) {
  world.apply({api::Listing{.kind = api::Kind::Job, .is_forbidden = true}});
  EXPECT_THAT(cost_of(0).text(),
              StartsWith("dray cannot tell whether evicting it fails Job/train, since it may not list jobs"));
  drain("t", {.ids = {"GPU-n1-0"}});
  EXPECT_EQ(world.condition("t", "Blocked"), "FailsJob");
}

TEST_F(EvictionCosts, AddUpWithinADrain) {
  set_job("backoffLimit: 2");
  drain("t", {.node = "n1"});
  EXPECT_THAT(world.plan_of("t").drain.evictions, IsEmpty());
  EXPECT_THAT(world.plan_of("t").status.condition("Blocked")->message,
              HasSubstr("has 2 retries left and would lose 3 pods"));
  drain("t", {.node = "n1"}, {.force = true});
  EXPECT_THAT(world.plan_of("t").drain.evictions, SizeIs(3));
}

TEST_F(EvictionCosts, AddUpAcrossDrains) {
  set_job("backoffLimit: 1");
  drain("a", {.ids = {"GPU-n1-0"}});
  EXPECT_THAT(world.plan_of("a").drain.evictions, SizeIs(1));
  drain("b", {.ids = {"GPU-n1-1"}});
  EXPECT_THAT(world.plan_of("b").drain.evictions, IsEmpty());

  api::Pod evicted = rank(0);
  evicted.meta.deleting = world.now;
  world.put(evicted);
  EXPECT_THAT(world.plan_of("b").drain.evictions, IsEmpty()) << "before the Job has counted the first";
}

TEST_F(EvictionCosts, AddUpAcrossTheObjectsOfOneCheck) {
  set_job("backoffLimit: 1");
  plan::ChangePreview review(world.fleet, world.provenance, {100}, world.now);
  const std::string danger = "evicting its pods fails Job ml/train";
  EXPECT_THAT(must(review.assess(device_taint("a", {.ids = {"GPU-n1-0"}}, api::Effect::NoExecute))).dangers,
              Not(Contains(danger)));
  EXPECT_THAT(must(review.assess(device_taint("b", {.ids = {"GPU-n1-1"}}, api::Effect::NoExecute))).dangers,
              Contains(danger));
}

api::Pod through_a_dump(const std::string& spec) {
  const json::value whole = must(api::parse_json(R"({"metadata": {"name": "p"}, "spec": )" + spec + "}"));
  return std::get<api::Pod>(
      must(read_snapshot(api::to_compact_json(api::without_secrets(api::Kind::Pod, "v1", Fields(whole)))))
          .objects.at(0));
}

TEST(EmptyDirs, HoldNoDataIfTheyAreOnlySharedMemory) {
  const auto has_data = [](std::string_view medium, std::string_view mounts) {
    return through_a_dump(
               fmt::format(
                   R"({{"volumes": [{{"name": "v", "emptyDir": {{"medium": "{}"}}}}], "containers": [{{"volumeMounts": [{}]}}]}})",
                   medium, mounts))
        .has_empty_dir;
  };
  const std::string shared_memory = R"({"name": "v", "mountPath": "/dev/shm"})";
  EXPECT_FALSE(has_data("Memory", shared_memory));
  EXPECT_TRUE(has_data("", shared_memory));
  EXPECT_TRUE(has_data("Memory", shared_memory + R"(, {"name": "v", "mountPath": "/cache"})"));
  EXPECT_TRUE(has_data("Memory", "")) << "as in a dump that has no mounts";
}

TEST(Dumps, KeepWhatGivesDirectAccessAndNoOtherVariableOrPath) {
  const api::Pod kept = through_a_dump(
      R"({"containers": [{"env": [{"name": "KEY", "value": "x"}, {"name": "NVIDIA_VISIBLE_DEVICES", "value": "GPU-0"}]}],
      "volumes": [{"hostPath": {"path": "/home"}}, {"hostPath": {"path": "/dev/kfd"}}]})");
  EXPECT_EQ(kept.visible_devices.at(0).value, "GPU-0");
  EXPECT_THAT(kept.device_paths, ElementsAre("/dev/kfd"));
}

}  // namespace
}  // namespace dray::test
