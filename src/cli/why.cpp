#include "explain/why.h"

#include <algorithm>

#include "api/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/documents.h"

namespace dray::cli {
namespace {

using api::array_of;
using explain::Explanation;

json::object obstacle_json(const explain::Obstacle& obstacle) {
  return {{"cause", name_of(obstacle.cause)}, {"message", obstacle.message}, {"remedy", obstacle.remedy}};
}

json::object funnel_json(const explain::Funnel& funnel) {
  json::object out{{"of", funnel.need}, {"request", funnel.request}, {"deviceClassName", funnel.device_class}};
  out["count"] = funnel.count ? json::value(*funnel.count) : json::value();
  out["funnel"] = array_of(funnel.stages, [](const explain::Stage& stage) {
    json::object step{{"stage", explain::Stage::type_names.at(std::to_underlying(stage.type))},
                      {"devices", stage.devices}};
    api::set_if_any(step, "losses", array_of(stage.losses, std::identity{}));
    return step;
  });
  return out;
}

json::object explanation_json(const Explanation& found) {
  json::object out{{"kind", api::info(found.subject.kind).name},
                   {"namespace", found.subject.ref.ns},
                   {"name", found.subject.ref.name},
                   {"answer", explain::answer_names.at(std::to_underlying(found.answer))},
                   {"summary", found.summary}};
  out["nodes"] = array_of(found.nodes, std::identity{});
  out["devices"] = array_of(found.devices, &api::DeviceKey::text);
  out["requests"] = array_of(found.funnels, funnel_json);
  out["unusableNodes"] = array_of(found.unusable_nodes, [](const auto& entry) {
    return json::object{{"reason", entry.first}, {"nodes", array_of(entry.second, std::identity{})}};
  });
  out["obstacles"] = array_of(found.obstacles, obstacle_json);
  if (const auto& miss = found.nearest_miss)
    out["nearestMiss"] = {{"node", miss->node}, {"obstacles", array_of(miss->obstacles, obstacle_json)}};
  out["notes"] = array_of(found.notes, std::identity{});
  return out;
}

void print_obstacles(std::string_view title, const std::vector<explain::Obstacle>& obstacles) {
  if (obstacles.empty()) return;
  say("");
  say(title);
  for (const explain::Obstacle& obstacle : obstacles) {
    say("  " + obstacle.message);
    say("    Fix: " + obstacle.remedy);
  }
}

void print_text(const Explanation& found, bool wide) {
  constexpr std::array<std::string_view, 4> verdicts{"is allocated", "fits", "does not fit", "may or may not fit"};
  const auto some = [&](const std::vector<std::string>& names) {
    return join_some(names, ", ", wide ? names.size() : 8);
  };
  const std::string_view verdict = verdicts.at(std::to_underlying(found.answer));
  say(fmt::format("{} {}; {}.", found.subject.text(), verdict, found.summary));
  std::vector<std::string> devices;
  std::ranges::transform(found.devices, std::back_inserter(devices), &api::DeviceKey::short_text);
  if (found.answer == explain::Answer::Fits) say("  Nodes: " + some(found.nodes));
  if (!devices.empty())
    say(fmt::format("  Devices{}: {}", found.answer == explain::Answer::Fits ? ", for example" : "", some(devices)));
  for (const explain::Funnel& funnel : found.funnels) {
    say("");
    say(fmt::format("Request {} of {}, for {} of class {}:", funnel.request, funnel.need,
                    funnel.count ? counted(static_cast<std::size_t>(*funnel.count), "device") : "all devices",
                    funnel.device_class));
    say("  " + funnel.text());
  }
  if (!found.unusable_nodes.empty()) {
    say("");
    say("Nodes that it cannot use:");
    for (const auto& [reason, nodes] : found.unusable_nodes) say(fmt::format("  {}: {}", some(nodes), reason));
  }
  print_obstacles("In the way:", found.obstacles);
  if (const auto& miss = found.nearest_miss)
    print_obstacles(fmt::format("Nearest miss, on node {}:", miss->node), miss->obstacles);
  if (!found.notes.empty()) say("");
  for (const std::string& remark : found.notes) say("Note: " + remark);
}

/// Files have no current namespace, so there a name that only one namespace has is enough.
std::string namespace_of(const api::ObjectId& subject, const Survey& survey) {
  if (!subject.ref.ns.empty()) return subject.ref.ns;
  if (!survey.ns.empty()) return survey.ns;
  const auto only_one_in = [&](const auto& objects) {
    std::vector<std::string> found;
    for (const auto& [ref, object] : objects) {
      if (ref.name == subject.ref.name) found.push_back(ref.ns);
    }
    return found.size() == 1 ? found.front() : "default";
  };
  if (subject.kind == api::Kind::Pod) return only_one_in(survey.fleet.pods());
  return subject.kind == api::Kind::Claim ? only_one_in(survey.fleet.claims())
                                          : only_one_in(survey.fleet.claim_templates());
}

}  // namespace

Result<> why(const Options& options) {
  const Survey known = DRAY_TRY(survey(options, {.kinds = all_kinds, .all_pods = true}));
  warn_if_partial(known.provenance);
  api::ObjectId subject = options.subject;
  subject.ref.ns = namespace_of(subject, known);
  const Explanation found = DRAY_TRY(explain::why(known.fleet, known.provenance, subject, known.time()));
  if (is_document(options.format)) {
    print_report(known, explanation_json(found), options.format);
  } else {
    print_text(found, options.format == Format::Wide);
  }
  return {};
}

}  // namespace dray::cli
