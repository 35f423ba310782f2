#pragma once

#include <string>
#include <string_view>

#include "api/core.h"
#include "api/dra.h"

namespace dray::plan {

/// An event on a node, about one of its pools.
[[nodiscard]] api::Event pool_event(const api::Node& node, std::string reason, const api::PoolKey& pool,
                                    std::string_view message, Time now);

}  // namespace dray::plan
