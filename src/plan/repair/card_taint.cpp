#include "plan/repair/card_taint.h"

#include "base/lookup.h"
#include "base/text.h"
#include "plan/repair/next_move.h"
#include "plan/taint/edit.h"

namespace dray::plan {
namespace {

// The taint's values. They let a controller tell what to do with the taint of a repair that has been deleted.
constexpr std::string_view untouched = "draining";
constexpr std::string_view unverified = "unverified";
constexpr std::string_view unrepaired = "unrepaired";

api::Meta taint_meta_of(const api::RepairSpec& spec) {
  return api::managed_meta("repair " + spec.card.substr(0, 12), "repair " + selector_of_card(spec).text());
}

/// A drain that the window has interrupted goes on with the time that its jobs have left.
api::EvictionPolicy eviction_for(const api::RepairSpec& spec, const api::RepairStatus& status) {
  api::EvictionPolicy policy = spec.eviction;
  if (status.began && status.since && !policy.wait_for_jobs_from)
    policy.wait_for_jobs = std::max(policy.wait_for_jobs - (*status.since - *status.began), Duration{});
  return policy;
}

}  // namespace

api::DeviceSelector selector_of_card(const api::RepairSpec& spec) { return {.ids = {spec.card}, .node = spec.node}; }

const api::DeviceTaint* stored_taint_of(const fleet::Fleet& fleet, const api::RepairSpec& spec) {
  return find_in(fleet.taints(), taint_meta_of(spec).name);
}

api::DeviceTaint wanted_taint_of(const fleet::Fleet& fleet, const api::Repair& repair, const api::RepairStatus& status,
                                 api::Effect effect, Time now) {
  const api::RepairSpec& spec = repair.spec;
  const api::DeviceTaint* stored = stored_taint_of(fleet, spec);
  api::DeviceTaint taint = stored ? *stored : api::DeviceTaint{.meta = taint_meta_of(spec)};
  const bool is_untouched = status.attempts.empty() && (!stored || stored->spec.taint.value == untouched);
  // Any other step has a time of its own in `status`.
  const bool sets_times = !stored || status.step == api::Step::Drain;
  taint.spec = {
      .selector = selector_of_card(spec),
      .taint = {.key = std::string(api::keys::repair),
                .value = std::string(is_untouched ? untouched : unverified),
                .effect = effect},
      .reason = std::string(truncate(spec.reason.empty() ? "it is being repaired" : spec.reason, longest_reason)),
      .override_limit = spec.override_limit,
      .eviction = sets_times ? eviction_for(spec, status) : stored->spec.eviction};
  if (repair_using(taint) != repair.meta.name) {
    taint.meta.annotations[api::keys::repaired_by] = repair.meta.name;
    record_requester(taint.meta, false, "DeviceRepair/" + repair.meta.name, now);
  }
  return taint;
}

std::optional<api::Write> write_for_taint(const api::DeviceTaint* stored, api::DeviceTaint wanted) {
  if (!stored) return api::Put{std::move(wanted)};
  if (wanted.spec == stored->spec && wanted.meta.annotations == stored->meta.annotations) return std::nullopt;
  return api::MergePatch{*stored, std::move(wanted)};
}

bool is_card_in_doubt(const fleet::Fleet& fleet, const api::DeviceTaint& taint) {
  const api::DeviceSelector& selector = taint.spec.selector;
  if (taint.spec.taint.value != untouched || selector.ids.empty()) return true;
  const api::CardHealth* card = health_of(fleet, {.card = selector.ids.front(), .node = selector.node});
  return !card || needs_action(*card);
}

std::optional<api::Write> plan_taint_after_repair(const fleet::Fleet& fleet, const api::DeviceTaint& taint) {
  const std::string name(repair_using(taint));
  const api::Repair* repair = find_in(fleet.repairs(), name);
  const bool may_go_on = repair ? !repair->status.outcome
                                : fleet.is_forbidden(api::Kind::Repair) ||
                                      fleet.unreadable().contains({api::Kind::Repair, {.name = name}});
  if (name.empty() || may_go_on) return std::nullopt;

  const auto outcome = repair ? repair->status.outcome : api::RepairOutcome::Aborted;
  const bool is_sound = outcome == api::RepairOutcome::Repaired ||
                        (outcome != api::RepairOutcome::NeedsReplacement && !is_card_in_doubt(fleet, taint));
  if (is_sound) return api::Remove{api::Kind::DeviceTaint, taint.meta};

  api::DeviceTaint cordon = taint;
  cordon.meta.annotations.erase(std::string(api::keys::repaired_by));
  cordon.spec.taint.effect = api::Effect::NoSchedule;
  cordon.spec.taint.value = outcome == api::RepairOutcome::NeedsReplacement ? to_be_replaced : unrepaired;
  cordon.spec.eviction = {};
  cordon.spec.reason = truncate(repair ? repair->status.message : "its repair was called off", longest_reason);
  return write_for_taint(&taint, std::move(cordon));
}

}  // namespace dray::plan
