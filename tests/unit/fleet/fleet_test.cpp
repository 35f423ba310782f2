
#include "base/text.h"
#include "fleet/target.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Effect;
using api::Kind;
using fleet::State;

std::vector<std::string> names_of(const std::vector<fleet::Device>& devices) {
  std::vector<std::string> names;
  std::ranges::transform(devices, std::back_inserter(names),
                         [](const auto& device) { return device.key.short_text(); });
  return names;
}

std::vector<std::string> pods_using(const World& world, std::string_view device) {
  std::vector<std::string> names;
  std::ranges::transform(world.view(device).users, std::back_inserter(names), &fleet::ClaimUse::pod_name);
  return names;
}

TEST(Pods, WithoutSchedulingDetailsKeepTheirDevicesAndWhatLetsThemPastACordon) {
  const Quantity one = must(Quantity::parse("1"));
  api::Object object = api::Pod{.tolerations = {{.key = "not-ready", .effect = Effect::NoExecute},
                                                {.key = "cordon", .effect = Effect::NoSchedule},
                                                {.key = "any"}},
                                .requests = {{"cpu", one}, {"example.com/gpu", one}, {"memory", one}}};
  fleet::drop_scheduling_details(object);
  const auto& pod = std::get<api::Pod>(object);
  EXPECT_THAT(pod.requests, ElementsAre(testing::Key("example.com/gpu")));
  EXPECT_THAT(pod.tolerations, ElementsAre(testing::Field(&api::Toleration::key, "cordon"),
                                           testing::Field(&api::Toleration::key, "any")));
}

TEST(Pools, HoldOnlyTheHighestGeneration) {
  World world;
  api::Slice newer = slice("n1", {gpu("new", "B")}, 1, 2);
  newer.spec.generation = 2;
  world.put(slice("n1", {gpu("old", "A")}), newer);
  EXPECT_THAT(names_of(world.pool("n1").devices), ElementsAre("n1/new"));
  EXPECT_FALSE(world.pool("n1").complete);

  world.remove(Kind::Slice, newer.meta.name);
  EXPECT_THAT(names_of(world.pool("n1").devices), ElementsAre("n1/old"));
}

TEST(Pools, TakeIdsFromEachDriversOwnAttributes) {
  fleet::Fleet fleet({{driver, {.id = "serial", .parent_id = "card"}}});
  fleet.apply({slice(
      "n1",
      {{.name = "x", .attributes = {{"gpu.example.com/serial", std::int64_t{7}}, {"card", "C"}, {"uuid", "no"}}}})});
  const fleet::Device& device = fleet.pools().begin()->second.devices.at(0);
  EXPECT_EQ(device.id + device.parent_id.str(), "7C");
}

TEST(ClaimUses, IncludeEveryPodOfASharedClaim) {
  World world;
  api::Pod waiting = pod("waiting", "shared");
  waiting.node = {};
  world.put(slice("n1", gpus("n1", 1)), claim("shared", "n1/gpu-0", {"a", "unread"}), pod("a", "shared"), waiting);
  EXPECT_THAT(pods_using(world, "n1/gpu-0"), ElementsAre("a", "unread"));
}

TEST(ClaimUses, IncludeThePodsOfAGroupThatReservesTheClaim) {
  World world;
  api::Claim grouped = claim("c", "n1/gpu-0", {});
  grouped.reserved_for = {{"podgroups.scheduling.k8s.io", "group", "uid"}};
  world.put(slice("n1", gpus("n1", 1)), grouped, pod("a", "c"));
  EXPECT_THAT(pods_using(world, "n1/gpu-0"), ElementsAre("a"));
}

TEST(ClaimUses, AreNotMistakenForANamesake) {
  World world;
  api::Pod namesake = pod("a", "c");
  namesake.meta.uid = "another";
  namesake.claims[0].generated = true;
  world.put(slice("n1", gpus("n1", 1)), claim("c", "n1/gpu-0", {"a"}), namesake);
  EXPECT_EQ(world.view("n1/gpu-0").users.at(0).pod, nullptr);
}

TEST(States, AdminAccessOccupiesNothing) {
  World world;
  api::Claim admin = claim("c", "n1/gpu-0", {"monitor"});
  admin.allocations[0].admin_access = true;
  world.put(slice("n1", gpus("n1", 1)), admin);
  EXPECT_EQ(world.view("n1/gpu-0").state, State::Free);
  EXPECT_THAT(pods_using(world, "n1/gpu-0"), ElementsAre("monitor"));
}

TEST(States, TheFirstThatAppliesWins) {
  World world;
  world.put(slice("n1", gpus("n1", 1)));
  world.run_pod(pod("a", "c"), "n1/gpu-0");
  EXPECT_EQ(world.view("n1/gpu-0").state, State::InUse);
  world.put(device_taint("t", {.node = "n1"}, Effect::None));
  EXPECT_EQ(world.view("n1/gpu-0").state, State::InUse);
  world.put(device_taint("t", {.node = "n1"}, Effect::NoSchedule));
  EXPECT_EQ(world.view("n1/gpu-0").state, State::Cordoned);
  world.put(device_taint("t", {.node = "n1"}, Effect::NoExecute));
  EXPECT_EQ(world.view("n1/gpu-0").state, State::Draining);
  world.remove(Kind::Claim, "c");
  EXPECT_EQ(world.view("n1/gpu-0").state, State::Cordoned);
}

TEST(States, AnyonesTaintCordons) {
  World world;
  auto devices = gpus("n1", 3);
  devices[0].taints = {{.key = "xid", .effect = Effect::NoSchedule}};
  world.put(slice("n1", devices),
            api::Rule{{.name = "theirs"}, {.device = "gpu-1"}, {.key = "k", .effect = Effect::NoSchedule}});
  EXPECT_EQ(world.view("n1/gpu-0").taints.at(0).source.text(), "ResourceSlice/n1-slice-0");
  EXPECT_EQ(world.view("n1/gpu-1").taints.at(0).source.text(), "DeviceTaintRule/theirs");
  EXPECT_EQ(world.view("n1/gpu-1").state, State::Cordoned);
  EXPECT_EQ(world.view("n1/gpu-2").state, State::Free);
}

TEST(States, SpentCountersAndCordonedNodesMakeDevicesUnavailable) {
  World world;
  api::Slice mig =
      slice("n1", {consuming(gpu("whole", "G"), "g", "80Gi"), consuming(partition("half-0", "G"), "g", "40Gi"),
                   consuming(partition("half-1", "G"), "g", "40Gi")});
  mig.spec.shared_counters = {memory_counter("g", "80Gi")};
  world.put(mig, claim("c", "n1/half-0", {"a"}));
  EXPECT_THAT(world.view("n1/whole").state_reason, HasSubstr("g/memory"));
  EXPECT_EQ(world.view("n1/half-1").state, State::Free);
  world.put(api::Node{.meta = {.name = "n1"}, .unschedulable = true});
  EXPECT_EQ(world.view("n1/half-1").state, State::Unavailable);
}

TEST(States, WhatTheServerRefusedIsNeverFree) {
  World world;
  world.put(slice("n1", gpus("n1", 1)));
  for (const Kind kind : {Kind::Claim, Kind::Rule, Kind::DeviceTaint, Kind::Node}) {
    world.provenance.refused = {kind};
    EXPECT_EQ(world.view("n1/gpu-0").state, State::Unknown) << api::info(kind).name;
  }
}

class Targets : public testing::Test {
 protected:
  Targets() {
    api::Node labelled = node("n2");
    labelled.meta.labels = {{"zone", "b"}};
    world.put(node("n1"), labelled,
              slice("n1", {gpu("gpu-0", "GPU-20f3aa"), gpu("gpu-2", "GPU-20f4bb"), gpu("vfio-0", "GPU-20f3aa")}),
              slice("n2", {partition("mig-0", "GPU-77"), partition("mig-1", "GPU-77"), {.name = "plain"}}),
              slice("rack/7", {gpu("x", "X")}));
  }

  [[nodiscard]] Result<fleet::Resolution> resolve(const std::string& target) const {
    return fleet::resolve(world.fleet, {.targets = {target}});
  }
  [[nodiscard]] std::vector<std::string> devices(const std::string& target) const {
    return names_of(must(resolve(target)).devices);
  }
  [[nodiscard]] std::string selector(const std::string& target) const {
    return must(resolve(target)).selectors.at(0).text();
  }

  World world;
};

TEST_F(Targets, AnIdPrefixInAnyCaseMeansTheWholeCard) {
  EXPECT_THAT(devices("gpu-20F3"), ElementsAre("n1/gpu-0", "n1/vfio-0"));
  EXPECT_THAT(devices(" GPU-7\r"), ElementsAre("n2/mig-0", "n2/mig-1"));
}

TEST_F(Targets, NamesBecomeIdsWhereThereAreAny) {
  EXPECT_EQ(selector("n1/gpu-2"), "ids=gpu-20f4bb");
  EXPECT_EQ(selector("gpu.example.com/rack/7/x"), "ids=x");
  EXPECT_EQ(selector("n2/plain"), "driver=gpu.example.com, pool=n2, device=plain");
  EXPECT_THAT(devices("node/n2"), SizeIs(3));
}

TEST_F(Targets, AnAmbiguousOneListsTheCandidates) {
  EXPECT_THAT(error_of(resolve("GPU-20f")),
              AllOf(HasSubstr("ambiguous"), HasSubstr("GPU-20f3aa"), HasSubstr("GPU-20f4bb")));
}

TEST_F(Targets, ADevicesNameIsNotTakenForAnIdPrefix) {
  world.put(slice("n1", {gpu("gpu-0", "GPU-2aaa"), gpu("gpu-2", "GPU-bbbb")}));
  EXPECT_THAT(error_of(resolve("gpu-2")), AllOf(HasSubstr("POOL/DEVICE"), HasSubstr("n1/gpu-2")));
}

TEST_F(Targets, AnIdThatRepeatsAcrossNodesStaysOnItsOwn) {
  world.put(slice("n3", {gpu("x", "X")}));
  EXPECT_THAT(error_of(resolve("X")), HasSubstr("ambiguous"));
  EXPECT_THAT(devices("n3/x"), ElementsAre("n3/x"));
}

TEST_F(Targets, EmptyOrUnmatchedIsNeverAll) {
  for (const char* target : {"", " ", "node/"}) EXPECT_THAT(error_of(resolve(target)), HasSubstr("empty")) << target;
  for (const char* target : {"n1/", "/gpu-0", "GPU-9", "node/n9"})
    EXPECT_THAT(error_of(resolve(target)), HasSubstr("no device")) << target;
  EXPECT_FALSE(fleet::resolve(world.fleet, {}));
}

TEST_F(Targets, FiltersNarrowATargetOrStandInForIt) {
  const auto zone_b = must(api::parse_label_selector("zone=b"));
  EXPECT_THAT(must(fleet::resolve(world.fleet, {.node_labels = zone_b})).devices, SizeIs(3));
  EXPECT_FALSE(fleet::resolve(world.fleet, {.targets = {"GPU-20f3"}, .node_labels = zone_b}));
  EXPECT_THAT(must(fleet::resolve(world.fleet, {.driver = "gpu.amd.com"})).devices, IsEmpty());
}

std::string describe_fleet(const fleet::Fleet& fleet) {
  std::string text = std::to_string(fleet.device_count());
  for (const auto& [pool_key, pool] : fleet.pools()) {
    for (const fleet::Device& device : pool.devices) {
      const auto view = fleet::view_of(fleet, {}, device, start_of_test);
      text += fmt::format("\n{} {} {} {}", device.key.text(), device.id, name_of(view.state),
                          join(view.users, ",", &fleet::ClaimUse::pod_name));
    }
  }
  return text;
}

RC_GTEST_PROP(Fleets, UpdatedEventByEventEqualOnesBuiltAtOnce, ()) {
  fleet::Fleet incremental;
  std::map<api::ObjectId, api::Object> stored;
  for (int step = 0; step < 40; ++step) {
    const std::string node_name = fmt::format("n{}", pick(2));
    const std::string name = fmt::format("x{}", pick(3));
    api::Slice some_slice = slice(node_name, gpus(node_name, pick(4)), pick(2));
    some_slice.spec.generation = pick(2);
    const std::array<api::Object, 4> choices{
        some_slice, claim(name, fmt::format("{}/gpu-{}", node_name, pick(4)), {name}),
        pod(name, fmt::format("x{}", pick(3))), device_taint(name, {.node = node_name})};
    const api::Object& object = pick_from(choices);
    stored.erase(api::id_of(object));
    if (pick(3) == 0) {
      incremental.apply({api::id_of(object)});
    } else {
      incremental.apply({stored.emplace(api::id_of(object), object).first->second});
    }
  }
  std::vector<api::Update> all;
  all.reserve(stored.size());
  for (const auto& [id, object] : stored) all.emplace_back(object);
  fleet::Fleet at_once;
  at_once.apply(std::move(all));
  RC_ASSERT(describe_fleet(incremental) == describe_fleet(at_once));
}

}  // namespace
}  // namespace dray::test
