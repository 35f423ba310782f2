#include "cli/input/upgrade_flags.h"

#include "base/flag_reader.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/input/completers.h"
#include "cli/input/flag_values.h"

namespace dray::cli {
namespace {

Result<api::ObjectRef> parse_object_ref(std::string_view text) {
  const auto parts = split(trim(text), '/');
  if (parts.size() != 2 || contains(parts, "")) return fail(Fault::BadInput, "\"{}\" is not NAMESPACE/NAME", text);
  return api::ObjectRef{std::string(parts.front()), std::string(parts.back())};
}

Result<api::Labels> parse_exact_labels(const std::string& text) {
  api::Labels labels;
  for (const api::LabelRequirement& each : DRAY_TRY(parse_selector(text))) {
    if (!each.is_equality() || !labels.emplace(each.key, each.values.front()).second) {
      return fail(Fault::BadInput, "an upgrade selects nodes by KEY=VALUE alone, each key once");
    }
  }
  return labels;
}

Result<> set_step_timeout(api::StepTimeouts& timeouts, std::string_view text) {
  const api::Named<std::chrono::seconds*> steps{{"waitforpods", &timeouts.wait_for_pods},
                                                {"evict", &timeouts.evict},
                                                {"pause", &timeouts.pause},
                                                {"replace", &timeouts.replace},
                                                {"validate", &timeouts.validate}};
  const auto sides = split(text, '=');
  const auto* step = find_in(steps, to_lower(sides.front()));
  if (!step || sides.size() != 2) return fail(Fault::BadInput, "\"{}\" is not STEP=DURATION, such as evict=1h", text);
  **step = DRAY_TRY(parse_step_timeout(sides.back()));
  return {};
}

}  // namespace

void UpgradeFlags::declare(FlagSet& flags) {
  daemon_set_flag =
      flags.value("--daemonset", "NAMESPACE/NAME", "The driver's DaemonSet, whose update strategy must be OnDelete",
                  into(spec.daemon_set, parse_object_ref));
  flags.value("-l,--selector", "LABELS", "Only the nodes with these labels, as KEY=VALUE,...",
              into(spec.node_selector, parse_exact_labels));
  flags.value("--max-parallel", "NUMBER", "Nodes at a time; 0 is any number (1)", into(spec.max_parallel, parse_count));
  flags.value("--max-unavailable", "NODES", "A number or a share of the nodes that may be cordoned or not ready (25%)",
              into(spec.max_unavailable, api::NodeCount::parse));
  declare_start_time(flags, spec.start_at);
  flags.value("--window", "WINDOW", R"(Start on nodes and evict only then, as in "Mon-Fri 22:00-06:00 Europe/Berlin")",
              into(spec.window, parse_window));
  flags.value("--driver", "NAME,...", "Evict and validate only for these DRA drivers", into(drivers, non_empty))
      .completed_by(complete_drivers);
  flags.value("--wait-for-pods", "LABELS", "Let the jobs with these labels finish before evicting",
              into(spec.wait_for_pods, non_empty));
  flags.value("--expect", "EXPRESSION", "A CEL selector that each device must meet afterwards",
              into(spec.expect, non_empty));
  flags.value("--operand-label", "PATTERN",
              "Node labels that pause operands (nvidia.com/gpu.deploy.*); may be repeated",
              appending_to(spec.operand_labels));
  flags.value("--plugin-label", "PATTERN",
              "Node labels that pause the DRA plugin, after the operands (nvidia.com/gpu.deploy.dra-driver)",
              appending_to(spec.plugin_labels));
  flags.value("--step-timeout", "STEP=DURATION",
              "For waitForPods (24h), evict (30m), pause (5m), replace (20m) or validate (10m); may be repeated",
              [this](const std::string& text) { return set_step_timeout(spec.timeouts, text); });
  declare_consent(flags, consent);
  flags.toggle("--override-limit", "Go ahead even if too many cards would be out of service", spec.override_limit);
  node_drain.declare(flags);
}

api::UpgradeSpec UpgradeFlags::whole_spec() const {
  api::UpgradeSpec whole = spec;
  whole.drain = node_drain.rules(drivers);
  whole.drain.consent = consent.applied_to({});
  return whole;
}

}  // namespace dray::cli
