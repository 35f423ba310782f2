#include "cli/output/why_text.h"

#include <algorithm>

#include "base/text.h"
#include "cli/output/console.h"

namespace dray::cli {
namespace {

using explain::Explanation;

std::string abridged_names(const std::vector<std::string>& names, bool wide) {
  return join_some(names, ", ", wide ? names.size() : 8);
}

/// Obstacles in a row that have the same remedy share one line for it.
void print_obstacles(std::span<const explain::Obstacle> obstacles, const std::string& indent) {
  for (std::size_t index = 0; index < obstacles.size(); ++index) {
    const explain::Obstacle& obstacle = obstacles[index];
    print_line(indent + obstacle.message);
    if (index + 1 == obstacles.size() || obstacles[index + 1].remedy != obstacle.remedy)
      print_line(indent + "  Fix: " + obstacle.remedy);
  }
}

void print_obstacle_section(std::string_view title, std::span<const explain::Obstacle> obstacles) {
  if (obstacles.empty()) return;
  print_line("");
  print_line(title);
  print_obstacles(obstacles, "  ");
}

void print_explanation_notes(const std::vector<std::string>& notes) {
  if (!notes.empty()) print_line("");
  for (const std::string& remark : notes) print_line("Note: " + remark);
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

/// All that follows the first line, but for the notes.
void print_findings(const Explanation& explanation, bool wide) {
  const bool fits = explanation.answer == explain::Answer::Fits;
  std::vector<std::string> devices;
  std::ranges::transform(explanation.devices, std::back_inserter(devices), &api::DeviceKey::short_text);
  if (fits && !explanation.nodes.empty()) print_line("  Nodes: " + abridged_names(explanation.nodes, wide));
  if (!devices.empty())
    print_line(fmt::format("  Devices{}: {}", fits ? ", for example" : "", abridged_names(devices, wide)));
  for (const explain::Funnel& funnel : explanation.funnels) {
    print_line("");
    print_line(title_of(funnel));
    print_line("  " + funnel.text());
  }
  if (!explanation.unusable_nodes.empty()) {
    print_line("");
    print_line("Nodes that it cannot use:");
    for (const auto& [reason, nodes] : explanation.unusable_nodes)
      print_line(fmt::format("  {}: {}", abridged_names(nodes, wide), reason));
  }
  print_obstacle_section("In the way:", explanation.obstacles);
  if (const auto& miss = explanation.nearest_miss)
    print_obstacle_section(fmt::format("Nearest miss, on node {}:", miss->node), miss->obstacles);
}

/// The first few obstacles or, if there are none, the notes.
void print_in_brief(const Explanation& explanation, bool wide) {
  const std::vector<explain::Obstacle> obstacles = explanation.all_obstacles();
  const std::size_t shown = wide ? obstacles.size() : std::min<std::size_t>(obstacles.size(), 3);
  print_obstacles(std::span(obstacles).first(shown), "    ");
  if (shown < obstacles.size()) {
    print_line(fmt::format("    and {} more (see: dray why {}/{})", obstacles.size() - shown,
                           to_lower(api::info(explanation.subject.kind).name), explanation.subject.ref.text()));
  }
  if (!obstacles.empty()) return;
  for (const std::string& remark : explanation.notes) print_line("    Note: " + remark);
}

void print_cause_groups(const std::vector<explain::CauseGroup>& groups, bool wide) {
  for (const explain::CauseGroup& group : groups) {
    print_line("");
    print_line(fmt::format("{} ({}):", group.cause, counted(group.pod_count(), "pod")));
    for (const explain::SimilarPods& similar : group.cases) {
      std::vector<std::string> names;
      std::ranges::transform(similar.pods, std::back_inserter(names), &api::ObjectRef::text);
      print_line(fmt::format("  {}: {}", join_some(names, ", ", wide ? names.size() : 3), similar.explanation.summary));
      print_in_brief(similar.explanation, wide);
    }
  }
}

}  // namespace

void print_explanation(const Explanation& explanation, bool wide) {
  print_line(
      fmt::format("{} {}; {}.", explanation.subject.text(), answer_text(explanation.answer), explanation.summary));
  print_findings(explanation, wide);
  print_explanation_notes(explanation.notes);
}

void print_explanation(const explain::WorkloadExplanation& workload, bool wide) {
  print_line(fmt::format("{}: {}.", workload.overall.subject.text(), workload.overall.summary));
  if (workload.overall.answer == explain::Answer::Fits)
    print_line("  There is room for the pods that have no node yet.");
  print_findings(workload.overall, wide);
  print_cause_groups(workload.causes, wide);
  print_explanation_notes(workload.overall.notes);
}

void print_explanation(const explain::Overview& overview, bool wide) {
  print_line(fmt::format("{} pending in {}.", counted(overview.pending, "GPU pod"),
                         overview.ns.empty() ? "all namespaces" : "namespace " + overview.ns));
  print_cause_groups(overview.causes, wide);
  if (!overview.workloads.empty()) {
    print_line("");
    print_line("Workloads that lack pods:");
  }
  for (const explain::WorkloadExplanation& workload : overview.workloads) {
    print_line(fmt::format("  {}: {}", workload.overall.subject.text(), workload.overall.summary));
    print_in_brief(workload.overall, wide);
  }
  print_explanation_notes(overview.notes);
}

}  // namespace dray::cli
