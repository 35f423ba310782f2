#pragma once

#include "api/file_reader.h"
#include "api/json.h"
#include "api/kind.h"

namespace dray::api {

inline constexpr std::int64_t dump_format = 1;

/// The part of a listed object that is safe to pass around: no environment, arguments, images, volume sources,
/// annotations other than dray's, or drivers' opaque configuration.
[[nodiscard]] json::value without_secrets(Kind kind, std::string_view version, const json::value& object);

/// A List that kubectl and jq can read too, with the provenance under "dray".
[[nodiscard]] json::value make_dump(json::array items, const Provenance& provenance);

}  // namespace dray::api
