#include "explain/why/why.h"

#include <algorithm>

#include "api/encoding/json.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/input/read_flags.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "cli/output/format.h"
#include "cli/output/json.h"

namespace dray::cli::why_command {
namespace {

using api::array_of;
using explain::Explanation;

/// Offers KIND/NAME, or KIND/NAMESPACE/NAME once the word has a second slash.
Completions complete_subjects(const CompletionRequest& request) {
  const bool with_namespace = std::ranges::count(request.word, '/') > 1;
  const Snapshot snapshot = request.read({api::Kind::Pod, api::Kind::Claim, api::Kind::ClaimTemplate});
  Completions subjects;
  const auto add = [&](std::string_view kind, const auto& objects) {
    for (const auto& [ref, object] : objects) {
      const bool is_offered = with_namespace || snapshot.ns.empty() || ref.ns == snapshot.ns;
      if (is_offered) subjects.add(fmt::format("{}/{}", kind, with_namespace ? ref.text() : ref.name));
    }
  };
  add("pod", snapshot.fleet.pods());
  add("claim", snapshot.fleet.claims());
  add("template", snapshot.fleet.claim_templates());
  return subjects;
}

struct Arguments {
  Format format = Format::Table;
  std::vector<std::string> subject;
  std::vector<std::string> from;

  void declare(FlagSet& flags) {
    declare_format(flags, format, report_formats);
    flags.arguments("SUBJECT", "pod/NAME, claim/NAME or template/NAME", subject, complete_subjects);
    declare_input_files(flags, from);
  }
};

/// KIND/NAME, KIND/NAMESPACE/NAME, or KIND and NAME as two words. The namespace is empty unless it is given.
Result<api::ObjectId> parse_subject(const std::vector<std::string>& words) {
  using enum api::Kind;
  const api::Named<api::Kind> kinds{{"po", Pod},
                                    {"pod", Pod},
                                    {"claim", Claim},
                                    {"resourceclaim", Claim},
                                    {"template", ClaimTemplate},
                                    {"resourceclaimtemplate", ClaimTemplate}};
  const std::string text = to_lower(join(words, "/", trim));
  const auto parts = split(text, '/');
  const std::string_view word = parts.front().substr(0, parts.front().find('.'));
  const api::Kind* kind = find_in(kinds, word.ends_with('s') ? word.substr(0, word.size() - 1) : word);
  if (!kind || parts.size() < 2 || parts.size() > 3 || contains(parts, "")) {
    return fail(Fault::BadInput, "{}say what to explain: pod/NAME, claim/NAME or template/NAME",
                text.empty() ? "" : fmt::format("cannot explain \"{}\"; ", text));
  }
  return api::ObjectId{*kind,
                       {.ns = std::string(parts.size() == 3 ? parts[1] : ""), .name = std::string(parts.back())}};
}

json::object obstacle_json(const explain::Obstacle& obstacle) {
  return {{"cause", name_of(obstacle.cause)}, {"message", obstacle.message}, {"remedy", obstacle.remedy}};
}

json::object funnel_json(const explain::Funnel& funnel) {
  json::object out{{"of", funnel.claim}, {"request", funnel.request}, {"deviceClassName", funnel.device_class}};
  api::set_if_any(out, "resource", json::string(funnel.resource));
  out["count"] = funnel.count ? json::value(*funnel.count) : json::value();
  out["funnel"] = array_of(funnel.stages, [](const explain::Stage& stage) {
    json::object step{{"stage", explain::Stage::type_names.at(std::to_underlying(stage.type))},
                      {"devices", stage.devices}};
    api::set_if_any(step, "losses", array_of(stage.losses, std::identity{}));
    return step;
  });
  return out;
}

json::object explanation_json(const Explanation& explanation) {
  json::object out{{"kind", api::info(explanation.subject.kind).name},
                   {"namespace", explanation.subject.ref.ns},
                   {"name", explanation.subject.ref.name},
                   {"answer", explain::answer_names.at(std::to_underlying(explanation.answer))},
                   {"summary", explanation.summary}};
  out["nodes"] = array_of(explanation.nodes, std::identity{});
  out["devices"] = array_of(explanation.devices, &api::DeviceKey::text);
  out["requests"] = array_of(explanation.funnels, funnel_json);
  out["unusableNodes"] = array_of(explanation.unusable_nodes, [](const auto& entry) {
    return json::object{{"reason", entry.first}, {"nodes", array_of(entry.second, std::identity{})}};
  });
  out["obstacles"] = array_of(explanation.obstacles, obstacle_json);
  if (const auto& miss = explanation.nearest_miss)
    out["nearestMiss"] = {{"node", miss->node}, {"obstacles", array_of(miss->obstacles, obstacle_json)}};
  out["notes"] = array_of(explanation.notes, std::identity{});
  return out;
}

void print_obstacles(std::string_view title, const std::vector<explain::Obstacle>& obstacles) {
  if (obstacles.empty()) return;
  print_line("");
  print_line(title);
  for (const explain::Obstacle& obstacle : obstacles) {
    print_line("  " + obstacle.message);
    print_line("    Fix: " + obstacle.remedy);
  }
}

std::string_view answer_text(explain::Answer answer) {
  switch (answer) {
    case explain::Answer::Allocated:
      return "is allocated";
    case explain::Answer::Fits:
      return "fits";
    case explain::Answer::DoesNotFit:
      return "does not fit";
    case explain::Answer::Unknown:
      return "may or may not fit";
  }
  std::unreachable();
}

std::string title_of(const explain::Funnel& funnel) {
  if (!funnel.resource.empty())
    return fmt::format("Request for {} {} from a device plugin:", funnel.count.value_or(0), funnel.resource);
  return fmt::format("Request {} of {}, for {} of class {}:", funnel.request, funnel.claim,
                     funnel.count ? counted(static_cast<std::size_t>(*funnel.count), "device") : "all devices",
                     funnel.device_class);
}

void print_explanation(const Explanation& explanation, bool wide) {
  const auto abridged = [&](const std::vector<std::string>& names) {
    return join_some(names, ", ", wide ? names.size() : 8);
  };
  print_line(
      fmt::format("{} {}; {}.", explanation.subject.text(), answer_text(explanation.answer), explanation.summary));
  std::vector<std::string> devices;
  std::ranges::transform(explanation.devices, std::back_inserter(devices), &api::DeviceKey::short_text);
  if (explanation.answer == explain::Answer::Fits) print_line("  Nodes: " + abridged(explanation.nodes));
  if (!devices.empty())
    print_line(fmt::format("  Devices{}: {}", explanation.answer == explain::Answer::Fits ? ", for example" : "",
                           abridged(devices)));
  for (const explain::Funnel& funnel : explanation.funnels) {
    print_line("");
    print_line(title_of(funnel));
    print_line("  " + funnel.text());
  }
  if (!explanation.unusable_nodes.empty()) {
    print_line("");
    print_line("Nodes that it cannot use:");
    for (const auto& [reason, nodes] : explanation.unusable_nodes)
      print_line(fmt::format("  {}: {}", abridged(nodes), reason));
  }
  print_obstacles("In the way:", explanation.obstacles);
  if (const auto& miss = explanation.nearest_miss)
    print_obstacles(fmt::format("Nearest miss, on node {}:", miss->node), miss->obstacles);
  if (!explanation.notes.empty()) print_line("");
  for (const std::string& remark : explanation.notes) print_line("Note: " + remark);
}

/// The namespace in which to look for the subject. Files have no current namespace, so for them it is the only
/// namespace that has an object of this name.
std::string namespace_of(const api::ObjectId& subject, const Snapshot& snapshot) {
  if (!subject.ref.ns.empty()) return subject.ref.ns;
  if (!snapshot.ns.empty()) return snapshot.ns;
  const auto only_namespace_in = [&](const auto& objects) {
    std::vector<std::string> namespaces;
    for (const auto& [ref, object] : objects) {
      if (ref.name == subject.ref.name) namespaces.push_back(ref.ns);
    }
    return namespaces.size() == 1 ? namespaces.front() : "default";
  };
  if (subject.kind == api::Kind::Pod) return only_namespace_in(snapshot.fleet.pods());
  return subject.kind == api::Kind::Claim ? only_namespace_in(snapshot.fleet.claims())
                                          : only_namespace_in(snapshot.fleet.claim_templates());
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  api::ObjectId subject = DRAY_TRY(parse_subject(arguments.subject));
  // A user who may not list across the cluster is shown the subject's own namespace.
  GlobalFlags in_namespace = global;
  if (!subject.ref.ns.empty()) in_namespace.ns = subject.ref.ns;
  const Snapshot snapshot =
      DRAY_TRY(read_snapshot(in_namespace, arguments.from, {.kinds = scheduling_kinds, .all_pods = true}));
  warn_if_partial(snapshot.provenance);
  subject.ref.ns = namespace_of(subject, snapshot);
  const Explanation explanation = DRAY_TRY(explain::why(snapshot.fleet, snapshot.provenance, subject, snapshot.time()));
  if (is_json_or_yaml(arguments.format)) {
    print_report(snapshot, explanation_json(explanation), arguments.format);
  } else {
    print_explanation(explanation, arguments.format == Format::Wide);
  }
  return {};
}

constexpr std::string_view examples = R"(
  dray why pod/train-0 -n ml
  dray why claim/shared -o json
  dray why template/eight-gpus --from dump.json)";

}  // namespace

const Command definition{.name = "why",
                         .summary = "Explain why a pod or a claim has no devices, and what would fix it",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::why_command
