#pragma once

#include "base/result.h"
#include "cli/input/global_flags.h"
#include "cli/write_options.h"
#include "fleet/target.h"
#include "plan/taint/edit.h"

namespace dray::cli {

struct RemoveTaint {
  fleet::Query query;
  plan::TaintRemoval removal;
  WriteOptions write;
  /// Report the devices as "uncordoned" and not as "untainted".
  bool is_uncordon = false;
  /// Call off the planned taints, and leave those that have started.
  bool only_plans = false;
};

/// Deletes the matching DeviceTaints of the target, waits until they have no effect, and names the taints that remain.
[[nodiscard]] Result<> remove_taint(const GlobalFlags& global, const RemoveTaint& command);

}  // namespace dray::cli
