#include "agent/health/amd_backlog.h"

#include "gpu/amdgpu_error.h"

namespace dray::agent {
namespace {

/// A kernel log that names ever new addresses is cut off.
constexpr std::size_t most_backlog_cards = 256;

bool reports(const gpu::LoggedFault& logged, gpu::AmdgpuError error) {
  return logged.event && logged.event->error == code_of(error);
}

bool lasts_until_a_reset(const gpu::LoggedFault& logged) {
  return reports(logged, gpu::AmdgpuError::ResetFailed) || reports(logged, gpu::AmdgpuError::OffTheBus);
}

/// Uncorrectable errors are left to the card's counters, since a boot may log those of the last boot once more.
bool lasts(const gpu::LoggedFault& logged) {
  return lasts_until_a_reset(logged) || reports(logged, gpu::AmdgpuError::TooManyBadPages) ||
         reports(logged, gpu::AmdgpuError::Overheated);
}

}  // namespace

void AmdBacklog::note(const gpu::LoggedFault& logged) {
  if (!logged.event || !lasts(logged)) return;
  if (by_card_.size() >= most_backlog_cards && !by_card_.contains(logged.card)) return;
  std::vector<gpu::LoggedFault>& errors = by_card_[logged.card];
  std::erase_if(errors, [error = logged.event->error](const gpu::LoggedFault& earlier) {
    return earlier.event && earlier.event->error == error;
  });
  errors.push_back(logged);
}

void AmdBacklog::note_successful_reset(const std::string& card) {
  if (const auto errors = by_card_.find(card); errors != by_card_.end())
    std::erase_if(errors->second, lasts_until_a_reset);
}

std::vector<gpu::LoggedFault> AmdBacklog::take(const std::string& card) {
  auto errors = by_card_.extract(card);
  return errors ? std::move(errors.mapped()) : std::vector<gpu::LoggedFault>{};
}

}  // namespace dray::agent
