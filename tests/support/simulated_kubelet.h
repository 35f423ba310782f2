#pragma once

#include <stop_token>
#include <string_view>

#include "kube/config.h"

namespace dray::test {

/// A pod with this label never finishes terminating.
inline constexpr std::string_view stuck_label = "test.dray.dev/stuck";

/// Does for pods with claims what a kubelet would report, without running anything: a bound pod becomes Running and
/// Ready, and a terminating one goes away a moment later.
void simulate_kubelet(const kube::Config& config, const std::stop_token& stop);

}  // namespace dray::test
