#include "cluster/scenario.h"
#include "kube/write.h"

namespace dray::test {
namespace {

TEST_P(Anywhere, ALostPoolIsRememberedOverARestartReportedAndForgottenWithItsNode) {
  add_node("n1", gpus("n1", 2));
  add_node("n2", gpus("n2", 3));
  const auto states = [&] { return plane.kubectl({"get", "nodeinventories", "-o", "jsonpath={..state}"}).out; };
  start_controller();
  ASSERT_TRUE(eventually([&] { return states() == "Present Present"; })) << states();
  controller.reset();
  remove(api::id_of(slice("n2", {})));

  start_controller({"--slice-grace", "2s"});
  ASSERT_TRUE(eventually([&] { return states() == "Present Missing"; })) << states();
  EXPECT_TRUE(eventually([&] { return events().contains("pool gpu.example.com/n2: it had 3 devices"); })) << events();
  const auto is_exported = [&] { return must(scrape("/metrics")).contains("dray_pool_lost{"); };
  EXPECT_TRUE(eventually(is_exported));
  const Outcome doctor = dray({"doctor", "node/n2"});
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(doctor.out, AllOf(HasSubstr("PoolLost"), HasSubstr("it had 3 devices")));

  remove({api::Kind::Node, {"", "n2"}});
  EXPECT_TRUE(eventually([&] { return states() == "Present" && !is_exported(); })) << states();
  EXPECT_EQ(count_writes("delete pods"), 0);
}

TEST_P(Anywhere, CleanupRemovesMoreInventoriesThanOneRequestDoes) {
  for (int index = 0; index < 210; ++index)
    must(kube::put(plane.client(), api::Inventory{{.name = fmt::format("n{}", index)}, {{.pool = {driver, "p"}}}}));
  must_dray({"cleanup"});
  EXPECT_EQ(plane.kubectl({"get", "nodeinventories", "-o", "name"}).out, "");
}

TEST_P(Anywhere, RepairsKeepToTheFleetsLimitEvenOverARestart) {
  for (const char* name : {"n1", "n2", "n3"}) add_node(name, gpus(name, 1));
  plane.create(
      "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: plugin, namespace: ml}, spec: {selector: {matchLabels: "
      "{app: plugin}}, "
      "template: {metadata: {labels: {app: plugin}}, spec: {containers: [{name: main, image: none}]}}}}");
  output_of(plane.kubectl({"wait", "-n", "ml", "daemonset/plugin", "--for=jsonpath={.status.numberReady}=3"}));
  const auto inventories = [&](const std::string& field) {
    return plane.kubectl({"get", "nodeinventories", "-o", "jsonpath={.." + field + "}"}).out;
  };
  const auto restart = [&](const char* limit) {
    start_controller({"--slice-grace", "1s", "--repair-driver", "gpu.example.com=app=plugin", "--max-repairs", limit});
  };
  restart("1");
  ASSERT_TRUE(eventually([&] { return inventories("state") == "Present Present Present"; }));
  output_of(plane.kubectl({"delete", "resourceslices", "--all"}));
  ASSERT_TRUE(eventually([&] { return inventories("state") == "Missing Missing Missing"; }));
  EXPECT_EQ(inventories("repairs"), "1");
  restart("2");
  EXPECT_TRUE(eventually([&] { return count_writes("delete pods") >= 2; }));
  EXPECT_EQ(inventories("repairs"), "1 1");
}

}  // namespace
}  // namespace dray::test
