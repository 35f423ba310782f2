#include "plan/patch.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/await.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/selection.h"
#include "cli/tidy.h"
#include "fleet/patching.h"
#include "plan/impact.h"

namespace dray::cli {
namespace {

using Amendments = std::vector<plan::Amendment>;

constexpr int most_attempts = 5;

/// Plans each amendment, applies it to the survey, and adds its impact.
Result<Amendments> plan_all(Survey& survey, const fleet::Resolution& target, const plan::PatchWish& wish,
                            std::vector<plan::Impact>& impacts) {
  plan::Review review(survey.fleet, survey.provenance, {}, survey.time());
  Amendments amendments;
  for (const api::DeviceSelector& selector : target.selectors) {
    const auto& amendment = amendments.emplace_back(
        DRAY_TRY(plan::plan_amendment(survey.fleet, selector, target.devices, wish, kube::now())));
    impacts.push_back(DRAY_TRY(review.assess(amendment.patch)));
    if (amendment.patch.spec.empty()) survey.fleet.apply({impacts.back().id});
  }
  return amendments;
}

/// Pods go only where a taint follows the patched values.
void print_impact(const plan::Impact& impact, bool rehearsal) {
  constexpr std::array<std::string_view, 4> fates{"keep running", "be evicted", "have to leave, but is held",
                                                  "be deleted"};
  for (const std::string& danger : impact.dangers) warn(danger);
  for (const std::string& warning : impact.warnings) warn(warning);
  for (const plan::UnmetClaim& claim : impact.unmet) warn(fmt::format("{}: {}", claim.id.text(), claim.reason));
  for (const auto& [ref, pod] : impact.pods) {
    if (!rehearsal && pod.fate == plan::Fate::Stays) continue;
    say(fmt::format("pod {} on {} {} {}{}{}", ref.text(), pod.device.short_text(), rehearsal ? "would" : "will",
                    fates.at(std::to_underlying(pod.fate)), pod.note.empty() ? "" : ": ", pod.note));
  }
}

/// NAME- undoes an entry of the target's own patch. Where the name is still there afterwards, say what else to do.
Result<> check_undone(const Survey& after, const fleet::Resolution& target, const plan::PatchWish& wish) {
  for (const fleet::Device& before : target.devices) {
    const fleet::Device* device = after.fleet.pools().at(before.key.pool).find(before.key.name);
    for (const std::string& name : wish.unset) {
      const auto* edit =
          device->patching ? find_by(device->patching->edits, name, &fleet::Patching::Edit::name) : nullptr;
      if (edit)
        return fail(Fault::Rejected,
                    "nothing was removed: {} comes from ResourceSlicePatch/{}, which is not this target's own", name,
                    edit->patch);
      if (device->published && fleet::find_entry(device->published->attributes, device->key.pool.driver, name)) {
        return fail(Fault::Rejected,
                    "nothing was removed: {0} is the driver's own, not a patch's; to hide it, use --hide {0}", name);
      }
    }
  }
  return {};
}

/// Refuses a patch that would not be applied.
Result<> check_effect(const Survey& after, const api::Patch& patch) {
  const plan::PatchEffect effect = plan::effect_of(after.fleet, patch.meta.name);
  if (!effect.too_large.empty()) {
    return fail(Fault::Rejected, "{} would have more than {} attributes and capacities; --hide some first",
                name_of(fleet::copies_of(effect.too_large)), api::most_device_entries);
  }
  if (effect.devices.empty()) {
    return fail(Fault::NotFound, "no published device passes the filters (see: dray get){}",
                effect.failures.empty() ? "" : "; they fail on " + effect.failures.front());
  }
  return {};
}

Result<> check_all(const Survey& after, const fleet::Resolution& target, const plan::PatchWish& wish,
                   const Amendments& amendments) {
  if (wish.set.empty() && wish.hide.empty()) {
    const bool changes =
        std::ranges::any_of(amendments, [](const plan::Amendment& each) { return each.write.has_value(); });
    return changes ? Result<>{} : check_undone(after, target, wish);
  }
  for (const plan::Amendment& amendment : amendments) DRAY_TRY(check_effect(after, amendment.patch));
  return {};
}

Result<> perform_all(const Cluster& cluster, const Amendments& amendments, DryRun dry_run) {
  for (const plan::Amendment& amendment : amendments) {
    if (amendment.write) DRAY_TRY(cluster.perform(*amendment.write, dry_run));
  }
  return {};
}

void report(const Survey& after, const plan::Amendment& amendment, bool rehearsal) {
  const std::string name = "ResourceSlicePatch/" + amendment.patch.meta.name;
  const auto devices = fleet::copies_of(plan::effect_of(after.fleet, amendment.patch.meta.name).devices);
  if (rehearsal && amendment.write) {
    say(fmt::format("would {}{} (dry run)", plan::describe(*amendment.write),
                    devices.empty() ? "" : ", on " + name_of(devices)));
  } else if (amendment.patch.spec.empty()) {
    say(amendment.write ? "removed " + name : "nothing to remove: the target has no such patch");
  } else {
    say(fmt::format("{} {}patched by {}", name_of(devices), amendment.write ? "" : "already ", name));
  }
}

Result<> await_all(const Cluster& cluster, const Amendments& amendments, const Deadline& deadline) {
  std::vector<std::string> names;
  for (const plan::Amendment& amendment : amendments) {
    if (!amendment.patch.spec.empty()) names.push_back(amendment.patch.meta.name);
  }
  if (names.size() < amendments.size()) DRAY_TRY(await_tidy(cluster, false, deadline));
  if (names.empty()) return {};
  DRAY_TRY(await_enforced<api::Patch>(cluster, names, deadline));
  return {};
}

}  // namespace

Result<> patch(const Options& options) {
  DRAY_TRY(fleet::check(options.query));
  const Deadline deadline(options.timeout);
  const Cluster cluster = DRAY_TRY(Cluster::connect(options));
  DRAY_TRY(cluster.client().version_of(api::Kind::Patch));
  plan::PatchWish wish = options.patch;
  wish.user = cluster.user();
  const bool rehearsal = options.dry_run != DryRun::None;

  for (int attempt = 1;; ++attempt) {
    Survey known = DRAY_TRY(cluster.survey(all_kinds));
    DRAY_TRY(known.require(api::Kind::Patch));
    const fleet::Resolution target = DRAY_TRY(resolve(known, options.query));
    if (target.selectors.empty()) return fail(Fault::NotFound, "no device passes the filters (see: dray get)");
    std::vector<plan::Impact> impacts;
    const Amendments amendments = DRAY_TRY(plan_all(known, target, wish, impacts));
    DRAY_TRY(check_all(known, target, wish, amendments));
    const Result<> written = perform_all(cluster, amendments, options.dry_run);
    // A conflict usually means only that the controller has just updated a status.
    if (failed_with(written, Fault::Conflict) && attempt < most_attempts) continue;
    DRAY_TRY(written);
    for (const plan::Impact& impact : impacts) print_impact(impact, rehearsal);
    if (!rehearsal) DRAY_TRY(await_all(cluster, amendments, deadline));
    for (const plan::Amendment& amendment : amendments) report(known, amendment, rehearsal);
    return {};
  }
}

}  // namespace dray::cli
