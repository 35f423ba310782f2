#include "agent/plugins/plugin_finder.h"

#include "agent/plugins/socket_file.h"
#include "base/lookup.h"
#include "base/text.h"
#include "os/clock.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;

std::string letters_of(std::string_view text) {
  std::string letters = to_lower(text);
  std::erase_if(letters, [](unsigned char c) { return std::isalnum(c) == 0; });
  return letters;
}

/// Whether a socket is named after a resource, like nvidia-gpu.sock for nvidia.com/gpu or amd.com_gpu for amd.com/gpu.
bool is_named_after(std::string_view socket, std::string_view resource) {
  if (socket.ends_with(".sock")) socket.remove_suffix(5);
  const std::string vendor_and_name = letters_of(resource.substr(0, resource.find_first_of("./"))) +
                                      letters_of(resource.substr(resource.find('/') + 1));
  return letters_of(socket) == letters_of(resource) || letters_of(socket) == vendor_and_name;
}

}  // namespace

void PluginFinder::list_sockets() {
  api::Named<SocketInfo> present;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder_, error);
       !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    const auto stamp = stamp_of(entry->path());
    std::error_code vanished;
    if (!stamp || !entry->is_socket(vanished) || name == "kubelet.sock" || name.starts_with(guard_socket_prefix))
      continue;
    SocketInfo* known = find_in(sockets_, name);
    present[name] = known && known->stamp == stamp->id ? std::move(*known) : SocketInfo{stamp->id};
  }
  sockets_ = std::move(present);
}

bool PluginFinder::answers(const std::string& socket) {
  SocketInfo& known = sockets_.at(socket);
  if (known.options || os::Steady::now() < known.retry_at) return known.options.has_value();
  if (!is_listening(folder_ / socket)) return false;  // It may be about to listen, so there is no pause for this.
  if (const auto options = kubelet::get_plugin_options(folder_ / socket)) known.options = *options;
  known.retry_at = known.options ? os::Steady::time_point() : os::Steady::now() + 1s;
  return known.options.has_value();
}

bool PluginFinder::lists_any(const std::string& socket, const kubelet::HealthyDevices& devices) {
  SocketInfo& known = sockets_.at(socket);
  if (answers(socket) && !known.ids && os::Steady::now() >= known.retry_at) {
    if (auto ids = kubelet::list_device_ids(folder_ / socket)) known.ids = *std::move(ids);
    known.retry_at = os::Steady::now() + 5s;
  }
  return known.ids && std::ranges::any_of(*known.ids, [&](const std::string& id) { return devices.contains(id); });
}

std::vector<std::string> PluginFinder::candidates(const std::string& resource, const api::Named<KnownPlugin>& plugins) {
  std::vector<std::string> found;
  for (const auto& [socket, known] : sockets_) {
    const auto belongs_to_other = [&](const auto& other) {
      return other.first != resource && (other.second.socket == socket || is_named_after(socket, other.first));
    };
    if (std::ranges::none_of(plugins, belongs_to_other) && lists_any(socket, plugins.at(resource).devices))
      found.push_back(socket);
  }
  return found;
}

bool PluginFinder::has_candidate(const std::string& resource, const api::Named<KnownPlugin>& plugins) {
  return std::ranges::any_of(candidates(resource, plugins),
                             [&](const std::string& socket) { return is_listening(folder_ / socket); });
}

std::string PluginFinder::find_by_devices(const std::string& resource, const api::Named<KnownPlugin>& plugins) {
  std::vector<std::string> sockets = candidates(resource, plugins);
  // Two resources may use the same device IDs, so a socket that fits another resource too is ambiguous.
  std::erase_if(sockets, [&](const std::string& socket) {
    return std::ranges::any_of(plugins, [&](const auto& other) {
      return other.first != resource && !sockets_.contains(other.second.socket) &&
             lists_any(socket, other.second.devices);
    });
  });
  return sockets.size() == 1 ? sockets.front() : "";
}

std::optional<KnownPlugin> PluginFinder::find(const std::string& resource, const api::Named<KnownPlugin>& plugins) {
  list_sockets();
  KnownPlugin plugin = plugins.at(resource);
  if (!sockets_.contains(plugin.socket) || !answers(plugin.socket)) {
    const auto* named =
        find_by(sockets_, true, [&](const auto& entry) { return is_named_after(entry.first, resource); });
    // A plugin whose socket is named after its resource returns under that name, so no other is disturbed for it.
    if (!named && is_named_after(plugin.socket, resource)) return std::nullopt;
    plugin.socket = named ? named->first : find_by_devices(resource, plugins);
  }
  if (plugin.socket.empty() || !answers(plugin.socket)) return std::nullopt;
  plugin.options = sockets_.at(plugin.socket).options.value_or(plugin.options);
  return plugin;
}

}  // namespace dray::agent
