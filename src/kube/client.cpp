#include "kube/client.h"

#include <algorithm>

#include "api/encoding/field.h"
#include "base/encoding.h"
#include "base/lookup.h"
#include "base/text.h"
#include "os/clock.h"

namespace dray::kube {
namespace {

using namespace std::chrono_literals;

constexpr int most_attempts = 6;
constexpr std::size_t longest_pod_page = std::size_t{8} << 20U;

Fault fault_of(long status) {
  switch (status) {
    case 401:
      return Fault::Unauthenticated;
    case 403:
      return Fault::Forbidden;
    case 404:
      return Fault::NotFound;
    case 409:
      return Fault::Conflict;
    case 410:
      return Fault::Gone;
    case 429:
      return Fault::Throttled;
    default:
      return status >= 500 ? Fault::Unavailable : Fault::Rejected;
  }
}

std::string read_explanation(const api::Field& status) {
  std::string message = status.required("message");
  for (const api::Field& cause : status["details"]["causes"].items()) {
    if (cause["reason"].view() == "DisruptionBudget") message += fmt::format(" {}", cause["message"].view());
  }
  return message;
}

std::unexpected<Error> not_served(api::Kind kind) {
  const api::KindInfo& kind_info = api::info(kind);
  if (kind_info.group == api::dray_group) {
    return fail(Fault::NotServed,
                "dray's CRDs are not installed ({}.{} is missing); install them with: kubectl apply -f deploy/crds/",
                kind_info.plural, kind_info.group);
  }
  return fail(Fault::NotServed,
              "this cluster does not serve {}.{}. Dynamic Resource Allocation needs Kubernetes 1.34, or 1.32 with the "
              "DynamicResourceAllocation feature gate and --runtime-config={}/v1beta1=true",
              kind_info.plural, kind_info.group, kind_info.group);
}

void add_impersonation(const Identity& identity, std::vector<std::string>& headers) {
  if (!identity.as_user.empty()) headers.push_back("Impersonate-User: " + identity.as_user);
  if (!identity.as_uid.empty()) headers.push_back("Impersonate-Uid: " + identity.as_uid);
  for (const std::string& group : identity.as_groups) headers.push_back("Impersonate-Group: " + group);
  for (const auto& [key, values] : identity.as_user_extra) {
    for (const std::string& value : values)
      headers.push_back(fmt::format("Impersonate-Extra-{}: {}", escape_for_url(key), value));
  }
}

std::string_view content_type_of(const Request& request) {
  if (request.method != "PATCH") return "application/json";
  return request.is_strategic ? "application/strategic-merge-patch+json" : "application/merge-patch+json";
}

}  // namespace

Error error_from_status(long status, std::string_view body) {
  Error error{
      .fault = fault_of(status),
      .message = api::read_json(body, read_explanation)
                     .value_or(fmt::format("the server answered HTTP {}: {}", status, truncate(trim(body), 200)))};
  if (error.fault == Fault::Unauthenticated)
    error.message += "; the server rejects your credentials, so log in again or check the kubeconfig";
  if (error.fault == Fault::Forbidden) error.message += advice_when_forbidden;
  return error;
}

Client::Client(const Config& config, ClientOptions options)
    : options_(std::move(options)),
      headers_{"Accept: application/json", "Expect:", "User-Agent: " + options_.user_agent},
      http_(config.endpoint),
      credentials_(config, options_.plugin_timeout),
      limiter_(options_.qps, options_.burst) {
  add_impersonation(config.identity, headers_);
}

Result<HttpResponse> Client::send_once(const Request& request, const Credentials& credentials) {
  const bool has_waited_out_limit = os::sleep_for(limiter_.reserve(os::Steady::now()), request.stop);
  if (!has_waited_out_limit || request.withdraw.stop_requested()) return fail(Fault::Cancelled, "cancelled");
  if (request.method != "GET" && !request.is_dry_run && options_.may_write && !options_.may_write()) {
    return fail(Fault::Cancelled, "no longer the leader");
  }
  HttpRequest outgoing{.method = request.method,
                       .path = request.path,
                       .body = request.body,
                       .headers = headers_,
                       .timeout = request.timeout.value_or(options_.timeout),
                       .on_data = request.on_data,
                       .stop = request.stop};
  if (!request.body.empty()) outgoing.headers.push_back(fmt::format("Content-Type: {}", content_type_of(request)));
  HttpResponse response = DRAY_TRY(http_.send(outgoing, credentials));
  const std::scoped_lock lock(warnings_mutex_);
  for (const std::string& warning : response.warnings) {
    const bool is_new = warnings_.insert(warning).second;
    if (is_new && options_.on_warning) options_.on_warning(warning);
  }
  return response;
}

Result<std::string> Client::send(const Request& request) {
  os::Backoff backoff(250ms, 4s);
  Credentials credentials = DRAY_TRY(credentials_.get(request.stop));
  for (int attempt = 1;; ++attempt) {
    HttpResponse response = DRAY_TRY(send_once(request, credentials));
    if (response.ok()) return std::move(response.body);

    bool should_retry = false;
    if (response.status == 401) {
      credentials_.reject(credentials);
      const Credentials renewed = DRAY_TRY(credentials_.get(request.stop));
      should_retry = attempt == 1 && renewed != credentials;
      credentials = renewed;
    } else if (request.retries_when_busy &&
               (response.status == 429 || (response.status >= 500 && response.retry_after))) {
      const Duration wait = response.retry_after.value_or(backoff.next());
      should_retry = attempt < most_attempts && wait <= options_.timeout;
      if (should_retry && !os::sleep_for(wait, request.stop)) return fail(Fault::Cancelled, "cancelled");
    }
    if (!should_retry) return std::unexpected(error_from_status(response.status, response.body));
  }
}

Result<HttpResponse> Client::get_from_pod(const PodPage& page, Duration timeout) {
  const Credentials credentials = DRAY_TRY(credentials_.get({}));
  return http_.send(
      {.path = fmt::format("/api/v1/namespaces/{}/pods/{}:{}:{}/proxy{}", escape_for_url(page.pod.ns),
                           page.uses_tls ? "https" : "http", escape_for_url(page.pod.name), page.port, page.path),
       .headers = headers_,
       .timeout = timeout,
       .most_bytes = longest_pod_page},
      credentials);
}

Result<Client::Group> Client::discover(std::string_view group, const std::stop_token& stop) {
  const auto names_at = [&](const std::string& path, std::string_view list,
                            std::string_view key) -> Result<std::vector<std::string>> {
    auto answer = send({.path = path, .stop = stop});
    if (failed_with(answer, Fault::NotFound)) return {};
    const std::string body = DRAY_TRY(std::move(answer));
    auto names = api::read_json(body, [&](const api::Field& root) {
      return root[list].list([&](const api::Field& entry) { return entry[key].text(); });
    });
    if (!names)
      return fail(Fault::Rejected,
                  "the answer to GET {} is not from a Kubernetes API server; check the kubeconfig's server", path);
    return names;
  };
  Group served;
  for (const std::string& version : DRAY_TRY(names_at(fmt::format("/apis/{}", group), "versions", "version"))) {
    const auto plurals = DRAY_TRY(names_at(fmt::format("/apis/{}/{}", group, version), "resources", "name"));
    served[version].insert(plurals.begin(), plurals.end());
  }
  return served;
}

Result<std::string> Client::version_of(api::Kind kind, const std::stop_token& stop) {
  const api::KindInfo& kind_info = api::info(kind);
  if (kind_info.group != api::dra_group && kind_info.group != api::dray_group)
    return std::string(kind_info.versions.front());
  const std::scoped_lock lock(groups_mutex_);
  if (!groups_.contains(kind_info.group)) {
    Group group = DRAY_TRY(discover(kind_info.group, stop));
    groups_.emplace(kind_info.group, std::move(group));
  }
  for (const std::string_view version : kind_info.versions) {
    const auto* plurals = find_in(groups_.at(kind_info.group), version);
    if (plurals && plurals->contains(kind_info.plural)) return std::string(version);
  }
  return not_served(kind);
}

void Client::rediscover(api::Kind kind) {
  const std::scoped_lock lock(groups_mutex_);
  groups_.erase(api::info(kind).group);
}

}  // namespace dray::kube
