// uncordon, and taint KEY-

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/selection.h"
#include "cli/tidy.h"

namespace dray::cli {
namespace {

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

}  // namespace dray::cli
