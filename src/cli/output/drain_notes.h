#pragma once

// What the drains of cards and of nodes both say of their starts and deadlines.

#include <span>
#include <string>
#include <string_view>

#include "plan/drain/holder.h"

namespace dray::cli {

inline constexpr std::string_view planned_drain_heading = "If today's pods are still there then:";

/// Warns of the jobs that may finish, but that the drain could not evict if they did not.
void warn_of_consent_at_deadline(std::span<const plan::Holder> holders);
/// Warns of the pods that a planned drain could not move.
void warn_of_consent_at_start(std::span<const plan::Holder> holders);

}  // namespace dray::cli
