#pragma once

// For tests that give the real scheduler many objects, without a kubectl process for each.

#include <string>
#include <string_view>

#include "api/object.h"
#include "kube/client.h"

namespace dray::test {

[[nodiscard]] std::string as_json(std::string_view yaml);

/// Creates an object, in namespace ml if its kind has namespaces.
void create(kube::Client& client, api::Kind kind, std::string_view yaml);

/// The pod of namespace ml, once the scheduler has placed it or said why not.
[[nodiscard]] api::Pod await_scheduling(kube::Client& client, const std::string& name);

}  // namespace dray::test
