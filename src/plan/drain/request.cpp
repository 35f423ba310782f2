#include "plan/drain/request.h"

namespace dray::plan {

api::Consent ConsentRequest::applied_to(const api::Consent& earlier) const {
  return {.force = force.value_or(earlier.force),
          .delete_empty_dir_data = delete_empty_dir_data.value_or(earlier.delete_empty_dir_data),
          .ignore_daemon_sets = ignore_daemon_sets.value_or(earlier.ignore_daemon_sets),
          .ignore_other_holders = ignore_other_holders.value_or(earlier.ignore_other_holders)};
}

api::EvictionPolicy EvictionRequest::applied_to(api::EvictionPolicy earlier, std::optional<Time> count_from) const {
  api::EvictionPolicy policy = earlier;
  const bool has_deadline = earlier.wait_for_jobs > Duration{} || earlier.ignore_budgets_after;
  policy.consent = consent.applied_to(has_deadline ? earlier.consent : api::Consent{});
  policy.evict_tolerating = evict_tolerating.value_or(earlier.evict_tolerating);
  if (wait_for_jobs && *wait_for_jobs != earlier.wait_for_jobs) {
    policy.wait_for_jobs = *wait_for_jobs;
    policy.wait_for_jobs_from = wait_for_jobs > Duration{} ? count_from : std::nullopt;
  }
  if (keeps_to_budgets || (ignore_budgets_after && ignore_budgets_after != earlier.ignore_budgets_after)) {
    policy.ignore_budgets_after = ignore_budgets_after;
    policy.ignore_budgets_from = ignore_budgets_after > Duration{} ? count_from : std::nullopt;
  }
  return policy;
}

}  // namespace dray::plan
