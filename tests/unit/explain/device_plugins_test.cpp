// `why` and `doctor` on GPUs behind a device plugin.

#include "base/text.h"
#include "explain/doctor/doctor.h"
#include "explain/why/why.h"
#include "support/plugin_nodes.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

/// n1 has eight H100s and n2 four. The cluster has no DRA.
class BehindAPlugin : public testing::Test {
 protected:
  BehindAPlugin() {
    world.provenance = {.server_minor = 32, .taken = start_of_test, .has_controller = true};
    world.put(plugin_node("n1", 8), plugin_node("n2", 4));
  }

  explain::Explanation why_pending(std::string_view limits, std::string_view spec = "") {
    world.load(
        fmt::format("{{kind: Pod, metadata: {{name: p, namespace: ml}}, spec: {{containers: [{{name: main, resources: "
                    "{{limits: {{{}}}}}}}], {}}}, status: {{phase: Pending}}}}",
                    limits, spec));
    return must(explain::why(world.fleet, world.provenance, {api::Kind::Pod, {"ml", "p"}}, world.now));
  }

  /// "Cause: message | remedy" for each obstacle, those of the nearest miss last.
  std::string obstacles_to(std::string_view limits, std::string_view spec = "") {
    explain::Explanation found = why_pending(limits, spec);
    EXPECT_EQ(found.answer, explain::Answer::DoesNotFit) << found.summary;
    if (found.nearest_miss) std::ranges::copy(found.nearest_miss->obstacles, std::back_inserter(found.obstacles));
    return join(found.obstacles, "\n", [](const auto& each) {
      return fmt::format("{}: {} | {}", name_of(each.cause), each.message, each.remedy);
    });
  }

  /// "Code subject: evidence"
  [[nodiscard]] std::vector<std::string> findings() const {
    std::vector<std::string> lines;
    for (const explain::Finding& each : explain::diagnose(world.fleet, world.provenance, world.now).findings)
      lines.push_back(fmt::format("{} {}: {}", each.code.name, each.subject, each.evidence));
    return lines;
  }

  /// Has n1's agent withhold gpu-0 for DeviceTaint/bad.
  api::PluginReport withhold_a_card() {
    api::PluginReport report = plugin_report("n1", 8);
    report.spec.withhold = {{"GPU-n1-0", {"bad"}, start_of_test}};
    report.status = after_orders(report);
    world.put(report, offering(plugin_node("n1", 8), gpu_resource, 8, 1), device_taint("bad", {.ids = {"GPU-n1-0"}}));
    world.settle();
    return report;
  }

  World world;
};

TEST_F(BehindAPlugin, WhySaysHowManyAreFreeAndWhoHoldsTheRest) {
  world.put(plugin_pod("a", "n1"), offering(plugin_node("n2", 4), gpu_resource, 4, 1));
  EXPECT_THAT(why_pending("nvidia.com/gpu: 7").nodes, ElementsAre("n1"));
  EXPECT_EQ(why_pending("nvidia.com/gpu: 8").funnels.at(0).text(),
            "12 offered → 11 healthy (n2 1) → 10 free (ml 1) → 7 at most on one node");
  EXPECT_THAT(obstacles_to("nvidia.com/gpu: 8"),
              StartsWith("InUse: node n1 has 7 of 8 nvidia.com/gpu free; the pod needs 8: ml/a holds 1 | "));
  EXPECT_THAT(obstacles_to("nvidia.com/gpu: 9"), HasSubstr("no node has more than 8"));
}

TEST_F(BehindAPlugin, WhyBlamesUnhealthyDevicesAndNotPodsThatAreNotThere) {
  world.put(offering(plugin_node("n1", 8), gpu_resource, 8, 8));
  EXPECT_THAT(obstacles_to("nvidia.com/gpu: 5"),
              AllOf(StartsWith("Unhealthy: "), HasSubstr("0 of the node's 8 are healthy"), Not(HasSubstr("move"))));
}

TEST_F(BehindAPlugin, WhyNamesTheTaintForWhichACardIsWithheld) {
  withhold_a_card();
  EXPECT_THAT(obstacles_to("nvidia.com/gpu: 8"),
              AllOf(StartsWith("Tainted: "), HasSubstr("dray withholds 1 for DeviceTaint/bad")));
  world.put(plugin_pod("a", "n1", 3));
  EXPECT_THAT(obstacles_to("nvidia.com/gpu: 5", "nodeSelector: {nvidia.com/gpu.count: '8'}"),
              AllOf(StartsWith("InUse: "), HasSubstr("DeviceTaint/bad")))
      << "either would make room";
}

TEST_F(BehindAPlugin, WhyBlamesADeadAgentAndNotThePlugin) {
  api::PluginReport report = withhold_a_card();
  report.status.stopped_at = world.now;
  world.put(report, offering(plugin_node("n1", 8), gpu_resource, 8, 8));
  EXPECT_THAT(obstacles_to("nvidia.com/gpu: 5"),
              AllOf(HasSubstr("start dray-agent on n1"), Not(HasSubstr("plugin's pod"))));
}

TEST_F(BehindAPlugin, WhyFindsAMissingTolerationAndMisspellings) {
  api::Node tainted = offering(plugin_node("n1", 8), "nvidia.com/mig-1g.10gb", 7);
  tainted.taints = {{.key = gpu_resource, .effect = api::Effect::NoSchedule}};
  world.put(tainted, offering(node("no-gpu"), "rdma/ib", 1));
  EXPECT_THAT(obstacles_to("nvidia.com/gpu: 8"), AllOf(HasSubstr("node n1"), HasSubstr("tolerat")));
  EXPECT_THAT(obstacles_to("nvidia.com/gpus: 1"), AllOf(HasSubstr("mean nvidia.com/gpu?"), Not(HasSubstr("claim"))));
  EXPECT_THAT(obstacles_to("nvidia.com/mig-1g.10g: 1"), HasSubstr("mean nvidia.com/mig-1g.10gb?"));

  api::Node other_model = plugin_node("a-node", 1);
  other_model.meta.labels["nvidia.com/gpu.product"] = "Tesla-T4";
  world.put(other_model);
  EXPECT_THAT(obstacles_to("nvidia.com/gpu: 1", "nodeSelector: {nvidia.com/gpu.product: H10}"),
              AllOf(HasSubstr("node n2 lacks"), HasSubstr("mean H100?")));
  EXPECT_THAT(obstacles_to("nvidia.com/gpu: 1", "nodeSelector: {nvidia.com/gpu.prodcut: H100}"),
              AllOf(HasSubstr("node n2 lacks"), HasSubstr("mean nvidia.com/gpu.product?")));
}

TEST_F(BehindAPlugin, DoctorFindsUnhealthyDevicesAndAPluginThatIsDown) {
  EXPECT_THAT(findings(), IsEmpty());
  world.put(offering(plugin_node("n1", 8), gpu_resource, 8, 1), offering(plugin_node("n2", 4), gpu_resource, 4, 4));
  EXPECT_THAT(findings(),
              UnorderedElementsAre("DevicesUnhealthy nvidia.com/gpu on n1: the device plugin calls 1 of 8 unhealthy",
                                   HasSubstr("PluginDown nvidia.com/gpu on n2: the node has 4 nvidia.com/gpu")));
}

TEST_F(BehindAPlugin, DoctorTakesAWithheldCardForNoFaultUntilItsAgentStops) {
  api::PluginReport report = withhold_a_card();
  EXPECT_THAT(findings(), IsEmpty());
  report.status.stopped_at = world.now;
  world.put(report, offering(plugin_node("n1", 8), gpu_resource, 8, 8));
  EXPECT_THAT(findings(), Contains(AllOf(StartsWith("ReportStale node n1"), HasSubstr("may offer no GPU"))));
  EXPECT_THAT(findings(), Not(Contains(StartsWith("PluginDown"))));
}

TEST_F(BehindAPlugin, DoctorReportsAPodThatGotAWithheldCard) {
  api::PluginReport report = withhold_a_card();
  report.status.devices[0].holders = {{"uid-late", "main"}};
  api::Pod late = plugin_pod("late", "n1");
  late.bound_at = world.now + 1min;
  world.put(report, late);
  EXPECT_THAT(findings(), ElementsAre(StartsWith("SlippedThrough Pod/ml/late: it got n1/gpu-0")));
}

TEST_F(BehindAPlugin, DoctorFindsWhatAnAbsentControllerHasLeftBehind) {
  withhold_a_card();
  world.remove(api::Kind::DeviceTaint, "bad");
  api::Node closed = plugin_node("n2", 4);
  closed.taints = {
      {.key = std::string(api::keys::withholding), .effect = api::Effect::NoSchedule, .time_added = world.now - 1h}};
  world.put(closed);
  EXPECT_THAT(findings(), ElementsAre(StartsWith("WithholdingLeftOver node n1: its agent withholds GPU-n1-0"),
                                      StartsWith("WithholdingLeftOver node n2: it still has the taint")));
}

}  // namespace
}  // namespace dray::test
