#pragma once

#include <optional>
#include <string_view>

#include "api/kind.h"

namespace dray::api {

/// The kind that an apiVersion and a kind's name, which `kind_named` does not know, are a slip for. Nothing if they may
/// be some other kind, such as another project's Job or one that a later Kubernetes adds.
[[nodiscard]] std::optional<Kind> kind_mistyped_as(std::string_view api_version, std::string_view name);

}  // namespace dray::api
