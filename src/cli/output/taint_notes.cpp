#include "cli/output/taint_notes.h"

#include <vector>

#include "base/text.h"
#include "cli/output/console.h"
#include "plan/drain/holder.h"

namespace dray::cli {

std::string flags_of(const api::EvictionPolicy& policy) {
  std::vector<std::string> flags{plan::flags_for(policy.consent), policy.evict_tolerating ? "--evict-tolerating" : ""};
  if (policy.wait_for_jobs > Duration{}) flags.push_back("--wait-for-jobs " + format_duration(policy.wait_for_jobs));
  if (policy.ignore_budgets_after)
    flags.push_back("--ignore-budgets-after " + format_duration(*policy.ignore_budgets_after));
  std::erase(flags, "");
  return join(flags, " ");
}

void note_what_stays(const api::DeviceTaint& taint, const plan::TaintRequest& request) {
  if (request.expires_at && request.expires_at != taint.spec.expires_at)
    warn("--expires-in cannot shorten a taint that is already there; remove that first");
  const std::string flags = flags_of(taint.spec.eviction);
  if (request.eviction && flags != flags_of(request.eviction->applied_to({})))
    print_note_once("note: with what it keeps of the earlier command, the drain has: " + flags);
}

void warn_if_managed_elsewhere(const api::DeviceTaint& taint) {
  if (taint.meta.made_by_dray()) return;
  warn(
      fmt::format("DeviceTaint/{} was applied from a manifest; if that is kept in Git, make this change there too, or "
                  "the next sync undoes it",
                  taint.meta.name));
}

void warn_if_tolerations_fail(const api::DeviceTaint& taint) {
  if (!taint.status.ignores_tolerations || taint.spec.overrides_tolerations()) return;
  warn(
      "no toleration will let a pod get these devices: dray cannot taint them here, so it withholds them from all "
      "pods");
}

}  // namespace dray::cli
