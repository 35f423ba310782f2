#include "cli/top/prometheus.h"

#include "base/encoding.h"
#include "base/text.h"
#include "cli/output/spinner.h"
#include "kube/http.h"
#include "os/files.h"

namespace dray::cli {

Result<kube::Url> parse_prometheus_url(const std::string& text) {
  const std::string given(trim(text));
  // The message does not quote the text, which may hold a password.
  if (auto url = kube::parse_url(given); url && given.contains("://")) return url;
  return fail(Fault::BadInput, "give an address such as http://localhost:9090");
}

Result<std::vector<explain::CardUsage>> ask_prometheus(const kube::Url& url, Duration timeout) {
  const auto environment = os::Environment::of_process();
  const kube::Credentials credentials{
      .token = url.user.empty() ? std::string(trim(environment["DRAY_PROMETHEUS_TOKEN"])) : "",
      .username = url.user,
      .password = url.password};
  kube::Http http({.url = url.text(), .proxy = kube::proxy_for(url, environment), .other_name = "Prometheus"});
  const kube::HttpRequest request{.path = "/api/v1/query?query=" + escape_for_url(explain::usage_query()),
                                  .timeout = timeout,
                                  .most_bytes = os::largest_input};
  const Spinner spinner("asking Prometheus");
  const kube::HttpResponse response = DRAY_TRY(http.send(request, credentials));
  if (response.status == 401 || response.status == 403)
    return fail(
        Fault::Unauthenticated,
        "{} answers HTTP {}; put USER:PASSWORD@ in the address, or set DRAY_PROMETHEUS_TOKEN. Either is sent only "
        "over https, or to this machine",
        url.text(), response.status);
  const std::string source =
      response.ok() ? url.text() : fmt::format("{} answers HTTP {}", url.text(), response.status);
  return explain::cards_in(DRAY_TRY(within(source, api::parse_query_answer(response.body))));
}

}  // namespace dray::cli
