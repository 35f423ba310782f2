// A DRA driver of two make-believe GPUs, which runs on the test node.
//
//   test-dra-driver KUBECONFIG DRIVER ID_PREFIX SECONDS
//
// It publishes its slice once it is registered, and again SECONDS after that has gone. Like Kubernetes' library
// for drivers, it also does so when it sees another slice of its pool, though at once and not after 30 s.

#include <thread>

#include <dra.grpc.pb.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <registration.grpc.pb.h>

#include "base/text.h"
#include "kube/read.h"
#include "kube/watch.h"
#include "kube/write.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/signals.h"

namespace dray::test {
namespace {

namespace dra = k8s::io::kubelet::pkg::apis::dra::v1beta1;
using pluginregistration::Nothing;

class Registration final : public pluginregistration::Registration::Service {
 public:
  explicit Registration(std::string driver) : driver_(std::move(driver)) {}

  grpc::Status GetInfo(grpc::ServerContext* /*context*/, const Nothing* /*request*/,
                       pluginregistration::Info* info) override {
    info->set_type("DRAPlugin");
    info->set_name(driver_);
    info->add_versions("v1beta1.DRAPlugin");
    return grpc::Status::OK;
  }
  grpc::Status NotifyRegistrationStatus(grpc::ServerContext* /*context*/, const Nothing* /*request*/,
                                        Nothing* /*reply*/) override {
    is_registered = true;
    return grpc::Status::OK;
  }

  std::atomic<bool> is_registered = false;

 private:
  std::string driver_;
};

class Plugin final : public dra::DRAPlugin::Service {
 public:
  explicit Plugin(kube::Client& client) : client_(client) {}

  grpc::Status NodePrepareResources(grpc::ServerContext* /*context*/, const dra::Claims* request,
                                    dra::Outcomes* reply) override {
    for (const auto& each : request->claims()) {
      const auto claim = kube::get(client_, {api::Kind::Claim, {each.ns(), each.name()}});
      if (!claim) return {grpc::UNAVAILABLE, claim.error().message};
      auto& outcome = (*reply->mutable_by_uid())[each.uid()];
      for (const api::Allocation& allocation : std::get<api::Claim>(*claim).allocations) {
        auto& device = *outcome.add_devices();
        device.set_pool(allocation.device.pool.name);
        device.set_name(allocation.device.name);
      }
    }
    return grpc::Status::OK;
  }
  grpc::Status NodeUnprepareResources(grpc::ServerContext* /*context*/, const dra::Claims* request,
                                      dra::Outcomes* reply) override {
    for (const auto& each : request->claims()) (*reply->mutable_by_uid())[each.uid()];
    return grpc::Status::OK;
  }

 private:
  kube::Client& client_;
};

Result<> run(const std::vector<std::string>& arguments, const std::stop_token& stop) {
  if (arguments.size() != 4) return fail(Fault::BadInput, "usage: test-dra-driver KUBECONFIG DRIVER ID_PREFIX SECONDS");
  const std::string& driver = arguments[1];
  const std::chrono::seconds delay(parse_integer(arguments[3]).value_or(0));
  kube::Client client(DRAY_TRY(kube::load_config({.kubeconfig = arguments[0]}, {})), {});
  Registration registration(driver);
  Plugin plugin(client);
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort(fmt::format("unix:/var/lib/kubelet/plugins_registry/{}.sock", driver),
                                            grpc::InsecureServerCredentials())
                          .RegisterService(&registration)
                          .RegisterService(&plugin)
                          .BuildAndStart();
  if (!server) return fail(Fault::Unavailable, "cannot listen");

  while (!registration.is_registered && os::sleep_for(Duration(50), stop)) {
  }

  const std::string node = os::host_name();
  api::Slice slice{.meta = {.name = driver}, .spec = {.pool = {driver, node}, .generation = 1, .node = node}};
  for (const std::string index : {"0", "1"})
    slice.spec.devices.push_back({.name = "gpu-" + index, .attributes = {{"uuid", arguments[2] + index}}});
  const auto publish_if_woken = [&](const api::Update& update) {
    const auto* other = std::get_if<api::Slice>(std::get_if<api::Object>(&update));
    if (other && other->spec.pool == slice.spec.pool && other->meta.name != slice.meta.name)
      std::ignore = kube::put(client, slice);
  };
  const std::jthread watcher([&](const std::stop_token& stop_watch) {
    kube::watch(client, api::Kind::Slice, {publish_if_woken, [](const kube::WatchHealth&) {}}, {.only = {.node = node}},
                stop_watch);
  });
  do {
    std::ignore = kube::put(client, slice);  // If that fails, the slice counts as gone.
    while (!failed_with(kube::get(client, api::id_of(slice)), Fault::NotFound) && os::sleep_for(Duration(500), stop)) {
    }
  } while (os::sleep_for(delay, stop));
  return {};
}

}  // namespace
}  // namespace dray::test

int main(int argc, char** argv) {
  const auto result = dray::os::until_signalled(
      [&](const std::stop_token& stop) { return dray::test::run({argv + 1, argv + argc}, stop); });
  if (!result) fmt::print(stderr, "error: {}\n", result.error().message);
  return result ? 0 : 1;
}
