#include "node/grpc_servers.h"

#include <mutex>
#include <thread>

#include <device_plugin.grpc.pb.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <pod_resources.grpc.pb.h>

#include "base/text.h"
#include "os/clock.h"

namespace dray::test {
namespace {

using namespace std::chrono_literals;
using v1beta1::Opaque;

/// Encodes a short field of a message that dray's .proto files leave opaque.
std::string field(int number, const std::string& bytes) {
  return std::string{static_cast<char>((number * 8) + 2), static_cast<char>(bytes.size())} + bytes;
}

std::shared_ptr<grpc::Server> serve(const std::filesystem::path& socket, grpc::Service& service) {
  auto server = grpc::ServerBuilder()
                    .AddListeningPort("unix:" + socket.native(), grpc::InsecureServerCredentials())
                    .RegisterService(&service)
                    .BuildAndStart();
  if (!server) throw std::runtime_error("cannot listen on " + socket.native());
  return {server.release(), [](grpc::Server* running) {
            running->Shutdown(std::chrono::system_clock::now());
            delete running;
          }};
}

struct CrowdedKubelet final : v1::PodResourcesLister::Service {
  grpc::Status List(grpc::ServerContext* /*context*/, const v1::Request* /*request*/, v1::PodList* reply) override {
    for (int index = 0; index < 20'000; ++index) reply->add_pods()->set_name(std::string(250, 'x'));
    v1::Pod& pod = *reply->add_pods();
    pod.set_ns("ml");
    pod.set_name("big");
    pod.add_containers()->add_devices()->add_ids(id);
    return grpc::Status::OK;
  }

  std::string id;
  std::shared_ptr<grpc::Server> server;
};

struct Registrar final : v1beta1::Registration::Service {
  grpc::Status Register(grpc::ServerContext* /*context*/, const v1beta1::RegisterRequest* request,
                        Opaque* /*reply*/) override {
    registrations->push_back({request->endpoint(), weakly_canonical(folder / request->endpoint()).filename()});
    return grpc::Status::OK;
  }

  std::filesystem::path folder;
  std::vector<Registration>* registrations = nullptr;
  std::shared_ptr<grpc::Server> server;
};

}  // namespace

class DevicePlugin::Service final : public v1beta1::DevicePlugin::Service {
 public:
  Service(const std::filesystem::path& folder, Settings settings)
      : unhealthy(settings.unhealthy),
        settings_(std::move(settings)),
        socket_(folder / settings_.socket),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  grpc::Status GetDevicePluginOptions(grpc::ServerContext* /*context*/, const Opaque* /*request*/,
                                      v1beta1::Options* reply) override {
    reply->set_pre_start_required(settings_.options.needs_pre_start);
    reply->set_get_preferred_allocation_available(settings_.options.has_preferences);
    return count("GetDevicePluginOptions");
  }

  grpc::Status ListAndWatch(grpc::ServerContext* context, const Opaque* /*request*/,
                            grpc::ServerWriter<v1beta1::DeviceList>* stream) override {
    auto last_sent = os::Steady::now();
    for (std::string sent; !context->IsCancelled(); std::this_thread::sleep_for(20ms)) {
      const std::scoped_lock lock(mutex);
      const v1beta1::DeviceList list = current_list();
      const std::string& known = settings_.tells_one_stream && !sent.empty() ? sent_on_any_stream_ : sent;
      if (known == list.SerializeAsString() && !(repeats_list && os::Steady::now() >= last_sent + 1s)) continue;
      stream->Write(list);
      calls.insert("Send");
      sent_on_any_stream_ = sent = list.SerializeAsString();
      last_sent = os::Steady::now();
    }
    return count("Cancel");
  }

  grpc::Status Allocate(grpc::ServerContext* /*context*/, const v1beta1::AllocateRequest* request,
                        Opaque* reply) override {
    const std::string value = settings_.resource + ":" + join(request->containers(0).device_ids(), ",");
    reply->ParseFromString(field(1, field(1, field(1, "DEVICES") + field(2, value))));
    for (const std::string& id : request->containers(0).device_ids()) count(id);
    return count("Allocate");
  }
  grpc::Status GetPreferredAllocation(grpc::ServerContext* /*context*/, const v1beta1::PreferenceRequest* request,
                                      v1beta1::PreferenceReply* reply) override {
    if (!settings_.options.has_preferences) return {grpc::UNIMPLEMENTED, "it has no preferences"};
    const auto& wanted = request->containers(0);
    std::vector<std::string> ids(wanted.available().begin(), wanted.available().end());
    std::ranges::sort(ids, std::greater());
    ids.resize(static_cast<std::size_t>(wanted.size()));
    reply->add_containers()->mutable_device_ids()->Assign(ids.begin(), ids.end());
    return count("GetPreferredAllocation");
  }
  grpc::Status PreStartContainer(grpc::ServerContext* /*context*/, const Opaque* /*request*/,
                                 Opaque* /*reply*/) override {
    return count("PreStartContainer");
  }

  std::atomic<Duration> restart_delay{};
  std::atomic<bool> has_spare = false;
  std::atomic<bool> repeats_list = false;
  std::mutex mutex;
  std::set<std::string> unhealthy;
  std::multiset<std::string> calls;

 private:
  [[nodiscard]] v1beta1::DeviceList current_list() const {
    std::vector<std::string> ids = settings_.ids;
    if (has_spare) ids.emplace_back("spare");
    v1beta1::DeviceList list;
    for (const std::string& id : ids) {
      auto& device = *list.add_devices();
      device.set_id(id);
      device.set_health(unhealthy.contains(id) ? "Unhealthy" : "Healthy");
    }
    return list;
  }

  grpc::Status count(const std::string& method) {
    const std::scoped_lock lock(mutex);
    calls.insert(method);
    return grpc::Status::OK;
  }

  void run(const std::stop_token& stop) {
    const auto await = [&](const auto& condition) {
      while (!condition() && os::sleep_for(5ms, stop)) {
      }
    };
    while (!stop.stop_requested()) {
      auto server = serve(socket_, *this);
      await([&] {
        return settings_.registers &&
               kubelet::register_plugin(socket_, settings_.resource, settings_.options).has_value();
      });
      count("Register");
      await([&] { return !exists(socket_); });
      server.reset();
      await([&] { return exists(socket_.parent_path() / "kubelet.sock"); });
      await([&, since = os::Steady::now()] { return os::Steady::now() >= since + restart_delay.load(); });
    }
  }

  Settings settings_;
  std::filesystem::path socket_;
  std::string sent_on_any_stream_;
  std::jthread thread_;
};

DevicePlugin::DevicePlugin(const std::filesystem::path& folder, Settings settings)
    : service_(std::make_unique<Service>(folder, std::move(settings))) {}
DevicePlugin::~DevicePlugin() = default;

void DevicePlugin::set_restart_delay(Duration restart_delay) { service_->restart_delay = restart_delay; }

void DevicePlugin::set_has_spare(bool has_spare) { service_->has_spare = has_spare; }

void DevicePlugin::set_repeats_list(bool repeats_list) { service_->repeats_list = repeats_list; }

void DevicePlugin::set_unhealthy(std::set<std::string> ids) {
  const std::scoped_lock lock(service_->mutex);
  service_->unhealthy = std::move(ids);
}

std::size_t DevicePlugin::calls(const std::string& method) const {
  const std::scoped_lock lock(service_->mutex);
  return service_->calls.count(method);
}

std::shared_ptr<void> serve_registrations(const std::filesystem::path& folder,
                                          std::vector<Registration>& registrations) {
  auto kubelet = std::make_shared<Registrar>();
  kubelet->folder = folder;
  kubelet->registrations = &registrations;
  kubelet->server = serve(folder / "kubelet.sock", *kubelet);
  return kubelet;
}

std::shared_ptr<void> serve_crowded_kubelet(const std::filesystem::path& socket, const std::string& id) {
  auto kubelet = std::make_shared<CrowdedKubelet>();
  kubelet->id = id;
  kubelet->server = serve(socket, *kubelet);
  return kubelet;
}

}  // namespace dray::test
