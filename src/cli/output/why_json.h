#pragma once

// The JSON of `dray why`. Its fields are a public interface.

#include <boost/json/fwd.hpp>

#include "explain/why/overview.h"

namespace dray::cli {

[[nodiscard]] boost::json::object explanation_json(const explain::Explanation& explanation);
[[nodiscard]] boost::json::object explanation_json(const explain::WorkloadExplanation& workload);
[[nodiscard]] boost::json::object explanation_json(const explain::Overview& overview);

}  // namespace dray::cli
