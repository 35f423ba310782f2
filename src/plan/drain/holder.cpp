#include "plan/drain/holder.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace dray::plan {
namespace {

using api::HoldReason;

/// A drain's state is reported from its first holder, so each group must come before the next.
constexpr std::array report_order{
    // Holds that a flag of the drain lifts.
    HoldReason::NoController, HoldReason::FailsJob, HoldReason::EmptyDir, HoldReason::DaemonSet,
    // Holders that the drain never moves, or cannot see.
    HoldReason::DevicePlugin, HoldReason::DirectAccess, HoldReason::UnknownResource, HoldReason::Tolerates,
    HoldReason::Unreadable,
    // Evictions that are held up.
    HoldReason::Budget, HoldReason::Refused, HoldReason::Stuck, HoldReason::SharedClaim, HoldReason::NotEnforced,
    // Holders that leave in time, and those that may stay.
    HoldReason::Planned, HoldReason::Finishing, HoldReason::Toleration, HoldReason::Evicting, HoldReason::Terminating,
    HoldReason::Releasing, HoldReason::Arriving, HoldReason::Exempt};
static_assert(report_order.size() == api::hold_names.size());

using ConsentFlag = std::pair<std::string_view, bool api::Consent::*>;
constexpr auto consent_flags =
    std::to_array<ConsentFlag>({{"--force", &api::Consent::force},
                                {"--delete-emptydir-data", &api::Consent::delete_empty_dir_data},
                                {"--ignore-daemonsets", &api::Consent::ignore_daemon_sets},
                                {"--ignore-other-holders", &api::Consent::ignore_other_holders}});

}  // namespace

std::string Holder::line() const {
  if (!pod.empty()) return fmt::format("pod {}/{} ({}): {}", ns, pod, holds, message);
  return fmt::format("{}{}: {}", holds, ns.empty() ? "" : " in " + ns, message);
}

std::string Holder::forecast() const {
  if (hold != HoldReason::Evicting) return line() + remark();
  return fmt::format("would {}evict pod {}/{} ({}){}{}", is_plain_eviction() ? "" : "try to ", ns, pod, holds,
                     is_plain_eviction() ? "" : ": " + message, remark());
}

std::string Holder::remark() const {
  const std::string text = cost.text();
  return text.empty() || message.contains(text) ? "" : "; " + text;
}

void sort_for_report(std::vector<Holder>& holders) {
  std::ranges::stable_sort(holders, {},
                           [](const Holder& holder) { return std::ranges::find(report_order, holder.hold); });
}

std::string flags_for(const api::Consent& consent) {
  std::vector<std::string_view> names;
  for (const auto& [name, field] : consent_flags) {
    if (consent.*field) names.push_back(name);
  }
  return join(names, " ");
}

api::Consent either_consent(api::Consent first, const api::Consent& second) {
  for (const auto& [name, field] : consent_flags) first.*field = first.*field || second.*field;
  return first;
}

api::Consent consent_lacking(std::span<const Holder> holders) {
  api::Consent lacking;
  for (const Holder& holder : holders) lacking = either_consent(lacking, holder.lacking);
  return lacking;
}

}  // namespace dray::plan
