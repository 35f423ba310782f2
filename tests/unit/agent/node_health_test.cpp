// What dray-agent, outside Kubernetes, makes of its whole node: cards that vanish, switches, and a broken container.

#include <sys/stat.h>

#include "agent/node_requests.h"
#include "support/agent.h"

namespace dray::test {
namespace {

class NodeHealth : public testing::Test {
 protected:
  void start() { agent.start_sampling({"--recovery-period", "0s", "--settle-time", "300ms", "--max-strikes", "0"}); }
  void log(std::string_view message) const { agent.files.append("kmsg", fmt::format("4,1,1,-;{}\n", message)); }
  [[nodiscard]] testing::AssertionResult needs(const std::string& card, const std::string& fault,
                                               const std::string& action) const {
    const auto result = agent.shows("dray_gpu_fault", {card, "fault='" + fault + "'"}, {1});
    return result ? agent.shows("dray_gpu_action_needed", {card, "action='" + action + "'"}, {1}) : result;
  }

  Agent agent;
};

TEST_F(NodeHealth, NvmlsSignsOfWearAndOfBadLinksReachThePolicy) {
  agent.script("gpu0.nvlink0 1\ngpu0.nvlink1 1\ngpu0.possible_pcie_width 16\ngpu0.pcie_width 8\ngpu0.clock_reasons 64");
  start();
  EXPECT_TRUE(agent.shows("dray_gpu_warning", {"GPU-n1-0"}, {1, 1}));
  EXPECT_TRUE(agent.logs("uses 8 of its 16 lanes"));
  for (const auto& [sign, fault, action, cure] : std::initializer_list<std::array<std::string, 4>>{
           {"nvlink1 0", "nvlink-down", "Reset", "nvlink1 1"},
           {"fabric 3 0 2", "fabric", "Inspect", "fabric 3 0 1"},
           {"field144 1", "remap-pending", "Reset", "field144 0"},
           {"sram_exceeded 1", "worn-memory", "Inspect", "sram_exceeded 0"},
           {"unrepairable 1", "worn-memory", "Inspect", "unrepairable 0"}}) {
    agent.script("gpu0." + sign);
    ASSERT_TRUE(needs("GPU-n1-0", fault, action));
    agent.script("gpu0." + cure);
    ASSERT_TRUE(agent.shows("dray_gpu_unhealthy", {}, {0, 0}));
  }
}

TEST_F(NodeHealth, ACardThatVanishesIsMissedAcrossARebootUntilAnotherTakesItsSlot) {
  start();
  agent.script("gpu1.uuid");
  EXPECT_TRUE(needs("GPU-n1-1", "missing", "Reboot"));
  ASSERT_TRUE(agent.stores("missing"));
  agent.reboot();
  start();
  EXPECT_TRUE(needs("GPU-n1-1", "missing", "Inspect"));
  agent.script("gpu1.uuid GPU-new");
  EXPECT_TRUE(agent.shows("dray_gpu_unhealthy", {}, {0, 0}));
}

TEST_F(NodeHealth, ACardThatAVirtualMachineHasIsNotMissed) {
  start();
  const std::filesystem::path device = agent.files.path("sys/bus/pci/devices/0000:4b:00.0");
  create_directories(device);
  create_symlink("../../drivers/vfio-pci", device / "driver");
  agent.script("gpu1.uuid");
  ASSERT_TRUE(agent.stores("PassedThrough"));
  EXPECT_THAT(agent.values("dray_gpu_fault"), IsEmpty());
  remove(device / "driver");
  EXPECT_TRUE(needs("GPU-n1-1", "missing", "Reboot"));
}

TEST_F(NodeHealth, ACardThatIsDeadAtBootWarnsAndOldErrorsOfOthersDoNot) {
  log("NVRM: GPU 0000:4b:00.0: RmInitAdapter failed! (0x25:0x65:1457)");
  log("NVRM: Xid (PCI:0000:3b:00): 119, long ago");
  agent.script("gpu1.status 15");
  start();
  EXPECT_TRUE(agent.shows("dray_gpu_node_warning", {}, {1, 1}));
  EXPECT_TRUE(agent.logs("a failure to initialise a GPU at 0000:4b:00"));
  EXPECT_TRUE(agent.logs("The driver lists 2 GPUs, but only 1 ever answered"));
  EXPECT_THAT(agent.values("dray_gpu_fault"), IsEmpty());
}

TEST_F(NodeHealth, OnlyAnSxidThatEndsTheFabricTakesTheCardsOut) {
  start();
  ASSERT_TRUE(agent.follows_kernel_log());
  log("nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32");
  EXPECT_TRUE(agent.shows("dray_gpu_node_warning", {"sxid-12028"}, {1}));
  EXPECT_THAT(agent.values("dray_gpu_fault"), IsEmpty());
  log("nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 23001, Fatal, Link 32");
  EXPECT_TRUE(needs("GPU-n1-0", "sxid-23001", "Reboot"));
  EXPECT_TRUE(needs("GPU-n1-1", "sxid-23001", "Reboot"));
}

TEST_F(NodeHealth, TheKernelsDetailsCountThoughNvmlWasFirst) {
  start();
  ASSERT_TRUE(agent.follows_kernel_log());
  agent.script("xid 0 149");
  ASSERT_TRUE(agent.shows("dray_gpu_warning", {"xid-149"}, {1}));
  log("NVRM: Xid (PCI:0000:3b:00): 149, NETIR Fatal XC0 i0 Link 02 (0x0 0x0 0x0 0x0 0x0 0x0)");
  EXPECT_TRUE(needs("GPU-n1-0", "xid-149", "Reset"));
  EXPECT_THAT(agent.values("dray_gpu_xid_errors_total"), ElementsAre(1));
}

TEST_F(NodeHealth, Error999OnAllCardsAsksForARestartAndOnOneIsALoss) {
  start();
  agent.script("gpu0.status 999\ngpu1.status 999");
  EXPECT_TRUE(eventually([&] { return !agent.page("/health"); }));
  EXPECT_THAT(agent.values("dray_gpu_fault"), IsEmpty());
  agent.script("gpu1.status 0");
  EXPECT_TRUE(needs("GPU-n1-0", "lost", "Reset"));
  EXPECT_TRUE(eventually([&] { return agent.page("/health").has_value(); }));
}

TEST_F(NodeHealth, AStalledDiskHoldsUpNeitherFaultsNorScrapes) {
  // Opening a pipe that nobody reads does not return.
  std::filesystem::create_directories(agent.files.path("state"));
  ASSERT_EQ(mkfifo(agent.files.path("state/health.json.unsynced.new").c_str(), 0600), 0);
  start();
  agent.script("xid 0 119");
  EXPECT_TRUE(needs("GPU-n1-0", "xid-119", "Reset"));
  EXPECT_THAT(must(agent.page("/health")), StartsWith("OK"));
  EXPECT_FALSE(std::filesystem::exists(agent.files.path("state/health.json")));
}

TEST(NodeRequests, OtherPartiesLabelsAskForTheCards) {
  const auto asks = [](const std::string& key, const std::string& value) {
    return agent::requests_of({.meta = {.labels = {{key, value}}}}).others_need_cards;
  };
  EXPECT_TRUE(asks("nvidia.com/gpu.deploy.device-plugin", "paused-for-mig-change"));
  EXPECT_TRUE(asks("nvidia.com/gpu.workload.config", "vm-passthrough"));
  EXPECT_TRUE(asks("nvidia.com/gpu.deploy.client", "false"));
  EXPECT_FALSE(asks("nvidia.com/gpu.deploy.dcgm-exporter", "false")) << "the agent may be what replaces it";
}

TEST(NodeRequests, WhatIsLeftOfAnOldDrainDoesNotMakeALaterCordonOne) {
  api::Node node{.unschedulable = true};
  node.meta.annotations = {{std::string(api::keys::draining), "true"}, {std::string(api::keys::cordoned_by), "ann"}};
  EXPECT_EQ(agent::driver_work_for_agent(node), plan::DriverWork::Clearing);
  node.cordon_is_foreign = true;
  EXPECT_EQ(agent::driver_work_for_agent(node), plan::DriverWork::None);
}

}  // namespace
}  // namespace dray::test
