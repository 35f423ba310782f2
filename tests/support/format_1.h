#pragma once

// The state that release 0.1.0 has stored. tests/data/format-1/README.md says how it was made.

#include <string>
#include <string_view>

#include "api/encoding/json.h"
#include "os/files.h"
#include "support/testing.h"

namespace dray::test::format_1 {

inline constexpr const char* cluster_with_overlays = "cluster-with-overlays.json";
inline constexpr const char* cluster_with_rules = "cluster-with-rules.json";

/// The DeviceTaints on n1/gpu-3, n1/gpu-0 and n2/gpu-0, which both clusters have.
inline constexpr const char* cordon = "cordon-gpu-f4c7290d-62c6ed573d91";
inline constexpr const char* drain = "cordon-gpu-20f3c1a8-875772b5bbae";
inline constexpr const char* expiring_cordon = "cordon-gpu-3be8d6f1-aa24def06fde";

[[nodiscard]] inline std::string path(std::string_view file) {
  return DRAY_SOURCE_DIR "/tests/data/format-1/" + std::string(file);
}

[[nodiscard]] inline std::string content(std::string_view file) { return must(os::read_file(path(file))); }

/// The objects of one of the clusters, as its API server returned them.
[[nodiscard]] inline json::array objects(std::string_view cluster) {
  return must(api::parse_json(content(cluster))).at("items").as_array();
}

}  // namespace dray::test::format_1
