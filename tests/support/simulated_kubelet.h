#pragma once

#include <stop_token>
#include <string_view>

#include "kube/config.h"

namespace dray::test {

/// A pod with this label never finishes terminating.
inline constexpr std::string_view stuck_label = "test.dray.dev/stuck";

/// A pod with this label runs, and never becomes ready.
inline constexpr std::string_view broken_label = "test.dray.dev/broken";

/// The node that is left to a real kubelet.
inline constexpr const char* real_node = "real";

/// Does for pods what a kubelet would report, without running anything: a bound pod becomes Running and
/// Ready, and a terminating one goes away a moment later.
void simulate_kubelet(const kube::Config& config, const std::stop_token& stop);

}  // namespace dray::test
