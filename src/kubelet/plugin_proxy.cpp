#include "kubelet/plugin_proxy.h"

#include <condition_variable>
#include <mutex>

#include <device_plugin.grpc.pb.h>

#include "base/lookup.h"
#include "kubelet/channel.h"

namespace dray::kubelet {
namespace {

using namespace std::chrono_literals;
using v1beta1::DevicePlugin;
using v1beta1::Opaque;
using v1beta1::PreferenceReply;
using v1beta1::PreferenceRequest;
using Steady = std::chrono::steady_clock;

/// How soon the end of a stream or a call is noticed. Kubelet rejects pods from when it ends the newest stream until
/// the proxy has registered again, so that one is checked more often.
constexpr Duration cancel_check_interval = 200ms;
constexpr Duration newest_stream_check_interval = 5ms;
/// How long a call that the plugin is answering may go on when the proxy stops.
constexpr Duration shutdown_timeout = 1s;
/// Kubelet's calls for one pod follow each other more closely than this.
constexpr Duration pause_between_pods = 250ms;
constexpr Duration longest_wait_for_pause = 2s;

/// Makes a preference name exactly as many devices as are needed, if there are that many, and only available ones.
/// Kubelet would make up for a shorter one with any device, a withheld one included.
void complete_preference(const PreferenceRequest::Container& request, PreferenceReply::Container& reply) {
  std::vector<std::string> chosen(request.must_include().begin(), request.must_include().end());
  for (const auto* candidates : {&reply.device_ids(), &request.available()}) {
    for (const std::string& id : *candidates) {
      if (std::ssize(chosen) < request.size() && contains(request.available(), id) && !contains(chosen, id))
        chosen.push_back(id);
    }
  }
  reply.mutable_device_ids()->Assign(chosen.begin(), chosen.end());
}

}  // namespace

class DevicePluginProxy::Service final : public DevicePlugin::Service {
 public:
  explicit Service(std::function<void()> on_stream_end) : on_stream_end_(std::move(on_stream_end)) {}
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  ~Service() override {
    wait_for_pause();
    edit([&] { is_stopping_ = true; });
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + shutdown_timeout);
  }

  [[nodiscard]] bool listen(const std::filesystem::path& socket) {
    server_ = listen_on(socket, *this);
    return server_ != nullptr;
  }

  void set_options(PluginOptions own, PluginOptions plugin) {
    edit([&] {
      own_options_ = own;
      plugin_options_ = plugin;
    });
  }
  void send(v1beta1::DeviceList list) {
    edit([&] { unsent_list_ = std::move(list); });
  }
  void withhold(DeviceIds devices) {
    edit([&] { withheld_ = std::move(devices); });
  }
  void forward_to(const std::filesystem::path& plugin, DeviceIds healthy) {
    edit([&] {
      plugin_ = plugin;
      healthy_ = std::move(healthy);
    });
  }

  [[nodiscard]] bool is_busy() const {
    const std::scoped_lock lock(mutex_);
    return is_called_within(1s);
  }

  [[nodiscard]] std::size_t forwarded() const { return forwarded_; }

  grpc::Status GetDevicePluginOptions(grpc::ServerContext* /*context*/, const Opaque* /*request*/,
                                      v1beta1::Options* reply) override {
    const std::scoped_lock lock(mutex_);
    reply->set_pre_start_required(own_options_.needs_pre_start);
    reply->set_get_preferred_allocation_available(own_options_.has_preferences);
    return grpc::Status::OK;
  }

  grpc::Status ListAndWatch(grpc::ServerContext* context, const Opaque* /*request*/,
                            grpc::ServerWriter<v1beta1::DeviceList>* stream) override {
    std::unique_lock lock(mutex_);
    streams_.push_back(context);
    while (!is_stopping_ && !context->IsCancelled()) {
      const bool is_newest = streams_.back() == context;
      if (is_newest && unsent_list_) {
        const v1beta1::DeviceList list = *std::move(unsent_list_);
        unsent_list_.reset();
        lock.unlock();
        stream->Write(list);
        lock.lock();
      } else {
        changed_.wait_for(lock, is_newest ? newest_stream_check_interval : cancel_check_interval);
      }
    }
    std::erase(streams_, context);
    changed_.notify_all();
    if (!is_stopping_) on_stream_end_();
    return grpc::Status::OK;
  }

  grpc::Status GetPreferredAllocation(grpc::ServerContext* context, const PreferenceRequest* request,
                                      PreferenceReply* reply) override {
    return handle(*context, [&](const Route& route) {
      PreferenceRequest allowed = *request;
      bool is_narrowed = false;
      bool has_enough = true;
      for (auto& container : *allowed.mutable_containers()) {
        std::vector<std::string> available(container.available().begin(), container.available().end());
        const std::size_t refused = std::erase_if(available, [&](const std::string& id) { return !route.allows(id); });
        container.mutable_available()->Assign(available.begin(), available.end());
        is_narrowed |= refused > 0;
        has_enough &= std::ssize(available) >= container.size();
      }
      if (route.options.has_preferences && has_enough) {
        const grpc::Status status =
            forward(*context, route, &DevicePlugin::Stub::GetPreferredAllocation, allowed, reply);
        if (!status.ok()) return status;
      }
      for (int index = 0; is_narrowed && index < allowed.containers_size(); ++index) {
        if (index == reply->containers_size()) reply->add_containers();
        complete_preference(allowed.containers(index), *reply->mutable_containers(index));
      }
      return grpc::Status();
    });
  }

  grpc::Status PreStartContainer(grpc::ServerContext* context, const Opaque* request, Opaque* reply) override {
    return handle(*context, [&](const Route& route) {
      return forward(*context, route, &DevicePlugin::Stub::PreStartContainer, *request, reply);
    });
  }

  grpc::Status Allocate(grpc::ServerContext* context, const v1beta1::AllocateRequest* request, Opaque* reply) override {
    return handle(*context, [&](const Route& route) -> grpc::Status {
      for (const auto& container : request->containers()) {
        for (const std::string& id : container.device_ids()) {
          if (route.allows(id)) continue;
          const char* cause =
              route.withheld.contains(id) ? "is cordoned" : "became unhealthy while its plugin was away";
          return {grpc::FAILED_PRECONDITION, fmt::format("dray-agent: device {} {}", id, cause)};
        }
      }
      return forward(*context, route, &DevicePlugin::Stub::Allocate, *request, reply);
    });
  }

 private:
  /// Where one call goes, and which devices it may have.
  struct Route {
    std::filesystem::path plugin;
    PluginOptions options;
    DeviceIds withheld;
    /// Set for a call that has waited, since kubelet chose its devices before the plugin was back.
    std::optional<DeviceIds> healthy;

    [[nodiscard]] bool allows(const std::string& id) const {
      return !withheld.contains(id) && (!healthy || healthy->contains(id));
    }
  };

  void edit(const std::function<void()>& change) {
    const std::scoped_lock lock(mutex_);
    change();
    changed_.notify_all();
  }

  /// gRPC cancels a call that arrives while its server shuts down, and kubelet then rejects the pod.
  void wait_for_pause() {
    const auto deadline = Steady::now() + longest_wait_for_pause;
    std::unique_lock lock(mutex_);
    while (!plugin_.empty() && is_called_within(pause_between_pods) && Steady::now() < deadline)
      changed_.wait_for(lock, pause_between_pods / 10);
  }

  /// The caller holds the mutex.
  [[nodiscard]] bool is_called_within(Duration time) const { return calls_ > 0 || Steady::now() < last_call_ + time; }

  /// Waits until the plugin is there, and then answers a call.
  grpc::Status handle(const grpc::ServerContext& context, const std::function<grpc::Status(const Route&)>& answer) {
    std::unique_lock lock(mutex_);
    ++calls_;
    const bool must_wait = plugin_.empty();
    while (plugin_.empty() && !is_stopping_ && !context.IsCancelled()) changed_.wait_for(lock, cancel_check_interval);
    const Route route{plugin_, plugin_options_, withheld_, must_wait ? std::optional(healthy_) : std::nullopt};
    lock.unlock();
    grpc::Status status =
        route.plugin.empty() ? grpc::Status(grpc::UNAVAILABLE, "the device plugin has not come back") : answer(route);
    lock.lock();
    --calls_;
    last_call_ = Steady::now();
    return status;
  }

  template <class Method, class Request, class Reply>
  grpc::Status forward(const grpc::ServerContext& context, const Route& route, Method method, const Request& request,
                       Reply* reply) {
    const auto call = grpc::ClientContext::FromServerContext(context);
    call->set_deadline(std::chrono::system_clock::now() + 2min);
    ++forwarded_;
    return std::invoke(method, *connect<DevicePlugin>(route.plugin), call.get(), request, reply);
  }

  std::function<void()> on_stream_end_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  PluginOptions own_options_;
  PluginOptions plugin_options_;
  /// The open streams, oldest first. Kubelet opens one for each registration, and ending one would disconnect the
  /// proxy.
  std::vector<const grpc::ServerContext*> streams_;
  std::optional<v1beta1::DeviceList> unsent_list_;
  DeviceIds withheld_;
  DeviceIds healthy_;
  /// Empty while calls wait.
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

Result<DevicePluginProxy> DevicePluginProxy::serve(const std::filesystem::path& socket,
                                                   std::function<void()> on_stream_end) {
  auto service = std::make_unique<Service>(std::move(on_stream_end));
  if (!service->listen(socket)) return fail(Fault::Unavailable, "cannot listen on {}", socket.native());
  return DevicePluginProxy(std::move(service));
}

void DevicePluginProxy::set_options(PluginOptions own, PluginOptions plugin) { service_->set_options(own, plugin); }

void DevicePluginProxy::send_list(const HealthyDevices& healthy, const DeviceIds& unhealthy) {
  v1beta1::DeviceList list;
  for (const auto& [id, topology] : healthy) {
    auto& device = *list.add_devices();
    device.set_id(id);
    device.set_health("Healthy");
    device.set_topology(topology);
  }
  for (const std::string& id : unhealthy) {
    auto& device = *list.add_devices();
    device.set_id(id);
    device.set_health("Unhealthy");
  }
  service_->send(std::move(list));
}

void DevicePluginProxy::withhold(DeviceIds devices) { service_->withhold(std::move(devices)); }
void DevicePluginProxy::forward_to(const std::filesystem::path& plugin, DeviceIds healthy) {
  service_->forward_to(plugin, std::move(healthy));
}
void DevicePluginProxy::hold_calls() { service_->forward_to({}, {}); }
bool DevicePluginProxy::is_busy() const { return service_->is_busy(); }
std::size_t DevicePluginProxy::forwarded() const { return service_->forwarded(); }

}  // namespace dray::kubelet
