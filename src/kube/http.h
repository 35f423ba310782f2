#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "kube/config.h"
#include "kube/credentials.h"

namespace dray::kube {

struct HttpRequest {
  std::string method = "GET";
  std::string path;
  std::string body;
  std::vector<std::string> headers;
  /// The longest that the whole request may take or, for a stream, the longest time without any data.
  Duration timeout{};
  /// If this is set, the request is a stream: a successful response's body arrives here in pieces, the first of them
  /// empty. Returning false ends the stream.
  std::function<bool(std::string_view)> on_data;
  std::stop_token stop;
  /// A longer body is an error.
  std::size_t most_bytes = std::numeric_limits<std::size_t>::max();
};

struct HttpResponse {
  long status = 0;
  std::string body;
  std::optional<Duration> retry_after;
  std::vector<std::string> warnings;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
};

/// HTTP to one server, from any number of threads, over connections that are kept open.
class Http {
 public:
  explicit Http(Endpoint endpoint);
  Http(const Http&) = delete;
  Http& operator=(const Http&) = delete;
  ~Http();

  /// Succeeds for any HTTP status, and fails if no complete response arrived. A GET that is not a stream is
  /// sent again, a few times, if the server hangs up.
  [[nodiscard]] Result<HttpResponse> send(const HttpRequest& request, const Credentials& credentials);

 private:
  class Connection;

  [[nodiscard]] std::unique_ptr<Connection> take_connection();

  Endpoint endpoint_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace dray::kube
