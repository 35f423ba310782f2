// uncordon, taint KEY- and cleanup: they remove DeviceTaints, and see to it that nothing of them is left.

#include <algorithm>

#include "base/text.h"
#include "cli/await.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/selection.h"
#include "kube/read.h"
#include "kube/write.h"
#include "plan/leftovers.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;

/// How long a controller gets to tidy up before the command line does.
constexpr Duration head_start = 1s;

std::string summary_of(const api::DeviceTaint& taint) {
  const std::string_view user = taint.meta.annotation(api::keys::requested_by);
  return fmt::format("DeviceTaint/{} ({}{}{}{}{})", taint.meta.name, taint.spec.taint.text(),
                     user.empty() ? "" : ", by ", user, taint.spec.reason.empty() ? "" : ": ", taint.spec.reason);
}

/// In a dry run, removes them only from the survey.
Result<> remove_taints(const Cluster& cluster, Survey& survey, const std::vector<api::DeviceTaint>& taints,
                       DryRun dry_run) {
  for (const api::DeviceTaint& taint : taints) {
    const plan::Write write = plan::Remove{api::Kind::DeviceTaint, taint.meta};
    if (dry_run != DryRun::Client)
      DRAY_TRY(kube::perform(cluster.client(), write, {.rehearse = dry_run == DryRun::Server}));
    say(dry_run == DryRun::None ? "removed " + summary_of(taint) : "would remove " + summary_of(taint) + " (dry run)");
    for (const api::Occupant& occupant : taint.status.pods) {
      const bool spared = occupant.hold < api::Hold::Terminating && occupant.hold != api::Hold::Stuck;
      if (spared)
        say(fmt::format("{} {} on {}", occupant.text(), dry_run == DryRun::None ? "stays" : "would stay",
                        occupant.device.short_text()));
    }
    survey.fleet.apply({plan::subject_of(write)});
  }
  return {};
}

Result<> perform_all(const Cluster& cluster, const std::vector<plan::Write>& writes) {
  for (const plan::Write& write : writes) {
    const Result<> result = kube::perform(cluster.client(), write);
    // A controller got there first, so the rest is out of date too.
    if (failed_with(result, Fault::Conflict) || failed_with(result, Fault::NotFound)) break;
    DRAY_TRY(result);
  }
  return {};
}

/// Returns the fleet once no rule, overlay or fence is left of DeviceTaints that are gone. `insist` does not leave that
/// to a controller.
Result<Survey> await_tidy(const Cluster& cluster, bool insist, const Deadline& deadline) {
  const Deadline since_removal(std::nullopt);
  for (;;) {
    Survey now = DRAY_TRY(cluster.survey(inventory_kinds));
    // Taints last: the rule of one that was made just now must not look abandoned.
    DRAY_TRY(cluster.refresh_taints(now));
    const plan::Leftovers leftovers = plan::find_leftovers(now.fleet);
    if (leftovers.empty()) return now;

    if (insist || (since_removal.elapsed() > head_start && cluster.lacks_controller())) {
      DRAY_TRY(perform_all(cluster, leftovers.writes));
      if (leftovers.writes.empty() && since_removal.elapsed() > 4 * head_start) {
        return fail(Fault::Unavailable,
                    "the devices are still withheld: other DeviceTaints share the overlay of pool {}, which only a "
                    "controller can rewrite; start one with: dray controller",
                    leftovers.shared_overlays.front().text());
      }
    }
    DRAY_TRY(deadline.wait(leftovers.writes.empty()
                               ? "the controller to rewrite an overlay; check its log"
                               : "the controller to " + plan::describe(leftovers.writes.front()) + "; check its log"));
  }
}

/// Names the taints, whoever set them, that still keep pods off these devices. Returns whether there are any.
bool report_remaining(const Survey& survey, const fleet::Resolution& target, bool rehearsal) {
  std::map<std::string, std::vector<fleet::Device>> devices_by_taint;
  for (const api::DeviceSelector& selector : target.selectors) {
    for (const fleet::Device& device : fleet::devices_in(fleet::select(selector, survey.fleet))) {
      for (const fleet::AppliedTaint& applied : survey.view_of(device).taints) {
        const bool is_rule = applied.source.kind == api::Kind::Rule;
        const bool would_go =
            rehearsal && is_rule && !survey.fleet.rules().at(applied.source.ref.name).made_for().empty();
        if (applied.taint.effect == api::Effect::None || would_go) continue;
        const std::string taint = applied.request ? summary_of(*applied.request)
                                                  : fmt::format("{} ({})", applied.source.text(), applied.taint.text());
        devices_by_taint[taint].push_back(device);
      }
    }
  }
  for (const auto& [taint, devices] : devices_by_taint)
    say(fmt::format("{} still tainted by {}", name_of(devices), taint));
  return !devices_by_taint.empty();
}

/// A taint with this key that covers more than the target cannot be lifted from the target alone.
Result<> check_not_covered(const Survey& survey, const fleet::Resolution& target, const plan::Removal& removal) {
  for (const fleet::Device& device : target.devices) {
    if (!survey.fleet.pools().contains(device.key.pool)) continue;
    for (const fleet::AppliedTaint& applied : survey.view_of(device).taints) {
      if (!applied.request || !removal.matches(applied.taint)) continue;
      return fail(Fault::Rejected, "nothing was removed: {} covers more than the target ({}); name all of that instead",
                  applied.source.text(), applied.request->spec.selector.text());
    }
  }
  return {};
}

Result<> remove_idle_lease(const Cluster& cluster, const api::ObjectRef& ref) {
  if (!cluster.lacks_controller()) return {};
  auto lease = kube::get(cluster.client(), {api::Kind::Lease, ref});
  if (failed_with(lease, Fault::NotFound)) return {};
  const api::Object object = DRAY_TRY(within("cannot remove the controller's lease", std::move(lease)));
  if (!api::meta_of(object).made_by_dray()) return {};
  return perform_all(cluster, {plan::Remove{api::Kind::Lease, api::meta_of(object)}});
}

}  // namespace

Result<> unmark(const Options& options, const plan::Removal& removal) {
  DRAY_TRY(fleet::check(options.query));
  const Deadline deadline(options.timeout);
  const Cluster cluster = DRAY_TRY(Cluster::connect(options));
  DRAY_TRY(cluster.client().version_of(api::Kind::DeviceTaint));
  Survey known = DRAY_TRY(cluster.survey());
  const fleet::Resolution target = DRAY_TRY(resolve_for_writing(known, options.query));
  const auto lifted = plan::taints_to_lift(known.fleet, target, removal);
  if (lifted.empty() && target.devices.empty())
    return fail(Fault::NotFound, "no device passes the filters (see: dray get)");
  warn_if_partial(known.provenance);
  DRAY_TRY(remove_taints(cluster, known, lifted, options.dry_run));

  const bool rehearsal = options.dry_run != DryRun::None;
  if (!rehearsal) known = DRAY_TRY(await_tidy(cluster, false, deadline));
  const bool still_tainted = report_remaining(known, target, rehearsal);
  const std::string devices = target.devices.empty() ? target.selectors.front().text() : name_of(target.devices);
  if (lifted.empty()) {
    DRAY_TRY(check_not_covered(known, target, removal));
    say(options.command == Command::Uncordon && !still_tainted
            ? devices + " already uncordoned"
            : fmt::format("nothing to remove: no DeviceTaint with key {} covers just {}", removal.key, devices));
  } else if (!rehearsal && !still_tainted) {
    say(fmt::format("{} {}", devices, options.command == Command::Uncordon ? "uncordoned" : "untainted"));
  }
  return {};
}

Result<> cleanup(const Options& options) {
  const Cluster cluster = DRAY_TRY(Cluster::connect(options));
  Survey known = DRAY_TRY(cluster.survey(inventory_kinds));
  for (const api::Kind kind : inventory_kinds) DRAY_TRY(known.require(kind));
  std::vector<api::DeviceTaint> taints;
  for (const auto& [name, taint] : known.fleet.taints()) taints.push_back(taint);

  const bool rehearsal = options.dry_run != DryRun::None;
  if (!rehearsal && !options.confirmed && !taints.empty() &&
      !confirm(fmt::format("Remove {} and return their devices to service?", counted(taints.size(), "DeviceTaint")))) {
    return fail(Fault::Cancelled, "nothing was changed");
  }
  DRAY_TRY(remove_taints(cluster, known, taints, options.dry_run));
  const plan::Leftovers leftovers = plan::find_leftovers(known.fleet);
  if (!rehearsal) {
    DRAY_TRY(await_tidy(cluster, true, Deadline(options.timeout)));
    DRAY_TRY(remove_idle_lease(cluster, options.lease.lease));
  }
  for (const plan::Write& write : leftovers.writes) {
    const api::ObjectId id = plan::subject_of(write);
    const std::string what =
        id.kind == api::Kind::Node ? fmt::format("taint {} from {}", api::keys::fence, id.text()) : id.text();
    say(rehearsal ? "would remove " + what + " (dry run)" : "removed " + what);
  }
  if (taints.empty() && leftovers.empty()) say("nothing to clean up");
  return {};
}

}  // namespace dray::cli
