// `why` on Jobs, Deployments and StatefulSets, and without a subject.

#include "api/encoding/yaml.h"
#include "api/files/dump.h"
#include "support/fields.h"
#include "unit/explain/why_fixture.h"

namespace dray::test {
namespace {

using api::Kind;
using explain::Answer;

class WhyWorkload : public WhyOnOneNode {
 protected:
  static std::string yaml_of(Kind kind, std::string_view spec, std::string_view pod_spec, std::string_view status = "",
                             std::string_view meta = "") {
    return fmt::format(
        "{{kind: {}, metadata: {{name: w, namespace: ml, {}}}, spec: {{template: {{spec: {{{}}}}}, {}}}, status: "
        "{{{}}}}}",
        api::info(kind).name, meta, pod_spec, spec, status);
  }

  explain::WorkloadExplanation why_workload(Kind kind, std::string_view spec, std::string_view pod_spec = uses_two,
                                            std::string_view status = "", std::string_view meta = "") {
    world.load(yaml_of(kind, spec, pod_spec, status, meta));
    return must(explain_workload(evidence(), api::ObjectId{kind, {"ml", "w"}}));
  }

  static std::string owned_by(std::string_view kind, std::string_view name) {
    return fmt::format("ownerReferences: [{{kind: {}, name: {}, controller: true}}]", kind, name);
  }
};

TEST_F(WhyWorkload, CountsItsOwnPodsAndGroupsThoseThatWait) {
  const std::string five = "resourceClaims: [{name: c, resourceClaimTemplateName: five}]";
  const std::string owner = owned_by("ReplicaSet", "w-abc") + ", labels: {pod-template-hash: abc}";
  add_pod("running", "nodeName: n1", owner, "phase: Running");
  add_pod("done", "nodeName: n1", owner, "phase: Succeeded");
  add_pod("a", five, owner);
  add_pod("b", five, owner);
  add_pod("of-another", five, owned_by("ReplicaSet", "w-2-abc") + ", labels: {pod-template-hash: abc}");
  const auto found = why_workload(Kind::Deployment, "replicas: 3", five);
  EXPECT_EQ(found.overall.summary, "1 of 3 pods started, 2 pending");
  EXPECT_EQ(found.overall.answer, Answer::DoesNotFit);
  ASSERT_THAT(found.causes, SizeIs(1));
  EXPECT_EQ(found.causes[0].cause, "MissingTemplate");
  EXPECT_THAT(found.causes[0].cases.at(0).pods, ElementsAre(api::ObjectRef{"ml", "a"}, api::ObjectRef{"ml", "b"}));
}

TEST_F(WhyWorkload, AManifestFitsOnlyIfAllItsPodsFitTogether) {
  EXPECT_EQ(why_workload(Kind::Job, "parallelism: 2").overall.answer, Answer::Fits);
  EXPECT_EQ(why_workload(Kind::Job, "parallelism: 3, completions: 5", uses_two, "succeeded: 3").overall.answer,
            Answer::Fits);
  EXPECT_THAT(obstacle_lines(why_workload(Kind::Job, "parallelism: 3").overall),
              StartsWith("Gang: the 3 waiting pods of Job/w need 6 devices at once, and there is room for only 2"));
}

TEST_F(WhyWorkload, WeighsTheQuotaForThePodsThatAreMissing) {
  add_quota("requests.cpu: 3", "requests.cpu: 2");
  EXPECT_THAT(
      obstacle_lines(
          why_workload(Kind::Job, "parallelism: 2", "containers: [{resources: {limits: {cpu: 1500m}}}]").overall),
      AllOf(StartsWith("Quota: ResourceQuota q has 1 of 3 requests.cpu left; the 2 missing pods need 3"),
            HasSubstr(R"({"requests.cpu":"5"})")));
}

TEST_F(WhyWorkload, QuotesTheControllerOrAdmitsThatItCannotTell) {
  world.provenance.refused = {Kind::Quota, Kind::Warning};
  const auto unseen = why_workload(Kind::Job, "", uses_one, "", long_ago);
  EXPECT_EQ(unseen.overall.answer, Answer::Unknown);
  EXPECT_THAT(unseen.overall.notes, Contains(AllOf(HasSubstr("list resourcequotas"), HasSubstr("list events"))));

  add_warning("kind: Job, name: w", "FailedCreate", "exceeded quota: gold");
  EXPECT_THAT(obstacle_lines(why_workload(Kind::Job, "").overall), AllOf(StartsWith("Quota: "), HasSubstr("gold")));
  EXPECT_THAT(obstacle_lines(why_workload(Kind::Deployment, "", uses_one,
                                          "conditions: [{type: ReplicaFailure, status: 'True', message: no account}]")
                                 .overall),
              AllOf(StartsWith("NotCreated: "), HasSubstr("no account")));

  world.provenance.refused = {Kind::Pod, Kind::StatefulSet};
  EXPECT_THAT(why_workload(Kind::Job, "").overall.summary, HasSubstr("may not be allowed to list pods"));
  EXPECT_THAT(error_of(explain_workload(evidence(), api::ObjectId{Kind::StatefulSet, {"ml", "w"}})),
              StartsWith("cannot see"));
}

TEST_F(WhyWorkload, SaysWhoCanResumeOneThatIsSuspended) {
  const auto suspended = [&](std::string_view meta) {
    return obstacle_lines(why_workload(Kind::Job, "suspend: true", uses_one, "", meta).overall);
  };
  EXPECT_THAT(suspended(""), AllOf(StartsWith("Suspended: "), HasSubstr("run: kubectl patch job/w -n ml")));
  EXPECT_THAT(suspended("labels: {kueue.x-k8s.io/queue-name: night}"),
              AllOf(HasSubstr("night"), Not(HasSubstr("patch"))));
  EXPECT_THAT(suspended(owned_by("JobSet", "set")), AllOf(HasSubstr("JobSet/set"), Not(HasSubstr("patch"))));
  EXPECT_THAT(obstacle_lines(why_workload(Kind::StatefulSet, "replicas: 0").overall), HasSubstr("kubectl scale"));
  EXPECT_EQ(why_workload(Kind::Job, "", uses_one, "conditions: [{type: Complete, status: 'True'}]").overall.summary,
            "it has finished");
}

TEST_F(WhyWorkload, AStatefulSetWaitsForItsEarlierPod) {
  add_pod("w-0", uses_one, owned_by("StatefulSet", "w"));
  EXPECT_THAT(why_workload(Kind::StatefulSet, "replicas: 3", uses_one, "", long_ago).overall.notes,
              Contains(HasSubstr("only once the one before is ready")));
}

TEST_F(WhyWorkload, ADumpKeepsWhatIsNeededAndNoSecret) {
  const auto dumped = [](Kind kind, const std::string& yaml) {
    return api::to_compact_json(api::without_secrets(kind, "v1", Fields(must(api::parse_yaml(yaml)).at(0))));
  };
  const std::string deployment =
      dumped(Kind::Deployment,
             yaml_of(Kind::Deployment, "replicas: 2",
                     fmt::format("{}, containers: [{{image: hunter2, env: [{{name: K, value: hunter2}}]}}]", uses_one),
                     "conditions: [{type: ReplicaFailure, status: 'True', message: image hunter2 is not allowed}]"));
  EXPECT_THAT(deployment, Not(HasSubstr("hunter2")));
  EXPECT_THAT(dumped(Kind::Warning, "{reason: Failed, message: cannot pull hunter2}"), Not(HasSubstr("hunter2")));
  EXPECT_THAT(dumped(Kind::Warning, "{reason: FailedPrepareDynamicResources, message: no socket}"),
              HasSubstr("no socket"));
  world.load(deployment);
  const auto found = must(explain_workload(evidence(), api::ObjectId{Kind::Deployment, {"ml", "w"}}));
  EXPECT_EQ(found.pods.missing, 2);
  EXPECT_THAT(obstacle_lines(found.overall), StartsWith("NotCreated: "));
  EXPECT_THAT(found.overall.funnels, SizeIs(1));
}

TEST_F(WhyWorkload, TheControllerKeepsNoTemplate) {
  world.load(yaml_of(Kind::Job, "", uses_one));
  api::Object job = world.fleet.jobs().at({"ml", "w"});
  fleet::drop_scheduling_details(job);
  EXPECT_EQ(std::get<api::Job>(job).workload, nullptr);
}

TEST_F(WhyWorkload, WithoutASubjectEveryPendingGpuPodIsGroupedByCause) {
  add_pod("a", fmt::format("{}, nodeSelector: {{zone: x}}", uses_one));
  add_pod("b", fmt::format("{}, nodeSelector: {{zone: x}}", uses_one));
  add_pod("c", fmt::format("{}, nodeSelector: {{zone: y}}", uses_one));
  add_pod("gated", fmt::format("{}, schedulingGates: [{{name: queue}}]", uses_one));
  add_pod("no-gpu", "nodeSelector: {zone: x}");
  world.load(
      "{kind: Pod, metadata: {name: other, namespace: web}, spec: {resourceClaims: [{resourceClaimName: gone}]}}");
  world.load(yaml_of(Kind::Job, "suspend: true", uses_one));
  const auto groups_in = [&](const std::string& ns) {
    return join(must(explain_all_pending(evidence(), ns)).causes, "; ", [](const explain::CauseGroup& group) {
      return fmt::format("{} {}", group.cause,
                         join(group.cases, "+", [](const auto& each) { return std::to_string(each.pods.size()); }));
    });
  };
  EXPECT_EQ(groups_in("ml"), "Node 2+1; Gated 1");
  EXPECT_EQ(groups_in(""), "Node 2+1; Gated 1; MissingClaim 1");
  EXPECT_THAT(must(explain_all_pending(evidence(), "ml")).workloads, SizeIs(1));
  world.provenance.refused = {Kind::Pod};
  EXPECT_THAT(must(explain_all_pending(evidence(), "")).notes, Contains(HasSubstr("may not list all pods")));
}

TEST_F(WhyWorkload, AQuotaIsRaisedToTheSameFigureForAllThatWait) {
  const auto add_job = [&](std::string_view name, std::string_view spec, std::string_view meta = "") {
    world.load(fmt::format(
        "{{kind: Job, metadata: {{name: {}, namespace: ml, {}}}, spec: {{template: {{spec: {{{}}}}}, {}}}}}", name,
        meta, uses_one, spec));
  };
  add_quota("pods: 1, count/resourceclaims.resource.k8s.io: 0", "pods: 1");
  add_job("a", "parallelism: 1");
  add_job("b", "parallelism: 2");
  add_job("queued", "suspend: true", "labels: {kueue.x-k8s.io/queue-name: night}");
  add_pod("p", uses_one);
  const auto has_room_for_all = testing::EndsWith(
      R"(resourcequota q -n ml -p '{"spec":{"hard":{"count/resourceclaims.resource.k8s.io":"4","pods":"4"}}}')");
  for (const char* name : {"a", "b"}) {
    EXPECT_THAT(obstacle_lines(must(explain_workload(evidence(), api::ObjectId{Kind::Job, {"ml", name}})).overall),
                has_room_for_all);
  }
  EXPECT_THAT(obstacle_lines(why_pod()), has_room_for_all);
}

TEST_F(WhyWorkload, OneCommandRetriesAllThePodsOfACase) {
  for (const char* name : {"a", "b", "c;d"}) add_pod(name, uses_one, owned_by("Job", "w"));
  add_warning("kind: Pod, name: a", "FailedResourceClaimCreation", "denied by a policy");
  EXPECT_THAT(obstacle_lines(why_workload(Kind::Job, "parallelism: 3").causes.at(0).cases.at(0).explanation),
              HasSubstr("run: kubectl annotate pod/a pod/b 'pod/c;d' -n ml"));
}

TEST_F(WhyWorkload, NamesARunningPodWhoseContainerCannotStart) {
  add_pod("a", "nodeName: n1", owned_by("Job", "w"),
          "phase: Running, containerStatuses: [{state: {waiting: {reason: RunContainerError}}}]");
  EXPECT_EQ(why_workload(Kind::Job, "").causes.at(0).cause, "NotStarted");
}

TEST_F(WhyWorkload, QuotesItsNameForTheShell) {
  world.load("{kind: Deployment, metadata: {name: a;b, namespace: ml}, spec: {replicas: 0}}");
  EXPECT_THAT(
      obstacle_lines(must(explain_workload(evidence(), api::ObjectId{Kind::Deployment, {"ml", "a;b"}})).overall),
      HasSubstr("kubectl scale deployment/'a;b' -n ml"));
}

}  // namespace
}  // namespace dray::test
