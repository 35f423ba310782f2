#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/input/snapshot.h"
#include "fleet/view.h"

namespace dray::cli {

/// The devices of one node or, for devices that are on no node, of one pool.
struct MapRow {
  std::string label;
  std::vector<const fleet::DeviceView*> devices;
};

/// A self-contained HTML page, which loads nothing from elsewhere.
[[nodiscard]] std::string map_page(const Snapshot& snapshot, std::span<const MapRow> rows);

/// Any other state matters more than that a GPU is idle.
[[nodiscard]] inline bool is_drawn_as_idle(const fleet::DeviceView& view) {
  return view.state == fleet::State::InUse && view.activity.idle_since;
}

}  // namespace dray::cli
