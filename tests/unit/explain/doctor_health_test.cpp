// What doctor makes of HealthReports and DeviceRepairs.

#include "support/health.h"
#include "unit/explain/doctor_scenario.h"

namespace dray::test {
namespace {

using api::FaultAction;
using api::RepairOutcome;

TEST_F(Doctor, AFaultIsRepairedUnlessARepairIsUnderWay) {
  api::HealthReport report = health_report("n1", {faulty_card("GPU-n1-1", "xid-48"), {.id = "GPU-n1-0"}});
  world.put(report);
  EXPECT_THAT(findings(),
              only("Fault CardFaulty card GPU-n1-1: xid-48", "drains and resets it $ dray repair GPU-n1-1"));
  report.status.allows_reset = false;
  world.put(report, ended_as(device_repair("old", "GPU-n1-1", "n1"), RepairOutcome::Repaired));
  EXPECT_THAT(findings(), only("Fault CardFaulty", "agent --allow-reset $ dray repair GPU-n1-1"));
  world.put(device_repair("new", "gpu-n1-1", "n1"));
  EXPECT_THAT(findings(), AllOf(only("Fault CardFaulty", "wait for DeviceRepair/new"), without_a_command()));
}

TEST_F(Doctor, ACardThatNeedsAPersonHasNoCommand) {
  world.put(health_report("n1", {faulty_card("0000:3b:00.0", "xid-74", start_of_test, FaultAction::Inspect)}));
  EXPECT_THAT(findings(), AllOf(only("Fault CardFaulty", "dray history n1/0000:3b:00.0"), without_a_command()));
  world.put(
      health_report("n1", {{.id = "GPU-n1-1", .fault = api::CardFault{.code = "ecc", .needs_replacement = true}}}));
  EXPECT_THAT(findings(), AllOf(only("Fault CardNeedsReplacement", "dray history GPU-n1-1"), without_a_command()));
}

TEST_F(Doctor, AnAgentsWarningsAreWarnings) {
  api::HealthReport report = health_report("n1", {{.id = "GPU-n1-1", .warnings = {{"pcie-narrow", "x8 of x16"}}}});
  report.status.warnings = {{"card-missing", "7 of 8"}};
  world.put(report);
  EXPECT_THAT(findings(), UnorderedElementsAre(StartsWith("Warning HealthWarning card GPU-n1-1: pcie-narrow"),
                                               StartsWith("Warning HealthWarning Node/n1: card-missing: 7 of 8")));
}

TEST_F(Doctor, ABlockedRepairSaysWhatBlocksIt) {
  api::Repair repair = device_repair("r", "GPU-n1-1", "n1");
  repair.status.conditions = {{.type = "Blocked", .holds = true, .message = "a budget"}};
  world.put(repair);
  EXPECT_THAT(findings(), only("Warning RepairBlocked DeviceRepair/r", "a budget"));
  world.put(ended_as(repair, RepairOutcome::Aborted));
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Doctor, AFailedRepairCountsWhileItIsTheCardsLatestAndItsTaintStands) {
  world.put(ended_as(device_repair("r", "GPU-n1-1", "n1"), RepairOutcome::Failed));
  EXPECT_THAT(findings(), IsEmpty());
  api::DeviceTaint taint = device_taint("t", {.ids = {"GPU-n1-1"}, .node = "n1"});
  taint.spec.taint.key = api::keys::repair;
  world.put(taint);
  world.settle();
  EXPECT_THAT(findings(), only("Fault RepairFailed DeviceRepair/r", "$ dray repair GPU-n1-1"));
  world.put(ended_as(device_repair("later", "GPU-n1-1", "n1", start_of_test + 1h), RepairOutcome::NeedsReplacement));
  EXPECT_THAT(findings(), only("Fault RepairFailed DeviceRepair/later", "have the card replaced"));
  world.put(device_repair("again", "GPU-n1-1", "n1", start_of_test + 2h));
  EXPECT_THAT(findings(), IsEmpty());
}

}  // namespace
}  // namespace dray::test
