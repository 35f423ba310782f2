#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>

#include "api/kind.h"
#include "api/meta.h"
#include "kube/http.h"
#include "kube/rate_limiter.h"

namespace dray::kube {

struct ClientOptions {
  double qps = 50;
  int burst = 100;
  Duration timeout = std::chrono::seconds(30);
  /// How long a credential plugin may run; see CredentialSource for the default.
  std::optional<Duration> plugin_timeout;
  std::string user_agent = "dray";
  /// Called once for each distinct warning from the server, on any thread.
  std::function<void(std::string_view)> on_warning;
  /// Called right before each write, which is cancelled if it returns false. That stops a controller that has lost its
  /// lease.
  std::function<bool()> may_write;
};

struct Request {
  std::string method = "GET";
  std::string path;
  std::string body;
  /// For a PATCH: whether lists in the body are merged by their keys, instead of replacing those of the object.
  bool is_strategic = false;
  /// The request stores nothing, so it is sent even if `may_write` returns false.
  bool is_dry_run = false;
  /// Whether to wait and try again when the server says it is busy.
  bool retries_when_busy = true;
  std::stop_token stop;
  /// Cancels the request while it waits for the rate limiter. Unlike `stop`, it lets a request finish that has been
  /// sent.
  std::stop_token withdraw;
  /// Receives the body of a watch in pieces; see HttpRequest::on_data.
  std::function<bool(std::string_view)> on_data;
  std::optional<Duration> timeout;
};

struct PodPage {
  api::ObjectRef pod;
  std::int64_t port = 0;
  bool uses_tls = false;
  /// Starts with a slash.
  std::string path;
};

/// Authenticated, rate-limited requests to an API server, from any number of threads.
class Client {
 public:
  Client(const Config& config, ClientOptions options);

  /// Returns the body of a successful response. Any other response becomes an Error with the server's own explanation.
  [[nodiscard]] Result<std::string> send(const Request& request);

  /// Has the API server fetch a page from a pod, and returns its answer whatever the status, which may be the pod's.
  /// It is neither rate-limited nor repeated, since the API server only passes it on.
  [[nodiscard]] Result<HttpResponse> get_from_pod(const PodPage& page, Duration timeout);

  /// The preferred version in which the server serves this kind. Fails with NotServed if it serves none.
  [[nodiscard]] Result<std::string> version_of(api::Kind kind, const std::stop_token& stop = {});

  /// Makes the next `version_of` ask the server again about this kind's group.
  void rediscover(api::Kind kind);

 private:
  /// By version, the resources that an API group serves.
  using Group = std::map<std::string, std::set<std::string, std::less<>>, std::less<>>;

  [[nodiscard]] Result<HttpResponse> send_once(const Request& request, const Credentials& credentials);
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

/// The advice that is appended to the server's message in an error with Fault::Forbidden.
inline constexpr std::string_view advice_when_forbidden =
    "; ask a cluster admin for that permission, or use another --context";

/// The error that a failed response, or an ERROR event in a watch, stands for.
[[nodiscard]] Error error_from_status(long status, std::string_view body);

}  // namespace dray::kube
