#include "kubelet/device_plugin.h"

#include <condition_variable>
#include <mutex>

#include <device_plugin.grpc.pb.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "kubelet/channel.h"

namespace dray::kubelet {
namespace {

using namespace std::chrono_literals;
using v1beta1::DevicePlugin;
using v1beta1::Opaque;
using Steady = std::chrono::steady_clock;

/// Short, because the guard must be free to act within a second of a restart.
constexpr Duration probe_timeout = 300ms;

v1beta1::Options message_of(PluginOptions options) {
  v1beta1::Options message;
  message.set_pre_start_required(options.needs_pre_start);
  message.set_get_preferred_allocation_available(options.has_preferences);
  return message;
}

std::unique_ptr<grpc::Server> listen_on(const std::filesystem::path& socket, grpc::Service& service) {
  return grpc::ServerBuilder()
      .AddListeningPort("unix:" + socket.native(), grpc::InsecureServerCredentials())
      .RegisterService(&service)
      .BuildAndStart();
}

}  // namespace

Result<> register_plugin(const std::filesystem::path& socket, const std::string& resource, PluginOptions options) {
  v1beta1::RegisterRequest request;
  request.set_version("v1beta1");
  request.set_endpoint(socket.filename());
  request.set_resource_name(resource);
  *request.mutable_options() = message_of(options);
  const std::filesystem::path kubelet = socket.parent_path() / "kubelet.sock";
  Call call(3s);
  Opaque reply;
  return result_of(connect<v1beta1::Registration>(kubelet)->Register(&call, request, &reply), kubelet);
}

void register_decoy(const std::filesystem::path& unused_socket, const std::string& resource) {
  DevicePlugin::Service unimplemented;
  if (const auto server = listen_on(unused_socket, unimplemented)) {
    std::ignore = register_plugin(unused_socket, resource, {});
    server->Shutdown(std::chrono::system_clock::now());
  }
}

Result<PluginOptions> get_plugin_options(const std::filesystem::path& socket) {
  Call call(probe_timeout);
  v1beta1::Options reply;
  DRAY_TRY(result_of(connect<DevicePlugin>(socket)->GetDevicePluginOptions(&call, {}, &reply), socket));
  return PluginOptions{reply.pre_start_required(), reply.get_preferred_allocation_available()};
}

Result<std::set<std::string>> list_device_ids(const std::filesystem::path& socket) {
  const auto plugin = connect<DevicePlugin>(socket);
  Call call(probe_timeout);
  const auto stream = plugin->ListAndWatch(&call, {});
  v1beta1::DeviceList list;
  const bool has_answered = stream->Read(&list);
  call.TryCancel();
  const grpc::Status end = stream->Finish();
  if (!has_answered) return fail(Fault::Unavailable, "{} lists no devices: {}", socket.native(), end.error_message());
  std::set<std::string> ids;
  for (const auto& device : list.devices()) ids.insert(device.id());
  return ids;
}

class DevicePluginProxy::Service final : public DevicePlugin::Service {
 public:
  Service(PluginOptions options, HealthyDevices devices) : options_(options), devices_(std::move(devices)) {}
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  ~Service() override {
    {
      const std::scoped_lock lock(mutex_);
      is_stopping_ = true;
    }
    changed_.notify_all();
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + 20ms);
  }

  [[nodiscard]] bool listen(const std::filesystem::path& socket) {
    server_ = listen_on(socket, *this);
    return server_ != nullptr;
  }

  void forward_to(const std::filesystem::path& plugin, HealthyDevices healthy) {
    const std::scoped_lock lock(mutex_);
    plugin_ = plugin;
    devices_ = std::move(healthy);
    changed_.notify_all();
  }

  [[nodiscard]] bool is_busy() const {
    const std::scoped_lock lock(mutex_);
    return calls_ > 0 || Steady::now() < last_call_ + 1s;
  }

  [[nodiscard]] std::size_t forwarded() const { return forwarded_; }

  grpc::Status GetDevicePluginOptions(grpc::ServerContext* /*context*/, const Opaque* /*request*/,
                                      v1beta1::Options* reply) override {
    *reply = message_of(options_);
    return grpc::Status::OK;
  }

  grpc::Status ListAndWatch(grpc::ServerContext* context, const Opaque* /*request*/,
                            grpc::ServerWriter<v1beta1::DeviceList>* stream) override {
    v1beta1::DeviceList list;
    std::unique_lock lock(mutex_);
    for (const auto& [id, topology] : devices_) {
      auto& device = *list.add_devices();
      device.set_id(id);
      device.set_health("Healthy");
      device.set_topology(topology);
    }
    lock.unlock();
    stream->Write(list);
    lock.lock();
    while (!is_stopping_ && !context->IsCancelled()) changed_.wait_for(lock, 200ms);
    return grpc::Status::OK;
  }

  grpc::Status GetPreferredAllocation(grpc::ServerContext* context, const Opaque* request, Opaque* reply) override {
    return forward(*context, &DevicePlugin::Stub::GetPreferredAllocation, *request, reply);
  }

  grpc::Status PreStartContainer(grpc::ServerContext* context, const Opaque* request, Opaque* reply) override {
    return forward(*context, &DevicePlugin::Stub::PreStartContainer, *request, reply);
  }

  grpc::Status Allocate(grpc::ServerContext* context, const v1beta1::AllocateRequest* request, Opaque* reply) override {
    std::vector<std::string> ids;
    for (const auto& container : request->containers())
      ids.insert(ids.end(), container.device_ids().begin(), container.device_ids().end());
    return forward(*context, &DevicePlugin::Stub::Allocate, *request, reply, ids);
  }

 private:
  template <class Method, class Request>
  grpc::Status forward(const grpc::ServerContext& context, Method method, const Request& request, Opaque* reply,
                       const std::vector<std::string>& ids = {}) {
    std::unique_lock lock(mutex_);
    ++calls_;
    while (plugin_.empty() && !is_stopping_ && !context.IsCancelled()) changed_.wait_for(lock, 200ms);
    grpc::Status status(grpc::UNAVAILABLE, "the device plugin has not come back since kubelet restarted");
    if (!std::ranges::all_of(ids, [&](const std::string& id) { return devices_.contains(id); })) {
      status = {grpc::FAILED_PRECONDITION, "the device has become unhealthy since kubelet restarted"};
    } else if (!plugin_.empty()) {
      const auto plugin = connect<DevicePlugin>(plugin_);
      lock.unlock();
      const auto call = grpc::ClientContext::FromServerContext(context);
      call->set_deadline(std::chrono::system_clock::now() + 2min);
      status = std::invoke(method, *plugin, call.get(), request, reply);
      ++forwarded_;
      lock.lock();
    }
    --calls_;
    last_call_ = Steady::now();
    return status;
  }

  PluginOptions options_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  HealthyDevices devices_;
  std::filesystem::path plugin_;
  bool is_stopping_ = false;
  int calls_ = 0;
  Steady::time_point last_call_;
  std::atomic<std::size_t> forwarded_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

DevicePluginProxy::DevicePluginProxy(std::unique_ptr<Service> service) : service_(std::move(service)) {}
DevicePluginProxy::DevicePluginProxy(DevicePluginProxy&&) noexcept = default;
DevicePluginProxy& DevicePluginProxy::operator=(DevicePluginProxy&&) noexcept = default;
DevicePluginProxy::~DevicePluginProxy() = default;

Result<DevicePluginProxy> DevicePluginProxy::serve(const std::filesystem::path& socket, PluginOptions options,
                                                   HealthyDevices devices) {
  auto service = std::make_unique<Service>(options, std::move(devices));
  if (!service->listen(socket)) return fail(Fault::Unavailable, "cannot listen on {}", socket.native());
  return DevicePluginProxy(std::move(service));
}

void DevicePluginProxy::forward_to(const std::filesystem::path& plugin, HealthyDevices healthy) {
  service_->forward_to(plugin, std::move(healthy));
}
bool DevicePluginProxy::is_busy() const { return service_->is_busy(); }
std::size_t DevicePluginProxy::forwarded() const { return service_->forwarded(); }

}  // namespace dray::kubelet
