#pragma once

#include <filesystem>
#include <memory>

namespace dray::test {

/// Serves a PodResources socket on which kubelet shows no container, for as long as the result lives. An agent on a
/// node without a kubelet needs it to carry out a repair. It still learns of pods with claims from the API server.
[[nodiscard]] std::shared_ptr<void> serve_empty_kubelet(const std::filesystem::path& socket);

}  // namespace dray::test
