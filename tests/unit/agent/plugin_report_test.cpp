// From a device plugin's IDs and kubelet's checkpoint to the node's PluginReport.

#include "agent/plugins/readmission.h"
#include "agent/report/node_report.h"
#include "gpu/plugin_devices.h"
#include "support/process.h"
#include "support/testing.h"

namespace dray::test {
namespace {

using kubelet::DeviceIds;

constexpr const char* whole_gpus = "nvidia.com/gpu";

/// GPU-a is whole, and GPU-b has one MIG instance.
std::vector<gpu::Card> two_cards() {
  std::vector<gpu::Card> cards{{.index = 0, .minor = 1, .uuid = "GPU-a", .bus_id = "00000000:3B:00.0"},
                               {.index = 1, .minor = 0, .uuid = "GPU-b"}};
  cards[0].texts = {{gpu::TextField::Serial, "165"}, {gpu::TextField::Model, "H100"}};
  cards[1].instances = {{.id = 7, .uuids = {"MIG-x"}}};
  return cards;
}

/// Each device as "ID", followed by " unhealthy" or " withheld".
std::vector<std::string> devices_in(const api::PluginReportStatus& status) {
  std::vector<std::string> lines;
  lines.reserve(status.devices.size());
  for (const api::PluginDevice& each : status.devices)
    lines.push_back(each.id + (each.healthy ? "" : " unhealthy") + (each.withheld ? " withheld" : ""));
  return lines;
}

TEST(PluginDevices, EachKindOfIdLeadsToItsCard) {
  struct Case {
    const char* resource;
    const char* id;
    const char* replica_of;
    const char* card;
    const char* card_without_nvml;
  };
  for (const Case& row : std::vector<Case>{
           {whole_gpus, "GPU-a", "", "GPU-a", "GPU-a"},
           {"nvidia.com/gpu.shared", "GPU-a::3", "GPU-a", "GPU-a", "GPU-a"},
           {"nvidia.com/mig-1g.10gb", "MIG-x", "", "GPU-b", "MIG-x"},
           {whole_gpus, "MIG-x::0", "MIG-x", "GPU-b", "MIG-x"},
           {whole_gpus, "MIG-GPU-b/7/0", "", "GPU-b", "GPU-b"},
           {whole_gpus, "1", "", "GPU-b", "1"},
           {whole_gpus, "1:0", "", "GPU-b", "1"},
           {whole_gpus, "nvidia1/vgpu2", "nvidia1", "GPU-a", "nvidia1"},
           {whole_gpus, "nvidia0/gi7", "", "GPU-b", "nvidia0"},
           {"amd.com/gpu", "0000:19:00.0", "", "0000:19:00.0", "0000:19:00.0"},
           {"gpu.intel.com/i915", "card0-3", "card0", "card0", "card0"},
       }) {
    const api::PluginDevice device = gpu::identify_plugin_device(row.resource, row.id, two_cards(), {});
    EXPECT_EQ(device.replica_of, row.replica_of) << row.id;
    EXPECT_EQ(device.card, row.card) << row.id;
    EXPECT_EQ(gpu::identify_plugin_device(row.resource, row.id, {}, {}).card, row.card_without_nvml) << row.id;
    EXPECT_EQ(gpu::identify_plugin_device(row.resource, row.id, {}, {&device, 1}).card, row.card) << row.id;
  }
}

TEST(PluginDevices, AnInstanceOfAnUnknownCardIsWithheldWithAnyCardThatIsNotListedWhole) {
  const std::vector<api::WithheldCard> order{{.id = "GPU-a"}};
  const std::vector<api::PluginDevice> whole{{.id = "GPU-a", .card = "GPU-a"}};
  EXPECT_TRUE(gpu::may_belong_to({.id = "MIG-x", .card = "MIG-x"}, order, {}));
  EXPECT_FALSE(gpu::may_belong_to({.id = "MIG-x", .card = "MIG-x"}, order, whole));
  EXPECT_FALSE(gpu::may_belong_to({.id = "MIG-x", .card = "GPU-b"}, order, {}));
}

TEST(PluginDevices, APartitionedAmdCardCannotBeWithheld) {
  std::vector<api::PluginDevice> devices{{.id = "0000:19:00.0"}};
  EXPECT_EQ(gpu::why_cards_are_unclear(devices), "");
  devices.push_back({.id = "amdgpu_xcp_1"});
  EXPECT_THAT(gpu::why_cards_are_unclear(devices), testing::HasSubstr("amdgpu_xcp_1"));
}

TEST(PluginDevices, AMissingDeviceIsUnhealthyUntilSomethingShowsThatItIsGone) {
  const auto after = [](const DeviceIds& healthy, const char* capacity, const std::vector<gpu::Card>& cards = {}) {
    api::PluginReportStatus status;
    gpu::update_plugin_devices(status, {{whole_gpus, {"GPU-a", "GPU-b"}}, {"example.com/nic", {"eth0"}}}, {}, {});
    gpu::update_plugin_devices(status, {{whole_gpus, healthy}}, {{whole_gpus, must(Quantity::parse(capacity))}}, cards);
    return devices_in(status);
  };
  EXPECT_THAT(after({"GPU-a"}, "2"), ElementsAre("GPU-a", "GPU-b unhealthy"));
  EXPECT_THAT(after({}, "0"), ElementsAre("GPU-a unhealthy", "GPU-b unhealthy"));
  EXPECT_THAT(after({"GPU-a"}, "1"), ElementsAre("GPU-a"));
  EXPECT_THAT(after({"GPU-a", "GPU-c"}, "3"), ElementsAre("GPU-a", "GPU-c"));
  EXPECT_THAT(after({"GPU-a"}, "2", two_cards()), ElementsAre("GPU-a"));
}

TEST(PluginDevices, ACardKeepsItsDetailsWhileNvmlIsAway) {
  api::PluginReportStatus status;
  for (const std::vector<gpu::Card>& cards : {two_cards(), {}}) {
    gpu::update_plugin_devices(status, {{whole_gpus, {"GPU-a::0", "GPU-a::1"}}}, {}, cards);
    EXPECT_THAT(status.cards,
                ElementsAre(api::PluginCard{"GPU-a", 0, PciAddress::parse("0000:3b:00.0"), "165", "H100"}));
  }
}

TEST(Readmission, IsOverSomeSecondsAfterTheFirstPodFromTheApiServer) {
  const auto at = [](Duration time) { return os::Steady::time_point(time); };
  agent::Readmission readmission(at(0s));
  readmission.observe(std::vector<std::string>{"proxy-n1"}, "n1", at(60s));
  readmission.observe(std::vector<std::string>{"proxy-n1", "train"}, "n1", at(62s));
  EXPECT_FALSE(readmission.is_done());
  readmission.observe(std::vector<std::string>{"train"}, "n1", at(63s));
  EXPECT_TRUE(readmission.is_done());
  readmission.observe({}, "n1", at(64s));
  EXPECT_TRUE(readmission.is_done());
}

TEST(Readmission, GoesOnWhileKubeletWaitsForAPlugin) {
  const auto at = [](Duration time) { return os::Steady::time_point(time); };
  const std::vector<std::string> pods{"queued"};
  agent::Readmission readmission(at(0s));
  readmission.note_held_up(at(10s));
  readmission.observe(pods, "n1", at(12s));
  EXPECT_FALSE(readmission.is_done());
  readmission.observe(pods, "n1", at(13s));
  EXPECT_TRUE(readmission.is_done());
}

class NodeReportTest : public testing::Test {
 protected:
  void order(const std::string& card) {
    shared.stored_report.set(api::PluginReport{{.name = "n1", .uid = "u", .generation = 2}, {{{.id = card}}}});
    EXPECT_TRUE(report.follow_stored_report());
  }

  /// The status to be written when kubelet's checkpoint has these healthy devices.
  api::PluginReportStatus status_after(const DeviceIds& healthy, const agent::PluginsView& view = {}) {
    report.update(kubelet::Checkpoint{.healthy = {{whole_gpus, healthy}}}, view);
    return shared.wanted_report.get()->value_or(agent::WantedReport{}).status;
  }

  Scratch folder;
  agent::Options options{.node = "n1", .state_dir = folder.path(), .uses_kubernetes = true};
  agent::SharedState shared;
  agent::NodeReport report{options, shared};
  const DeviceIds both{"GPU-a", "MIG-x"};
};

TEST_F(NodeReportTest, ADeviceIsWithheldOnceKubeletHasTheListAndStaysSoWhileItIsSpared) {
  order("GPU-a");
  agent::PluginsView view{.taken = {{whole_gpus, {.healthy = both, .spared = {"GPU-a"}}}},
                          .progress = agent::Progress::Waiting};
  const agent::PluginsView sparing = view;
  EXPECT_THAT(devices_in(status_after(both, sparing)), ElementsAre("GPU-a", "MIG-x"));
  view.taken[whole_gpus] = {.healthy = both, .held_back = {"GPU-a"}};
  EXPECT_THAT(devices_in(status_after(both, view)), ElementsAre("GPU-a", "MIG-x"));
  EXPECT_EQ(status_after(both, view).observed_generation, 0);

  view.progress = agent::Progress::Done;
  const api::PluginReportStatus in_force = status_after({"MIG-x"}, view);
  EXPECT_THAT(devices_in(in_force), ElementsAre("GPU-a withheld", "MIG-x"));
  EXPECT_EQ(in_force.observed_generation, 2);
  EXPECT_EQ(status_after(both, sparing), in_force);
  view.progress = agent::Progress::Exchanging;
  EXPECT_EQ(status_after(both, view), in_force) << "a list that is being answered is no news";
}

TEST_F(NodeReportTest, ANewAgentKnowsWhatToWithholdWithoutTheApiServerOrNvml) {
  shared.cards.set(gpu::Vendor::Nvidia, two_cards());
  status_after(both);
  order("GPU-b");
  agent::SharedState nothing_known;
  const agent::NodeReport next(options, nothing_known);
  EXPECT_THAT(next.to_withhold(whole_gpus, both), ElementsAre("MIG-x"));
  options.withholds_cards = false;
  EXPECT_THAT(next.to_withhold(whole_gpus, both), IsEmpty());
}

TEST_F(NodeReportTest, HoldersComeFromTheCheckpointAndAPluginThatRestartsChangesNothing) {
  const auto checkpoint = kubelet::parse_checkpoint(R"({"Data": {"RegisteredDevices": {"nvidia.com/gpu": ["GPU-a"]},
    "PodDeviceEntries": [
      {"PodUID": "p", "ContainerName": "main", "ResourceName": "nvidia.com/gpu", "DeviceIDs": {"-1": ["GPU-a"]}},
      {"PodUID": "p", "ContainerName": "init", "ResourceName": "nvidia.com/gpu", "DeviceIDs": {"0": ["GPU-a"]}}]}})");
  report.update(checkpoint, {});
  const api::PluginReportStatus status = report.status();
  EXPECT_THAT(status.devices.at(0).holders,
              ElementsAre(api::PluginHolder{"p", "init"}, api::PluginHolder{"p", "main"}));
  report.update(checkpoint, {.served = std::set<std::string>{}});
  EXPECT_EQ(report.status(), status);
}

TEST_F(NodeReportTest, TheCardsOfAPluginThatARepairHasPausedOutlastKubeletsMemory) {
  status_after(both);
  shared.driver_work.set(plan::DriverWork::Repairing);
  report.update(kubelet::Checkpoint{}, {});
  EXPECT_THAT(devices_in(report.status()), ElementsAre("GPU-a unhealthy", "MIG-x unhealthy"));
  shared.driver_work.set(plan::DriverWork::None);
  report.update(kubelet::Checkpoint{}, {});
  EXPECT_THAT(report.status().devices, IsEmpty());
}

TEST_F(NodeReportTest, ANodeWithoutAcceleratorsNeedsNoReportAndNoFile) {
  report.update(kubelet::Checkpoint{.healthy = {{"example.com/nic", {"eth0"}}}}, {});
  EXPECT_FALSE(shared.wanted_report.get()->value_or(agent::WantedReport{.is_needed = true}).is_needed);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace dray::test
