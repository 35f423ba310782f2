#include "explain/why/why.h"

#include <algorithm>

#include "api/encoding/json.h"
#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/input/read_flags.h"
#include "cli/input/selection.h"
#include "cli/input/snapshot.h"
#include "cli/output/command_notes.h"
#include "cli/output/format.h"
#include "cli/output/json.h"
#include "cli/output/why_json.h"
#include "cli/output/why_text.h"
#include "explain/why/overview.h"

namespace dray::cli::why_command {
namespace {

using api::Kind;

struct SubjectKind {
  Kind kind;
  /// The word that completion offers. The kind's name, its plural and `alias` are understood too.
  std::string_view word;
  std::string_view alias;
};

constexpr auto subject_kinds = std::to_array<SubjectKind>({{Kind::Pod, "pod", "po"},
                                                           {Kind::Job, "job", "job"},
                                                           {Kind::Deployment, "deploy", "deploys"},
                                                           {Kind::StatefulSet, "sts", "sts"},
                                                           {Kind::Claim, "claim", "claims"},
                                                           {Kind::ClaimTemplate, "template", "templates"}});

constexpr std::string_view subject_forms = "pod/NAME, job/NAME, deploy/NAME, sts/NAME, claim/NAME or template/NAME";

std::vector<api::ObjectRef> subjects_in(const fleet::Fleet& fleet, Kind kind) {
  return explain::with_subjects(fleet, kind, [](const auto& objects) {
    std::vector<api::ObjectRef> refs;
    refs.reserve(objects.size());
    for (const auto& [ref, object] : objects) refs.push_back(ref);
    return refs;
  });
}

/// Offers KIND/NAME, or KIND/NAMESPACE/NAME once the word has a second slash.
Completions complete_subjects(const CompletionRequest& request) {
  const bool with_namespace = std::ranges::count(request.word, '/') > 1;
  const Snapshot snapshot =
      request.read({Kind::Pod, Kind::Job, Kind::Deployment, Kind::StatefulSet, Kind::Claim, Kind::ClaimTemplate});
  Completions subjects;
  for (const SubjectKind& each : subject_kinds) {
    for (const api::ObjectRef& ref : subjects_in(snapshot.fleet, each.kind)) {
      const bool is_offered = with_namespace || snapshot.ns.empty() || ref.ns == snapshot.ns;
      if (is_offered) subjects.add(fmt::format("{}/{}", each.word, with_namespace ? ref.text() : ref.name.str()));
    }
  }
  return subjects;
}

struct Arguments {
  Format format = Format::Table;
  std::vector<std::string> subject;
  std::vector<std::string> from;

  void declare(FlagSet& flags) {
    declare_format(flags, format, report_formats);
    flags.arguments("SUBJECT", fmt::format("{}; none for every pending GPU pod", subject_forms), subject,
                    complete_subjects);
    declare_input_files(flags, from);
  }
};

/// A kind as kubectl spells it: "deploy", "deployments", "deployment.apps" or "deployments.v1.apps".
std::optional<Kind> parse_kind(std::string_view text) {
  const std::string_view word = text.substr(0, text.find('.'));
  const SubjectKind* found = find_by(subject_kinds, true, [&](const SubjectKind& each) {
    const api::KindInfo& info = api::info(each.kind);
    const bool is_named = word == each.word || word == each.alias || word == info.plural || word == to_lower(info.name);
    return is_named && (word == text || text.ends_with(info.group));
  });
  return found ? std::optional(found->kind) : std::nullopt;
}

/// KIND/NAME, KIND/NAMESPACE/NAME, or KIND and NAME as two words. The namespace is empty unless it is given.
Result<api::ObjectId> parse_subject(const std::vector<std::string>& words) {
  const std::string text = to_lower(join(words, "/", trim));
  const auto parts = split(text, '/');
  const std::optional<Kind> kind = parse_kind(parts.front());
  if (!kind || parts.size() < 2 || parts.size() > 3 || contains(parts, "")) {
    return fail(Fault::BadInput, "cannot explain \"{}\"; give {}, or nothing for every pending GPU pod", text,
                subject_forms);
  }
  return api::ObjectId{*kind,
                       {.ns = std::string(parts.size() == 3 ? parts[1] : ""), .name = std::string(parts.back())}};
}

/// Reads the fleet, with the quotas, the events and the workloads of the subject's namespace or, under -A, of all.
/// The workloads matter for any subject, since they compete for its quota.
Result<Snapshot> read_evidence(const Arguments& arguments, const GlobalFlags& global) {
  std::vector<Kind> local_kinds{Kind::Job, Kind::Deployment, Kind::StatefulSet, Kind::Quota, Kind::Warning};
  std::vector<Kind> kinds = local_kinds;
  kinds.insert(kinds.end(), scheduling_kinds.begin(), scheduling_kinds.end());
  if (global.all_namespaces) local_kinds.clear();
  Snapshot snapshot =
      DRAY_TRY(read_snapshot(global, arguments.from, {.kinds = kinds, .all_pods = true, .local_kinds = local_kinds}));
  warn_if_partial(snapshot.provenance);
  return snapshot;
}

/// The namespace of a subject that names none. Under -A, and for files without -n, that is the one in which it is.
Result<std::string> namespace_of(const api::ObjectId& subject, const Snapshot& snapshot, bool all_namespaces) {
  if (!all_namespaces && !snapshot.ns.empty()) return snapshot.ns;
  std::vector<std::string> namespaces;
  Vocabulary names;
  for (const api::ObjectRef& ref : subjects_in(snapshot.fleet, subject.kind)) {
    if (ref.name == subject.ref.name) namespaces.push_back(ref.ns);
    names.insert(ref.name);
  }
  for (const auto& [id, object] : snapshot.fleet.unreadable()) {
    if (id.kind == subject.kind && id.ref.name == subject.ref.name) namespaces.push_back(id.ref.ns);
  }
  const std::string_view kind = api::info(subject.kind).name;
  if (namespaces.size() == 1) return namespaces.front();
  if (!all_namespaces && contains(namespaces, "default")) return "default";
  if (!namespaces.empty()) {
    return fail(Fault::BadInput, "there is a {} {} in each of the namespaces {}; choose one, as in: -n {}", kind,
                subject.ref.name, join_some(namespaces, ", ", 5), namespaces.front());
  }
  DRAY_TRY(snapshot.require(subject.kind));
  return fail(Fault::NotFound, "there is no {} {} in any namespace{}", kind, subject.ref.name,
              suggestion(subject.ref.name, names));
}

template <class Report>
Result<> print(const Result<Report>& report, const Snapshot& snapshot, Format format, const GlobalFlags& global) {
  if (!report) return std::unexpected(report.error());
  if (is_json_or_yaml(format)) {
    print_report(snapshot, explanation_json(*report), format);
  } else {
    print_explanation(*report, format == Format::Type::Wide);
  }
  if (chooses_cluster(global.config) && mentions_command(api::to_compact_json(explanation_json(*report))))
    note_flags_to_add(global.config);
  return {};
}

Result<> explain_all(const Arguments& arguments, const GlobalFlags& global) {
  const Snapshot snapshot = DRAY_TRY(read_evidence(arguments, global));
  if (global.ns) warn_if_misspelt_namespace(snapshot, *global.ns);
  const explain::Evidence evidence(snapshot.fleet, snapshot.provenance, snapshot.time());
  return print(explain::explain_all_pending(evidence, global.all_namespaces ? "" : snapshot.ns), snapshot,
               arguments.format, global);
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  if (arguments.subject.empty()) return explain_all(arguments, global);
  api::ObjectId subject = DRAY_TRY(parse_subject(arguments.subject));
  GlobalFlags scope = global;
  if (!subject.ref.ns.empty()) {
    scope.ns = subject.ref.ns;
    scope.all_namespaces = false;
  }
  const Snapshot snapshot = DRAY_TRY(read_evidence(arguments, scope));
  subject.ref.ns = DRAY_TRY(namespace_of(subject, snapshot, scope.all_namespaces));
  if (!explain::is_workload(subject.kind))
    return print(explain::why(snapshot.fleet, snapshot.provenance, subject, snapshot.time()), snapshot,
                 arguments.format, global);
  const explain::Evidence evidence(snapshot.fleet, snapshot.provenance, snapshot.time());
  return print(explain::explain_workload(evidence, subject), snapshot, arguments.format, global);
}

constexpr std::string_view examples = R"(
  dray why -A
  dray why job/train -n ml
  dray why pod/train-0 -n ml
  dray why claim/shared -o json
  dray why template/eight-gpus --from dump.json)";

}  // namespace

const Command definition{.name = "why",
                         .summary = "Explain why pods, a Job or a claim have no devices, and what would fix it",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::why_command
