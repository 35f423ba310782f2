#pragma once

// The current values of Prometheus metrics, from an exporter's page or from a query.

#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "base/result.h"

namespace dray::api {

struct Series {
  std::string name;
  Labels labels;
  double value = 0;
  bool operator==(const Series&) const = default;
};

/// Reads Prometheus' text format. An error names the line.
[[nodiscard]] Result<std::vector<Series>> parse_metrics_page(std::string_view text);

/// Reads Prometheus' answer to an instant query. Fails with Prometheus' own words if the query has failed.
[[nodiscard]] Result<std::vector<Series>> parse_query_answer(std::string_view text);

}  // namespace dray::api
