#pragma once

// What a command says of a DeviceTaint that it changes, beyond the change itself.

#include <string>

#include "plan/taint/edit.h"

namespace dray::cli {

/// The flags of `dray drain` that give this policy: "--force --wait-for-jobs 6h".
[[nodiscard]] std::string flags_of(const api::EvictionPolicy& policy);

/// Says what the taint keeps of an earlier command, although this request does not ask for it.
void note_what_stays(const api::DeviceTaint& taint, const plan::TaintRequest& request);

/// Warns that a tool such as Argo CD may undo a change to a DeviceTaint which dray did not make.
void warn_if_managed_elsewhere(const api::DeviceTaint& taint);

/// Warns if the taint is in force in a way that no toleration gets past.
void warn_if_tolerations_fail(const api::DeviceTaint& taint);

}  // namespace dray::cli
