#pragma once

#include <string>
#include <vector>

#include "explain/top/card_usage.h"
#include "kube/url.h"

namespace dray::cli {

/// The value of --prometheus.
[[nodiscard]] Result<kube::Url> parse_prometheus_url(const std::string& text);

/// All the cards that a Prometheus has current series of. It is sent the URL's user and password, or else the token in
/// DRAY_PROMETHEUS_TOKEN, and never the kubeconfig's credentials.
[[nodiscard]] Result<std::vector<explain::CardUsage>> ask_prometheus(const kube::Url& url, Duration timeout);

}  // namespace dray::cli
