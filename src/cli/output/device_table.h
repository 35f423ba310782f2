#pragma once

// The table of `dray get`.

#include <optional>

#include "cli/input/snapshot.h"
#include "cli/output/fitted_table.h"
#include "cli/output/format.h"
#include "fleet/hardware_id.h"
#include "fleet/view.h"

namespace dray::cli {

inline constexpr std::size_t state_column = 4;

[[nodiscard]] FittedTable device_table(ListStyle style);

/// For a watch: keeps room for any state and for a user's name, so that later rows line up with the first.
void reserve_for_changes(FittedTable& table);

/// Makes the row of each device. The snapshot must outlive it.
class DeviceRows {
 public:
  /// Ages are counted up to `now`.
  DeviceRows(const Snapshot& snapshot, ListStyle style, Time now);

  [[nodiscard]] Row operator()(const fleet::DeviceView& view) const;

 private:
  [[nodiscard]] std::string users_cell(const fleet::DeviceView& view) const;
  void add_wide_cells(Row& row, const fleet::DeviceView& view) const;

  const Snapshot& snapshot_;
  bool is_wide_;
  Time now_;
  /// Set if the table is fitted to a terminal.
  std::optional<fleet::ShortIds> short_ids_;
};

}  // namespace dray::cli
