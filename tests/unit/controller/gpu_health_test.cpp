// The controller of the Nodes' condition for GPU health, on a fake server.

#include "support/health.h"
#include "unit/controller/history_recorder.h"

namespace dray::test {
namespace {

using api::Kind;

class GpuHealthCondition : public testing::Test, public Recorder {
 protected:
  GpuHealthCondition() { put(node("n1"), 0s); }

  /// "True NeedsReset 1", with the minute of the last transition.
  [[nodiscard]] std::string condition() const {
    const std::optional<api::Condition> stored = server.all<api::Node>().front().gpu_health;
    if (!stored) return "none";
    return fmt::format("{} {} {}", stored->holds ? "True" : "False", stored->reason,
                       (stored->since.value_or(Time{}) - start_of_test) / 1min);
  }
};

TEST_F(GpuHealthCondition, NamesTheHarshestActionAndKeepsItsTimeUntilItsStatusChanges) {
  EXPECT_EQ(condition(), "none");
  put(health_report("n1", {{.id = "GPU-a"}}));
  EXPECT_EQ(condition(), "False NoFaults 0");
  put(health_report("n1", {faulty_card("GPU-a", "xid-48")}));
  EXPECT_EQ(condition(), "True NeedsReset 1");
  api::CardHealth lost = faulty_card("GPU-b", "lost", start_of_test, api::FaultAction::Reboot);
  put(health_report("n1", {lost, faulty_card("GPU-a", "xid-48")}));
  EXPECT_EQ(condition(), "True NeedsReboot 1");
  lost.fault = api::CardFault{.code = "remap-failure", .needs_replacement = true};
  put(health_report("n1", {lost}));
  EXPECT_EQ(condition(), "True NeedsReplacement 1");
  put(health_report("n1", {{.id = "GPU-a", .warnings = {{"slow", "it is slow"}}}}));
  EXPECT_EQ(condition(), "False NoFaults 4");
  remove(Kind::HealthReport, "n1");
  EXPECT_EQ(condition(), "none");
}

TEST_F(GpuHealthCondition, IsNotWrittenAgainNorRemovedWhileItsReportCannotBeSeen) {
  put(health_report("n1", {{.id = "GPU-a"}}));
  server.store(health_report("n1", {{.id = "GPU-a", .facts = {.corrected_ecc_errors = 1}}}));
  EXPECT_EQ(pass(1min), 0);
  start();
  EXPECT_EQ(pass(1min), 0);
  manager->apply({api::Listing{.kind = Kind::HealthReport, .is_forbidden = true}});
  EXPECT_EQ(pass(1min), 0);
  manager->apply({api::Listing{.kind = Kind::HealthReport}});
  pass(1min);
  EXPECT_EQ(condition(), "none");
}

}  // namespace
}  // namespace dray::test
