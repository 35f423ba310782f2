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
#include "fleet/users.h"
#include "kube/write.h"
#include "plan/verdict.h"

namespace dray::cli {
namespace {

using Amendments = std::vector<plan::Amendment>;

constexpr int most_attempts = 5;

std::vector<fleet::Device> copies_of(const std::vector<const fleet::Device*>& devices) {
  std::vector<fleet::Device> copies;
  std::ranges::transform(devices, std::back_inserter(copies), [](const fleet::Device* device) { return *device; });
  return copies;
}

/// Plans each amendment, and applies it to the survey.
Result<Amendments> plan_all(Survey& survey, const fleet::Resolution& target, const plan::PatchWish& wish) {
  Amendments amendments;
  for (const api::DeviceSelector& selector : target.selectors) {
    const auto& amendment = amendments.emplace_back(
        DRAY_TRY(plan::plan_amendment(survey.fleet, selector, target.devices, wish, kube::now())));
    const api::Object patch = amendment.patch;
    survey.fleet.apply({amendment.patch.spec.empty() ? api::Update(api::id_of(patch)) : api::Update(patch)});
  }
  return amendments;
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

/// Warns of what a patch would fail to do, and refuses one that would do nothing.
Result<> check_effect(const Survey& after, const api::Patch& patch) {
  const plan::PatchEffect effect = plan::effect_of(after.fleet, patch.meta.name);
  if (!effect.failures.empty()) warn(plan::selector_verdict(effect.failures.size(), effect.failures.front()).message);
  for (const api::Conflict& conflict : effect.conflicts) {
    warn(fmt::format("{} loses to ResourceSlicePatch/{} on {}; see --priority", conflict.name, conflict.winner,
                     counted(conflict.devices, "device")));
  }
  if (!effect.too_large.empty()) {
    return fail(Fault::Rejected, "{} would have more than {} attributes and capacities; --hide some first",
                name_of(copies_of(effect.too_large)), api::most_device_entries);
  }
  if (effect.devices.empty()) return fail(Fault::NotFound, "no published device passes the filters (see: dray get)");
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
    if (!amendment.write || dry_run == DryRun::Client) continue;
    DRAY_TRY(kube::perform(cluster.client(), *amendment.write, {.rehearse = dry_run == DryRun::Server}));
  }
  return {};
}

void report(const Survey& after, const plan::Amendment& amendment, bool rehearsal) {
  const std::string name = "ResourceSlicePatch/" + amendment.patch.meta.name;
  const auto devices = copies_of(plan::effect_of(after.fleet, amendment.patch.meta.name).devices);
  if (rehearsal && amendment.write) {
    say(fmt::format("would {}{} (dry run)", plan::describe(*amendment.write),
                    devices.empty() ? "" : ", on " + name_of(devices)));
    for (const fleet::Device& device : devices) {
      for (const fleet::User& user : fleet::users_of(after.fleet, device.key))
        say(fmt::format("{} on {} would keep running", name_of(user), device.key.short_text()));
    }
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
    Survey known = DRAY_TRY(cluster.survey());
    DRAY_TRY(known.require(api::Kind::Patch));
    const fleet::Resolution target = DRAY_TRY(resolve(known, options.query));
    if (target.selectors.empty()) return fail(Fault::NotFound, "no device passes the filters (see: dray get)");
    const Amendments amendments = DRAY_TRY(plan_all(known, target, wish));
    DRAY_TRY(check_all(known, target, wish, amendments));
    const Result<> written = perform_all(cluster, amendments, options.dry_run);
    // A conflict usually means only that the controller has just updated a status.
    if (failed_with(written, Fault::Conflict) && attempt < most_attempts) continue;
    DRAY_TRY(written);
    if (!rehearsal) DRAY_TRY(await_all(cluster, amendments, deadline));
    for (const plan::Amendment& amendment : amendments) report(known, amendment, rehearsal);
    return {};
  }
}

}  // namespace dray::cli
