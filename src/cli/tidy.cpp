#include "cli/tidy.h"

#include "cli/console.h"
#include "plan/leftovers.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;

/// How long a controller gets to tidy up before the command line does.
constexpr Duration head_start = 1s;

Result<> perform_all(const Cluster& cluster, const std::vector<plan::Write>& writes) {
  for (const plan::Write& write : writes) {
    const Result<> result = cluster.perform(write, DryRun::None);
    // A controller got there first, so the rest is out of date too.
    if (failed_with(result, Fault::Conflict) || failed_with(result, Fault::NotFound)) break;
    DRAY_TRY(result);
  }
  return {};
}

}  // namespace

std::string summary_of(const api::DeviceTaint& taint) {
  const std::string_view user = taint.meta.annotation(api::keys::requested_by);
  return fmt::format("DeviceTaint/{} ({}{}{}{}{})", taint.meta.name, taint.spec.taint.text(),
                     user.empty() ? "" : ", by ", user, taint.spec.reason.empty() ? "" : ": ", taint.spec.reason);
}

Result<> remove(const Cluster& cluster, Survey& survey, const plan::Remove& write, std::string_view summary,
                DryRun dry_run) {
  DRAY_TRY(cluster.perform(write, dry_run));
  say(told(dry_run, "remove", "removed", summary));
  survey.fleet.apply({plan::subject_of(write)});
  return {};
}

Result<> remove_taints(const Cluster& cluster, Survey& survey, const std::vector<api::DeviceTaint>& taints,
                       DryRun dry_run) {
  for (const api::DeviceTaint& taint : taints) {
    DRAY_TRY(remove(cluster, survey, {api::Kind::DeviceTaint, taint.meta}, summary_of(taint), dry_run));
    for (const api::Occupant& occupant : taint.status.pods) {
      const bool spared = occupant.hold < api::Hold::Terminating && occupant.hold != api::Hold::Stuck;
      if (spared)
        say(fmt::format("{} {} on {}", occupant.text(), dry_run == DryRun::None ? "stays" : "would stay",
                        occupant.device.short_text()));
    }
  }
  return {};
}

Result<Survey> await_tidy(const Cluster& cluster, bool insist, const Deadline& deadline) {
  const Deadline since_removal(std::nullopt);
  for (;;) {
    Survey now = DRAY_TRY(cluster.survey(inventory_kinds));
    // These last: the rule or overlay of one that was made just now must not look abandoned.
    for (const api::Kind kind : {api::Kind::DeviceTaint, api::Kind::Patch}) DRAY_TRY(cluster.refresh(now, kind));
    const plan::Leftovers leftovers = plan::find_leftovers(now.fleet);
    if (leftovers.empty()) return now;

    if (insist || (since_removal.elapsed() > head_start && cluster.lacks_controller())) {
      DRAY_TRY(perform_all(cluster, leftovers.writes));
      if (leftovers.writes.empty() && since_removal.elapsed() > 4 * head_start) {
        return fail(Fault::Unavailable,
                    "it is still in force: other DeviceTaints or patches share the overlay of pool {}, which only a "
                    "controller can rewrite; {}",
                    leftovers.shared_overlays.front().text(), how_to_start);
      }
    }
    DRAY_TRY(deadline.wait(leftovers.writes.empty()
                               ? "the controller to rewrite an overlay; check its log"
                               : "the controller to " + plan::describe(leftovers.writes.front()) + "; check its log"));
  }
}

}  // namespace dray::cli
