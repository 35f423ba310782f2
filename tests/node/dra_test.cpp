// DRA drivers through restarts of a real kubelet.

#include "node/real_drivers.h"
#include "os/clock.h"

namespace dray::test {
namespace {

class WithRealDrivers : public OnANodeWithDrivers {};

INSTANTIATE_TEST_SUITE_P(Dra134, WithRealDrivers, testing::Values(plain_134));

TEST_P(WithRealDrivers, APodsLabelsAreOnItsDeviceForAsLongAsItRuns) {
  start_agent({"-k", "--kubeconfig", plane.kubeconfig_of("dray-agent", real_node)});
  install(driver, "GPU-real-", 1s);
  create_pod("train");
  container_of("train");
  const std::vector<std::string> labels{"GPU-real-0", "container='main',namespace='ml',pod='train'",
                                        "dra_device_name='gpu-0'"};
  EXPECT_TRUE(agent.shows("DCGM_FI_DEV_GPU_UTIL", labels, {90}));
  delete_pod("train");
  EXPECT_TRUE(agent.shows("DCGM_FI_DEV_GPU_UTIL", {"pod="}, {}));

  create_pod("again");
  container_of("again");
  start_agent({"-k"});
  EXPECT_TRUE(agent.shows("dray_device_allocated", {"device='gpu-0'", "pod='again'"}, {1})) << "from kubelet alone";
}

TEST_P(WithRealDrivers, AWipeChangesNothingAndOnlyTheDriverThatStaysSilentIsRestarted) {
  const std::string silent = "silent.example.com";
  install(driver, "GPU-real-", 30s);
  install(silent, "NIC-", 1h);
  start_controller({"--repair-driver", fmt::format("{0}=plugin={0}", driver), "--repair-driver",
                    fmt::format("{0}=plugin={0}", silent)});
  start_agent({"-k", "--kubeconfig", plane.kubeconfig_of("dray-agent", real_node)});
  must_dray({"cordon", "GPU-real-0", "--reason", "test"});
  must_dray({"patch", "GPU-real-1", "example.com/tier=gold"});
  const std::string is_gold = "device.attributes['example.com'].?tier.orValue('') == 'gold'";
  create_pod("train", is_gold);
  const std::string container = container_of("train");
  create_pod("waiting");
  ASSERT_TRUE(agent.shows("DCGM_FI_DEV_GPU_UTIL", {"GPU-real-1", "pod='train'"}, {90}));
  const std::array before{pod_of(driver), pod_of(silent)};

  restart_kubelet();
  ASSERT_TRUE(eventually([&] { return !publishes(silent); }));
  const auto is_repaired = [&] {
    EXPECT_THAT(allocated(), ElementsAre("real/gpu-1"));
    EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_UTIL", {"GPU-real-1", "pod='train'"}), SizeIs(1));
    return HasFailure() || publishes(silent);
  };
  const auto wiped = os::Steady::now();
  ASSERT_TRUE(eventually(is_repaired, 90s));
  std::cout << "repaired " << (os::Steady::now() - wiped) / 1s << " s after the wipe\n";
  EXPECT_EQ(pod_of(driver), before[0]);
  EXPECT_NE(pod_of(silent), before[1]);
  EXPECT_TRUE(is_running(container));
  EXPECT_THAT(events(),
              AllOf(HasSubstr("PoolLost"), HasSubstr("PluginRestarted"), Not(HasSubstr("pool gpu.example.com"))));

  delete_pod("waiting");
  delete_pod("train");
  create_pod("next", is_gold);
  EXPECT_TRUE(is_running(container_of("next"))) << "the patch has held";
}

}  // namespace
}  // namespace dray::test
