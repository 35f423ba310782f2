#include "agent/health/node_warnings.h"

#include "base/text.h"
#include "gpu/warnings.h"

namespace dray::agent {
namespace {

/// Each warning is logged and is in the HealthReport, so a kernel log that names ever new slots or errors is cut off.
constexpr std::size_t most_warnings_of_a_kind = 32;

}  // namespace

void NodeWarnings::note(const gpu::LoggedFault& logged, Time now) {
  if (logged.event && logged.event->error.scheme == gpu::ErrorScheme::Sxid) {
    std::erase_if(switch_errors_, [&](const auto& entry) { return entry.second + gpu::error_warning_period <= now; });
    if (switch_errors_.size() < most_warnings_of_a_kind || switch_errors_.contains(logged.event->error))
      switch_errors_[logged.event->error] = now;
  } else if (!logged.event || logged.event->severity == gpu::Severity::Fatal) {
    if (dead_slots_.size() < most_warnings_of_a_kind) dead_slots_.try_emplace(logged.slot, logged.text());
  }
}

void NodeWarnings::set_counts(std::size_t known, std::size_t listed, std::size_t labelled) {
  shortfall_.reset();
  if (known >= std::max(listed, labelled)) return;
  shortfall_ = {"missing-gpus", fmt::format("{} {}, but only {} ever answered",
                                            listed >= labelled ? "The driver lists" : "The node's labels count",
                                            counted(std::max(listed, labelled), "GPU"), known)};
}

std::vector<api::HealthWarning> NodeWarnings::all(Time now) const {
  std::vector<api::HealthWarning> warnings;
  if (shortfall_) warnings.push_back(*shortfall_);
  for (const auto& [slot, text] : dead_slots_) {
    // The slot is without the leading zeros of its domain.
    const std::string address = std::string(4 - std::min<std::size_t>(slot.find(':'), 4), '0') + printable(slot);
    warnings.push_back({"dead-gpu", fmt::format("The kernel reports {} at {}, where no GPU answers", text, address)});
  }
  for (const auto& [error, time] : switch_errors_) {
    if (now < time + gpu::error_warning_period) warnings.push_back({error.code(), error.text()});
  }
  return warnings;
}

}  // namespace dray::agent
