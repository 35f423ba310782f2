#include "agent/shared_state.h"

#include <algorithm>

#include "telemetry/log.h"

namespace dray::agent {
namespace {

constexpr telemetry::Gauge source_gauge{"dray_agent_source_up",
                                        "1 while something that the agent reads or writes works."};

}  // namespace

void LatestCards::set(gpu::Vendor vendor, std::vector<gpu::Card> cards) {
  const std::scoped_lock lock(writing_);
  std::ranges::copy_if(*all_.get(), std::back_inserter(cards),
                       [&](const gpu::Card& card) { return card.vendor != vendor; });
  std::ranges::sort(cards, {}, [](const gpu::Card& card) { return std::pair(card.vendor, card.index); });
  all_.set(std::move(cards));
}

void SourceStatus::set(const std::optional<Error>& problem) {
  shared_.metrics.set(source_gauge, {{"source", name_}}, problem ? 0 : 1);
  const std::optional<Fault> fault = problem ? std::optional(problem->fault) : std::nullopt;
  if (fault_ == fault) return;
  fault_ = fault;
  if (problem) {
    log::warn("{}: {}; {}", name_, problem->message, consequence_);
  } else {
    log::info("{}: works again", name_);
  }
}

}  // namespace dray::agent
