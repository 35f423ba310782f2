// An upgrade's window and gangs, with the real DaemonSet and Job controllers.

#include "cluster/upgrades.h"
#include "os/clock.h"

namespace dray::test {
namespace {

/// The hour of UTC that begins so many hours after the present one.
std::string hour_from_now(int hours) {
  return format_time(os::now() + std::chrono::hours(hours)).substr(std::string_view("2027-01-09T").size(), 2) + ":00";
}

TEST_P(Upgrades, OneFromAManifestWaitsForItsWindowAndReopensANodeThatOnlyWaits) {
  add_nodes(1);
  run({});
  set_budget(0);
  set_driver("2");
  start_controller();
  const std::string closed = hour_from_now(3) + "-" + hour_from_now(5);
  const std::string open = hour_from_now(-1) + "-" + hour_from_now(2);
  const auto set_window = [&](const std::string& window) {
    patch("dupgrade/u", fmt::format(R"({{"spec": {{"window": "{}"}}}})", window));
  };
  output_of(plane.kubectl({"apply", "-f", "-"}, output_of(upgrade({"--window", closed, "--dry-run", "-o", "yaml"}))));
  EXPECT_TRUE(status_shows("OutsideWindow"));
  EXPECT_THAT(marked_nodes(), IsEmpty());

  set_window(open);
  EXPECT_TRUE(status_shows("PodDisruptionBudget"));
  set_window(closed);
  EXPECT_TRUE(eventually([&] { return marked_nodes().empty(); }));
  set_budget(1);
  EXPECT_TRUE(status_shows("OutsideWindow"));
  EXPECT_EQ(count_writes("create pods/eviction"), 0);

  set_window(open);
  output_of(plane.kubectl({"wait", "dupgrade/u", "--for=condition=Ready", "--timeout=80s"}));
  EXPECT_EQ(versions(), "2");
}

TEST_P(Upgrades, AJobOnTwoNodesLosesEachPodOnceAndAtTheSameTime) {
  add_nodes(4);
  deploy({.name = "train", .replicas = 0, .request = "count: 2"});
  plane.create(
      "{apiVersion: batch/v1, kind: Job, metadata: {name: train, namespace: ml}, spec: {parallelism: 2, completions: "
      "2, "
      "template: {spec: {restartPolicy: Never, resourceClaims: [{name: gpu, resourceClaimTemplateName: train}], "
      "containers: [{name: main, image: none}]}}}}");
  ASSERT_TRUE(eventually([&] { return running().size() == 2; })) << events();
  set_driver("2");
  start_controller({"--max-unavailable", "50%"});
  EXPECT_THAT(upgrade({"--dry-run"}).err, HasSubstr("cannot go together, so its pods may be evicted more than once; to "
                                                    "take them together, use: --max-parallel 2 --max-unavailable 2"));
  EXPECT_THAT(upgrade({"--dry-run", "--max-parallel", "2"}).err, HasSubstr("--max-unavailable allows only 1 node"));

  output_of(upgrade({"--max-parallel", "2", "--max-unavailable", "2", "--wait"}));
  const std::vector<std::string> all_writes = writes();
  const auto first = std::ranges::find(all_writes, "create pods/eviction");
  const auto next_driver = std::ranges::find(first, all_writes.end(), "delete pods");
  EXPECT_EQ(std::ranges::count(all_writes, "create pods/eviction"), 2);
  EXPECT_EQ(std::ranges::count(first, next_driver, "create pods/eviction"), 2);
}

}  // namespace
}  // namespace dray::test
