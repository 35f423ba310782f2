#include "kube/http.h"

#include <algorithm>
#include <array>

#include <curl/curl.h>

#include "base/lookup.h"
#include "base/text.h"
#include "kube/url.h"
#include "os/clock.h"
#include "os/system_authorities.h"

namespace dray::kube {
namespace {

using namespace std::chrono_literals;

constexpr Duration connect_timeout = 8s;
constexpr int most_attempts_after_resets = 5;

using StringList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

Result<StringList> list_of(const std::vector<std::string>& lines) {
  StringList list(nullptr, curl_slist_free_all);
  for (const std::string& line : lines) {
    if (line.find_first_of("\r\n") != std::string::npos) {
      return fail(Fault::BadInput, "the {} header would contain a line break; check the kubeconfig and --as",
                  split(line, ':').front());
    }
    list.reset(curl_slist_append(list.release(), line.c_str()));
  }
  return list;
}

/// The text of a header such as: 299 - "v1beta1 is deprecated"
std::string warning_text(std::string_view header) {
  std::string text;
  for (std::size_t at = header.find('"') + 1; at < header.size() && header[at] != '"'; ++at) {
    if (header[at] == '\\' && at + 1 < header.size()) ++at;
    text += header[at];
  }
  return text;
}

/// With socks5:// kubectl has the proxy resolve the server's name, which libcurl calls socks5h://.
std::string proxy_for_curl(const std::string& proxy) {
  constexpr std::string_view socks = "socks5://";
  return starts_with_ignoring_case(proxy, socks) ? "socks5h://" + proxy.substr(socks.size()) : proxy;
}

/// Whether a connection was made and then lost, as when a load balancer or one of several servers restarts.
bool is_reset(CURLcode code, std::string_view cause) {
  constexpr std::array reset_codes{CURLE_SEND_ERROR,   CURLE_RECV_ERROR, CURLE_GOT_NOTHING,
                                   CURLE_PARTIAL_FILE, CURLE_HTTP2,      CURLE_HTTP2_STREAM};
  return contains(reset_codes, code) ||
         (code == CURLE_SSL_CONNECT_ERROR && (cause.contains("reset") || cause.contains("SSL_ERROR_SYSCALL")));
}

/// One request and its response so far, as libcurl's callbacks see them.
struct Exchange {
  const HttpRequest& request;
  /// When the request was first sent.
  os::Steady::time_point start;
  HttpResponse response;
  os::Steady::time_point last_received = os::Steady::now();
  bool ended_by_reader = false;

  bool deliver(std::string_view data) {
    last_received = os::Steady::now();
    if (request.on_data && response.ok()) {
      ended_by_reader = !request.on_data(data);
    } else {
      response.body += data;
    }
    return !ended_by_reader && !is_too_long();
  }

  [[nodiscard]] bool is_too_long() const { return response.body.size() > request.most_bytes; }

  bool header(std::string_view line) {
    const std::string name = to_lower(line.substr(0, line.find(':')));
    const std::string_view value = trim(line.substr(std::min(name.size() + 1, line.size())));
    if (const auto words = split(line, ' '); line.starts_with("HTTP/") && words.size() > 1) {
      response = {.status = parse_integer(words[1]).value_or(0)};
    } else if (name == "warning") {
      response.warnings.push_back(warning_text(value));
    } else if (name == "retry-after") {
      response.retry_after = std::chrono::seconds(std::clamp<std::int64_t>(parse_integer(value).value_or(1), 0, 3600));
    }
    return !line.empty() || deliver("");
  }

  static std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    return static_cast<Exchange*>(self)->header(trim({data, size})) ? size : 0;
  }

  static std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    return static_cast<Exchange*>(self)->deliver({data, size}) ? size : 0;
  }
};

}  // namespace

/// One connection to the server. It uses libcurl's multi interface, which keeps the socket open and lets another thread
/// interrupt a transfer at once.
class Http::Connection {
 public:
  explicit Connection(const Endpoint& endpoint) : endpoint_(endpoint) {}

  /// Whether `send` failed because the connection was made and then lost. A connection that has failed is not used
  /// again.
  [[nodiscard]] bool was_reset() const { return was_reset_; }

  Result<HttpResponse> send(const HttpRequest& request, const Credentials& credentials, os::Steady::time_point start) {
    Url url = DRAY_TRY(parse_url(endpoint_.url));
    std::vector<std::string> headers = request.headers;
    std::vector<std::string> redirects;
    curl_easy_reset(easy_.get());
    // Like kubectl, send no secret over a network in the clear.
    if (url.scheme == "https" || (url.is_loopback() && endpoint_.proxy.empty())) authenticate(credentials, headers);
    if (!endpoint_.tls_server_name.empty()) {
      // libcurl verifies the URL's host, so put the name there and send the connection to the real address.
      redirects.push_back(fmt::format("::{}:{}", url.host, url.port));
      headers.push_back(fmt::format("Host: {}:{}", url.host, url.port));
      url.host = endpoint_.tls_server_name;
    }
    const StringList header_list = DRAY_TRY(list_of(headers));
    const StringList redirect_list = DRAY_TRY(list_of(redirects));
    set(CURLOPT_URL, (url.text() + request.path).c_str());
    set(CURLOPT_HTTPHEADER, header_list.get());
    set(CURLOPT_CONNECT_TO, redirect_list.get());
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (!request.body.empty()) set(CURLOPT_POSTFIELDS, request.body.c_str());
    configure_transport();

    Exchange exchange{.request = request, .start = start};
    set(CURLOPT_HEADERFUNCTION, Exchange::on_header);
    set(CURLOPT_HEADERDATA, &exchange);
    set(CURLOPT_WRITEFUNCTION, Exchange::on_body);
    set(CURLOPT_WRITEDATA, &exchange);
    curl_multi_add_handle(multi_.get(), easy_.get());
    const Result<> outcome = transfer(exchange);
    curl_multi_remove_handle(multi_.get(), easy_.get());
    DRAY_TRY(outcome);
    return std::move(exchange.response);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  void set_blob(CURLoption option, std::string bytes) {
    curl_blob blob{.data = bytes.data(), .len = bytes.size(), .flags = CURL_BLOB_COPY};
    if (!bytes.empty()) set(option, &blob);
  }

  void authenticate(const Credentials& credentials, std::vector<std::string>& headers) {
    set_blob(CURLOPT_SSLCERT_BLOB, credentials.certificate_pem);
    set_blob(CURLOPT_SSLKEY_BLOB, credentials.key_pem);
    if (!credentials.token.empty()) {
      headers.push_back("Authorization: Bearer " + credentials.token);
    } else if (!credentials.username.empty()) {
      set(CURLOPT_USERNAME, credentials.username.c_str());
      set(CURLOPT_PASSWORD, credentials.password.c_str());
    }
  }

  void configure_transport() {
    error_.front() = '\0';
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    if (!endpoint_.disables_compression) set(CURLOPT_ACCEPT_ENCODING, "gzip");
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(connect_timeout.count()));
    // The configuration has already decided on the proxy; keep libcurl from reading the environment again.
    set(CURLOPT_PROXY, endpoint_.proxy.c_str());
    set(CURLOPT_NOPROXY, "");
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    configure_trust();
  }

  void configure_trust() {
    static const os::SystemAuthorities system = os::find_system_authorities(os::Environment::of_process());
    set(CURLOPT_PROXY_CAINFO, system.bundle_or_null());
    set(CURLOPT_PROXY_CAPATH, system.folders.c_str());
    if (endpoint_.ca_pem.empty()) {
      set(CURLOPT_CAINFO, system.bundle_or_null());
      set(CURLOPT_CAPATH, system.folders.c_str());
    } else {
      set_blob(CURLOPT_CAINFO_BLOB, endpoint_.ca_pem);
      set(CURLOPT_CAINFO, nullptr);
      set(CURLOPT_CAPATH, nullptr);
    }
    if (endpoint_.skip_verification) {
      set(CURLOPT_SSL_VERIFYPEER, 0L);
      set(CURLOPT_SSL_VERIFYHOST, 0L);
    }
  }

  Result<> transfer(const Exchange& exchange) {
    const HttpRequest& request = exchange.request;
    const std::stop_callback wake(request.stop, [&] { curl_multi_wakeup(multi_.get()); });
    int running = 0;
    while (!request.stop.stop_requested() && curl_multi_perform(multi_.get(), &running) == CURLM_OK && running > 0) {
      const auto left =
          (request.on_data ? exchange.last_received : exchange.start) + request.timeout - os::Steady::now();
      if (left <= 0s) {
        return fail(Fault::Unavailable, "{} did not answer for {}", server(), format_duration(request.timeout));
      }
      const Duration wait = std::min<Duration>(std::chrono::ceil<Duration>(left), 1s);
      curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(wait.count()), nullptr);
    }
    int queued = 0;
    const CURLMsg* message = curl_multi_info_read(multi_.get(), &queued);
    if (!message && request.stop.stop_requested()) return fail(Fault::Cancelled, "cancelled");
    const CURLcode code = message ? message->data.result : CURLE_FAILED_INIT;
    if (code == CURLE_OK || exchange.ended_by_reader) return {};
    if (exchange.is_too_long()) return fail(Fault::Rejected, "the answer is longer than {} bytes", request.most_bytes);
    // The server hangs up on a client that it does not know, sometimes before the end of its answer.
    long status = 0;
    if (message) curl_easy_getinfo(message->easy_handle, CURLINFO_RESPONSE_CODE, &status);
    if (status == 401) return {};
    std::string cause = error_.front() != '\0' ? error_.data() : curl_easy_strerror(code);
    was_reset_ = is_reset(code, cause);
    // libcurl quotes a proxy's URL that it cannot use, password and all.
    if (endpoint_.proxy.contains('@') && cause.contains(endpoint_.proxy.substr(0, endpoint_.proxy.find('@'))))
      cause = "the proxy's URL is not valid";
    if (!endpoint_.other_name.empty()) return fail(Fault::Unavailable, "cannot reach {}: {}", server(), cause);
    return fail(Fault::Unavailable, "cannot reach {}: {}; {}", server(), cause, advice_for(code));
  }

  [[nodiscard]] std::string server() const {
    return fmt::format("{} at {}", endpoint_.other_name.empty() ? "the API server" : endpoint_.other_name,
                       endpoint_.url);
  }

  static std::string_view advice_for(CURLcode code) {
    switch (code) {
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE:
        return "check the kubeconfig's certificate-authority and tls-server-name";
      case CURLE_SSL_CERTPROBLEM:
        return "check the kubeconfig's client certificate and key";
      default:
        return "check the network, and that this is the right --context";
    }
  }

  const Endpoint& endpoint_;
  bool was_reset_ = false;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(), curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
};

Http::Http(Endpoint endpoint) : endpoint_(std::move(endpoint)) {
  endpoint_.proxy = proxy_for_curl(endpoint_.proxy);
  static std::once_flag initialised;
  std::call_once(initialised, [] { curl_global_init(CURL_GLOBAL_DEFAULT); });
}

Http::~Http() = default;

std::unique_ptr<Http::Connection> Http::take_connection() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<Connection>(endpoint_);
  std::unique_ptr<Connection> connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

Result<HttpResponse> Http::send(const HttpRequest& request, const Credentials& credentials) {
  // Only a plain GET can be repeated: a write may have taken effect, and a stream has delivered part of its body.
  const bool is_repeatable = request.method == "GET" && !request.on_data;
  const os::Steady::time_point start = os::Steady::now();
  os::Backoff backoff(100ms, 1s);
  for (int attempt = 1;; ++attempt) {
    std::unique_ptr<Connection> connection = take_connection();
    Result<HttpResponse> response = connection->send(request, credentials, start);
    std::unique_lock lock(mutex_);
    if (response) {
      idle_.push_back(std::move(connection));
      return response;
    }
    // Whatever broke this connection has probably broken the others.
    if (response.error().fault == Fault::Unavailable) idle_.clear();
    lock.unlock();

    const Duration pause = backoff.next();
    const bool has_time = attempt < most_attempts_after_resets && os::Steady::now() + pause < start + request.timeout;
    if (!is_repeatable || !connection->was_reset() || !has_time) return response;
    if (!os::sleep_for(pause, request.stop)) return fail(Fault::Cancelled, "cancelled");
  }
}

}  // namespace dray::kube
