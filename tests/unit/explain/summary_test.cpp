#include "explain/summary.h"

#include "base/spelling.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using fleet::State;

explain::Summary summary_of(const World& world, std::string_view by = "model") {
  return explain::summarize(world.fleet, world.views(), must(fleet::GroupKey::named(by, world.fleet)));
}

TEST(Summary, FreeLeavesOutWhatCannotBeAllocated) {
  World world;
  for (const char* name : {"n1", "n2", "n3", "n4"}) world.put(slice(name, gpus(name, 4)));
  api::Claim admin = claim("monitor", "n1/gpu-2", {"monitor"});
  admin.allocations[0].admin_access = true;
  world.put(node("n1"), api::Node{.meta = {.name = "n2"}, .unschedulable = true},
            api::Node{.meta = {.name = "n3"}, .ready = false}, claim("a", "n1/gpu-0", {"a"}),
            device_taint("t", {.ids = {"GPU-n1-1"}}), admin);
  const explain::GroupCounts all = summary_of(world).all;
  EXPECT_EQ(all.total, 16);
  EXPECT_EQ(all.in(State::InUse), 1);
  EXPECT_EQ(all.in(State::Cordoned), 1);
  EXPECT_EQ(all.in(State::Unavailable), 12) << "n2 is cordoned, n3 not ready, and n4 gone";
  EXPECT_EQ(all.in(State::Free), 2);
  EXPECT_EQ(all.most_on_one_node, 2);
  EXPECT_EQ(all.best_node, "n1");
}

TEST(Summary, ADeviceThatNoOpenNodeReachesIsNotFree) {
  World world;
  world.put(api::Node{.meta = {.name = "n1", .labels = {{"rack", "a"}}}, .unschedulable = true}, node("n2"));
  world.load(
      "{kind: ResourceSlice, metadata: {name: s}, spec: {driver: gpu.example.com, pool: {name: rack}, devices: [{name: "
      "d}], "
      "nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, values: [a]}]}]}}}");
  EXPECT_EQ(summary_of(world).all.in(State::Free), 0);
  world.put(api::Node{{.name = "n2", .labels = {{"rack", "a"}}}});
  EXPECT_EQ(summary_of(world).all.in(State::Free), 1);
}

TEST(Summary, PartitionsThatOverlapAreNotFreeAtOnce) {
  World world;
  api::Slice mig = slice("n1", {consuming(gpu("card", "GPU-m"), "card", "80Gi")});
  for (const char* name : {"q0", "q1", "q2", "q3"})
    mig.spec.devices.push_back(consuming(partition(name, "GPU-m"), "card", "20Gi"));
  mig.spec.shared_counters = {memory_counter("card", "80Gi")};
  world.put(mig);
  EXPECT_EQ(summary_of(world).all.in(State::Free), 5);
  EXPECT_EQ(summary_of(world).all.most_on_one_node, 4);
  world.put(claim("a", "n1/q0", {"a"}));
  EXPECT_EQ(summary_of(world).all.in(State::Free), 3);
  world.put(claim("a", "n1/card", {"a"}));
  EXPECT_EQ(summary_of(world).all.in(State::Free), 0);
}

TEST(Summary, ASharedDeviceIsInUseAndMayHaveRoom) {
  World world;
  world.put(slice("n1", {shareable(gpu("gpu-0", "GPU-s"), "80Gi",
                                   R"({"default": "16Gi", "validValues": ["16Gi", "32Gi"]})")}),
            share("a", "n1/gpu-0", "64Gi"));
  EXPECT_EQ(summary_of(world).all.in(State::Free), 0);
  EXPECT_EQ(summary_of(world).all.with_room, 1);
  world.put(share("b", "n1/gpu-0", "1Gi"));
  EXPECT_EQ(summary_of(world).all.with_room, 0);
}

TEST(Summary, GroupsByPatchedAttributesAndByNamespace) {
  World world;
  api::Claim web = share("w", "n1/gpu-0", "1");
  web.meta.ns = "web";
  world.put(slice("n1", gpus("n1", 3)), tier_patch("p", "gold", {.ids = {"GPU-n1-2"}}), share("a", "n1/gpu-0", "1"),
            web);
  const auto totals = [&](std::string_view by) {
    std::vector<std::string> lines;
    for (const explain::GroupCounts& group : summary_of(world, by).groups)
      lines.push_back(fmt::format("{}={}", group.key, group.total));
    return lines;
  };
  EXPECT_THAT(totals("tier"), ElementsAre("gold=1", "=2"));
  EXPECT_THAT(totals("Namespace"), ElementsAre("ml=1", "web=1", "=2"));
  EXPECT_THAT(totals("model"), ElementsAre("gpu.example.com=3"));
  EXPECT_THAT(error_of(fleet::GroupKey::named("uudi", world.fleet)), HasSubstr("did you mean uuid?"));
}

RC_GTEST_PROP(Quantities, AreSpeltSoThatTheyReadBack, (std::int32_t number)) {
  constexpr std::array<Quantity::Nanos, 4> scales{1, 1'000'000, Quantity::nanos_per_unit,
                                                  Quantity::nanos_per_unit << 30U};
  const Quantity quantity = Quantity::of(number * pick_from(scales));
  RC_ASSERT(must(Quantity::parse(quantity.text())) == quantity);
}

RC_GTEST_PROP(Spelling, FindsTheWordBehindOneSlip, ()) {
  const Vocabulary words{"productName", "architecture", "driverVersion", "memory"};
  const std::string word = *std::next(words.begin(), pick(4));
  std::string slip = word;
  const auto at = static_cast<std::size_t>(pick(static_cast<int>(word.size()) - 1));
  slip.replace(
      at, 2, pick_from(std::array{word.substr(at, 1), std::string{word[at + 1], word[at]}, word.substr(at, 2) + "#"}));
  RC_ASSERT(similar_words(slip, words) == std::vector{word});
}

}  // namespace
}  // namespace dray::test
