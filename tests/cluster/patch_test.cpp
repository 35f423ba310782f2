#include <csignal>

#include "cluster/scenario.h"
#include "kube/write.h"

namespace dray::test {
namespace {

using api::Kind;

constexpr const char* wants_gold =
    R"(selectors: [{cel: {expression: "device.attributes['example.com'].?tier.orValue('') == 'gold'"}}])";

TEST_P(Everywhere, APodThatSelectsAPatchedAttributeGetsExactlyThatDevice) {
  add_node("n1", {});
  publish(slice("n1", {gpu("a", "A"), gpu("b", "B")}, 0, 2));
  publish(slice("n1", {gpu("c", "C"), gpu("d", "D")}, 1, 2));
  const auto drivers_slices = [&] {
    return plane.kubectl({"get", "resourceslices", "--field-selector", "spec.nodeName=n1", "-o", "yaml"}).out;
  };
  const std::string before = drivers_slices();
  start_controller();
  deploy({.replicas = 2, .request = wants_gold});
  ASSERT_TRUE(eventually([&] { return events().contains("FailedScheduling"); }));

  // The server stores this capacity as 1536Mi, which must not look like a failed write.
  must_dray({"patch", "D", "example.com/tier=gold", "example.com/cache:capacity=1.5Gi"});
  ASSERT_TRUE(allocates({"n1/d"}));
  EXPECT_EQ(drivers_slices(), before);
  const api::NodeSelection form = std::string_view(GetParam().features) == "rules" ? api::NodeSelection::PerDevice
                                                                                   : api::NodeSelection::OneBySelector;
  EXPECT_EQ(snapshot().pools().begin()->second.overlay.at(0)->spec.node_selection, form);
  const auto first = running();

  // The patch outlives the slice, and follows the card to its new name.
  remove({Kind::Slice, {.name = "n1-slice-0"}});
  publish(slice("n1", {gpu("a", "A"), partition("e", "D")}, 0, 2));
  ASSERT_TRUE(allocates({"n1/d", "n1/e"}));

  must_dray({"patch", "D", "example.com/tier-", "example.com/cache-"});
  EXPECT_THAT(traces(), IsEmpty());
  EXPECT_EQ(plane.kubectl({"get", "dray", "-o", "name"}).out, "");
  EXPECT_THAT(running(), testing::IsSupersetOf(first));
}

TEST_P(WithRules, SharedCountersHoldInAnOverlayOfEitherForm) {
  for (const char* trust : {"--trust-feature-gates=true", "--trust-feature-gates=false"}) {
    SCOPED_TRACE(trust);
    plane.reset();
    SetUp();
    add_node("n1", {});
    api::Slice mig = slice("n1",
                           {consuming(gpu("whole", "G"), "g", "80Gi"), consuming(partition("half-0", "G"), "g", "40Gi"),
                            consuming(partition("half-1", "G"), "g", "40Gi")},
                           0, 2);
    mig.spec.shared_counters = {memory_counter("g", "80Gi")};
    publish(mig);
    publish(slice("n1", {gpu("other", "O")}, 1, 2));
    start_controller({trust});
    must_dray({"patch", "n1/half-1", "example.com/tier=gold"});
    EXPECT_EQ(snapshot().pools().begin()->second.overlay.at(0)->spec.node_selection == api::NodeSelection::PerDevice,
              std::string_view(trust).ends_with("true"));

    run({.name = "gold", .request = wants_gold});
    deploy({.replicas = 3});
    ASSERT_TRUE(eventually([&] { return events().contains("FailedScheduling") && allocated().size() >= 3; }));
    EXPECT_THAT(allocated(), ElementsAre("n1/half-0", "n1/half-1", "n1/other"));
    controller.reset();
  }
}

TEST_P(Anywhere, AHiddenAttributeAndALoweredCapacitySteerTheScheduler) {
  auto devices = gpus("n1", 3);
  for (api::Device& device : devices) {
    device.attributes.edit().emplace("brand", "Acme");
    device.capacity = {{"memory", {must(Quantity::parse("80Gi"))}}};
  }
  add_node("n1", devices);
  start_controller();
  EXPECT_THAT(dray({"patch", "GPU-n1-0", "gpu.example.com/brand-"}).err, HasSubstr("--hide"));
  EXPECT_THAT(must_dray({"patch", "GPU-n1-0", "--hide", "gpu.example.com/brand", "--dry-run=server"}),
              HasSubstr("would create"));
  EXPECT_THAT(writes(), IsEmpty());

  must_dray({"patch", "GPU-n1-0", "--hide", "gpu.example.com/brand"});
  must_dray({"patch", "GPU-n1-1", "gpu.example.com/memory=70Gi"});
  EXPECT_THAT(must_dray({"patch", "GPU-n1-1", "gpu.example.com/memory=70Gi"}), HasSubstr("already patched"));
  deploy({.request = R"cel(selectors: [{cel: {expression: "has(device.attributes['gpu.example.com'].brand) &&
      device.capacity['gpu.example.com'].memory.isGreaterThan(quantity('75Gi'))"}}])cel"});
  EXPECT_TRUE(allocates({"n1/gpu-2"}));

  controller->signal(SIGTERM);
  controller->wait();
  must_dray({"cleanup"});
  EXPECT_THAT(traces(), IsEmpty());
}

TEST_P(Anywhere, AFailingFilterRaisesOneEventAndTheStatusTellsTheRest) {
  auto devices = gpus("n1", 20);
  devices[0].attributes.edit().emplace("productName", "H100");
  api::Slice nvidia = slice("n1", devices);
  nvidia.spec.pool.driver = "gpu.nvidia.com";
  add_node("n1", {});
  publish(nvidia);
  start_controller();
  ASSERT_EQ(plane.kubectl({"apply", "-f", DRAY_SOURCE_DIR "/examples/resourceslicepatch.yaml"}).status, 0);
  ASSERT_EQ(plane.kubectl({"wait", "--for=condition=Enforced", "resourceslicepatch/gold-tier"}).status, 0);
  EXPECT_THAT(dray({"patch", "node/n1", "example.com/tier=silver"}).err,
              HasSubstr("loses to ResourceSlicePatch/gold-tier on 1 device"));
  EXPECT_EQ(
      plane.kubectl({"get", "resourceslicepatches", "-o", "jsonpath={..conflicts[0].lostTo} {..matchedDevices}"}).out,
      "gold-tier 1 20");

  controller->signal(SIGTERM);
  controller->wait();
  EXPECT_EQ(plane
                .kubectl({"get", "events", "--field-selector", "involvedObject.name=gold-tier,reason=SelectorError",
                          "-o", "jsonpath={..count}"})
                .out,
            "1");
}

TEST_P(Anywhere, APatchThatTheServerRefusesIsReportedAndMasksNothing) {
  const std::string policy = R"yaml(---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: picky}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [resource.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [resourceslices]}]},
  validations: [{expression: "!has(object.spec.devices) || object.spec.devices == null || !object.spec.devices.exists(d, has(d.attributes) && 'example.com/no' in d.attributes)"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: picky},
 spec: {policyName: picky, validationActions: [Deny]}})yaml";
  plane.create(policy);
  const api::Put refusable{slice("probe", {{.name = "x", .attributes = {{"example.com/no", true}}}})};
  ASSERT_TRUE(eventually([&] { return !kube::perform(plane.client(), refusable, {.dry_run = true}); }));
  add_node("n1", {});
  publish(slice("n1", {gpu("a", "A")}, 0, 2));
  publish(slice("n1", {gpu("b", "B")}, 1, 2));
  start_controller();

  const Outcome refused = dray({"patch", "B", "example.com/no=1"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("picky"));
  EXPECT_EQ(count_writes("create resourceslices"), 0);
  must_dray({"cordon", "A"});
  deploy({.replicas = 2});
  EXPECT_TRUE(allocates({"n1/b"}));
  EXPECT_EQ(plane.kubectl({"delete", "-f", "-"}, policy).status, 0);
}

TEST_P(Anywhere, TheServerRefusesAMalformedPatch) {
  for (const char* devices : {"{attributes: {tier: {string: x}}}", "{attributes: {a.com/x: {}}}",
                              "{attributes: {a.com/x: {int: 1, bool: true}}}", "{capacity: {a.com/x: {value: lots}}}",
                              "{filter: {driver: ''}}"}) {
    const Outcome refused = plane.kubectl({"create", "-f", "-"},
                                          fmt::format("---\n{{apiVersion: dray.dev/v1alpha1, kind: ResourceSlicePatch, "
                                                      "metadata: {{name: p}}, spec: {{devices: {}}}}}",
                                                      devices));
    EXPECT_THAT(refused.err, HasSubstr("spec.devices")) << devices;
  }
}

TEST_P(Anywhere, ATaintByCelDrainsAndCheckForetellsIt) {
  auto devices = gpus("n1", 2);
  devices[0].attributes.edit().emplace("bad", true);
  add_node("n1", devices);
  run({});
  start_controller();
  const std::string careless = "device.attributes['gpu.example.com'].bad";
  EXPECT_THAT(dray({"drain", "--cel", careless}).err, HasSubstr("gpu.example.com/n1/gpu-1"));
  Scratch files;
  const Outcome check =
      dray({"check", "-f",
            files.write("t.yaml",
                        "{apiVersion: dray.dev/v1alpha1, kind: DeviceTaint, metadata: {name: t}, "
                        "spec: {selector: {deviceClassName: gpu}, taint: {key: k, effect: NoExecute}}}")});
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.out, AllOf(testing::ContainsRegex("ml/app-.* Evicted"), HasSubstr("ResourceClaimTemplate/ml/app")));
  EXPECT_THAT(writes(), IsEmpty());

  must_dray({"drain", "--class", "gpu", "--cel", "has(" + careless + ")", "--timeout", "30s"});
  EXPECT_TRUE(allocates({"n1/gpu-1"}));
  EXPECT_THAT(dray({"uncordon", "GPU-n1-0"}).err, HasSubstr("covers more than the target"));
  must_dray({"uncordon", "--class", "gpu", "--cel", "has(" + careless + ")"});
  EXPECT_THAT(traces(), IsEmpty());
}

TEST_P(WithRules, TheOptionalPolicyRefusesRulesThatSelectEverything) {
  const std::string policies = DRAY_SOURCE_DIR "/deploy/policies";
  ASSERT_EQ(plane.kubectl({"apply", "-f", policies}).status, 0);
  const auto attempt = [&](std::string_view selector) {
    return plane
        .kubectl({"create", "--dry-run=server", "-f", "-"},
                 fmt::format("---\n{{apiVersion: resource.k8s.io/v1alpha3, kind: DeviceTaintRule, metadata: {{name: "
                             "r}}, spec: {{{} taint: {{key: k, effect: NoExecute}}}}}}",
                             selector))
        .err;
  };
  ASSERT_TRUE(eventually([&] { return attempt("").contains("empty or absent"); })) << attempt("");
  EXPECT_THAT(attempt("deviceSelector: {},"), HasSubstr("empty or absent"));
  EXPECT_THAT(attempt("deviceSelector: {selectors: []},"), HasSubstr("empty or absent"));
  EXPECT_THAT(attempt("deviceSelector: {pool: n1},"), Not(HasSubstr("denied")));

  add_node("n1", gpus("n1", 1));
  start_controller();
  must_dray({"taint", "--all", "k:NoSchedule"});
  EXPECT_EQ(plane.kubectl({"delete", "-f", policies}).status, 0);
}

}  // namespace
}  // namespace dray::test
