// Drains that let jobs finish, start later or go by labels, with the real Job controller and the chart's roles.

#include <csignal>

#include "cluster/mixed_fleet.h"
#include "os/clock.h"

namespace dray::test {
namespace {

using testing::ContainsRegex;
using testing::Ge;
using testing::Lt;

class WithDeadlines : public OnAMixedFleet {
 protected:
  [[nodiscard]] std::string job_pod(int index) {
    return plane
        .kubectl({"get", "pods", "-n", "ml", "-o", "jsonpath={.items[0].metadata.name}", "-l",
                  fmt::format("batch.kubernetes.io/job-completion-index={}", index)})
        .out;
  }

  /// What the pod would read through the downward API.
  [[nodiscard]] std::string notice_of(const std::string& pod) {
    return field_of("pod/" + pod, R"(.metadata.annotations.dray\.dev/eviction-deadline)");
  }

  Time await_notice(const std::string& pod) {
    if (!eventually([&] { return !notice_of(pod).empty(); })) throw std::runtime_error("no notice:\n" + events());
    return must(parse_time(notice_of(pod)));
  }

  void finish(const std::string& pod) {
    output_of(plane.kubectl({"patch", "pod", pod, "-n", "ml", "--subresource=status", "--type=merge", "-p",
                             R"({"status": {"phase": "Succeeded"}})"}));
  }

  /// When the server received each request to evict this pod.
  [[nodiscard]] std::vector<Time> evictions_of(const std::string& pod) {
    std::vector<Time> times;
    for (const json::value& entry : plane.audit_log()) {
      const std::string_view uri = entry.at("requestURI").as_string();
      if (uri.contains("/pods/" + pod + "/eviction"))
        times.push_back(must(parse_time(entry.at("requestReceivedTimestamp").as_string())));
    }
    return times;
  }

  [[nodiscard]] std::string cordoned_nodes() {
    return field_of("nodes", ".items[?(@.spec.unschedulable)].metadata.name");
  }

  /// Two pods of a Job and a service run on n1 when its drain begins. The command and the controller are then killed.
  void expect_deadline_to_hold(std::vector<std::string> drain) {
    add_dra_node("n1", 3);
    run_job(2, "backoffLimit: 4");
    run({.name = "service"});
    const std::string quick = job_pod(0);
    const std::string slow = job_pod(1);
    const std::string service = field_of("pods", R"(.items[?(@.metadata.labels.app=="service")].metadata.name)");
    start_controller();
    drain.insert(drain.end(), {"--reason", "new fans"});
    std::vector<std::string> with_deadline = drain;
    with_deadline.insert(with_deadline.end(), {"--wait-for-jobs", "20s"});
    const auto first = start(with_deadline);
    const Time deadline = await_notice(slow);
    EXPECT_TRUE(eventually([&] { return first->so_far().out.contains("may run until " + format_time(deadline)); }))
        << first->so_far();
    EXPECT_TRUE(eventually([&] { return !evictions_of(service).empty(); }));
    EXPECT_TRUE(eventually([&] { return events().contains("Must finish by " + format_time(deadline)); })) << events();
    first->signal(SIGKILL);
    controller->signal(SIGKILL);

    for (const auto& reader :
         {std::vector<std::string>{"who", "node/n1"}, {"describe", "n1/gpu-0", "n1/gpu-1"}, {"doctor"}}) {
      const Outcome shown = dray(reader);
      EXPECT_THAT(shown.out + shown.err, HasSubstr(format_time(deadline))) << reader.front();
    }
    finish(quick);
    start_controller();
    drain.insert(drain.end(), {"--timeout", "1s"});
    EXPECT_THAT(dray(drain).err, HasSubstr(format_time(deadline))) << "a plain drain keeps the deadline";
    EXPECT_EQ(notice_of(slow), format_time(deadline));

    ASSERT_TRUE(allocates({}, 60s));
    EXPECT_THAT(evictions_of(quick), IsEmpty());
    EXPECT_THAT(evictions_of(slow), ElementsAre(AllOf(Ge(deadline), Lt(deadline + 10s))));
    EXPECT_TRUE(eventually([&] { return field_of("job/train", ".status.failed") == "1"; }));
    EXPECT_EQ(field_of("job/train", ".status.succeeded"), "1");
    EXPECT_THAT(events(), ContainsRegex("Eviction +Evicted because [^\n]*: new fans"));
  }
};

class WithDeadlinesAndRules : public WithDeadlines {};

INSTANTIATE_TEST_SUITE_P(Time134, WithDeadlines, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(TimeRules134, WithDeadlinesAndRules, testing::Values(rules_134));

TEST_P(WithDeadlinesAndRules, OnCardsOnlyTheJobThatRunsTooLongIsEvictedWhoeverIsKilledMeanwhile) {
  expect_deadline_to_hold({"drain", "n1/gpu-0", "n1/gpu-1", "n1/gpu-2"});
}

TEST_P(WithDeadlines, OnANodeOnlyTheJobThatRunsTooLongIsEvictedWhoeverIsKilledMeanwhile) {
  expect_deadline_to_hold({"drain", "node/n1"});
}

TEST_P(WithDeadlines, AJobThatCouldNotBeEvictedNeedsNoConsentToFinish) {
  add_dra_node("n1", 1);
  run_job(1, "backoffLimit: 0");
  start_controller();
  const auto drain = start({"drain", "GPU-n1-0", "--wait-for-jobs", "6h"});
  await_notice(job_pod(0));
  finish(job_pod(0));
  const Outcome outcome = drain->wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err,
              HasSubstr("will NOT be evicted at the deadline, unless you repeat the command with: --force"));
  EXPECT_EQ(count_writes("create pods/eviction"), 0);
  EXPECT_TRUE(eventually([&] { return field_of("job/train", ".status.succeeded") == "1"; }));
  EXPECT_EQ(plane.kubectl({"wait", "dtaint", "--all", "--for=condition=Ready", "--timeout=20s"}).status, 0);
}

TEST_P(WithDeadlines, ANodesDrainTellsAndEvictsJobsWithoutAControllerAndAnUncordonTakesItBack) {
  add_dra_node("n1", 1);
  run_job(1, "backoffLimit: 4");
  const std::string pod = job_pod(0);
  const auto drain = start({"drain", "node/n1", "--wait-for-jobs", "6h"});
  await_notice(pod);
  EXPECT_THAT(must_dray({"uncordon", "node/n1"}), HasSubstr("called off the drain of node/n1"));
  EXPECT_EQ(notice_of(pod), "");
  EXPECT_THAT(drain->wait().err, AllOf(HasSubstr("only while this command runs"), HasSubstr("called off")));

  const Time begun = whole_seconds(os::now());
  must_dray({"drain", "node/n1", "--wait-for-jobs", "4s", "--reason", "new fans"});
  EXPECT_THAT(evictions_of(pod), ElementsAre(Ge(begun + 4s)));
  EXPECT_THAT(events(), HasSubstr("is draining node n1: new fans"));
}

TEST_P(WithDeadlines, ADrainIsCalledOffEvenIfTheCordonIsSomeoneElses) {
  add_dra_node("n1", 1);
  run_job(1, "backoffLimit: 4");
  output_of(plane.kubectl({"cordon", "n1"}));
  const auto drain = start({"drain", "node/n1", "--wait-for-jobs", "6h"});
  await_notice(job_pod(0));
  EXPECT_THAT(dray({"uncordon", "node/n1"}).out, HasSubstr("called off"));
  EXPECT_THAT(drain->wait().err, HasSubstr("called off"));
  EXPECT_EQ(cordoned_nodes(), "n1");
  EXPECT_EQ(count_writes("create pods/eviction"), 0);
}

TEST_P(WithDeadlines, ARefusedDrainLeavesTheDeadlineAsItWas) {
  add_dra_node("n1", 1);
  run_job(1, "backoffLimit: 0");
  start_controller();
  for (const char* target : {"GPU-n1-0", "node/n1"}) {
    dray({"drain", target, "--wait-for-jobs", "6h", "--timeout", "2s"});
    const Time deadline = await_notice(job_pod(0));
    EXPECT_THAT(dray({"drain", target, "--wait-for-jobs", "0"}).err, HasSubstr("--force"));
    EXPECT_THAT(dray({"who", "GPU-n1-0"}).err, HasSubstr(format_time(deadline))) << target;
    must_dray({"uncordon", target});
    ASSERT_TRUE(eventually([&] { return notice_of(job_pod(0)).empty(); }));
  }
}

TEST_P(WithDeadlines, UncordoningARackLeavesTheNodesThatWereCordonedByName) {
  for (const char* name : {"n1", "n2", "n3"}) add_dra_node(name, 1);
  must_dray({"cordon", "node/n1", "--reason", "bad riser"});
  must_dray({"drain", "node", "-l", "rack=r1", "--reason", "new PDU", "--override-limit"});
  must_dray({"cordon", "node/n2", "--reason", "bent pin"});
  for (int round = 0; round < 2; ++round)
    EXPECT_THAT(must_dray({"uncordon", "node", "-l", "rack=r1"}), HasSubstr("node/n1 stays cordoned"));
  EXPECT_EQ(cordoned_nodes(), "n1 n2");
  EXPECT_EQ(field_of("node/n1", R"(.metadata.annotations.dray\.dev/reason)"), "bad riser");
}

TEST_P(WithDeadlinesAndRules, AControllerTakesBackTheNoticeOfADrainThatWasCalledOffInItsAbsence) {
  add_dra_node("n1", 1);
  run_job(1, "backoffLimit: 4");
  start_controller();
  must_dray({"taint", "GPU-n1-0", "example.com/fans:NoExecute", "--wait-for-jobs", "6h"});
  await_notice(job_pod(0));
  controller.reset();
  output_of(plane.kubectl({"delete", "devicetaints", "--all"}));
  start_controller();
  EXPECT_TRUE(eventually([&] { return notice_of(job_pod(0)).empty(); }));
}

TEST_P(WithDeadlines, ARackIsDrainedByItsLabelsWithinTheControllersLimit) {
  add_dra_node("n1", 1);
  add_dra_node("n2", 1);
  add_plugin("p1", "nvidia.com/gpu: 1");
  add_dra_node("other", 2);
  patch("node/other", R"({"metadata": {"labels": {"rack": "r2"}}})");
  publish(nics("other", 8));
  run_unclaimed("plugin", "p1", "resources: {limits: {nvidia.com/gpu: 1}}");
  const Outcome refused = dray({"drain", "node", "-l", "rack=r1"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("the limit is 25%"), HasSubstr("--override-limit")));
  EXPECT_EQ(dray({"drain", "node", "-l", "rack=r9"}).status, 1);
  EXPECT_EQ(dray({"drain", "node"}).status, 2);
  EXPECT_THAT(writes(), IsEmpty());

  start_controller({"--max-unavailable", "60%"});
  EXPECT_THAT(must_dray({"drain", "node", "-l", "rack=r1"}), HasSubstr("drained node/p1"));
  EXPECT_EQ(cordoned_nodes(), "n1 n2 p1");
  EXPECT_THAT(dray({"cordon", "nodes", "-l", "rack=r2"}).err, HasSubstr("for the cordon of the nodes with rack=r1"));
  must_dray({"uncordon", "node", "-l", "rack=r1"});
  EXPECT_THAT(field_of("nodes", ".items[*].metadata.annotations"), Not(HasSubstr("dray.dev")));
  EXPECT_EQ(cordoned_nodes(), "");
}

TEST_P(WithDeadlines, APlannedDrainOfARackSaysWhomItWouldHitAndStartsByItself) {
  add_dra_node("n1", 1);
  add_plugin("p1", "nvidia.com/gpu: 1");
  run({.name = "claimer"});
  run_unclaimed("plugin", "p1", "resources: {limits: {nvidia.com/gpu: 1}}");
  const auto plan_for = [&](const std::string& start_at) {
    return must_dray({"drain", "node", "-l", "rack=r1", "--start-at", start_at, "--override-limit"});
  };
  EXPECT_THAT(plan_for("Sat 06:00 Europe/Berlin"),
              AllOf(HasSubstr("would evict pod ml/claimer-"), HasSubstr("would evict pod ml/plugin-")));
  must_dray({"cordon", "node/n1"});
  EXPECT_THAT(dray({"uncordon", "node/n1"}).err, HasSubstr("still stands"));
  EXPECT_THAT(must_dray({"uncordon", "node", "-l", "rack=r1"}), HasSubstr("called off the drain of node/p1"));

  start_controller();
  const Time start_at = whole_seconds(os::now()) + 8s;
  plan_for(format_time(start_at));
  EXPECT_EQ(cordoned_nodes(), "");
  const std::string pod = field_of("pods", ".items[0].metadata.name");
  ASSERT_TRUE(eventually([&] { return running().empty(); })) << events();
  EXPECT_EQ(cordoned_nodes(), "n1 p1");
  EXPECT_THAT(evictions_of(pod), ElementsAre(Ge(start_at)));
}

TEST_P(WithDeadlinesAndRules, APlannedDrainOfACardOutlastsAnUncordonOfTodayAndStartsByItself) {
  add_dra_node("n1", 1);
  run({});
  const std::string pod = field_of("pods", ".items[0].metadata.name");
  start_controller();
  EXPECT_THAT(must_dray({"drain", "GPU-n1-0", "--start-at", "3d"}), HasSubstr(pod + " on n1/gpu-0 would be evicted"));
  EXPECT_THAT(traces(), IsEmpty());
  EXPECT_THAT(must_dray({"get", "GPU-n1-0"}), HasSubstr("InUse"));
  must_dray({"cordon", "GPU-n1-0"});
  must_dray({"uncordon", "GPU-n1-0"});
  ASSERT_TRUE(the_taint().spec.start_at);

  const Time start_at = whole_seconds(os::now()) + 5s;
  must_dray({"drain", "GPU-n1-0", "--start-at", format_time(start_at)});
  ASSERT_TRUE(allocates({}));
  EXPECT_THAT(evictions_of(pod), ElementsAre(Ge(start_at)));
}

TEST_P(WithDeadlinesAndRules, EvictToleratingMovesAPodForGood) {
  add_dra_node("n1", 1);
  run({.request = "tolerations: [{operator: Exists}]"});
  start_controller();
  const Outcome held = dray({"drain", "GPU-n1-0"});
  EXPECT_EQ(held.status, 1);
  EXPECT_THAT(held.err, HasSubstr("--evict-tolerating"));
  must_dray({"drain", "GPU-n1-0", "--evict-tolerating"});
  EXPECT_TRUE(eventually([&] { return field_of("pods", ".items[*].status.conditions[*].reason") == "Unschedulable"; }));
  EXPECT_THAT(allocated(), IsEmpty());
  EXPECT_EQ(count_writes("create pods/eviction"), 1);
  must_dray({"uncordon", "GPU-n1-0"});
  EXPECT_TRUE(allocates({"n1/gpu-0"}));
}

TEST_P(WithDeadlines, ATaintWarnsWhereNoTolerationWillHelp) {
  add_dra_node("n1", 1);
  start_controller();
  EXPECT_THAT(dray({"taint", "GPU-n1-0", "example.com/reserved:NoSchedule"}).err, HasSubstr("no toleration will let"));
}

TEST_P(WithDeadlines, ADrainAsksForAllItsConsentAtOnce) {
  add_dra_node("n1", 1);
  run({.kind = "Pod", .shared = true, .spec = "volumes: [{name: scratch, emptyDir: {}}]"});
  start_controller();
  EXPECT_THAT(dray({"drain", "GPU-n1-0"}).err, HasSubstr("To go ahead, add: --force --delete-emptydir-data"));
  must_dray({"drain", "GPU-n1-0", "--force", "--delete-emptydir-data"});
}

TEST_P(WithDeadlinesAndRules, ADryRunGivesAManifestThatCanBeAppliedAndDraySaysWhenItChangesOne) {
  add_dra_node("n1", 1);
  const std::string manifest =
      must_dray({"cordon", "-l", "rack in (r1,r2)", "--follow-labels", "--reason", "fans", "--dry-run", "-o", "yaml"});
  EXPECT_THAT(writes(), IsEmpty());
  EXPECT_THAT(manifest, AllOf(HasSubstr("nodeSelector"), Not(HasSubstr("requested-")), Not(HasSubstr("status"))));
  output_of(plane.kubectl({"apply", "-f", "-"}, manifest));
  start_controller();
  output_of(plane.kubectl({"wait", "dtaint", "--all", "--for=condition=Ready", "--timeout=30s"}));
  EXPECT_THAT(must_dray({"get", "GPU-n1-0"}), HasSubstr("Cordoned"));

  EXPECT_THAT(dray({"drain", "-l", "rack in (r2,r1)", "--follow-labels"}).err, HasSubstr("kept in Git"));
  EXPECT_THAT(dray({"uncordon", "-l", "rack in (r1,r2)"}).err, HasSubstr("kept in Git"));
  EXPECT_THAT(traces(), IsEmpty());
}

TEST_P(WithDeadlines, DoctorsCommandsGiveADrainTheConsentThatItWillLack) {
  add_dra_node("n1", 1);
  run_job(1, "backoffLimit: 0");
  start_controller();
  must_dray({"taint", "GPU-n1-0", "example.com/fans:NoExecute", "--wait-for-jobs", "6h"});
  must_dray({"drain", "node/n1", "--start-at", "3d", "--driver", "gpu.nvidia.com"});
  const auto commands = [&] {
    return must_dray({"doctor", "-o", R"(jsonpath={range .items[?(@.code=="DrainWillBlock")]}{.command}{"\n"}{end})"});
  };
  const std::string script = commands();
  EXPECT_THAT(script, AllOf(HasSubstr("kubectl patch devicetaint"), HasSubstr("--driver gpu.nvidia.com --force")));
  output_of(plane.start_shell("set -e\n" + script)->wait());
  EXPECT_EQ(commands(), "");
  EXPECT_THAT(must_dray({"doctor"}), AllOf(HasSubstr("DrainWaits"), HasSubstr("is planned for")));
  EXPECT_EQ(count_writes("create pods/eviction"), 0);
}

TEST_P(WithDeadlines, DoctorFindsWhatWouldKeepAPlanFromWorking) {
  add_dra_node("n1", 2);
  run({.replicas = 2});
  set_budget(0);
  must_dray({"drain", "node/n1", "--start-at", "3d"});
  EXPECT_THAT(dray({"doctor"}).out, AllOf(HasSubstr("DrainWillBlock"), HasSubstr("maintains the drain of Node/n1")));
  set_budget(1);
  EXPECT_TRUE(eventually([&] { return !dray({"doctor"}).out.contains("DrainWillBlock"); }));
}

TEST_P(WithDeadlines, TheDrainOfADeviceThatHasLeftItsSliceEndsAsDrained) {
  add_dra_node("n1", 1);
  run({});
  publish(h100s("n1", 0));
  start_controller();
  EXPECT_THAT(must_dray({"drain", "n1/gpu-0"}), HasSubstr("drained"));
  EXPECT_THAT(allocated(), IsEmpty());
}

TEST_P(WithDeadlines, BadTimesExitWith2AndWriteNothing) {
  add_dra_node("n1", 1);
  for (const auto& arguments : std::vector<std::vector<std::string>>{
           {"drain", "GPU-n1-0", "--start-at", "2020-01-01T00:00Z"},
           {"drain", "node/n1", "--start-at", "Sat 06:00"},
           {"drain", "node/n1", "--wait-for-jobs", "6 hours"},
           {"drain", "GPU-n1-0", "--wait-for-jobs", "6h", "--expires-in", "1h"},
           {"cordon", "GPU-n1-0", "-o", "yaml"},
           {"cordon", "node/n1", "--dry-run", "-o", "yaml"},
           {"upgrade", "start", "u", "--daemonset", "ml/driver", "--window", "22:00-06:00 Europe/Berlni"},
           {"upgrade", "start", "u", "--daemonset", "ml/driver", "--window", "nightly"}}) {
    const Outcome outcome = dray(arguments);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, ContainsRegex("as in|such as|use:"));
  }
  EXPECT_THAT(writes(), IsEmpty());
}

}  // namespace
}  // namespace dray::test
