// `why` offers no remedy that cannot work.

#include "unit/explain/why_fixture.h"

namespace dray::test {
namespace {

class WhyRemedy : public WhyOnOneNode {
 protected:
  std::string obstacles_to(std::string_view devices) {
    world.load(fmt::format("{{kind: ResourceClaim, metadata: {{name: c, namespace: ml}}, spec: {{devices: {{{}}}}}}}",
                           devices));
    add_pod("p", "resourceClaims: [{name: c, resourceClaimName: c}]");
    return obstacle_lines(why_pod());
  }

  static constexpr const char* all_four = "requests: [{name: r, deviceClassName: gpu, count: 4}]";
};

TEST_F(WhyRemedy, AClusterWithoutGpuNodesNeedsANodeAndNotADriver) {
  world.remove(api::Kind::Slice, "n1-slice-0");
  world.put(api::DeviceClass{{.name = "gpu"}, {{"device.driver == 'gpu.example.com'"}}}, nics("n1", 1));
  EXPECT_THAT(obstacles_to(all_four), AllOf(HasSubstr("no node shows any sign of a GPU"), HasSubstr("autoscaler")));
  world.put(api::Node{.meta = {.name = "n1", .labels = {{"nvidia.com/gpu.present", "true"}}}});
  EXPECT_THAT(obstacles_to(all_four), AllOf(HasSubstr("DRA driver runs"), Not(HasSubstr("autoscaler"))));
}

TEST_F(WhyRemedy, AConstraintBlamesTheRequestWhoseDevicesLackTheAttribute) {
  world.put(api::DeviceClass{{.name = "gpu"}, {{"device.driver == 'gpu.example.com'"}}},
            api::DeviceClass{{.name = "nic"}, {{"device.driver == 'dra.net'"}}},
            slice("n1", {with(gpu("a", "A"), "x.io/bus", "0"), with(gpu("b", "B"), "x.io/bus", "0")}), nics("n1", 1));
  const std::string both =
      "requests: [{name: gpus, deviceClassName: gpu, count: 2}, {name: net, deviceClassName: nic}], "
      "constraints: [{matchAttribute: x.io/bus}]";
  EXPECT_THAT(obstacles_to(both),
              AllOf(HasSubstr("no device of request net has that attribute"), Not(HasSubstr("fewer"))));
  api::Slice elsewhere = nics("n1", 1);
  elsewhere.spec.devices[0].attributes.edit()["x.io/bus"] = std::string("1");
  world.put(elsewhere);
  EXPECT_THAT(obstacles_to(both),
              AllOf(HasSubstr("2 with the value 0 for request gpus; and 1 with the value 1 for request net"),
                    Not(HasSubstr("fewer"))));
}

TEST_F(WhyRemedy, DoesNotWaitForADriverToLiftItsTaint) {
  api::Slice tainted = slice("n1", gpus("n1", 4));
  tainted.spec.devices[2].taints = {{.key = "example.com/xid", .effect = api::Effect::NoSchedule}};
  world.put(tainted);
  EXPECT_THAT(obstacles_to(all_four),
              AllOf(HasSubstr("restart the pod of driver gpu.example.com on node n1"), Not(HasSubstr("wait"))));

  world.remove(api::Kind::Slice, "n1-slice-0");
  api::Slice lost = h100s("n1", 4);
  lost.spec.devices[2].taints = {{.key = "gpu.nvidia.com/gpu-lost", .effect = api::Effect::NoSchedule}};
  world.put(lost);
  EXPECT_THAT(obstacles_to(all_four), HasSubstr("do not restart the driver's pod"));
}

TEST_F(WhyRemedy, NamesAToleratedTaintThatAnOverlayEnforces) {
  world.features = {};
  world.put(device_taint("held", {.ids = {"GPU-n1-0"}}));
  world.settle();
  EXPECT_THAT(obstacles_to("requests: [{name: r, deviceClassName: gpu, count: 4, tolerations: [{operator: Exists}]}]"),
              testing::EndsWith("| to lift the taint, run: kubectl delete devicetaint held"));
  EXPECT_THAT(why_pod().funnels.at(0).text(), HasSubstr("3 untainted (DeviceTaint/held despite the toleration)"));
}

TEST_F(WhyRemedy, TheNearestMissIsANodeThatThePodSelects) {
  world.put(api::Node{.meta = {.name = "n2", .labels = {{"kubernetes.io/hostname", "n2"}}}}, slice("n2", gpus("n2", 2)),
            claim("a", "n2/gpu-0", {"a"}), claim("b", "n2/gpu-1", {"b"}));
  add_pod("p", fmt::format("{}, nodeSelector: {{kubernetes.io/hostname: n2}}", uses_two));
  EXPECT_THAT(obstacle_lines(why_pod()), StartsWith("InUse: n2/gpu-0"));
}

TEST_F(WhyRemedy, DoesNotAdviseToleratingADeadNodeOrMovingPodsOffOneThatIsTooSmall) {
  world.load(
      "{kind: Node, metadata: {name: n1}, spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}, "
      "status: {allocatable: {cpu: 4, pods: 9}}}");
  add_pod("p", fmt::format("{}, containers: [{{resources: {{requests: {{cpu: 5}}}}}}]", uses_one));
  EXPECT_THAT(obstacle_lines(why_pod()),
              AllOf(HasSubstr("| repair the node"), HasSubstr("| request less"), Not(HasSubstr("move other pods"))));
}

TEST_F(WhyRemedy, AFaultIsRepairedAndNeitherLiftedNorTolerated) {
  const auto with_taint = [&](const std::string& name, std::string_view key) {
    api::DeviceTaint taint = device_taint(name, {.ids = {"GPU-n1-0"}});
    taint.meta.labels = api::managed_meta(name, name).labels;
    taint.spec.taint.key = key;
    world.put(taint);
    world.settle();
    const std::string lines = obstacles_to(all_four);
    world.remove(api::Kind::DeviceTaint, name);
    world.settle();
    return lines;
  };
  const auto asks_for_repair =
      testing::EndsWith("| the taint marks a fault, so the card must be repaired first (see: dray repair GPU-n1-0)");
  EXPECT_THAT(with_taint("xid", api::keys::unhealthy), asks_for_repair);
  EXPECT_THAT(with_taint("reset", api::keys::repair), asks_for_repair);
  EXPECT_THAT(with_taint("kept-gpu", "gpu.nvidia.com/xid"), asks_for_repair);
  EXPECT_THAT(with_taint("a;b", "example.com/held"), AllOf(HasSubstr("toleration"), HasSubstr("devicetaint 'a;b'")));
}

}  // namespace
}  // namespace dray::test
