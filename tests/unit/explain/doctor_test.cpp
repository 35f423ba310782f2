#include "unit/explain/doctor_scenario.h"

namespace dray::test {
namespace {

using api::Kind;

void add_template(World& world, std::string_view devices) {
  world.load(fmt::format(
      "{{kind: ResourceClaimTemplate, metadata: {{name: t, namespace: ml}}, spec: {{spec: {{devices: {{{}}}}}}}}}",
      devices));
}

void add_rule(World& world, api::DeviceFilter selector) {
  world.put(api::Rule{.meta = {.name = "r"},
                      .selector = std::move(selector),
                      .taint = {.key = "k", .effect = api::Effect::NoSchedule}});
}

void add_partitions(World& world) {
  api::Slice mig = slice(
      "n2", {consuming(gpu("whole", "GPU-m"), "card", "80Gi"), consuming(partition("half", "GPU-m"), "card", "40Gi")});
  mig.spec.shared_counters = {memory_counter("card", "80Gi")};
  world.put(mig);
}

TEST_F(Doctor, FindsNothingInAHealthyClusterThatDrayIsAtWorkIn) {
  EXPECT_THAT(findings(), IsEmpty());
  world.put(device_taint("t", {.ids = {"GPU-n2-0"}}), tier_patch("p", "gold"));
  world.settle();
  world.pass(1h);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Doctor, TellsAMissingPoolFromAnEmptyOne) {
  world.put(slice("n2", {}));
  EXPECT_THAT(findings(), only("Fault PoolEmpty pool gpu.example.com/n2"));
  world.put(slice("n2", gpus("n2", 2)));
  world.remove(Kind::Slice, "n1-slice-0");
  EXPECT_THAT(findings(), only("Fault PoolMissing pool gpu.example.com/n1", "up to a minute is normal"));
  world.put(slice("n1", gpus("n1", 2)));
  EXPECT_THAT(findings(), IsEmpty());
  world.apply({api::Listing{Kind::Slice}, api::Listing{Kind::Claim}});
  world.put(api::Node{{.name = "n1", .labels = {{"nvidia.com/gpu.count", "2"}}}});
  EXPECT_THAT(findings(), only("Fault PoolMissing the cluster"));
}

TEST_F(Doctor, SuspectsAnIdleNodeWhosePeersOrLabelsSayItHasDevices) {
  world.put(api::Node{{.name = "n3", .labels = {{"example.com/gpu.present", "true"}}}}, node("cpu-only"));
  EXPECT_THAT(findings(), only("Warning NodeWithoutPool node n3", "labelled"));
  for (const char* name : {"n1", "n2", "n3"})
    world.put(api::Node{{.name = name, .labels = {{"node.kubernetes.io/instance-type", "p5"}}}});
  EXPECT_THAT(findings(), only("Warning NodeWithoutPool node n3", "2 of the 3 nodes of type p5"));
  world.load(
      "{kind: Node, metadata: {name: n3, labels: {example.com/gpu.present: 'true'}}, status: {allocatable: "
      "{example.com/gpu: 8}}}");
  EXPECT_THAT(findings(), IsEmpty()) << "a device plugin serves it";
  world.put(api::DeviceClass{{.name = "gpu.nvidia.com"}},
            api::Node{{.name = "n1", .labels = {{"nvidia.com/gpu.present", "true"}}}});
  EXPECT_THAT(findings(), only("Warning NodeWithoutPool node n1", "no pool of gpu.nvidia.com"));
}

TEST_F(Doctor, FindsIncompleteInvalidAndOrphanedPools) {
  world.put(slice("n2", gpus("n2", 2), 0, 2));
  EXPECT_THAT(findings(), only("Fault PoolIncomplete", "1 slice of the 2"));
  world.put(slice("n2", gpus("n2", 1), 1, 2));
  EXPECT_THAT(findings(), only("Fault PoolInvalid", "a device name repeats"));
  world.put(slice("n2", {consuming(gpu("mig", "GPU-m"), "card", "1")}, 1, 2));
  EXPECT_THAT(findings(), IsEmpty());
  world.provenance.server_minor = 35;
  EXPECT_THAT(findings(), only("Fault PoolInvalid", "card/memory, which no slice offers"));
  world.remove(Kind::Node, "n2");
  EXPECT_THAT(findings(), Contains(StartsWith("Warning PoolWithoutNode")));
}

TEST_F(Doctor, FindsDevicesThatAreGoneOrHandedOutTooOften) {
  world.run_pod(pod("b", "cb"), "n1/gpu-7");
  EXPECT_THAT(findings(), only("Fault DeviceGone device gpu.example.com/n1/gpu-7", "ml/cb"));
  world.run_pod(pod("b", "cb"), "n1/gpu-0");
  EXPECT_THAT(findings(), only("Fault DeviceAllocatedTwice", "ml/ca, ml/cb"));
  api::Claim admin = claim("cb", "n1/gpu-0", {"b"});
  admin.allocations[0].admin_access = true;
  world.put(admin);
  EXPECT_THAT(findings(), IsEmpty());

  world.put(slice("n1", {shareable(gpu("gpu-0", "GPU-s"), "80Gi")}), share("ca", "n1/gpu-0", "40Gi"),
            share("cb", "n1/gpu-0", "40Gi"));
  EXPECT_THAT(findings(), IsEmpty());
  world.put(share("cb", "n1/gpu-0", "48Gi"));
  EXPECT_THAT(findings(), only("Fault Overcommitted", "8Gi more memory"));
  add_partitions(world);
  world.put(claim("ca", "n2/whole", {"a"}), claim("cb", "n2/half", {"b"}));
  EXPECT_THAT(findings(), only("Fault Overcommitted pool", "card/memory"));
}

TEST_F(Doctor, FindsLeakedClaims) {
  world.remove(Kind::Pod, "a");
  EXPECT_THAT(findings(), only("Fault ClaimLeaked ResourceClaim/ml/ca", "pods that are gone or have finished: a"));
  world.put(claim("ca", "n1/gpu-0", {}));
  EXPECT_THAT(findings(), only("Fault ClaimLeaked", "reserved for nobody"));
  world.provenance = {};
  world.load("{kind: Pod, metadata: {name: other, namespace: web}}");
  EXPECT_THAT(findings(), IsEmpty()) << "the pods of its namespace were not saved";
}

TEST_F(Doctor, APodIsStuckOnlyWellPastItsGracePeriodAndMustNotBeForced) {
  api::Pod leaving = pod("a", "ca");
  leaving.meta.deleting = world.now;
  world.put(leaving);
  EXPECT_THAT(findings(), IsEmpty());
  world.pass(5min);
  EXPECT_THAT(findings(),
              only("Fault PodStuckTerminating Pod/ml/a: its grace period ended 5m ago", "do not force-delete"));
  world.remove(Kind::Slice, "n1-slice-0");
  EXPECT_THAT(findings(), Contains(HasSubstr("bring back the DRA driver")));
}

TEST_F(Doctor, FindsRulesAndTaintsThatMatchNothingOrEverything) {
  add_rule(world, {.pool = "n9"});
  EXPECT_THAT(findings(), only("Warning MatchesNothing DeviceTaintRule/r", "pool=n9"));
  add_rule(world, {});
  EXPECT_THAT(findings(), only("Fault MatchesEverything DeviceTaintRule/r", "all 4 devices"));
  add_rule(world, {.driver = driver});
  EXPECT_THAT(findings(), only("Warning MatchesEverything"));
  world.remove(Kind::Rule, "r");
  world.put(device_taint("t", {.ids = {"GPU-none"}}), tier_patch("p", "gold", {.node = "n9"}));
  EXPECT_THAT(findings(), ElementsAre(StartsWith("Warning MatchesNothing DeviceTaint/t"),
                                      StartsWith("Warning MatchesNothing ResourceSlicePatch/p")));
  world.put(device_taint("t", {.all = true}));
  EXPECT_THAT(findings(), Contains(StartsWith("Warning MatchesEverything DeviceTaint/t")));
}

TEST_F(Doctor, FindsSelectorsThatFailOnTodaysDevices) {
  add_template(
      world,
      R"(requests: [{name: r, deviceClassName: gpu, selectors: [{cel: {expression: "device.attributes['a.com'].x"}}]}])");
  EXPECT_THAT(findings(), only("Fault SelectorFails ResourceClaimTemplate/ml/t", "dray why -n ml template/t"));
  add_template(world, "requests: [{name: r, deviceClassName: gpu, selectors: [{cel: {expression: 'false'}}]}]");
  EXPECT_THAT(findings(), only("Warning SelectorMatchesNothing"));
  add_template(world,
               "requests: [{name: r, firstAvailable: [{name: a, deviceClassName: gpu, selectors: [{cel: {expression: "
               "'false'}}]}]}]");
  EXPECT_THAT(findings(), only("Warning SelectorMatchesNothing", "any of its alternatives"));
  add_template(world, "requests: [{name: r, deviceClassName: tpu}]");
  EXPECT_THAT(findings(), only("Warning ReferenceMissing", "DeviceClass tpu"));
  world.remove(Kind::ClaimTemplate, "t");
  world.put(api::DeviceClass{{.name = "careless"}, by_cel("g.nope").filter.selectors},
            device_taint("t", by_cel("g.nope")));
  EXPECT_THAT(findings(), ElementsAre(StartsWith("Fault SelectorFails DeviceClass/careless"),
                                      StartsWith("Fault SelectorFails DeviceTaint/t")));
}

TEST_F(Doctor, FindsOverlaysThatTheControllerHasNotKeptUp) {
  world.put(device_taint("t", {.ids = {"GPU-n2-0"}}));
  world.settle();
  world.put(slice("n2", gpus("n2", 3)));
  EXPECT_THAT(findings(), only("Fault OverlayStale overlay of gpu.example.com/n2", "leaves out gpu-2"));
  world.put(slice("n2", gpus("n2", 1)));
  EXPECT_THAT(findings(), only("Fault OverlayStale", "offers gpu-1"));
  world.settle();
  EXPECT_THAT(findings(), IsEmpty());
  world.remove(Kind::DeviceTaint, "t");
  EXPECT_THAT(findings(), only("Fault OverlayStale", "DeviceTaint/t, which is gone"));
}

TEST_F(Doctor, MissesTheControllerOnlyWhenSomethingNeedsIt) {
  world.provenance.has_controller = false;
  EXPECT_THAT(findings(), IsEmpty());
  world.put(device_taint("t", {.ids = {"GPU-n2-0"}}));
  EXPECT_THAT(findings(), only("Fault NoController", "lease"));
  world.provenance.has_controller.reset();
  world.pass(2min);
  EXPECT_THAT(findings(), only("Fault NoController", "no controller has acted on DeviceTaint/t"));
}

TEST_F(Doctor, PassesOnWhatTheControllerCannotDo) {
  world.put(budget(0), device_taint("t", {.ids = {"GPU-n1-0"}}, api::Effect::NoExecute));
  world.settle();
  EXPECT_THAT(findings(), only("Warning DrainBlocked DeviceTaint/t", "PodDisruptionBudget"));
  api::Slice everywhere = slice("fabric", {gpu("link", "LINK-0")});
  everywhere.spec.node_selection = api::NodeSelection::Other;
  everywhere.spec.node = {};
  world.put(everywhere, device_taint("t", {.ids = {"LINK-0"}}));
  world.settle();
  EXPECT_THAT(findings(), only("Fault NotInForce DeviceTaint/t"));
}

TEST_F(Doctor, NamesABugOnlyOnTheVersionsThatHaveIt) {
  struct Case {
    const char* code;
    int has;
    int lacks;
    const char* devices;
  };
  constexpr const char* all = "requests: [{name: r, deviceClassName: gpu, allocationMode: All}]";
  constexpr const char* tolerant = "requests: [{name: r, deviceClassName: gpu, tolerations: [{operator: Exists}]}]";
  add_partitions(world);
  api::Pod extended = pod("a", "ca");
  extended.claims[0].extended = true;
  auto devices = gpus("n1", 2);
  devices[0].taints = {{.key = "xid", .effect = api::Effect::NoExecute}};
  world.put(extended, slice("n1", {devices[0], shareable(devices[1], "80Gi")}));
  add_rule(world, {.device = "whole", .device_class = "gpu"});
  for (const auto& [code, has, lacks, request] : std::initializer_list<Case>{
           {"BugAllOfNothing", 32, 33, all},
           {"BugAllWithCounters", 35, 34, all},
           {"BugTolerationsDropped", 34, 35, tolerant},
           {"BugTolerationNeedsEffect", 35, 34, tolerant},
           {"BugDistinctIgnored", 34, 35,
            "requests: [{name: r, deviceClassName: gpu}], constraints: [{distinctAttribute: a.com/x}]"},
           {"BugAllInLaterAlternative", 35, 36,
            "requests: [{name: r, firstAvailable: [{name: a}, {name: b, allocationMode: All}]}]"},
           {"BugWrongCapacity", 34, 35, ""},
           {"BugCountersLeak", 34, 32, ""},
           {"BugExtendedResourceNotEvicted", 34, 33, ""},
           {"BugRuleWidensOnUpgrade", 34, 35, ""}}) {
    add_template(world, request);
    world.provenance.server_minor = has;
    EXPECT_THAT(findings(), Contains(StartsWith(fmt::format("Warning {} ", code))));
    world.provenance.server_minor = lacks;
    EXPECT_THAT(findings(), Each(Not(HasSubstr(code))));
  }
}

TEST_F(Doctor, SkipsTheChecksThatWouldTakeWhatItCannotSeeForAFault) {
  world.remove(Kind::Pod, "a");
  const auto skipped = [&] { return explain::diagnose(world.fleet, world.provenance, world.now).skipped; };
  world.provenance.refused = {Kind::Pod};
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_EQ(skipped().at(0).reason, "listing pods across the cluster is forbidden");
  world.provenance = {};
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_EQ(skipped().at(0).reason, "the input holds no pods");
}

}  // namespace
}  // namespace dray::test
