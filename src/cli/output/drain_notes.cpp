#include "cli/output/drain_notes.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "cli/output/console.h"

namespace dray::cli {
namespace {

bool lacks_a_flag(const plan::Holder& holder) { return holder.lacking != api::Consent{}; }

}  // namespace

void warn_of_consent_at_deadline(std::span<const plan::Holder> holders) {
  std::vector<plan::Holder> jobs;
  std::ranges::copy_if(holders, std::back_inserter(jobs), [](const plan::Holder& holder) {
    return holder.hold == api::HoldReason::Finishing && lacks_a_flag(holder);
  });
  if (jobs.empty()) return;
  warn(fmt::format("{} will NOT be evicted at the deadline, unless you repeat the command with: {}",
                   counted(jobs.size(), "pod"), plan::flags_lacking(jobs)));
}

void warn_of_consent_at_start(std::span<const plan::Holder> holders) {
  const auto count = static_cast<std::size_t>(std::ranges::count_if(holders, lacks_a_flag));
  if (count == 0) return;
  warn(fmt::format("{} named above would hold up the drain, unless you repeat the command with: {}",
                   counted(count, "pod"), plan::flags_lacking(holders)));
}

}  // namespace dray::cli
