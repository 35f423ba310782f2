#include "explain/doctor.h"

#include <algorithm>
#include <thread>

#include "api/json.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/activity.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/documents.h"

namespace dray::cli {
namespace {

using explain::Diagnosis;
using explain::Finding;

bool is_fault(const Finding& finding) { return finding.code.severity == explain::Severity::Fault; }
std::string_view severity_of(const Finding& finding) {
  return std::array{"Fault", "Warning", "Note"}.at(std::to_underlying(finding.code.severity));
}

Colour colour_of(const Finding& finding) {
  return std::array{Colour::Red, Colour::Yellow, Colour::Green}.at(std::to_underlying(finding.code.severity));
}

struct Visit {
  Survey survey;
  Diagnosis diagnosis;
};

Visit examine(Survey survey) {
  const Activity activity("checking");
  Activity::count(survey.fleet.device_count());
  Diagnosis diagnosis = explain::diagnose(survey.fleet, survey.provenance, survey.time());
  return {std::move(survey), std::move(diagnosis)};
}

/// The kinds are not listed at one instant, and a busy cluster is always in the middle of something. So a fault counts
/// only if a second look finds it too.
Result<Visit> examine_live(const Options& options) {
  const Cluster cluster = DRAY_TRY(Cluster::connect(options, api::Kind::Node));
  const auto look = [&]() -> Result<Visit> {
    Survey seen = DRAY_TRY(cluster.glimpse({dumped_kinds}));
    seen.provenance.has_controller = cluster.has_controller();
    return examine(std::move(seen));
  };
  std::set<std::pair<std::string_view, std::string>> earlier;
  {
    Visit first = DRAY_TRY(look());
    if (std::ranges::none_of(first.diagnosis.findings, is_fault)) return first;
    for (const Finding& finding : first.diagnosis.findings) earlier.emplace(finding.code.name, finding.subject);
  }
  std::this_thread::sleep_for(std::chrono::seconds(1));
  Visit second = DRAY_TRY(look());
  std::erase_if(second.diagnosis.findings,
                [&](const Finding& f) { return is_fault(f) && !earlier.contains({f.code.name, f.subject}); });
  return second;
}

json::object diagnosis_json(const Diagnosis& diagnosis) {
  json::object out;
  out["items"] = api::array_of(diagnosis.findings, [](const Finding& finding) {
    return json::object{{"code", finding.code.name}, {"severity", severity_of(finding)}, {"subject", finding.subject},
                        {"node", finding.node},      {"evidence", finding.evidence},     {"remedy", finding.remedy}};
  });
  out["skipped"] = api::array_of(diagnosis.skipped, [](const explain::SkippedCheck& skipped) {
    return json::object{{"check", skipped.check}, {"reason", skipped.reason}};
  });
  return out;
}

void print_text(const Diagnosis& diagnosis, bool wide) {
  constexpr std::size_t most_of_one_code = 10;
  std::map<std::string_view, std::size_t> seen;
  for (const Finding& finding : diagnosis.findings) {
    if (++seen[finding.code.name] > most_of_one_code && !wide) continue;
    print_table({{{severity_of(finding), colour_of(finding)}, finding.code.name, finding.subject}});
    say("  " + finding.evidence);
    if (finding.code.severity != explain::Severity::Note) say("  Fix: " + finding.remedy);
    say("");
  }
  for (const auto& [code, count] : seen) {
    if (count > most_of_one_code && !wide)
      say(fmt::format("Not shown: {} more of {} (see: -o wide)", count - most_of_one_code, code));
  }
  for (const auto& [check, reason] : diagnosis.skipped) say(fmt::format("Not checked: {}, since {}.", check, reason));
  const auto count = [&](explain::Severity severity, std::string_view noun) {
    const auto severity_in = [](const Finding& finding) { return finding.code.severity; };
    return counted(static_cast<std::size_t>(std::ranges::count(diagnosis.findings, severity, severity_in)), noun);
  };
  say(fmt::format("{}, {}.", count(explain::Severity::Fault, "fault"), count(explain::Severity::Warning, "warning")));
}

Result<> keep_node(Visit& visit, const std::string& node) {
  const fleet::Fleet& fleet = visit.survey.fleet;
  const auto is_on_it = [&](const auto& entry) { return entry.second.node == node; };
  if (!fleet.nodes().contains(node) && std::ranges::none_of(fleet.pools(), is_on_it)) {
    DRAY_TRY(visit.survey.require(api::Kind::Node));
    return fail(Fault::NotFound, "there is no node \"{}\"", node);
  }
  std::erase_if(visit.diagnosis.findings,
                [&](const Finding& finding) { return !finding.node.empty() && finding.node != node; });
  return {};
}

}  // namespace

Result<> doctor(const Options& options) {
  Visit visit =
      DRAY_TRY(options.from.empty() ? examine_live(options) : Result<Visit>(examine(DRAY_TRY(survey(options)))));
  warn_if_partial(visit.survey.provenance);
  if (!options.subject.ref.name.empty()) DRAY_TRY(keep_node(visit, options.subject.ref.name));
  if (is_document(options.format)) {
    print_report(visit.survey, diagnosis_json(visit.diagnosis), options.format);
  } else {
    print_text(visit.diagnosis, options.format == Format::Wide);
  }
  if (std::ranges::any_of(visit.diagnosis.findings, is_fault)) return fail(Fault::Rejected, "there are faults");
  if (const auto* blind = find_by(visit.diagnosis.skipped, "pools", &explain::SkippedCheck::check)) {
    return fail(Fault::Rejected, "most checks could not run, since {}", blind->reason);
  }
  return {};
}

}  // namespace dray::cli
