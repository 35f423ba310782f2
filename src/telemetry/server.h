#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/time.h"

namespace dray::telemetry {

struct ListenAddress {
  std::string host;  ///< Empty for every interface.
  int port = 0;

  /// Parses "HOST:PORT", "[::1]:PORT", or ":PORT" for every interface. Port 0 stands for any free port.
  [[nodiscard]] static Result<ListenAddress> parse(std::string_view text);
};

struct ServerOptions {
  ListenAddress address;
  /// The paths that kubelet probes. It has no credentials, so anyone may learn their status, and they never wait.
  std::set<std::string> probes;
  /// TLS and passwords, in the format of Prometheus' exporter-toolkit; empty for neither.
  std::filesystem::path web_config_file;
  /// How long a client may take to send a request, and to receive the reply.
  Duration read_timeout = std::chrono::seconds(10);
  Duration write_timeout = std::chrono::seconds(30);
  /// How many pages are sent at a time. Further requests wait.
  std::size_t max_concurrent_scrapes = 16;
};

/// By URL path, the function that makes the page. An error from it is served as 503.
using Pages = std::map<std::string, std::function<Result<std::string>()>>;

/// An HTTP server for plain-text pages. It runs on a thread of its own until it is destroyed.
/// Whatever its clients do, it holds a bounded number of connections and bytes, each for a bounded time.
class Server {
 public:
  [[nodiscard]] static Result<Server> start(const ServerOptions& options, const Pages& pages);
  Server(Server&&) noexcept;
  Server& operator=(Server&&) noexcept;
  ~Server();

  [[nodiscard]] int port() const;
  [[nodiscard]] bool has_started_with_tls() const;

 private:
  struct Running;
  explicit Server(std::unique_ptr<Running> running);

  std::unique_ptr<Running> running_;
};

}  // namespace dray::telemetry
