#include "controller/overlay_churn.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::controller {
namespace {

using namespace std::chrono_literals;

constexpr unsigned free_creations = 3;
constexpr Duration longest_delay = 1min;
constexpr Duration forgotten_after = 5min;

bool creates(const api::Write& write) {
  const auto* put = std::get_if<api::Put>(&write);
  return put && api::meta_of(put->object).resource_version.empty();
}

bool removes(const api::Write& write) { return std::holds_alternative<api::Remove>(write); }

}  // namespace

std::optional<Time> OverlayChurn::postponed_until(const api::PoolKey& pool, std::span<const api::Write> writes,
                                                  Time now) const {
  const History* history = find_in(histories_, pool);
  if (!history || history->creations < free_creations || std::ranges::none_of(writes, creates)) return std::nullopt;
  const Duration delay = 4s * (1U << std::min(history->creations - free_creations, 8U));
  const Time due = history->latest + std::min(delay, longest_delay);
  return due > now ? std::optional(due) : std::nullopt;
}

void OverlayChurn::record(const api::PoolKey& pool, std::span<const api::Write> writes, Time now) {
  if (std::ranges::any_of(writes, removes)) {
    histories_.erase(pool);
  } else if (std::ranges::any_of(writes, creates)) {
    History& history = histories_[pool];
    history = {.creations = history.latest + forgotten_after > now ? history.creations + 1 : 1, .latest = now};
  }
}

}  // namespace dray::controller
