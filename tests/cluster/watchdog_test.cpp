#include <algorithm>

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

TEST_P(Anywhere, AnInventoryKeepsAnAbsentCardAndIsNotWrittenAgainAfterARestart) {
  add_node("n1", gpus("n1", 2));
  const auto field = [&](const std::string& node, const std::string& path) {
    return plane.kubectl({"get", "nodeinventory", node, "-o", "jsonpath={" + path + "}"}).out;
  };
  start_controller();
  ASSERT_TRUE(eventually([&] { return field("n1", "..cards[*].id") == "GPU-n1-0 GPU-n1-1"; }));
  publish(slice("n1", {gpu("gpu-1", "GPU-n1-1")}));
  ASSERT_TRUE(eventually([&] { return field("n1", "..cards[*].id") == "GPU-n1-1 GPU-n1-0"; }));
  const std::string version = field("n1", ".metadata.resourceVersion");

  controller.reset();
  start_controller();
  add_node("n2", gpus("n2", 1));
  ASSERT_TRUE(eventually([&] { return field("n2", "..state") == "Present"; }));
  EXPECT_EQ(field("n1", ".metadata.resourceVersion"), version);
}

/// A node of two slices, in the first of which the driver has tainted a card.
class WithADriversTaint : public Scenario {
 protected:
  static api::Slice bad_half(bool is_tainted) {
    api::Slice half = slice("n1", {gpu("gpu-0", "GPU-bad")}, 0, 2);
    if (is_tainted) half.spec.devices[0].taints = {{"example.com/xid", "48", api::Effect::NoSchedule, start_of_test}};
    return half;
  }
  static api::Slice good_half() { return slice("n1", {gpu("gpu-1", "GPU-good")}, 1, 2); }

  /// The slices are lost while no controller runs. The plugin that comes back has forgotten its taint.
  void expect_the_card_to_stay_out_after_losing(const std::vector<api::Slice>& lost) {
    add_node("n1", {});
    publish(bad_half(true));
    publish(good_half());
    plane.create(
        "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: plugin, namespace: ml}, spec: {selector: "
        "{matchLabels: {app: plugin}}, template: {metadata: {labels: {app: plugin}}, spec: {containers: [{name: main, "
        "image: none}]}}}}");
    start_controller();
    ASSERT_TRUE(eventually([&] { return plane.kubectl({"get", "nodeinventory", "n1"}).status == 0; }));
    controller.reset();
    for (const api::Slice& each : lost) remove(api::id_of(each));

    start_controller({"--slice-grace", "1s", "--repair-driver", "gpu.example.com=app=plugin"});
    ASSERT_TRUE(eventually([&] { return count_writes("delete pods") == 1; }, 60s)) << events();
    const std::vector<std::string> so_far = writes();
    EXPECT_LT(std::ranges::find(so_far, "update devicetaints/status"), std::ranges::find(so_far, "delete pods"));
    // A device may carry the driver's taint and the kept one at once.
    publish(bad_half(true));
    publish(good_half());
    run({});
    publish(bad_half(false));
    deploy({.name = "second"});
    EXPECT_TRUE(eventually([&] { return events().contains("cannot allocate all claims"); })) << events();
    EXPECT_TRUE(allocates({"n1/gpu-1"}));
    EXPECT_EQ(the_taint().spec.taint.text(), "example.com/xid=48:NoSchedule");

    must_dray({"taint", "GPU-bad", "example.com/xid-"});
    EXPECT_TRUE(allocates({"n1/gpu-0", "n1/gpu-1"}));
  }
};

INSTANTIATE_TEST_SUITE_P(Rules134, WithADriversTaint, testing::Values(rules_134));
INSTANTIATE_TEST_SUITE_P(Taints134, WithADriversTaint, testing::Values(taints_134));

TEST_P(WithADriversTaint, RepairingAnIncompletePoolKeepsTheBadCardOut) {
  expect_the_card_to_stay_out_after_losing({good_half()});
}

TEST_P(WithADriversTaint, RepairingAMissingPoolKeepsTheBadCardOut) {
  expect_the_card_to_stay_out_after_losing({bad_half(true), good_half()});
}

}  // namespace
}  // namespace dray::test
