#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "api/kind.h"
#include "kube/http.h"
#include "kube/rate_limiter.h"

namespace dray::kube {

struct ClientOptions {
  double qps = 50;
  int burst = 100;
  Duration timeout = std::chrono::seconds(30);
  std::string user_agent = "dray";
  /// Gets each of the server's warnings once, on any thread.
  std::function<void(std::string_view)> on_warning;
  /// Asked at the last moment before each write; a controller that has lost its lease says no.
  std::function<bool()> may_write;
};

struct Request {
  std::string method = "GET";
  std::string path;
  std::string body;
  /// Whether to wait and try again when the server says it is busy.
  bool patient = true;
  std::stop_token stop;
  /// Calls the request off while it waits its turn, but lets it finish once it is sent.
  std::stop_token withdraw;
  /// For a stream, as in HttpRequest.
  std::function<bool(std::string_view)> on_data;
  std::optional<Duration> timeout;
};

/// Authenticated, rate-limited requests to an API server, from any number of threads.
class Client {
 public:
  Client(const Config& config, ClientOptions options);

  /// The body of a successful response. Any other becomes an Error with the server's own explanation.
  [[nodiscard]] Result<std::string> send(const Request& request);

  /// The best version in which the server has this kind; NotServed if it has none.
  [[nodiscard]] Result<std::string> version_of(api::Kind kind, const std::stop_token& stop = {});

  /// Makes the next `version_of` ask the server again about this kind's group.
  void rediscover(api::Kind kind);

 private:
  /// The plural names that each version serves.
  using Group = std::map<std::string, std::set<std::string, std::less<>>, std::less<>>;

  [[nodiscard]] Result<HttpResponse> exchange(const Request& request, const Credentials& credentials);
  [[nodiscard]] Result<Group> discover(std::string_view group, const std::stop_token& stop);

  ClientOptions options_;
  std::vector<std::string> headers_;
  Http http_;
  CredentialSource credentials_;
  RateLimiter limiter_;
  std::mutex warnings_mutex_;
  std::set<std::string> warnings_;
  std::mutex groups_mutex_;
  std::map<std::string_view, Group> groups_;
};

/// The error that a failed response, or an ERROR event in a watch, stands for.
[[nodiscard]] Error error_from_status(long status, std::string_view body);

}  // namespace dray::kube
