#include "explain/doctor/doctor.h"

#include <algorithm>
#include <thread>

#include "api/encoding/json.h"
#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/missing_crds.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/input/read_flags.h"
#include "cli/input/snapshot.h"
#include "cli/output/command_notes.h"
#include "cli/output/console.h"
#include "cli/output/format.h"
#include "cli/output/json.h"
#include "cli/output/spinner.h"
#include "fleet/target.h"

namespace dray::cli::doctor_command {
namespace {

using explain::Diagnosis;
using explain::Finding;

constexpr auto examined_kinds = with_kinds(scheduling_kinds, api::Kind::Inventory, api::Kind::Job, api::Kind::Upgrade,
                                           api::Kind::HealthReport, api::Kind::Repair);

struct Arguments {
  Format format = Format::Table;
  std::vector<std::string> node;
  std::vector<std::string> from;

  void declare(FlagSet& flags) {
    declare_format(flags, format, report_formats);
    flags.arguments("NODE", "node/NAME, to leave out the findings on other nodes", node, complete_nodes);
    declare_input_files(flags, from);
  }
};

/// Empty for the whole cluster.
Result<std::string> parse_node(const std::vector<std::string>& words) {
  if (words.empty()) return "";
  std::string name = fleet::node_named(join(words, "/")).value_or("");
  if (name.empty()) return fail(Fault::BadInput, "give one node/NAME, or nothing for the whole cluster");
  return name;
}

bool is_fault(const Finding& finding) { return finding.code.severity == explain::Severity::Fault; }

bool shows_command(const Finding& finding) {
  return !finding.command.empty() ||
         (finding.code.severity != explain::Severity::Note && mentions_command(finding.remedy));
}

std::string_view severity_of(const Finding& finding) {
  switch (finding.code.severity) {
    case explain::Severity::Fault:
      return "Fault";
    case explain::Severity::Warning:
      return "Warning";
    case explain::Severity::Note:
      return "Note";
  }
  std::unreachable();
}

Colour severity_colour(const Finding& finding) {
  switch (finding.code.severity) {
    case explain::Severity::Fault:
      return Colour::Red;
    case explain::Severity::Warning:
      return Colour::Yellow;
    case explain::Severity::Note:
      return Colour::Green;
  }
  std::unreachable();
}

struct Examination {
  Snapshot snapshot;
  Diagnosis diagnosis;
};

Examination examine(Snapshot snapshot) {
  const Spinner spinner("checking");
  Spinner::count(snapshot.fleet.device_count());
  Diagnosis diagnosis = explain::diagnose(snapshot.fleet, snapshot.provenance, snapshot.time());
  return {std::move(snapshot), std::move(diagnosis)};
}

void note_missing_crds(const Cluster& cluster, Diagnosis& diagnosis) {
  if (lacks_crd(cluster, api::Kind::HealthReport))
    diagnosis.skipped.push_back({"health according to agents", no_crd_for(api::Kind::HealthReport)});
}

/// The kinds are not listed at one instant, and a busy cluster is always in the middle of something. So a fault counts
/// only if a second reading finds it too. That one keeps all pods, since the remedy may depend on a driver's pod.
Result<Examination> examine_cluster(const GlobalFlags& global) {
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  const auto read_and_examine = [&](ReadScope scope) -> Result<Examination> {
    Snapshot snapshot = DRAY_TRY(cluster.read_permitted(scope));
    snapshot.provenance.has_controller = cluster.has_controller();
    Examination examination = examine(std::move(snapshot));
    note_missing_crds(cluster, examination.diagnosis);
    return examination;
  };
  std::set<std::pair<std::string_view, std::string>> earlier;
  {
    Examination first = DRAY_TRY(read_and_examine({examined_kinds}));
    if (std::ranges::none_of(first.diagnosis.findings, is_fault)) return first;
    for (const Finding& finding : first.diagnosis.findings) earlier.emplace(finding.code.name, finding.subject);
  }
  std::this_thread::sleep_for(std::chrono::seconds(1));
  Examination second = DRAY_TRY(read_and_examine(ReadScope{.kinds = examined_kinds, .all_pods = true}));
  std::erase_if(second.diagnosis.findings, [&](const Finding& finding) {
    return is_fault(finding) && !earlier.contains({finding.code.name, finding.subject});
  });
  return second;
}

Result<Examination> examine_files(const GlobalFlags& global, const std::vector<std::string>& paths) {
  return examine(DRAY_TRY(read_snapshot(global, paths)));
}

json::object diagnosis_json(const Diagnosis& diagnosis) {
  json::object out;
  out["items"] = api::array_of(diagnosis.findings, [](const Finding& finding) {
    const std::string remedy = finding.remedy + (finding.command.empty() ? "" : "; run: " + finding.command);
    return json::object{{"code", finding.code.name}, {"severity", severity_of(finding)}, {"subject", finding.subject},
                        {"node", finding.node},      {"evidence", finding.evidence},     {"remedy", remedy},
                        {"command", finding.command}};
  });
  out["skipped"] = api::array_of(diagnosis.skipped, [](const explain::SkippedCheck& skipped) {
    return json::object{{"check", skipped.check}, {"reason", skipped.reason}};
  });
  return out;
}

void print_diagnosis(const Diagnosis& diagnosis, bool wide) {
  constexpr std::size_t most_of_one_code = 10;
  std::map<std::string_view, std::size_t> count_by_code;
  for (const Finding& finding : diagnosis.findings) {
    const std::size_t count = ++count_by_code[finding.code.name];
    if (count > most_of_one_code && !wide) continue;
    print_table({{{severity_of(finding), severity_colour(finding)}, finding.code.name, finding.subject}});
    print_line("  " + finding.evidence);
    if (finding.code.severity != explain::Severity::Note) print_line("  Fix: " + finding.remedy);
    if (!finding.command.empty()) print_line("  Run: " + finding.command);
    print_line("");
  }
  for (const auto& [code, count] : count_by_code) {
    if (count > most_of_one_code && !wide)
      print_line(fmt::format("Not shown: {} more of {} (see: -o wide)", count - most_of_one_code, code));
  }
  for (const auto& [check, reason] : diagnosis.skipped)
    print_line(fmt::format("Not checked: {}, since {}.", check, reason));
  const auto count_of = [&](explain::Severity severity, std::string_view noun) {
    const auto severity_in = [](const Finding& finding) { return finding.code.severity; };
    return counted(static_cast<std::size_t>(std::ranges::count(diagnosis.findings, severity, severity_in)), noun);
  };
  print_line(fmt::format("{}, {}.", count_of(explain::Severity::Fault, "fault"),
                         count_of(explain::Severity::Warning, "warning")));
}

Result<> keep_findings_of_node(Examination& examination, const std::string& node) {
  const fleet::Fleet& fleet = examination.snapshot.fleet;
  const auto is_on_it = [&](const auto& entry) { return entry.second.node == node; };
  if (!fleet.nodes().contains(node) && std::ranges::none_of(fleet.pools(), is_on_it)) {
    DRAY_TRY(examination.snapshot.require(api::Kind::Node));
    Vocabulary names;
    for (const auto& [name, each] : fleet.nodes()) names.insert(name);
    for (const auto& [key, pool] : fleet.pools()) names.insert(pool.node);
    names.erase("");
    return fail(Fault::NotFound, "there is no node \"{}\"{}", node, suggestion(node, names));
  }
  std::erase_if(examination.diagnosis.findings,
                [&](const Finding& finding) { return !finding.node.empty() && finding.node != node; });
  return {};
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const std::string node = DRAY_TRY(parse_node(arguments.node));
  Examination examination =
      DRAY_TRY(arguments.from.empty() ? examine_cluster(global) : examine_files(global, arguments.from));
  warn_if_partial(examination.snapshot.provenance);
  if (!node.empty()) DRAY_TRY(keep_findings_of_node(examination, node));
  if (is_json_or_yaml(arguments.format)) {
    print_report(examination.snapshot, diagnosis_json(examination.diagnosis), arguments.format);
  } else {
    print_diagnosis(examination.diagnosis, arguments.format == Format::Wide);
  }
  if (std::ranges::any_of(examination.diagnosis.findings, shows_command)) note_flags_to_add(global.config);
  if (std::ranges::any_of(examination.diagnosis.findings, is_fault)) return fail(Fault::Rejected, "there are faults");
  const auto* skipped = find_by(examination.diagnosis.skipped, "pools", &explain::SkippedCheck::check);
  if (skipped) return fail(Fault::Rejected, "most checks could not run, since {}", skipped->reason);
  return {};
}

constexpr std::string_view examples = R"(
  dray doctor
  dray doctor node/n1
  dray doctor --from dump.json -o json)";

}  // namespace

const Command definition{.name = "doctor",
                         .summary = "Find what is wrong, and say what to do; exits 1 on a fault",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::doctor_command
