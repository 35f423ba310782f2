#include "cli/preview.h"

#include "base/lookup.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/progress.h"
#include "cli/selection.h"
#include "plan/drain.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;

std::string forecast(const Survey& survey, const api::Occupant& occupant, api::Effect effect) {
  const api::Pod* pod = find_in(survey.fleet.pods(), api::ObjectRef{.ns = occupant.ns, .name = occupant.pod});
  const std::string where = fmt::format("{} on {}", occupant.text(), occupant.device.short_text());
  if (effect != api::Effect::NoExecute) return where + " would keep running";
  if (!pod || occupant.hold != api::Hold::Evicting) {
    return fmt::format("{} would {}: {}", where, occupant.hold == api::Hold::Exempt ? "stay" : "be waited for",
                       occupant.message);
  }
  const std::string budgets = join(survey.fleet.budgets_of(*pod), "", [](const api::Budget* budget) {
    return fmt::format("; PodDisruptionBudget {} allows {}", budget->meta.ref().text(), budget->disruptions_allowed);
  });
  return fmt::format("{} would be evicted ({}{}){}", where, or_none(fleet::workload_of(*pod)), budgets,
                     occupant.message == "evicting" ? "" : ": " + occupant.message);
}

void warn_if_over_limit(Survey& survey, std::span<const plan::Marking> markings) {
  std::vector<api::Update> updates;
  for (const plan::Marking& marking : markings) updates.emplace_back(marking.taint);
  survey.fleet.apply(std::move(updates));
  const auto coverage = plan::Coverage::of(survey.fleet, {}, survey.time());
  for (const plan::Marking& marking : markings) {
    const plan::Cover& cover = coverage.covers().at(marking.taint.meta.name);
    if (cover.standing != plan::Standing::OverLimit) continue;
    warn(fmt::format(
        "a controller with the default --max-unavailable would block DeviceTaint/{}: {} (see --override-limit)",
        marking.taint.meta.name, cover.objection));
  }
}

}  // namespace

std::vector<api::Occupant> occupants_of(const Survey& survey, std::span<const plan::Marking> markings) {
  if (markings.empty()) return {};
  // As one drain, since they draw on the same budgets.
  fleet::Selection selection;
  for (const plan::Marking& marking : markings) {
    for (auto& [pool, devices] : fleet::select(marking.taint, survey.fleet)) {
      std::ranges::move(devices, std::back_inserter(selection[pool]));
    }
  }
  const api::DeviceTaint& taint = markings.front().taint;
  api::DeviceTaintSpec spec = taint.spec;
  spec.taint.effect = api::Effect::NoExecute;
  const Time since = taint.status.evicting_since.value_or(survey.time());
  return plan::plan_drain(survey.fleet, {spec, selection, since, {}}, {}, survey.time()).occupants;
}

void print_preview(Survey survey, std::span<const plan::Marking> markings) {
  for (const plan::Marking& marking : markings) {
    const auto devices = fleet::devices_in(fleet::select(marking.taint, survey.fleet));
    const std::string action = marking.write ? "would " + plan::describe(*marking.write)
                                             : "already recorded as DeviceTaint/" + marking.taint.meta.name;
    say(fmt::format("{}: {} on {} (dry run)", action, marking.taint.spec.taint.text(), name_of(devices)));
  }
  for (const api::Occupant& occupant : occupants_of(survey, markings)) {
    say(forecast(survey, occupant, markings.front().taint.spec.taint.effect));
  }
  warn_if_over_limit(survey, markings);
}

Error with_pods_at_risk(Error refusal, const Options& options) {
  refusal.message += " Nothing was changed.";
  Options hurried = options;
  hurried.client.timeout = std::min<Duration>(options.client.timeout, 3s);
  const auto known = survey(hurried);
  if (!known) return refusal;  // The refusal stands without the list.
  const plan::Marking everything{.taint = {.spec = {.selector = {.all = true}, .taint = options.wish.taint}}};
  std::vector<std::string> lines;
  for (const api::Occupant& occupant : occupants_of(*known, {&everything, 1})) {
    lines.push_back(fmt::format("{} on {}", occupant.text(), occupant.device.short_text()));
  }
  if (!lines.empty()) {
    refusal.message += fmt::format("\nTaken as every device, it would have put {} at risk:\n  {}",
                                   counted(lines.size(), "pod"), join_some(lines, "\n  ", 20));
  }
  return refusal;
}

}  // namespace dray::cli
