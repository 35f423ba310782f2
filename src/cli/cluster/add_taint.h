#pragma once

#include <cstdint>

#include "base/result.h"
#include "cli/input/global_flags.h"
#include "cli/write_options.h"
#include "fleet/target.h"
#include "plan/taint/edit.h"

namespace dray::cli {

/// What the user wants from a taint, which decides how long the command waits and what it reports.
enum class TaintPurpose : std::uint8_t {
  Cordon,
  /// Refuses to evict without the consent that is needed, and waits until the devices are released.
  Drain,
  /// A taint of the user's own, from `dray taint`.
  Custom,
};

struct AddTaint {
  TaintPurpose purpose = TaintPurpose::Custom;
  fleet::Query query;
  plan::TaintRequest request;
  WriteOptions write;
  /// Make one DeviceTaint that has the query's node labels, instead of one for each node that has them now.
  bool follows_labels = false;
};

/// Creates or changes a DeviceTaint for each target, and waits until the controller has put it in force, or has
/// seen that it is planned.
[[nodiscard]] Result<> add_taint(const GlobalFlags& global, const AddTaint& command);

}  // namespace dray::cli
