#pragma once

#include "agent/guard_memory.h"
#include "kube/clock.h"

namespace dray::agent {

inline constexpr std::string_view guard_socket_prefix = "dray-guard-";

struct FileStamp {
  /// Differs for a file that has been made anew.
  std::string id;
  std::chrono::system_clock::time_point modified;
};

[[nodiscard]] std::optional<FileStamp> stamp_of(const std::filesystem::path& file);

[[nodiscard]] bool is_listening(const std::filesystem::path& socket_file);

/// Works out which socket serves which resource, since kubelet tells nobody. It never guesses.
class PluginFinder {
 public:
  explicit PluginFinder(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// The resource's plugin, if it answers. `plugins` has every resource, with the socket that it had, if any.
  [[nodiscard]] std::optional<KnownPlugin> find(const std::string& resource, const api::Named<KnownPlugin>& plugins);
  /// Whether some socket lists the resource's devices, though it may be another resource's.
  [[nodiscard]] bool has_candidate(const std::string& resource, const api::Named<KnownPlugin>& plugins);

 private:
  /// What one socket has answered. It is asked nothing twice.
  struct Answers {
    std::string stamp;
    std::optional<kubelet::PluginOptions> options;
    std::optional<std::set<std::string>> ids;
    kube::Steady::time_point retry_at;
  };

  void list_sockets();
  [[nodiscard]] bool answers(const std::string& socket);
  [[nodiscard]] bool lists_any(const std::string& socket, const kubelet::Offer& offer);
  [[nodiscard]] std::vector<std::string> candidates(const std::string& resource,
                                                    const api::Named<KnownPlugin>& plugins);
  [[nodiscard]] std::string by_devices(const std::string& resource, const api::Named<KnownPlugin>& plugins);

  std::filesystem::path folder_;
  api::Named<Answers> sockets_;
};

}  // namespace dray::agent
