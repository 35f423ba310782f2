#include "explain/why/why.h"

#include "base/text.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

using explain::Answer;

/// n1 has four H100s, two on each NUMA node, and n2 two A100s.
class Why : public testing::Test {
 protected:
  Why() {
    world.provenance = {.server_minor = 36, .taken = start_of_test};
    world.put(api::DeviceClass{{.name = "gpu"}, {{"device.driver == 'gpu.example.com'"}}}, node("n1"), node("n2"),
              slice("n1", gpus_of_model("n1", 4, "NVIDIA H100")), slice("n2", gpus_of_model("n2", 2, "NVIDIA A100")));
  }

  static std::vector<api::Device> gpus_of_model(const std::string& node, int count, const std::string& model) {
    auto devices = gpus(node, count);
    for (std::int64_t index = 0; api::Device& device : devices) {
      device.attributes.edit().insert({{"model", model}, {"numa", index++ / 2}});
      device.capacity.edit()["memory"] = {must(Quantity::parse("80Gi"))};
    }
    return devices;
  }

  static std::string cel(std::string_view test) {
    return fmt::format(R"(selectors: [{{cel: {{expression: "device.attributes['gpu.example.com'].{}"}}}}])", test);
  }

  void add_claim(std::string_view name, std::string_view devices) {
    world.load(fmt::format("{{kind: ResourceClaim, metadata: {{name: {}, namespace: ml}}, spec: {{devices: {{{}}}}}}}",
                           name, devices));
  }

  explain::Explanation for_pod(std::string_view spec) {
    world.load(fmt::format(
        "{{kind: Pod, metadata: {{name: p, namespace: ml}}, spec: {{{}}}, status: {{phase: Pending}}}}", spec));
    return must(explain::why(world.fleet, world.provenance, {api::Kind::Pod, {"ml", "p"}}, world.now));
  }

  explain::Explanation for_claim(std::string_view devices, std::string_view spec = "") {
    add_claim("c", devices);
    return for_pod(fmt::format("resourceClaims: [{{name: c, resourceClaimName: c}}], {}", spec));
  }

  explain::Explanation for_request(std::string_view fields, std::string_view constraints = "",
                                   std::string_view spec = "") {
    return for_claim(fmt::format("requests: [{{name: r, exactly: {{deviceClassName: gpu, {}}}}}], constraints: [{}]",
                                 fields, constraints),
                     spec);
  }

  /// A card of 80Gi, and its two halves.
  void add_partitions() {
    api::Slice mig = slice("n2", {consuming(gpu("whole", "GPU-m"), "card", "80Gi"),
                                  consuming(partition("half-0", "GPU-m"), "card", "40Gi"),
                                  consuming(partition("half-1", "GPU-m"), "card", "40Gi")});
    for (api::Device& device : mig.spec.devices)
      device.attributes.edit()["model"] = device.name.str().substr(0, device.name.view().find('-'));
    mig.spec.shared_counters = {memory_counter("card", "80Gi")};
    world.put(mig);
  }

  void taint(const std::string& name, const std::string& id, api::Effect effect = api::Effect::NoSchedule) {
    world.put(device_taint(name, {.ids = {id}}, effect));
    world.settle();
  }

  World world{{.rules = true}};
};

/// "Cause: message | remedy" for each obstacle, those of the nearest miss last.
std::string obstacles(const explain::Explanation& found) {
  std::vector<explain::Obstacle> all = found.obstacles;
  if (found.nearest_miss) std::ranges::copy(found.nearest_miss->obstacles, std::back_inserter(all));
  EXPECT_EQ(found.answer, Answer::DoesNotFit) << found.summary;
  return join(all, "\n", [](const auto& each) {
    return fmt::format("{}: {} | {}", name_of(each.cause), each.message, each.remedy);
  });
}

TEST_F(Why, SaysWhenDevicesAreNotTheObstacle) {
  const auto found = for_request("count: 3");
  EXPECT_EQ(found.answer, Answer::Fits);
  EXPECT_THAT(found.summary, HasSubstr("devices are not the obstacle"));
  EXPECT_THAT(found.nodes, ElementsAre("n1"));
  EXPECT_THAT(found.devices, SizeIs(3));
  EXPECT_THAT(obstacles(for_request("", "", "schedulingGates: [{name: queue}]")), StartsWith("Gated: "));
  EXPECT_THAT(for_pod("").notes, Contains("it asks for no GPU, through DRA or a device plugin"));
}

TEST_F(Why, TheFunnelShowsWhereTheDevicesWent) {
  taint("inc-4412", "GPU-n1-0");
  api::Claim other = claim("w", "n1/gpu-3", {"web-0"});
  other.meta.ns = "web";
  world.put(claim("a", "n1/gpu-1", {"a"}), claim("b", "n1/gpu-2", {"b"}), other);
  const auto found = for_request(cel("model == 'NVIDIA H100'"));
  EXPECT_EQ(found.funnels.at(0).text(),
            "6 in class → 4 match selectors → 3 untainted (DeviceTaint/inc-4412) → 0 free (ml 2, web 1)");
  EXPECT_THAT(obstacles(found), StartsWith("InUse: n1/gpu-1 is in use by ml/a | "));
}

TEST_F(Why, ATaintOfDraysIsNoScheduleToTheScheduler) {
  taint("ecc", "GPU-n1-0", api::Effect::NoExecute);
  EXPECT_THAT(obstacles(for_request("count: 4, tolerations: [{operator: Exists, effect: NoExecute}]")),
              AllOf(StartsWith("Tainted: n1/gpu-0 has the taint"), HasSubstr("both NoSchedule and NoExecute")));
  EXPECT_EQ(for_request("count: 4, tolerations: [{operator: Exists}]").answer, Answer::Fits);
}

TEST_F(Why, NoTolerationHelpsWhereAnOverlayHidesTheDevice) {
  world.features = {};
  taint("ecc", "GPU-n1-0");
  EXPECT_THAT(obstacles(for_request("count: 4, tolerations: [{operator: Exists}]")),
              HasSubstr("a toleration cannot help"));
}

TEST_F(Why, ATaintOrAPatchCountsOnlyOnceItIsInForce) {
  world.put(device_taint("ecc", {.ids = {"GPU-n1-0"}}), tier_patch("gold", "gold"));
  const std::string gold = R"y(selectors: [{cel: {expression: "has(device.attributes['example.com'].tier)"}}])y";
  EXPECT_EQ(for_request("count: 4").answer, Answer::Fits);
  EXPECT_EQ(for_request(gold).answer, Answer::DoesNotFit);
  world.settle();
  EXPECT_EQ(for_request("count: 4").answer, Answer::DoesNotFit);
  EXPECT_EQ(for_request(gold).answer, Answer::Fits);
}

TEST_F(Why, NamesWhatIsMissingAndWhatWasLikelyMeant) {
  world.put(api::ClaimTemplate{{.ns = "ml", .name = "one-gpu"}, {{.name = "r", .device_class = "gpu", .count = 1}}});
  EXPECT_THAT(obstacles(for_claim("requests: [{name: r, deviceClassName: gpus}]")),
              AllOf(StartsWith("MissingClass"), HasSubstr("did you mean gpu?")));
  EXPECT_THAT(obstacles(for_pod("resourceClaims: [{name: c, resourceClaimTemplateName: one-gpus}]")),
              AllOf(StartsWith("MissingTemplate"), HasSubstr("did you mean one-gpu?")));
  EXPECT_THAT(obstacles(for_pod("resourceClaims: [{name: c, resourceClaimName: one-gpu}]")),
              AllOf(StartsWith("MissingClaim"), HasSubstr("write resourceClaimTemplateName")));
  EXPECT_EQ(for_pod("resourceClaims: [{name: c, resourceClaimTemplateName: one-gpu}]").answer, Answer::Fits);
  EXPECT_THAT(error_of(explain::why(world.fleet, {}, {api::Kind::Pod, {"web", "p"}}, world.now)), HasSubstr("-n ml"));

  world.put(api::DeviceClass{{.name = "gpu"}, {{"device.driver == 'gpu.exmaple.com'"}}});
  EXPECT_THAT(obstacles(for_request("")),
              AllOf(StartsWith("EmptyClass"), HasSubstr(R"("gpu.example.com" for "gpu.exmaple.com")")));
  world.apply({api::Listing{api::Kind::Slice}});
  EXPECT_THAT(obstacles(for_request("")), StartsWith("NoSlices"));
}

TEST_F(Why, SuggestsTheSpellingThatWouldMatch) {
  EXPECT_THAT(
      obstacles(for_request(cel("modle == 'NVIDIA H100'"))),
      AllOf(StartsWith("SelectorFails"), HasSubstr(R"(did you mean "model" for "modle"? Then 4 devices would match)")));
  EXPECT_THAT(obstacles(for_request(cel("model == 'h100'"))),
              AllOf(StartsWith("NoMatch"), HasSubstr(R"("NVIDIA H100" for "h100")")));
  EXPECT_THAT(obstacles(for_request(cel("Model == 'Nvidia A100'"))), HasSubstr("Then 2 devices"));
  EXPECT_THAT(
      obstacles(for_request(R"(selectors: [{cel: {expression: "device.attributes['example.com'].numa == 1"}}])")),
      HasSubstr(R"("gpu.example.com" for "example.com")"));
  EXPECT_THAT(obstacles(for_request(cel("numa == 7"))), HasSubstr("numa is 0 or 1"));
}

TEST_F(Why, OneDeviceOnWhichASelectorFailsStopsTheScheduler) {
  world.put(slice("n2", gpus("n2", 2)));
  const auto found = for_request(cel("numa == 0"));
  EXPECT_THAT(obstacles(found), AllOf(StartsWith("SelectorFails"), HasSubstr("n2/gpu-0")));
  EXPECT_THAT(found.summary, HasSubstr("gives up"));
}

TEST_F(Why, CountsArePerNode) {
  const auto found = for_request("count: 5");
  EXPECT_THAT(obstacles(found), StartsWith("Count: claim c, request r needs 5 devices on one node, but no node has "
                                           "more than 4 that match (such as n1)"));
  EXPECT_THAT(found.funnels.at(0).text(), HasSubstr("6 free → 4 at most on one node"));
}

TEST_F(Why, ModeAllNeedsEveryDeviceAndAWholePool) {
  world.put(claim("a", "n1/gpu-1", {"a"}));
  EXPECT_THAT(for_request("allocationMode: All").nodes, ElementsAre("n2"));
  EXPECT_THAT(obstacles(for_request("allocationMode: All, " + cel("model == 'NVIDIA H100'"))),
              StartsWith("InUse: n1/gpu-1"));
  EXPECT_THAT(for_request("allocationMode: All, adminAccess: true").nodes, SizeIs(2));
  world.put(slice("n1", gpus("n1", 2), 0, 2));
  EXPECT_THAT(obstacles(for_request("allocationMode: All")),
              StartsWith("BrokenPool: pool gpu.example.com/n1 is incomplete"));
}

TEST_F(Why, AnyAlternativeWillDo) {
  const auto ask = [&](int count) {
    return for_claim(
        fmt::format("requests: [{{name: r, firstAvailable: [{{name: big, deviceClassName: gpu, count: 8}}, "
                    "{{name: small, deviceClassName: gpu, count: {}}}]}}]",
                    count));
  };
  EXPECT_THAT(ask(4).devices, SizeIs(4));
  EXPECT_THAT(ask(4).funnels, SizeIs(2));
  EXPECT_THAT(obstacles(ask(5)), AllOf(HasSubstr("r/big needs 8"), HasSubstr("r/small needs 5")));
}

TEST_F(Why, ConstraintsShowTheValuesThereAre) {
  const std::string match = "{matchAttribute: gpu.example.com/numa}";
  const std::string distinct = "{distinctAttribute: gpu.example.com/numa}";
  EXPECT_THAT(for_request("count: 2", match).nodes, SizeIs(2));
  EXPECT_THAT(obstacles(for_request("count: 3", match)),
              AllOf(StartsWith("Constraint"), HasSubstr("n1 has 2 with the value 0, 2 with the value 1")));
  EXPECT_THAT(obstacles(for_request("", "{matchAttribute: gpu.example.com/nmua}")),
              HasSubstr("did you mean gpu.example.com/numa?"));
  EXPECT_THAT(for_request("count: 2", distinct).nodes, ElementsAre("n1"));
  EXPECT_THAT(obstacles(for_request("count: 2, " + cel("numa == 0"), distinct)), HasSubstr("distinctAttribute"));
  world.provenance.server_minor = 34;
  EXPECT_THAT(for_request("count: 2", distinct).nodes, SizeIs(2)) << "1.34 does not enforce it";
}

TEST_F(Why, SharesAreRoundedUpAndMustFitWhatIsLeft) {
  world.remove(api::Kind::Slice, "n1-slice-0");
  world.put(slice("n2", {shareable(gpu("gpu-0", "GPU-s"), "80Gi",
                                   R"({"default": "16Gi", "validRange": {"min": "16Gi", "step": "16Gi"}})")}),
            share("a", "n2/gpu-0", "48Gi"));
  const auto ask = [&](std::string_view capacity) {
    return for_request(fmt::format("capacity: {{requests: {{{}}}}}", capacity));
  };
  EXPECT_EQ(ask("memory: 32Gi").answer, Answer::Fits);
  EXPECT_THAT(
      obstacles(ask("memory: 33Gi")),
      StartsWith(
          "Capacity: n2/gpu-0 has 32Gi memory free, and the rest is in use by ml/a; the request takes 48Gi memory"));
  EXPECT_THAT(obstacles(ask("memory: 81Gi")), HasSubstr("a matching device offers at most 80Gi"));
  EXPECT_THAT(obstacles(ask("gpu.example.com/memory: 1Gi")), HasSubstr("did you mean memory?"));
}

TEST_F(Why, APartitionInUseSpendsItsCardsCounters) {
  add_partitions();
  EXPECT_THAT(obstacles(for_request("count: 3, " + cel("model in ['whole', 'half']"))), StartsWith("Counters: "));
  world.put(claim("a", "n2/half-0", {"a"}));
  const auto found = for_request(cel("model == 'whole'"));
  EXPECT_THAT(found.funnels.at(0).text(), HasSubstr("0 free (counters spent 1)"));
  EXPECT_THAT(obstacles(found), StartsWith("Counters: n2/whole shares its counters with devices in use by ml/a"));
}

TEST_F(Why, KnowsThatTheSchedulerLeaksTheCountersOfATaintedDevice) {
  add_partitions();
  world.put(api::Rule{.meta = {.name = "r"},
                      .selector = {.device = "whole"},
                      .taint = {.key = "k", .effect = api::Effect::NoSchedule}});
  EXPECT_THAT(obstacles(for_request(cel("model in ['whole', 'half']"))),
              AllOf(StartsWith("SchedulerBug"), HasSubstr("counters of n2/whole")));
  EXPECT_EQ(for_request(cel("model == 'half'")).answer, Answer::Fits);
}

TEST_F(Why, AllOfAPodsClaimsMustShareANode) {
  add_claim("a", "requests: [{name: r, deviceClassName: gpu, " + cel("model == 'NVIDIA H100'") + "}]");
  add_claim("b", "requests: [{name: r, deviceClassName: gpu, " + cel("model == 'NVIDIA A100'") + "}]");
  EXPECT_THAT(
      obstacles(for_pod("resourceClaims: [{name: a, resourceClaimName: a}, {name: b, resourceClaimName: b}]")),
      AllOf(StartsWith("NoCommonNode"), HasSubstr("claim a, request r needs 1, which it could have on n1; claim b")));
}

TEST_F(Why, ACordonOfDraysIsNotLiftedWithKubectl) {
  api::Node cordoned{.meta = {.name = "n2"}, .unschedulable = true};
  const auto remedy_with = [&](const api::Node& n2) {
    world.put(n2);
    return obstacles(for_request(cel("model == 'NVIDIA A100'")));
  };
  EXPECT_THAT(remedy_with(cordoned), HasSubstr("kubectl uncordon n2"));
  cordoned.meta.annotations[std::string(api::keys::cordoned_by)] = "admin";
  EXPECT_THAT(remedy_with(cordoned), HasSubstr("dray uncordon node/n2"));
  cordoned.meta.annotations[std::string(api::keys::upgrade)] = "{}";
  EXPECT_THAT(remedy_with(cordoned), HasSubstr("wait for the upgrade"));
}

TEST_F(Why, ASharedClaimPinsThePod) {
  world.put(claim("shared", "n2/gpu-0", {"a", "b"}));
  const std::string uses = "resourceClaims: [{name: s, resourceClaimName: shared}]";
  EXPECT_THAT(for_pod(uses).nodes, ElementsAre("n2"));
  world.put(api::Node{.meta = {.name = "n2"}, .unschedulable = true});
  EXPECT_THAT(obstacles(for_pod(uses)),
              AllOf(StartsWith("Pinned: claim shared is already allocated, which ties the pod to n2"),
                    HasSubstr("node n2 is cordoned")));

  world.put(node("n2"), slice("n1", gpus("n1", 1)));
  add_claim("c", "requests: [{name: r, deviceClassName: gpu, " + cel("numa == 0") + "}]");
  EXPECT_THAT(
      obstacles(for_pod("resourceClaims: [{name: s, resourceClaimName: shared}, {name: c, resourceClaimName: c}]")),
      StartsWith("SelectorFails"))
      << "the scheduler tries n1 all the same";
}

TEST_F(Why, NamesTheNodesThatThePodCannotUse) {
  world.load(
      "{kind: Node, metadata: {name: n1, labels: {zone: a, gen: '3'}}, spec: {taints: [{key: gpu, effect: "
      "NoSchedule}]}, status: {allocatable: {cpu: 4, pods: 9}}}");
  const auto ask = [&](const std::string& spec) { return for_request("count: 3", "", spec); };
  const std::string tolerant = "tolerations: [{key: gpu, operator: Exists}], ";
  EXPECT_THAT(obstacles(ask("")), StartsWith("Node: node n1 has the taint gpu:NoSchedule"));
  EXPECT_THAT(ask("").summary, HasSubstr("devices are not the obstacle"));
  EXPECT_EQ(ask(tolerant).answer, Answer::Fits);
  EXPECT_THAT(obstacles(ask(tolerant + "nodeSelector: {zone: b}")), HasSubstr("lacks the label zone=b"));
  EXPECT_THAT(
      obstacles(ask(tolerant +
                    "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "
                    "[{matchExpressions: [{key: gen, operator: Gt, values: ['3']}]}]}}}")),
      HasSubstr("node affinity"));
  world.load("{kind: Pod, metadata: {name: hog}, spec: {nodeName: n1, containers: [{resources: {limits: {cpu: 3}}}]}}");
  EXPECT_THAT(obstacles(ask(tolerant + "initContainers: [{resources: {requests: {cpu: 1500m}}}]")),
              HasSubstr("node n1 has 1 of 4 cpu free; the pod needs 1500m"));
}

TEST_F(Why, AnExtendedResourceComesFromAPluginOrFromDra) {
  world.put(api::DeviceClass{.meta = {.name = "gpu"}, .extended_resource = "example.com/gpu"});
  world.load("{kind: Node, metadata: {name: n3}, status: {allocatable: {example.com/gpu: 8, pods: 9}}}");
  const auto ask = [&](int count) {
    return for_pod(fmt::format("containers: [{{resources: {{limits: {{example.com/gpu: {}}}}}}}]", count));
  };
  EXPECT_THAT(ask(3).nodes, ElementsAre("n1", "n3"));
  EXPECT_THAT(ask(5).nodes, ElementsAre("n3"));
}

TEST_F(Why, APodThatBypassedTheSchedulerNeverGetsItsClaim) {
  EXPECT_THAT(obstacles(for_request("", "", "nodeName: n1")), HasSubstr("bypasses the scheduler"));
  world.put(claim("c", "n1/gpu-0", {"p"}));
  EXPECT_EQ(for_pod("nodeName: n1, resourceClaims: [{name: c, resourceClaimName: c}]").answer, Answer::Allocated);
}

TEST_F(Why, AResourceThatNothingOffersIsNotBlamedOnTheNode) {
  for (const char* name : {"n1", "n2"})
    world.put(api::Node{.meta = {.name = name}, .allocatable = {{"pods", must(Quantity::parse("9"))}}});
  EXPECT_THAT(obstacles(for_pod("containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]")),
              AllOf(StartsWith("MissingClass"), HasSubstr("extendedResourceName")));
}

TEST_F(Why, AClaimByItselfDoesNotFitOnADeadNode) {
  add_claim("c", "requests: [{name: r, deviceClassName: gpu, count: 3}]");
  world.put(api::Node{.meta = {.name = "n1"}, .ready = false});
  EXPECT_THAT(obstacles(must(explain::why(world.fleet, world.provenance, {api::Kind::Claim, {"ml", "c"}}, world.now))),
              HasSubstr("n1 is not ready"));
}

TEST_F(Why, WhatCouldNotBeReadIsNotCalledMissing) {
  const std::string uses = "resourceClaims: [{name: c, resourceClaimName: c}]";
  EXPECT_THAT(obstacles(for_pod("nodeName: n1, " + uses)), StartsWith("MissingClaim"));
  world.provenance.refused = {api::Kind::Claim, api::Kind::Pod};
  EXPECT_EQ(for_pod(uses).answer, Answer::Unknown);
  EXPECT_THAT(error_of(explain::why(world.fleet, world.provenance, {api::Kind::Pod, {"web", "b"}}, world.now)),
              StartsWith("cannot see"));
  world.provenance = {};
  world.remove(api::Kind::DeviceClass, "gpu");
  EXPECT_THAT(for_request("").summary, HasSubstr("the input holds no deviceclasses"));
}

TEST_F(Why, AnswersUnknownRatherThanGuess) {
  std::vector<api::Device> many = gpus("n1", 30);
  for (api::Device& device : many) device = consuming(device, "card", "1Gi");
  api::Slice tight = slice("n1", many);
  tight.spec.shared_counters = {memory_counter("card", "14Gi")};
  world.put(tight);
  EXPECT_THAT(for_request("count: 15").summary, HasSubstr("too many combinations"));

  world.remove(api::Kind::Slice, "n2-slice-0");
  world.put(slice("n1", gpus_of_model("n1", 1, "x"), 0, 2), slice("n1", {gpu("bare", "GPU-b")}, 1, 2));
  EXPECT_THAT(for_request(cel("numa == 0")).summary, HasSubstr("depends on the order"));

  world.provenance.refused = {api::Kind::Claim};
  EXPECT_EQ(for_request("").answer, Answer::Unknown);
  EXPECT_THAT(for_request("").funnels.at(0).text(), Not(HasSubstr("free")));
  EXPECT_EQ(for_request("count: 9").answer, Answer::DoesNotFit);
}

}  // namespace
}  // namespace dray::test
