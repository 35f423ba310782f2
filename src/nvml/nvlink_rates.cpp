#include "nvml/nvlink_rates.h"

#include <cmath>

#include "base/lookup.h"
#include "nvml/field_values.h"

namespace dray::nvml {
namespace {

/// The fields for the traffic of one link, or of all.
struct RateFields {
  unsigned link;
  gpu::Field sent;
  gpu::Field received;
  gpu::Field both;
  gpu::Field both_in_bytes;
};

std::vector<RateFields> wanted_rates(const Sampling& sampling) {
  using enum gpu::Field;
  std::vector<RateFields> wanted{{all_links, NvlinkSendRate, NvlinkReceiveRate, NvlinkRate, NvlinkBytesPerSecond}};
  for (unsigned link = 0; link < most_nvlinks; ++link) {
    const RateFields rates{link, part_of(NvlinkSendRate, link), part_of(NvlinkReceiveRate, link),
                           part_of(NvlinkRate, link), part_of(NvlinkBytesPerSecond, link)};
    if (sampling.wants_any(rates.sent, rates.received, rates.both, rates.both_in_bytes)) wanted.push_back(rates);
  }
  return wanted;
}

/// Nothing if the counter is new, is gone, or has been set back.
std::optional<double> increase(const gpu::Readings& earlier, const gpu::Readings& later, gpu::Field field) {
  const double* before = find_in(earlier, field);
  const double* after = find_in(later, field);
  return before && after && *after >= *before ? std::optional(*after - *before) : std::nullopt;
}

}  // namespace

void NvlinkRates::update(const Library& library, const Sampling& sampling, Device device, gpu::Card& card) {
  const std::vector<RateFields> wanted = wanted_rates(sampling);
  std::vector<FieldQuery> queries;
  for (const RateFields& rates : wanted) {
    queries.push_back({rates.sent, field::nvlink_sent, rates.link});
    queries.push_back({rates.received, field::nvlink_received, rates.link});
  }
  const gpu::Readings earlier = std::exchange(counters_, {});
  read_field_values(library, device, queries, counters_);
  const double seconds = std::chrono::duration<double>(card.sampled - counted_).count();
  counted_ = card.sampled;
  if (seconds <= 0) return;

  for (const RateFields& rates : wanted) {
    const auto sent = increase(earlier, counters_, rates.sent);
    const auto received = increase(earlier, counters_, rates.received);
    if (!sent || !received) continue;
    card.readings[rates.sent] = std::trunc(*sent / seconds / 1000);
    card.readings[rates.received] = std::trunc(*received / seconds / 1000);
    card.readings[rates.both] = std::trunc((*sent + *received) / seconds / 1000);
    card.readings[rates.both_in_bytes] = std::trunc((*sent + *received) * 1024 / seconds);
  }
}

}  // namespace dray::nvml
