#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

namespace dray::telemetry {

struct ListenAddress {
  std::string host;  ///< Empty for every interface.
  int port = 0;

  /// Parses "HOST:PORT", "[::1]:PORT", or ":PORT" for every interface. Port 0 stands for any free port.
  [[nodiscard]] static Result<ListenAddress> parse(std::string_view text);
};

struct ServerOptions {
  ListenAddress address;
};

/// By URL path, the function that makes the page. An error from it is served as 503.
using Pages = std::map<std::string, std::function<Result<std::string>()>>;

/// An HTTP server for plain-text pages. It runs on a thread of its own until it is destroyed.
class Server {
 public:
  [[nodiscard]] static Result<Server> start(const ServerOptions& options, const Pages& pages);
  Server(Server&&) noexcept;
  Server& operator=(Server&&) noexcept;
  ~Server();

  [[nodiscard]] int port() const;

 private:
  struct Running;
  explicit Server(std::unique_ptr<Running> running);

  std::unique_ptr<Running> running_;
};

}  // namespace dray::telemetry
