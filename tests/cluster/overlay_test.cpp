// Overlays that must hold, or go, while the things around them change.

#include <chrono>
#include <string>

#include "cluster/scenario.h"
#include "kube/read.h"

namespace dray::test {
namespace {

using api::Kind;

api::Owner as_owner(const api::Node& owner) {
  return {.api_version = "v1", .kind = "Node", .name = owner.meta.name, .uid = owner.meta.uid, .controller = true};
}

TEST_P(WithOverlays, ACordonHoldsWhenItsNodeIsRegisteredAnewWithoutAController) {
  add_node("n1", {});
  api::Slice drivers = slice("n1", gpus("n1", 2));
  drivers.meta.owners = {as_owner(snapshot().nodes().at("n1"))};
  publish(drivers);
  start_controller();
  must_dray({"cordon", "GPU-n1-0"});
  controller.reset();

  remove({Kind::Node, {.name = "n1"}});
  const auto is_collected = [&] { return !kube::get(plane.client(), api::id_of(drivers)); };
  ASSERT_TRUE(eventually(is_collected, 60s));
  add_node("n1", gpus("n1", 2));
  deploy({.replicas = 2});
  EXPECT_TRUE(eventually([&] { return events().contains("cannot allocate all claims"); })) << events();
  EXPECT_TRUE(allocates({"n1/gpu-1"}));

  remove({Kind::Node, {.name = "n1"}});
  remove(api::id_of(drivers));
  start_controller();
  EXPECT_TRUE(eventually([&] { return traces().empty(); })) << "the node has really left";
}

TEST_P(WithOverlays, AnOverlayOfTheFirstReleaseLosesItsOwnerInPlace) {
  add_node("n1", gpus("n1", 2));
  start_controller();
  must_dray({"cordon", "GPU-n1-0"});
  controller.reset();
  const auto overlay = [&] { return *snapshot().pools().at({driver, "n1"}).overlay.at(0); };
  const api::Slice stored = overlay();
  const std::string node_uid = snapshot().nodes().at("n1").meta.uid;
  patch("resourceslice/" + stored.meta.name,
        fmt::format(R"({{"metadata": {{"ownerReferences": [{{"apiVersion": "v1", "kind": "Node", "name": "n1",
                       "uid": "{}", "controller": true}}]}}, "spec": {{"pool": {{"generation": 1099511627776}}}}}})",
                    node_uid));

  start_controller();
  EXPECT_TRUE(eventually([&] { return overlay().meta.owners.empty(); }));
  EXPECT_EQ(overlay().meta.uid, stored.meta.uid);
  EXPECT_EQ(overlay().spec, stored.spec);
}

TEST_P(WithOverlays, ADriverWhoseGenerationIsAClockDoesNotOvertakeACordon) {
  const auto publish_at = [&](Time time) {
    api::Slice drivers = slice("n1", gpus("n1", 2));
    drivers.spec.generation = std::chrono::nanoseconds(time.time_since_epoch()).count();
    publish(drivers);
  };
  add_node("n1", {});
  publish_at(start_of_test);
  start_controller();
  must_dray({"cordon", "GPU-n1-0"});
  controller.reset();

  publish_at(start_of_test + 1h);
  deploy({.replicas = 2});
  EXPECT_TRUE(eventually([&] { return events().contains("cannot allocate all claims"); })) << events();
  EXPECT_TRUE(allocates({"n1/gpu-1"}));
}

TEST_P(WithOverlays, RemovingAnOverlayOfSeveralSlicesWakesAWaitingPod) {
  add_node("n1", {});
  publish(slice("n1", {gpu("gpu-0", "GPU-first")}, 0, 2));
  publish(slice("n1", {gpu("gpu-1", "GPU-second")}, 1, 2));
  start_controller();
  must_dray({"cordon", "GPU-second"});
  deploy({.replicas = 2});
  ASSERT_TRUE(eventually([&] { return events().contains("cannot allocate all claims"); })) << events();
  ASSERT_TRUE(allocates({"n1/gpu-0"}));

  must_dray({"uncordon", "GPU-second"});
  EXPECT_THAT(traces(), IsEmpty());
  EXPECT_TRUE(allocates({"n1/gpu-0", "n1/gpu-1"}));
}

}  // namespace
}  // namespace dray::test
