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

  /// "HOST:PORT", "[::1]:PORT", or ":PORT" for every interface. Port 0 takes any free one.
  [[nodiscard]] static Result<ListenAddress> parse(std::string_view text);
};

/// The text of each path. An error is served as 503.
using Pages = std::map<std::string, std::function<Result<std::string>()>>;

/// Serves plain-text pages on a thread of its own until it is destroyed.
class Server {
 public:
  [[nodiscard]] static Result<Server> start(const ListenAddress& address, const Pages& pages);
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
