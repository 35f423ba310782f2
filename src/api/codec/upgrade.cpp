#include "api/codec/codec.h"
#include "api/codec/drain_rules.h"
#include "base/lookup.h"
#include "base/text.h"

namespace dray::api {
namespace {

using std::chrono::seconds;

using TimeoutField = std::pair<std::string_view, seconds StepTimeouts::*>;
constexpr auto timeout_fields = std::to_array<TimeoutField>({{"waitForPods", &StepTimeouts::wait_for_pods},
                                                             {"evict", &StepTimeouts::evict},
                                                             {"pause", &StepTimeouts::pause},
                                                             {"replace", &StepTimeouts::replace},
                                                             {"validate", &StepTimeouts::validate}});

UpgradeSpec read_upgrade_spec(const Field& field) {
  UpgradeSpec spec{.daemon_set = {field["daemonSet"]["namespace"].text(), field["daemonSet"]["name"].text()},
                   .node_selector = field["nodeSelector"].map(&Field::loose_shared),
                   .max_parallel = field["maxParallel"] ? field["maxParallel"].count() : 1,
                   .drain = read_drain_rules(field),
                   .override_limit = field["overrideLimit"].flag(),
                   .wait_for_pods = field["waitForPods"].text(),
                   .expect = field["expect"].text(),
                   .operand_labels = field["operandLabels"].texts(),
                   .plugin_labels = field["pluginLabels"].texts(),
                   .start_at = field["startAt"].time(),
                   .window = field["window"].text(),
                   .paused = field["paused"].flag(),
                   .aborted = field["aborted"].flag(),
                   .attempt = field["attempt"].integer()};
  if (const Field limit = field["maxUnavailable"])
    spec.max_unavailable = limit.unwrap(NodeCount::parse(limit.loose_text()));
  for (const auto& [name, member] : timeout_fields) {
    if (const Field given = field["timeoutSeconds"][name]) spec.timeouts.*member = read_seconds(given);
  }
  return spec;
}

NodeProgress read_progress(const Field& field) {
  return {.node = field["name"].text(),
          .step = enum_named<Step>(step_names, field["step"].view()).value_or(Step::Cordon),
          .since = field["since"].time(),
          .waited = parse_duration(field["waited"].view()).value_or(Duration{}),
          .pod = field["pod"].text(),
          .budget = field["budget"].text(),
          .message = field["message"].text(),
          .failed = field["failed"].flag()};
}

json::object progress_json(const NodeProgress& progress) {
  json::object out{
      {"name", progress.node}, {"step", name_of(progress.step)}, {"waited", format_duration(progress.waited)}};
  set_if_any(out, "since", to_json(progress.since));
  set_if_any(out, "pod", json::string(progress.pod));
  set_if_any(out, "budget", json::string(progress.budget));
  set_if_any(out, "message", json::string(progress.message));
  set_if_any(out, "failed", progress.failed);
  return out;
}

}  // namespace

Result<NodeCount> NodeCount::parse(std::string_view text) {
  const bool is_percent = text.ends_with('%');
  const auto number = parse_integer(text.substr(0, text.size() - (is_percent ? 1 : 0)));
  if (number && *number >= 1 && *number <= (is_percent ? 100 : 1'000'000))
    return NodeCount{static_cast<std::size_t>(*number), is_percent};
  return fail(Fault::BadInput, "\"{}\" is neither a number of nodes from 1, nor a share from 1% to 100%", text);
}

Upgrade read_upgrade(const Field& root) {
  const Field status = root["status"];
  Upgrade upgrade{.meta = read_meta(root),
                  .spec = read_upgrade_spec(root["spec"]),
                  .status = {read_common_status(status), status["upToDateNodes"].count(), status["revision"].text()}};
  upgrade.status.matched = status["selectedNodes"].count();
  if (const Field previous = status["previousRevisions"]) upgrade.status.previous_revisions = read_set(previous);
  upgrade.status.nodes = status["nodes"].list(read_progress);
  return upgrade;
}

json::object spec_json(const UpgradeSpec& spec) {
  const auto texts = [](const auto& range) { return array_of(range, std::identity{}); };
  const NodeCount& limit = spec.max_unavailable;
  json::object out{{"daemonSet", {{"namespace", spec.daemon_set.ns}, {"name", spec.daemon_set.name}}},
                   {"maxParallel", spec.max_parallel}};
  out["maxUnavailable"] = limit.is_percent ? json::value(fmt::format("{}%", limit.number)) : json::value(limit.number);
  set_if_any(out, "nodeSelector", object_of(spec.node_selector, std::identity{}));
  add_drain_rules(out, spec.drain);
  set_if_any(out, "waitForPods", json::string(spec.wait_for_pods));
  set_if_any(out, "expect", json::string(spec.expect));
  set_if_any(out, "operandLabels", texts(spec.operand_labels));
  set_if_any(out, "pluginLabels", texts(spec.plugin_labels));
  set_if_any(out, "overrideLimit", spec.override_limit);
  set_if_any(out, "startAt", to_json(spec.start_at));
  set_if_any(out, "window", json::string(spec.window));
  set_if_any(out, "paused", spec.paused);
  set_if_any(out, "aborted", spec.aborted);
  if (spec.attempt != 0) out["attempt"] = spec.attempt;

  json::object& timeouts = out["timeoutSeconds"].emplace_object();
  for (const auto& [name, member] : timeout_fields) timeouts[name] = (spec.timeouts.*member).count();
  return out;
}

json::object status_json(const UpgradeStatus& status) {
  json::object out = common_status_json(status);
  out.erase("matchedDevices");
  out["selectedNodes"] = status.matched;
  out["upToDateNodes"] = status.up_to_date;
  set_if_any(out, "revision", json::string(status.revision));
  if (status.previous_revisions) out["previousRevisions"] = array_of(*status.previous_revisions, std::identity{});
  set_if_any(out, "nodes", array_of(status.nodes, progress_json));
  return out;
}

}  // namespace dray::api
