#include "cluster/scenario.h"
#include "kube/read.h"
#include "kube/write.h"
#include "os/clock.h"
#include "support/health.h"

namespace dray::test {
namespace {

/// Writes the report as an agent would, over the one that is there.
void write_health_report(ControlPlane& plane, api::HealthReport report) {
  if (const auto stored = kube::get(plane.client(), {api::Kind::HealthReport, report.meta.ref()}))
    report.meta = api::meta_of(*stored);
  must(kube::put(plane.client(), report));
}

TEST_P(Anywhere, ACardsHistoryOutlivesItsTaintItsNodeAndTheController) {
  add_node("n1", gpus("n1", 2));
  start_controller();
  const auto history = [&](const std::string& field) {
    return dray({"history", "GPU-n1-0", "-o", "jsonpath={.items[0].entries[*]." + field + "}"}).out;
  };
  must_dray({"cordon", "GPU-n1-0", "--reason", "noisy fan"});
  ASSERT_TRUE(eventually([&] { return history("reason") == "noisy fan"; })) << controller->so_far().err;
  EXPECT_THAT(history("requestedBy"), HasSubstr("dray"));
  api::CardHealth card = faulty_card("GPU-n1-0", "xid-79", os::now() - 1h);
  card.facts = {.serial = "165001", .driver_errors = {{"xid-79", 2}}};
  write_health_report(plane, health_report("n1", {card}));
  ASSERT_TRUE(eventually([&] { return history("type") == "Fault Cordon"; })) << history("type");
  EXPECT_THAT(must_dray({"describe", "GPU-n1-0"}), AllOf(HasSubstr("xid-79 since"), HasSubstr("Fault:xid-79")));
  EXPECT_THAT(dray({"doctor"}).out, HasSubstr("Run: dray repair GPU-n1-0"));

  controller.reset();
  output_of(plane.kubectl({"delete", "devicetaints,healthreports,resourceslices,nodes", "--all"}));
  start_controller();
  ASSERT_TRUE(eventually([&] { return history("ended").contains(' '); })) << history("ended");
  Scratch folder;
  const std::string dumped = folder.write("dump.json", must_dray({"dump"}));
  EXPECT_THAT(must_dray({"history", "165001", "-o", "wide", "--from", dumped}),
              AllOf(HasSubstr("Gone"), HasSubstr("noisy fan"), HasSubstr("xid-79 (2 times)")));

  add_node("n2", {gpu("gpu-5", "GPU-n1-0")});
  must_dray({"drain", "n2/gpu-5"});
  EXPECT_TRUE(eventually([&] { return history("type") == "Fault Cordon Drain"; })) << history("type");
  EXPECT_EQ(history("node"), "n1 n1 n2");
}

TEST_P(Anywhere, ARepairThatIsDeletedBeforeItsEndIsOnRecordAsAborted) {
  add_node("n1", gpus("n1", 1));
  api::Repair repair{.meta = {.name = "r"}, .spec = {.card = "GPU-n1-0", .node = "n1", .start_at = os::now() + 24h}};
  const api::Meta stored = api::meta_of(must(kube::put(plane.client(), repair)));
  EXPECT_THAT(must_dray({"dump"}), HasSubstr("DeviceRepair"));
  start_controller();
  const auto entry = [&] {
    return plane.kubectl({"get", "cardhistories", "-o", "jsonpath={..source} {..sourceUID} {..outcome}"}).out;
  };
  ASSERT_TRUE(eventually([&] { return entry() == "DeviceRepair/r " + stored.uid + " "; })) << entry();
  output_of(plane.kubectl({"delete", "devicerepair", "r"}));
  EXPECT_TRUE(eventually([&] { return entry() == "DeviceRepair/r " + stored.uid + " Aborted"; })) << entry();
}

TEST_P(Anywhere, ANodesConditionFollowsItsHealthReport) {
  add_node("n1", gpus("n1", 1));
  const auto conditions = [&](const std::string& path) {
    return plane.kubectl({"get", "node", "n1", "-o", "jsonpath={.status.conditions" + path + "}"}).out;
  };
  const auto gpu_health = [&](const std::string& field) { return conditions("[?(@.type=='GPUUnhealthy')]." + field); };
  const std::string others = conditions("[*].type");
  start_controller();
  write_health_report(plane, health_report("n1", {{.id = "GPU-n1-0"}}));
  ASSERT_TRUE(eventually([&] { return gpu_health("status") == "False"; })) << controller->so_far().err;
  write_health_report(plane, health_report("n1", {faulty_card("GPU-n1-0", "xid-48")}));
  ASSERT_TRUE(eventually([&] { return gpu_health("reason") == "NeedsReset"; }));
  EXPECT_EQ(gpu_health("status"), "True");
  const std::string since = gpu_health("lastTransitionTime");
  ASSERT_TRUE(eventually([&] { return format_time(os::now()) != since; }));
  write_health_report(plane,
                      health_report("n1", {faulty_card("GPU-n1-0", "lost", os::now(), api::FaultAction::Reboot)}));
  ASSERT_TRUE(eventually([&] { return gpu_health("reason") == "NeedsReboot"; }));
  EXPECT_EQ(gpu_health("lastTransitionTime"), since);
  remove({api::Kind::HealthReport, {.name = "n1"}});
  EXPECT_TRUE(eventually([&] { return conditions("[*].type") == others; })) << conditions("[*].type");
  EXPECT_TRUE(eventually([&] { return count_writes("patch nodes/status") == 4; }))
      << count_writes("patch nodes/status");
}

TEST_P(Anywhere, WithoutTheCrdsForHistoryCordonsWorkAndCommandsSayWhatIsMissing) {
  add_node("n1", gpus("n1", 2));
  const auto restore = [&] {
    std::ignore = plane.kubectl({"apply", "-f", DRAY_SOURCE_DIR "/deploy/crds"});
    return eventually([&] { return plane.kubectl({"get", "cardhistories,healthreports"}).status == 0; });
  };
  output_of(plane.kubectl({"delete", "crd", "cardhistories.dray.dev", "healthreports.dray.dev"}));
  EXPECT_TRUE(eventually([&] { return dray({"history"}).err.contains("no CRD cardhistories.dray.dev"); }));
  EXPECT_THAT(dray({"describe", "GPU-n1-0"}).out, HasSubstr("History: <unknown> (the cluster has no CRD"));
  EXPECT_TRUE(eventually([&] { return dray({"doctor"}).out.contains("no CRD healthreports.dray.dev"); }));
  EXPECT_EQ(dray({"dump"}).status, 0);
  EXPECT_NO_THROW(start_controller());
  EXPECT_EQ(dray({"cordon", "GPU-n1-0"}).status, 0);
  ASSERT_TRUE(restore());
  EXPECT_TRUE(eventually([&] { return dray({"history", "GPU-n1-0"}).out.contains("Cordon"); }, 90s))
      << controller->so_far().err;
}

}  // namespace
}  // namespace dray::test
