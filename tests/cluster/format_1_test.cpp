// Today's controller takes over a cluster from that of release 0.1.0.

#include "support/format_1.h"

#include <string>
#include <vector>

#include "base/lookup.h"
#include "cluster/scenario.h"
#include "support/fields.h"

namespace dray::test {
namespace {

/// Creates an object as the release stored it, status included, but as owned by the node of this UID.
void restore_stored_object(const ControlPlane& plane, json::object object, const std::string& node_uid) {
  json::object& metadata = object.at("metadata").as_object();
  metadata.erase("uid");
  metadata.erase("resourceVersion");
  if (json::value* owners = metadata.if_contains("ownerReferences")) owners->at(0).at("uid") = node_uid;
  const std::string manifest = api::to_compact_json(object);
  plane.create(manifest);
  if (!object.contains("status")) return;
  json::object status;
  status["status"] = object.at("status");
  output_of(plane.kubectl(
      {"patch", "-f", "-", "--subresource=status", "--type=merge", "-p", api::to_compact_json(status)}, manifest));
}

TEST_P(Anywhere, TheTaintsAndTheOverlayOfTheFirstReleaseKeepPodsOffTheirCards) {
  const std::string overlay_name = "dray-n1-d17b72a74ca6";
  const std::vector<std::string> about_n1{"n1-gpu.nvidia.com", overlay_name, format_1::cordon, format_1::drain,
                                          "gold-tier"};
  add_node("n1", {});
  const std::string node_uid = snapshot().nodes().at("n1").meta.uid;
  for (const json::value& object : format_1::objects(format_1::cluster_with_overlays)) {
    if (contains(about_n1, Fields(object)["metadata"]["name"].view()))
      restore_stored_object(plane, object.as_object(), node_uid);
  }
  const auto overlay = [&] { return snapshot().pools().at({nvidia, "n1"}).overlay.at(0)->meta; };
  const std::string overlay_uid = overlay().uid;

  // Two pods stay pending, and would take a card the moment that it was offered.
  deploy({.replicas = 4});
  ASSERT_TRUE(allocates({"n1/gpu-1", "n1/gpu-2"}));
  start_controller();
  const auto is_taken_over = [&] {
    return overlay().owners.empty() && snapshot().taints().at(format_1::drain).status.is(api::conditions::drained);
  };
  ASSERT_TRUE(eventually(is_taken_over));
  EXPECT_EQ(overlay().uid, overlay_uid);
  EXPECT_THAT(allocated(), ElementsAre("n1/gpu-1", "n1/gpu-2"));

  must_dray({"uncordon", "GPU-f4c7"});
  EXPECT_TRUE(allocates({"n1/gpu-1", "n1/gpu-2", "n1/gpu-3"}));
}

}  // namespace
}  // namespace dray::test
