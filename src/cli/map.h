#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/cluster.h"

namespace dray::cli {

/// The devices of one node or, where they are tied to none, of one pool.
struct MapRow {
  std::string label;
  std::vector<const fleet::DeviceView*> devices;
};

/// A page that needs nothing else.
[[nodiscard]] std::string map_page(const Survey& survey, std::span<const MapRow> rows);

}  // namespace dray::cli
