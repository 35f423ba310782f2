#include "plan/taint/enforcement.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/device_plugins.h"
#include "plan/overlay/overlay.h"
#include "plan/taint/rules.h"
#include "plan/taint/withholding.h"

namespace dray::plan {
namespace {

/// What keeps a taint from being put in force on a pool, other than the time that a write takes.
std::optional<ConditionValue> why_not_enforced(const Context& context, const api::DeviceTaint& taint,
                                               const fleet::Pool& pool, const TaintFailures& failures) {
  if (!context.features.rules && pool.node.empty()) {
    return ConditionValue{false, "PoolNotOverlayable",
                          fmt::format("pool {} has no spec.nodeName, so it cannot be overlaid, and this cluster has no "
                                      "DeviceTaintRules; enable the DRADeviceTaints feature and its API",
                                      pool.key.text())};
  }
  const bool uses_rules = context.features.rules && !must_hide(taint, pool);
  const std::string* write_error =
      uses_rules ? find_in(failures.rules, taint.meta.name) : find_in(failures.overlays, pool.key);
  if (write_error) return ConditionValue{false, "WriteFailed", *write_error};
  if (uses_rules || context.fleet.unreadable().empty()) return std::nullopt;
  for (const api::ObjectId& source : overlay_sources_of(pool)) {
    if (!context.fleet.unreadable().contains(source)) continue;
    return ConditionValue{
        false, "WriteFailed",
        fmt::format("the overlay of pool {} cannot be rewritten while {} is unreadable; fix or delete that object",
                    pool.key.text(), source.text())};
  }
  return std::nullopt;
}

/// A taint on the nodes with some labels is not in force while one of them has GPUs that it cannot select.
std::optional<ConditionValue> why_nodes_are_missed(const fleet::Fleet& fleet, const api::DeviceSelector& selector) {
  if (selector.node_labels.empty() || !selector.node.empty() || !selector.means_whole_nodes()) return std::nullopt;
  std::vector<std::string> missed;
  for (const api::Node* node : fleet::anonymous_plugin_nodes_of(fleet)) {
    if (!node->unschedulable && api::matches(selector.node_labels, node->meta.labels))
      missed.push_back(node->meta.name);
  }
  if (missed.empty()) return std::nullopt;
  return ConditionValue{false, "NoAgent",
                        fmt::format("a device plugin offers the GPUs of {}, and no dray-agent runs there to withhold "
                                    "them; start the agent, or: dray drain node/{}",
                                    join_some(missed, ", ", 3), missed.front())};
}

/// Nothing if the withholding is only pending, and no write for it has failed.
std::optional<ConditionValue> failure_behind(ConditionValue cause, const std::string* write_error) {
  if (cause.reason != api::conditions::pending) return cause;
  return write_error ? std::optional(ConditionValue{false, "WriteFailed", *write_error}) : std::nullopt;
}

}  // namespace

Enforcement enforcement_of(const Context& context, const api::DeviceTaint& taint, const TaintCoverage& coverage,
                           const TaintFailures& failures) {
  const fleet::Fleet& fleet = context.fleet;
  Enforcement enforcement;
  for (const auto& [key, devices] : coverage.selection) {
    const fleet::Pool& pool = fleet.pools().at(key);
    (key.is_device_plugin() ? enforcement.has_device_plugin : enforcement.has_dra) = true;
    if (key.is_device_plugin()) {
      if (auto cause = why_not_withheld(context, taint, pool, devices))
        enforcement.add_unenforced(key, failure_behind(*std::move(cause), find_in(failures.withholding, pool.node)));
      continue;
    }
    if (context.features.rules && !must_hide(taint, pool) && rules_cover(fleet, taint, devices)) continue;
    if (overlay_covers(pool, taint, devices, context.features)) {
      const auto overlay = pool.overlay_in_force();
      enforcement.hides = enforcement.hides || std::ranges::any_of(devices, [&](const fleet::Device& device) {
                            return device.published && !fleet::find_published(overlay, device.key.name);
                          });
      continue;
    }
    // With neither slices nor a node there is nothing to overlay, and nothing to allocate.
    if ((!context.features.rules || must_hide(taint, pool)) && pool.current.empty() &&
        !fleet.nodes().contains(pool.node))
      continue;
    enforcement.add_unenforced(key, why_not_enforced(context, taint, pool, failures));
  }
  if (!enforcement.failure) enforcement.failure = why_nodes_are_missed(fleet, taint.spec.selector);
  return enforcement;
}

ConditionValue enforced_condition(const Enforcement& enforcement, api::Features features, std::size_t matched) {
  if (enforcement.failure) return *enforcement.failure;
  if (enforcement.pending) return {false, api::conditions::pending, "being put in force"};
  if (!enforcement.has_dra)
    return {true, "Withheld",
            fmt::format("in force on {} that the agent withholds from kubelet", counted(matched, "device"))};
  const std::string devices =
      counted(matched, "device") + (enforcement.has_device_plugin ? ", through the agent and" : "");
  if (features.rules && !enforcement.hides)
    return {true, "Rule", fmt::format("in force on {} through DeviceTaintRules", devices)};
  return {true, features.scheduler_ignores_taints ? "SchedulerIgnoresTaints" : "Overlay",
          fmt::format("in force on {} through an overlay{}{}", devices,
                      enforcement.hides ? " that hides them, so tolerations have no effect on placement" : "",
                      features.scheduler_ignores_taints
                          ? "; the scheduler ignores device taints, so check its feature gates"
                          : "")};
}

}  // namespace dray::plan
