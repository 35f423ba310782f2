#pragma once

#include "api/encoding/field.h"
#include "api/files/reader.h"
#include "api/kind.h"

namespace dray::api {

inline constexpr std::int64_t dump_format = 1;

/// The part of a listed object that is safe to pass around: no environment, arguments, images, volume sources,
/// others' annotations or drivers' opaque configuration, but for the few entries that tie a pod to a GPU, a gang or a
/// PersistentVolumeClaim.
[[nodiscard]] json::value without_secrets(Kind kind, std::string_view version, const Field& root);

/// A List that kubectl and jq can read too, with the provenance under "dray".
[[nodiscard]] json::value make_dump(json::array items, const Provenance& provenance);

}  // namespace dray::api
