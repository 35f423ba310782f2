// What the fleet makes of the GPUs behind device plugins, with and without an agent's report.

#include "base/text.h"
#include "explain/summary.h"
#include "fleet/plugin_reports.h"
#include "fleet/target.h"
#include "support/plugin_nodes.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using fleet::State;

class PluginGpus : public testing::Test {
 protected:
  /// "gpu#0 InUse a" for each device.
  [[nodiscard]] std::vector<std::string> rows() const {
    std::vector<std::string> lines;
    for (const fleet::DeviceView& view : world.views()) {
      lines.push_back(fmt::format("{} {}{}", view.device.key.name, fleet::name_of(view.state),
                                  join(view.users, "", [](const auto& use) { return " " + use.pod_name; })));
    }
    return lines;
  }

  [[nodiscard]] explain::Summary summary() const {
    return explain::summarize(world.fleet, world.views(), must(fleet::GroupKey::named("model", world.fleet)));
  }

  /// "H100: 8 on 4 cards" for each model.
  [[nodiscard]] std::vector<std::string> models() const {
    std::vector<std::string> lines;
    for (const explain::GroupCounts& group : summary().groups)
      lines.push_back(fmt::format("{}: {} on {} cards", group.key, group.total, group.cards));
    return lines;
  }

  void add_node(api::Labels labels, const api::Named<int>& resources) {
    api::Node made = node("n1");
    made.meta.labels = std::move(labels);
    for (const auto& [resource, count] : resources) made = offering(made, resource, count);
    world.put(made);
  }

  /// What a cordon of the target covers.
  [[nodiscard]] std::vector<std::string> covered(const std::string& target) const {
    std::vector<std::string> names;
    for (const fleet::Device& device :
         must(fleet::resolve(world.fleet, {.targets = {target}, .whole_cards = true})).devices)
      names.push_back(device.key.name);
    return names;
  }

  World world;
};

TEST_F(PluginGpus, AreCountedFromTheNodeAndItsPods) {
  api::Pod finished = plugin_pod("done", "n1", 4);
  finished.phase = api::Phase::Finished;
  world.put(offering(plugin_node("n1", 4), gpu_resource, 4, 1), plugin_pod("a", "n1", 2), finished);
  EXPECT_THAT(rows(), ElementsAre("gpu#0 InUse a", "gpu#1 InUse a", "gpu#2 Free", "gpu#3 Unavailable"));
  world.remove(api::Kind::Pod, "a");
  EXPECT_EQ(summary().gpus.in(State::Free), 3);
  world.remove(api::Kind::Node, "n1");
  EXPECT_THAT(rows(), IsEmpty());
}

TEST_F(PluginGpus, StayInUseWhileTheirPluginIsDown) {
  world.put(node("n1"), plugin_pod("a", "n1", 2));
  EXPECT_THAT(rows(), ElementsAre("gpu#0 InUse a", "gpu#1 InUse a"));
}

TEST_F(PluginGpus, AreNeverFreeIfPodsCannotBeListed) {
  world.provenance.refused = {api::Kind::Pod};
  world.put(plugin_node("n1", 1));
  EXPECT_THAT(rows(), ElementsAre("gpu#0 Unknown"));
}

TEST_F(PluginGpus, ShareTheirModelsRowWithThoseOnDra) {
  api::Slice published = h100s("n2", 1);
  published.spec.devices[0].attributes.edit()["productName"] = "NVIDIA H100 80GB HBM3";
  world.put(node("n2"), published);
  add_node({{"nvidia.com/gpu.product", "NVIDIA-H100-80GB-HBM3"}}, {{gpu_resource, 2}});
  EXPECT_THAT(models(), ElementsAre("NVIDIA H100 80GB HBM3: 3 on 3 cards"));
}

TEST_F(PluginGpus, AreCountedOnceWhereDraOffersThemToo) {
  world.put(plugin_node("n1", 2), h100s("n1", 2));
  EXPECT_EQ(summary().gpus.total, 2);
  EXPECT_EQ(summary().gpus.cards, 2);
}

TEST_F(PluginGpus, AreToldFromTheirSharesAndPartitions) {
  const api::Named<std::string>::value_type two_cards{"nvidia.com/gpu.count", "2"};
  add_node({{"nvidia.com/gpu.product", "L4-SHARED"}, two_cards, {"nvidia.com/gpu.replicas", "4"}}, {{gpu_resource, 8}});
  EXPECT_THAT(models(), ElementsAre("L4 (shared): 8 on 2 cards"));
  EXPECT_EQ(summary().gpus.shares, 8);

  add_node({{"nvidia.com/gpu.product", "L4"}, two_cards, {"nvidia.com/gpu.replicas", "4"}},
           {{"nvidia.com/gpu.shared", 8}});
  EXPECT_THAT(models(), ElementsAre("L4 (shared): 8 on 2 cards")) << "with renamed shares";

  add_node({{"nvidia.com/gpu.product", "A100-MIG-1g.5gb"}, {"nvidia.com/gpu.count", "14"}}, {{gpu_resource, 14}});
  EXPECT_THAT(models(), ElementsAre("A100 1g.5gb: 14 on 2 cards")) << "the single strategy";

  add_node({{"nvidia.com/gpu.product", "A100"}, two_cards},
           {{gpu_resource, 1}, {"nvidia.com/mig-1g.5gb", 3}, {"nvidia.com/mig-3g.20gb", 1}});
  EXPECT_THAT(models(), ElementsAre("A100: 1 on 1 cards", "A100 1g.5gb: 3 on 1 cards", "A100 3g.20gb: 1 on 1 cards"));
  EXPECT_EQ(summary().gpus.cards, 2) << "the mixed strategy";
}

TEST_F(PluginGpus, OfEveryVendorAreCountedAndWhatMeasuresThemIsNot) {
  for (const char* resource : {"amd.com/gpu", "gpu.intel.com/i915", "gpu.intel.com/xe", "habana.ai/gaudi",
                               "google.com/tpu", "aws.amazon.com/neuron"}) {
    add_node({}, {{resource, 2},
                  {"gpu.intel.com/millicores", 2000},
                  {"nvidia.com/gpumem", 81920},
                  {"aws.amazon.com/neuroncore", 4},
                  {"rdma/ib", 8}});
    EXPECT_EQ(summary().all.total, 2) << resource;
  }
}

TEST_F(PluginGpus, AreNotFreeWhileAPodHasTheSameCardsUnderAnotherName) {
  add_node({}, {{"aws.amazon.com/neuron", 1}, {"aws.amazon.com/neuroncore", 2}});
  world.put(plugin_pod("a", "n1", 1, "aws.amazon.com/neuroncore"));
  EXPECT_THAT(rows(), Contains("neuron#0 Unknown"));
  EXPECT_EQ(summary().gpus.cards, 1);
}

TEST_F(PluginGpus, AreNotFreeBesideAPodThatHasOnlyTheirMemory) {
  world.put(plugin_node("n1", 1), plugin_pod("a", "n1", 40, "aliyun.com/gpu-mem"));
  EXPECT_THAT(rows(), ElementsAre("gpu#0 Unknown"));
}

TEST_F(PluginGpus, HaveTheirNamesHealthAndHoldersFromTheAgent) {
  api::PluginReport report = plugin_report("n1", 3);
  report.status.devices[0].healthy = false;
  report.status.devices[1].holders = {{"uid-of-an-ended-pod", "main"}};
  report.status.devices[2].holders = {{"uid-a", "main"}};
  world.put(offering(plugin_node("n1", 3), gpu_resource, 3, 1), report, plugin_pod("a", "n1"));
  EXPECT_THAT(rows(), ElementsAre("gpu-0 Unavailable", "gpu-1 Free", "gpu-2 InUse a"));
  for (const char* target : {"GPU-n1-2", "n1/gpu-2", "n1/00000000:12:00.0", "1654922006532", "pod/ml/a"})
    EXPECT_THAT(covered(target), ElementsAre("gpu-2")) << target;
}

TEST_F(PluginGpus, AreOneCardAcrossResourcesAndReplicas) {
  api::PluginReport report = plugin_report("n1", 2);
  report.status.devices = {
      {.resource = "nvidia.com/mig-1g.5gb", .id = "MIG-a", .card = "GPU-n1-0"},
      {.resource = "nvidia.com/mig-3g.20gb", .id = "MIG-b", .card = "GPU-n1-0"},
      {.resource = gpu_resource, .id = "GPU-n1-1::0", .replica_of = "GPU-n1-1", .card = "GPU-n1-1"},
      {.resource = gpu_resource, .id = "GPU-n1-1::1", .replica_of = "GPU-n1-1", .card = "GPU-n1-1"}};
  add_node({}, {{gpu_resource, 2}, {"nvidia.com/mig-1g.5gb", 1}, {"nvidia.com/mig-3g.20gb", 1}});
  world.put(report);
  EXPECT_THAT(covered("MIG-a"), ElementsAre("gpu-0-mig-a", "gpu-0-mig-b"));
  EXPECT_THAT(covered("n1/gpu-1-share-1"), ElementsAre("gpu-1-share-0", "gpu-1-share-1"));
  EXPECT_EQ(summary().gpus.cards, 2);
}

TEST_F(PluginGpus, CannotBeSingledOutWithoutAnAgent) {
  world.put(plugin_node("n1", 2), plugin_pod("a", "n1"));
  for (const char* target : {"n1/gpu#0", "n1/gpu-0", "pod/ml/a"}) {
    EXPECT_THAT(error_of(fleet::resolve(world.fleet, {.targets = {target}, .whole_cards = true})),
                HasSubstr("dray cordon node/n1"))
        << target;
  }
}

TEST_F(PluginGpus, AreNotFreeBesideAPodThatADeadAgentNeverReported) {
  api::PluginReport report = plugin_report("n1", 2);
  report.status.agent_pod = {"ml", "agent"};
  report.status.agent_pod_uid = "uid-agent";
  world.put(plugin_node("n1", 2), report, pod("agent", ""));
  EXPECT_EQ(fleet::why_stale(world.fleet, report), "");
  world.remove(api::Kind::Pod, "agent");
  EXPECT_THAT(fleet::why_stale(world.fleet, report), StartsWith("its agent's pod ml/agent is gone"));
  world.put(plugin_pod("a", "n1"));
  EXPECT_THAT(rows(), ElementsAre("gpu-0 Unknown", "gpu-1 Unknown"));
}

/// Whatever the agent has or has not yet reported, no more is called free than the scheduler would hand out.
RC_GTEST_PROP(PluginGpusAtRandom, AreFreeOnlyAsFarAsTheSchedulerCountsThemFree, ()) {
  const int cards = 1 + pick(8);
  const int unhealthy = pick(cards + 1);
  World world;
  world.put(offering(plugin_node("n1", cards), gpu_resource, cards, unhealthy));
  api::PluginReport report = plugin_report("n1", cards);
  int requested = 0;
  bool is_exact = true;
  for (int index = 0; api::PluginDevice& device : report.status.devices) {
    device.healthy = index++ >= unhealthy;
    if (pick(3) != 0) continue;
    const std::string name = fmt::format("p{}", ++requested);
    world.put(plugin_pod(name, "n1"));
    if (pick(4) != 0) device.holders = {{"uid-" + name, "main"}};
    is_exact = is_exact && !device.holders.empty();
  }
  const bool has_agent = pick(2) == 0;
  if (has_agent) world.put(report);

  const auto free = std::ranges::count(world.views(), State::Free, &fleet::DeviceView::state);
  const int schedulable = std::max(cards - unhealthy - requested, 0);
  RC_ASSERT(std::ssize(world.views()) == cards);
  RC_ASSERT(free == (is_exact || !has_agent ? schedulable : 0));
}

}  // namespace
}  // namespace dray::test
