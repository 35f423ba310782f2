#include "kubelet/device_plugin.h"

#include <device_plugin.grpc.pb.h>

#include "kubelet/channel.h"

namespace dray::kubelet {
namespace {

using namespace std::chrono_literals;
using v1beta1::DevicePlugin;
using v1beta1::Opaque;

/// Short, because the guard must be free to act within a second of a restart.
constexpr Duration probe_timeout = 300ms;

}  // namespace

Result<> register_plugin(const std::filesystem::path& socket, const std::string& resource, PluginOptions options) {
  v1beta1::RegisterRequest request;
  request.set_version("v1beta1");
  request.set_endpoint(socket.filename());
  request.set_resource_name(resource);
  request.mutable_options()->set_pre_start_required(options.needs_pre_start);
  request.mutable_options()->set_get_preferred_allocation_available(options.has_preferences);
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

Result<DeviceIds> list_device_ids(const std::filesystem::path& socket) {
  const auto plugin = connect<DevicePlugin>(socket);
  Call call(probe_timeout);
  const auto stream = plugin->ListAndWatch(&call, {});
  v1beta1::DeviceList list;
  const bool has_answered = stream->Read(&list);
  call.TryCancel();
  const grpc::Status end = stream->Finish();
  if (!has_answered) return fail(Fault::Unavailable, "{} lists no devices: {}", socket.native(), end.error_message());
  DeviceIds ids;
  for (const auto& device : list.devices()) ids.insert(device.id());
  return ids;
}

}  // namespace dray::kubelet
