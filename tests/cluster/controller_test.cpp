#include <csignal>
#include <thread>

#include "cluster/scenario.h"

namespace dray::test {
namespace {

TEST_P(Everywhere, TheControllerWritesNothingWhileNothingChanges) {
  add_node("n1", gpus("n1", 2));
  run({});
  set_budget(0);
  start_controller();
  must_dray({"taint", "node/n1", "example.com/repair:NoExecute"});
  ASSERT_TRUE(eventually([&] { return events().contains("DeviceDrainBlocked"); }));
  controller->signal(SIGTERM);
  ASSERT_EQ(controller->wait().status, 0);

  const auto before = writes();
  start_controller();
  std::this_thread::sleep_for(2s);
  EXPECT_EQ(writes(), before);
  EXPECT_THAT(must(scrape("/metrics")),
              AllOf(HasSubstr("dray_drain_pods{hold=\"DisruptionBudget\"} 1"), HasSubstr("dray_devices_tainted 2")));
}

TEST_P(Anywhere, TheControllerWaitsForItsCrdsAndForADriver) {
  ASSERT_EQ(plane.kubectl({"delete", "-f", DRAY_SOURCE_DIR "/deploy/crds"}).status, 0);
  ASSERT_TRUE(eventually([&] { return dray({"cordon", "x"}).err.contains("kubectl apply -f deploy/crds/"); }));
  EXPECT_EQ(dray({"get"}).status, 0);
  controller = start({"controller", "--metrics-address", "127.0.0.1:0"});
  ASSERT_TRUE(eventually([&] { return error_of(scrape("/readyz")).contains("CRDs are not installed"); }));
  EXPECT_EQ(must(scrape("/healthz")), "ok\n");

  plane.install();
  ASSERT_TRUE(eventually([&] { return scrape("/readyz").has_value(); }));
  ASSERT_EQ(plane.kubectl({"apply", "-f", DRAY_SOURCE_DIR "/examples/devicetaint.yaml"}).status, 0);
  ASSERT_TRUE(eventually([&] { return the_taint().status.observed_generation > 0; }));
  add_node("n1", {partition("mig-0", the_taint().spec.selector.ids.at(0))});
  EXPECT_EQ(plane.kubectl({"wait", "--for=condition=Drained", "devicetaint/inc-4412"}).status, 0);
}

TEST_P(Anywhere, AStandbyTakesOverFromAFrozenLeaderWhichThenExits) {
  add_node("n1", gpus("n1", 2));
  start_controller();
  const auto standby = start({"controller", "--leader-elect-lease-duration", "4s"});
  ASSERT_TRUE(eventually([&] { return standby->so_far().err.contains("standing by"); }));

  controller->signal(SIGSTOP);
  ASSERT_TRUE(eventually([&] { return standby->so_far().err.contains("elected leader"); }));
  must_dray({"cordon", "GPU-n1-0"});
  controller->signal(SIGCONT);
  const Outcome deposed = controller->wait();
  EXPECT_EQ(deposed.status, 1);
  EXPECT_THAT(deposed.err, AllOf(HasSubstr("lost the leader lease"), Not(HasSubstr("ResourceSlice/"))));

  standby->signal(SIGINT);
  EXPECT_EQ(standby->wait().status, 0);
  EXPECT_EQ(
      plane.kubectl({"get", "lease", "-n", "kube-system", "dray-controller", "-o", "jsonpath={.spec.holderIdentity}"})
          .out,
      "");
}

TEST_P(Anywhere, TheControllerCanRunWithoutAnElectionAndWithOtherIds) {
  add_node("n1", {{.name = "card", .attributes = {{"serial", "S123"}}}});
  const std::string ids = fmt::format("--id-attribute={}=serial", driver);
  start_controller({"--leader-elect=false", ids});
  must_dray({"cordon", "s12", ids});
  EXPECT_THAT(the_taint().spec.selector.ids, ElementsAre("S123"));
  EXPECT_NE(plane.kubectl({"get", "lease", "-n", "kube-system", "dray-controller"}).status, 0);
}

TEST_P(Anywhere, WithPasswordsTheControllerGuardsItsMetricsAndLeavesItsProbesOpen) {
  Scratch files;
  const std::string web_config = files.write(
      "web.yaml", "basic_auth_users:\n  ann: $2y$04$Q9pXk1mVt7cLw3RzHn5UbeNhpvBojNRUZOLfwbc1wik6F8BIzmXoq\n");
  add_node("n1", gpus("n1", 2));
  start_controller({"--web-config-file", web_config});
  EXPECT_TRUE(eventually([&] { return scrape("/readyz").has_value(); }));
  EXPECT_TRUE(scrape("/healthz").has_value());
  EXPECT_TRUE(failed_with(scrape("/metrics"), Fault::Unauthenticated));

  const std::string url = fmt::format("http://{}/metrics", address_after("/readyz on ", *controller));
  const auto metrics_for = [&](const std::string& login) {
    return Process({"curl", "--silent", "--noproxy", "*", "--user", login, url}).wait().out;
  };
  EXPECT_TRUE(eventually([&] { return metrics_for("ann:open sesame").contains("dray_devices_tainted"); }));
  EXPECT_THAT(metrics_for("ann:other"), Not(HasSubstr("dray_")));
}

TEST_P(Anywhere, TheControllerDoesNotStartWithAWebConfigThatWouldProtectNothing) {
  Scratch files;
  const std::string mistyped = files.write("web.yaml", "basic_auth_user: {}");
  const Outcome with_typo = dray({"controller", "--metrics-address", "127.0.0.1:0", "--web-config-file", mistyped});
  EXPECT_EQ(with_typo.status, 2);
  EXPECT_THAT(with_typo.err, HasSubstr("did you mean basic_auth_users?"));
  const Outcome without_address = dray({"controller", "--web-config-file", mistyped});
  EXPECT_EQ(without_address.status, 2);
  EXPECT_THAT(without_address.err, HasSubstr("needs --metrics-address"));
}

}  // namespace
}  // namespace dray::test
