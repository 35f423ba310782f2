// AMD cards under AMD's DRA driver, with real agents on made-up sysfs trees and the real controller.

#include "cluster/scenario.h"
#include "node/pod_resources_stand_in.h"
#include "support/agent.h"
#include "support/amd_tree.h"

namespace dray::test {
namespace {

constexpr const char* bad_slot = "0000:15:00.0";
constexpr const char* other_slot = "0000:25:00.0";

/// A node with two cards, at the same addresses as every other node's.
struct AmdNode {
  explicit AmdNode(const std::string& name) : agent(name) {
    tree.add_card(bad_slot, 0, name + "00000000000a1");
    tree.add_card(other_slot, 8, name + "00000000000b2");
  }

  Agent agent;
  AmdTree tree{agent.files.path("sys")};
  std::shared_ptr<void> kubelet = serve_empty_kubelet(agent.files.path("kubelet.sock"));
};

class WithAmdCards : public Scenario {
 protected:
  void SetUp() override {
    Scenario::SetUp();
    output_of(plane.kubectl({"delete", "healthreports,cardhistories", "--all"}));
    const auto device = [](const char* name, const char* address) {
      return with(with({.name = name}, "resource.kubernetes.io/pciBusID", address), "deviceID", "0x74a1");
    };
    for (AmdNode* each : {&n1, &n2}) {
      const std::string& name = each->agent.node();
      add_node(name, {});
      publish(of_driver("gpu.amd.com", slice(name, {device("gpu-0-128", bad_slot), device("gpu-8-136", other_slot)})));
      each->agent.start(each->agent.repair_flags({"-k", "--kubeconfig", plane.kubeconfig_of("dray-agent", name)}));
    }
    start_controller();
  }

  [[nodiscard]] testing::AssertionResult prints(const std::vector<std::string>& arguments,
                                                const testing::Matcher<std::string>& matcher) {
    Outcome outcome;
    return testing::AssertionResult(eventually([&] {
             outcome = dray(arguments);
             return matcher.Matches(outcome.out);
           }))
           << outcome;
  }

  AmdNode n1{"n1"};
  AmdNode n2{"n2"};
};

INSTANTIATE_TEST_SUITE_P(Repairs134, WithAmdCards, testing::Values(plain_134));

TEST_P(WithAmdCards, AFaultTaintsOneCardARebootRepairsItAndItsHistoryFollowsIt) {
  const std::string card = std::string("n1/") + bad_slot;
  n1.tree.set(bad_slot, "ras/umc_err_count", "ue: 1\nce: 3\nde: 0\n");
  ASSERT_TRUE(eventually([&] { return the_taint().status.is(api::conditions::enforced); }));
  EXPECT_EQ(the_taint().spec.taint.value, "ecc");
  EXPECT_TRUE(prints({"get", "--state", "Free", "-o", "name"},
                     "gpu.amd.com/n1/gpu-8-136\ngpu.amd.com/n2/gpu-0-128\ngpu.amd.com/n2/gpu-8-136\n"));
  EXPECT_TRUE(prints({"history", card}, AllOf(HasSubstr("Fault:ecc"), HasSubstr("Reboot"))));

  const Outcome refused = dray({"repair", card, "--action", "reset"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("cannot reset an AMD card"), HasSubstr("dray repair " + card)));

  // The card in the same slot of another node has a repair of its own.
  must_dray({"repair", std::string("n2/") + bad_slot, "--start-at", "2d"});
  EXPECT_THAT(must_dray({"repair", card, "--override-limit"}), AllOf(HasSubstr("REBOOTED"), HasSubstr("started")));
  must_dray({"repair", "abort", "n2/gpu-0-128"});
  ASSERT_TRUE(eventually([&] { return n1.agent.calls(Tool::Reboot).size() == 1; }, 60s)) << dray({"repair", "status"});
  n1.agent.reboot();
  n1.tree.set(bad_slot, "ras/umc_err_count", "ue: 0\nce: 0\nde: 0\n");
  n1.agent.restart();
  ASSERT_TRUE(prints({"repair", "status", card}, HasSubstr("Repaired")));
  EXPECT_TRUE(eventually([&] { return traces().empty(); }));
  EXPECT_THAT(n1.agent.calls(Tool::Verify), ElementsAre(bad_slot));
  EXPECT_THAT(n1.agent.calls(Tool::NvidiaSmi), IsEmpty());
  EXPECT_THAT(n2.agent.calls(Tool::Reboot), IsEmpty());
  ASSERT_TRUE(prints({"history", card}, HasSubstr("Repair:Repaired")));

  // The card moves to another slot of the other node, and a new one takes its place.
  n1.tree.set(bad_slot, "unique_id", "00000000000000c3\n");
  n2.tree.set(other_slot, "unique_id", "n100000000000a1\n");
  EXPECT_TRUE(prints({"history", "n2/gpu-8-136"}, AllOf(HasSubstr("Fault:ecc"), HasSubstr("Repair:Repaired"))));
  EXPECT_TRUE(prints({"history", "n100000000000a1"}, HasSubstr(other_slot)));
  EXPECT_TRUE(prints({"history", card}, HasSubstr("History: <none>")));
}

}  // namespace
}  // namespace dray::test
