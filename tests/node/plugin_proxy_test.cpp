// The proxy between kubelet's calls and a plugin, at moments that a real kubelet cannot be made to hit.

#include "kubelet/plugin_proxy.h"

#include <future>
#include <thread>

#include <device_plugin.grpc.pb.h>

#include "kubelet/channel.h"
#include "support/process.h"
#include "support/testing.h"

namespace dray::test {
namespace {

/// Answers PreStartContainer at once, and Allocate only when it is told to.
struct SlowPlugin final : v1beta1::DevicePlugin::Service {
  grpc::Status Allocate(grpc::ServerContext* /*context*/, const v1beta1::AllocateRequest* /*request*/,
                        v1beta1::Opaque* /*reply*/) override {
    may_answer.wait(false);
    return grpc::Status::OK;
  }
  grpc::Status PreStartContainer(grpc::ServerContext* /*context*/, const v1beta1::Opaque* /*request*/,
                                 v1beta1::Opaque* /*reply*/) override {
    return grpc::Status::OK;
  }

  std::atomic<bool> may_answer = false;
};

TEST(Withhold134WithoutANode, AProxyThatIsStoppedAmidKubeletsCallsGoesOnAnsweringUntilTheyPause) {
  const Scratch folder;
  SlowPlugin plugin;
  const auto server = kubelet::listen_on(folder.path("plugin.sock"), plugin);
  std::optional proxy = must(kubelet::DevicePluginProxy::serve(folder.path("proxy.sock"), [] {}));
  proxy->forward_to(folder.path("plugin.sock"), {});
  const auto client = kubelet::connect<v1beta1::DevicePlugin>(folder.path("proxy.sock"));
  const auto call = [&](auto method) {
    kubelet::Call context(30s);
    v1beta1::Opaque reply;
    return ((*client).*method)(&context, {}, &reply).error_code();
  };

  auto first = std::async(std::launch::async, call, &v1beta1::DevicePlugin::Stub::Allocate);
  EXPECT_TRUE(eventually([&] { return proxy->forwarded() == 1; }));
  auto stopped = std::async(std::launch::async, [&] { proxy.reset(); });
  EXPECT_EQ(stopped.wait_for(100ms), std::future_status::timeout);
  EXPECT_EQ(call(&v1beta1::DevicePlugin::Stub::PreStartContainer), grpc::OK);
  plugin.may_answer = true;
  plugin.may_answer.notify_all();
  EXPECT_EQ(first.get(), grpc::OK);

  stopped.get();
  EXPECT_EQ(call(&v1beta1::DevicePlugin::Stub::PreStartContainer), grpc::UNAVAILABLE);
}

}  // namespace
}  // namespace dray::test
