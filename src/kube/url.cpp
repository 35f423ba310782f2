#include "kube/url.h"

#include <algorithm>
#include <memory>

#include <curl/curl.h>

#include "base/address.h"
#include "base/text.h"
#include "os/environment.h"

namespace dray::kube {
namespace {

/// Whether the host is an IP address within `network`, which is a CIDR range or a single address.
bool is_in_network(std::string_view host, std::string_view network) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto address = Address::parse(host);
  const auto range = Network::parse(network);
  return address && (range ? range->contains(*address) : address == Address::parse(network));
}

bool matches_no_proxy_entry(const Url& url, std::string_view entry) {
  if (entry == "*") return true;
  if (is_in_network(url.host, entry)) return true;
  if (entry.ends_with(":" + url.port)) entry.remove_suffix(url.port.size() + 1);
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.empty()) return false;
  return url.host == entry ||
         url.host.ends_with(entry.starts_with('.') ? std::string(entry) : fmt::format(".{}", entry));
}

}  // namespace

std::string Url::text() const { return fmt::format("{}://{}:{}{}", scheme, host, port, path); }

bool Url::is_loopback() const {
  return host == "localhost" || is_in_network(host, "127.0.0.0/8") || is_in_network(host, "::1");
}

Result<Url> parse_url(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> handle(curl_url(), curl_url_cleanup);
  const auto part = [&](CURLUPart which, unsigned flags = CURLU_DEFAULT_PORT) {
    char* value = nullptr;
    curl_url_get(handle.get(), which, &value, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owner(value, curl_free);
    return std::string(value ? value : "");
  };
  const bool parsed = curl_url_set(handle.get(), CURLUPART_URL, text.c_str(), CURLU_DEFAULT_SCHEME) == CURLUE_OK;
  Url url{part(CURLUPART_SCHEME), to_lower(part(CURLUPART_HOST)),        part(CURLUPART_PORT),
          part(CURLUPART_PATH),   part(CURLUPART_USER, CURLU_URLDECODE), part(CURLUPART_PASSWORD, CURLU_URLDECODE)};
  if (!parsed || (url.scheme != "https" && url.scheme != "http")) {
    return fail(Fault::BadInput, "\"{}\" is not an address such as https://host:6443", text);
  }
  while (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

std::string proxy_for(const Url& url, const os::Environment& environment) {
  const auto variable = [&](const std::string& name) {
    return environment[name].empty() ? environment[to_lower(name)] : environment[name];
  };
  const std::string exemptions = to_lower(variable("NO_PROXY"));
  const auto exempts = [&](std::string_view entry) { return matches_no_proxy_entry(url, trim(entry)); };
  if (url.is_loopback() || std::ranges::any_of(split(exemptions, ','), exempts)) return "";
  return variable(url.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
}

}  // namespace dray::kube
