#pragma once

// Removing DeviceTaints, and seeing to it that nothing is left of what has been removed.

#include <string>
#include <vector>

#include "cli/await.h"

namespace dray::cli {

/// "DeviceTaint/x (KEY:EFFECT, by USER: REASON)"
[[nodiscard]] std::string summary_of(const api::DeviceTaint& taint);

/// Removes an object from the cluster, unless this is a dry run, and from the survey. Says so, calling it `summary`.
[[nodiscard]] Result<> remove(const Cluster& cluster, Survey& survey, const plan::Remove& write,
                              std::string_view summary, DryRun dry_run);

/// The same, and names the pods that are spared.
[[nodiscard]] Result<> remove_taints(const Cluster& cluster, Survey& survey,
                                     const std::vector<api::DeviceTaint>& taints, DryRun dry_run);

/// Returns the fleet once no rule, overlay or fence is left of DeviceTaints and patches that are gone. `insist` does
/// not leave that to a controller.
[[nodiscard]] Result<Survey> await_tidy(const Cluster& cluster, bool insist, const Deadline& deadline);

}  // namespace dray::cli
