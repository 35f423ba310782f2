#include "nvml/clock_events.h"

#include <algorithm>

namespace dray::nvml {
namespace {

constexpr std::size_t most_remembered_samples = 4096;

}  // namespace

void ClockEventCounter::update(Duration window, gpu::Card& card) {
  const std::optional<double> reading = card.reading(gpu::Field::ClockReasons);
  if (!reading) return;
  const Reasons reasons(static_cast<unsigned long long>(*reading));
  // The first sample cannot tell whether a reason is new.
  const Reasons begun = recent_.empty() ? Reasons() : reasons & ~recent_.back().second;
  recent_.emplace_back(card.sampled, reasons);
  while (recent_.front().first + window < card.sampled || recent_.size() > most_remembered_samples) recent_.pop_front();

  for (std::size_t bit = 0; bit < reasons.size(); ++bit) {
    if (begun[bit]) ++totals_[part_of(gpu::Field::ClockEvents, bit)];
    const auto count = std::ranges::count_if(recent_, [&](const auto& sample) { return sample.second[bit]; });
    if (count > 0) card.readings[part_of(gpu::Field::RecentClockEvents, bit)] = static_cast<double>(count);
  }
  card.readings.insert(totals_.begin(), totals_.end());
}

}  // namespace dray::nvml
