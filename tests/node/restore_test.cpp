// --restore-slices, through restarts of a real kubelet.

#include <future>
#include <thread>

#include "base/text.h"
#include "node/real_drivers.h"
#include "os/clock.h"
#include "os/environment.h"

namespace dray::test {
namespace {

class RestoringSlices : public OnANodeWithDrivers {
 protected:
  /// By default the driver does not publish again by itself.
  void start_restoring(std::vector<std::string> flags = {}, std::chrono::seconds delay = 1h) {
    output_of(plane.kubectl({"delete", "--raw", "/api/v1/namespaces/default/events"}));
    install(driver, "GPU-real-", delay);
    output_of(plane.kubectl({"wait", "-n", "web", "pods", "--all", "--for=condition=Ready"}));
    flags.insert(flags.end(), {"--restore-slices", "--repair-driver", fmt::format("{0}=plugin={0}", driver)});
    start_controller(std::move(flags));
    if (!eventually([&] { return pool_state() == "Present"; })) throw std::runtime_error("the pool is not seen");
  }

  [[nodiscard]] std::string pool_state() const {
    return plane.kubectl({"get", "nodeinventories", "-o", "jsonpath={..state}"}).out;
  }
  /// Empty while the driver's slice is gone.
  [[nodiscard]] std::string slice_uid() {
    const auto slice = kube::get(plane.client(), {api::Kind::Slice, {"", driver}});
    return slice ? api::meta_of(*slice).uid : "";
  }
  /// Returns once the slice that was there has gone.
  void wipe_by_restart(const std::string& signal = "TERM") {
    const std::string before = slice_uid();
    // Kubernetes' times are in whole seconds, and the restart must be later than what came before it.
    std::this_thread::sleep_until(whole_seconds(os::now()) + 1s);
    restart_kubelet(signal);
    if (!eventually([&] { return slice_uid() != before; })) throw std::runtime_error("kubelet wipes nothing");
  }
  [[nodiscard]] bool declines_since(std::string_view obstacle) const {
    return eventually([&] { return controller->so_far().err.contains(obstacle); });
  }
  /// Whether the pool comes to count as lost, with no slice put back until then.
  [[nodiscard]] bool is_left_to_the_watchdog() {
    return eventually([&] { return events().contains("PoolLost"); }) && !events().contains("SlicesRestored");
  }
};

INSTANTIATE_TEST_SUITE_P(Restore134, RestoringSlices, testing::Values(plain_134));

TEST_P(RestoringSlices, APodGetsItsGpuAfterEachRestartAndNeverACardThatIsOut) {
  start_restoring({}, 30s);
  must_dray({"cordon", "GPU-real-0", "--reason", "test"});
  const std::string plugin = pod_of(driver);
  const auto restarts = parse_integer(os::Environment::of_process()["DRAY_RESTARTS"]).value_or(2);
  for (std::int64_t round = 0; round < restarts; ++round) {
    const std::string name = fmt::format("train-{}", round);
    // The pod is made as soon as the slice is seen to be gone, so that it has to wait for it.
    auto waited = std::async(std::launch::async, [&, before = slice_uid()] {
      EXPECT_TRUE(eventually([&] { return slice_uid() != before; }));
      const auto wiped = os::Steady::now();
      create_pod(name);
      EXPECT_TRUE(allocates({"real/gpu-1"}));
      return os::Steady::now() - wiped;
    });
    wipe_by_restart();
    std::cout << "a waiting pod had its GPU " << waited.get() / 1ms << " ms after the wipe\n";
    EXPECT_TRUE(is_running(container_of(name)));
    delete_pod(name);
    ASSERT_TRUE(allocates({}));
  }
  EXPECT_EQ(pod_of(driver), plugin);
  EXPECT_THAT(must(scrape("/metrics")), HasSubstr(fmt::format("dray_slices_restored_total {}\n", restarts)));
  EXPECT_THAT(events(), AllOf(HasSubstr("SlicesRestored"), Not(HasSubstr("PoolLost"))));
}

TEST_P(RestoringSlices, TheyGoAgainWithTheirPlugin) {
  start_restoring();
  wipe_by_restart();
  ASSERT_TRUE(eventually([&] { return publishes(driver); }));
  output_of(plane.kubectl({"delete", "daemonset", "-n", "web", driver}));
  EXPECT_TRUE(eventually([&] { return events().contains("RestoredSlicesRemoved"); })) << events();
  EXPECT_FALSE(publishes(driver));
}

TEST_P(RestoringSlices, ASliceThatSomeoneElseDeletesIsNotPutBackAndItsDriverIsWokenNotRestarted) {
  start_restoring({"--slice-grace", "3s"});
  const std::string plugin = pod_of(driver);
  remove({api::Kind::Slice, {"", driver}});
  EXPECT_TRUE(is_left_to_the_watchdog()) << events();
  ASSERT_TRUE(eventually([&] { return events().contains("PoolRestored"); })) << events();
  EXPECT_THAT(events(), HasSubstr("DriverWoken"));
  EXPECT_TRUE(eventually(
      [&] { return split(trim(plane.kubectl({"get", "resourceslices", "-o", "name"}).out), '\n').size() == 1; }));
  EXPECT_EQ(pod_of(driver), plugin);
}

TEST_P(RestoringSlices, NotAfterAReboot) {
  start_restoring({"--slice-grace", "5s"});
  run_on_node("echo another-boot >boot-id; mount --bind boot-id /proc/sys/kernel/random/boot_id");
  wipe_by_restart();
  EXPECT_TRUE(declines_since("the node has rebooted"));
  EXPECT_TRUE(is_left_to_the_watchdog()) << events();
}

TEST_P(RestoringSlices, NotForAPluginThatHasDiedWhileKubeletWasAway) {
  start_restoring();
  const std::string pod(trim(pod_of(driver)));
  const std::string container = plane.kubectl({"get", "-n", "web", pod, "-o", "jsonpath={..containerID}"}).out;
  run_on_node("kill -STOP $(cat kubelet.pid); ctr -n k8s.io tasks kill --signal KILL " +
              container.substr(container.rfind('/') + 1));
  wipe_by_restart("KILL");
  output_of(plane.kubectl({"wait", "-n", "web", pod, "--for=jsonpath={.status.containerStatuses[0].restartCount}=1"}));
  ASSERT_TRUE(eventually([&] { return publishes(driver); }));
  EXPECT_THAT(events(), Not(HasSubstr("SlicesRestored")));
}

TEST_P(RestoringSlices, NotOnANodeWhoseDriverIsBeingUpgraded) {
  start_restoring({"--slice-grace", "3s"});
  const auto label = [&](const std::string& text) { output_of(plane.kubectl({"label", "node", real_node, text})); };
  label("nvidia.com/gpu-driver-upgrade-state=pod-restart-required");
  wipe_by_restart();
  ASSERT_TRUE(eventually([&] { return pool_state() == "Upgrading"; })) << pool_state();
  EXPECT_TRUE(declines_since("the node is being drained or upgraded"));
  create_pod("train");
  EXPECT_TRUE(eventually([&] { return events().contains("cannot allocate all claims"); })) << events();
  EXPECT_FALSE(publishes(driver));
}

class RestoringTaintedSlices : public RestoringSlices {};

INSTANTIATE_TEST_SUITE_P(Restore134, RestoringTaintedSlices, testing::Values(rules_134));

TEST_P(RestoringTaintedSlices, TheDriversTaintSurvives) {
  start_restoring();
  output_of(plane.kubectl(
      {"patch", "resourceslice", driver, "--type=json", "-p",
       R"([{"op": "add", "path": "/spec/devices/0/taints", "value": [{"key": "example.com/xid", "effect": "NoSchedule"}]}])"}));
  wipe_by_restart();
  create_pod("train");
  EXPECT_TRUE(allocates({"real/gpu-1"}));
  EXPECT_EQ(plane.kubectl({"get", "resourceslice", driver, "-o", "jsonpath={.spec.devices[0].taints[0].key}"}).out,
            "example.com/xid");
}

}  // namespace
}  // namespace dray::test
