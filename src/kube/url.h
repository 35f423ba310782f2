#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "os/environment.h"

namespace dray::kube {

struct Url {
  std::string scheme;
  std::string host;  ///< An IPv6 address keeps its brackets.
  std::string port;
  std::string path;  ///< Without a final slash.
  /// `text` leaves these two out.
  std::string user;
  std::string password;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_loopback() const;
};

/// Parses a server's address. The scheme defaults to https.
[[nodiscard]] Result<Url> parse_url(const std::string& text);

/// The proxy that kubectl would use, going by HTTPS_PROXY, HTTP_PROXY and NO_PROXY; empty for none.
[[nodiscard]] std::string proxy_for(const Url& url, const os::Environment& environment);

}  // namespace dray::kube
