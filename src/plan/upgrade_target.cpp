#include "plan/upgrade_target.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"
#include "plan/node_drain.h"
#include "plan/node_marks.h"

namespace dray::plan {
namespace {

constexpr const char* default_operand_labels = "nvidia.com/gpu.deploy.*";
constexpr const char* default_plugin_label = "nvidia.com/gpu.deploy.dra-driver";
/// gpu-operator's own switch for the driver.
constexpr std::string_view driver_label = "nvidia.com/gpu.deploy.driver";

bool fits_any(std::string_view key, const std::vector<std::string>& patterns, const char* otherwise) {
  return patterns.empty() ? fits_pattern(key, otherwise)
                          : std::ranges::any_of(patterns, [&](const auto& each) { return fits_pattern(key, each); });
}

api::Node with_paused(api::Node node, const std::set<std::string>& labels) {
  api::NodeRecord record = api::record_of(node.meta).value_or(api::NodeRecord{});
  pause_labels(node, record, labels);
  return node;
}

/// One that keeps a DaemonSet's new pods off; null if there is none. Kubernetes has them tolerate its own.
const api::Taint* taint_against(const api::DaemonSet& daemon_set, const api::Node& node) {
  return find_by(node.taints, true, [&](const api::Taint& taint) {
    return taint.effect != api::Effect::None && !taint.key.starts_with("node.kubernetes.io/") &&
           !api::tolerates(daemon_set.tolerations, taint);
  });
}

/// A misspelt name would leave every pod in place.
Result<> check_drivers(const fleet::Fleet& fleet, const api::NodeDrainRules& rules) {
  Vocabulary known;
  for (const auto& [key, pool] : fleet.pools()) known.insert(key.driver);
  for (const std::string& driver : rules.drivers) {
    if (known.empty() ||
        std::ranges::any_of(known, [&](const std::string& each) { return fits_pattern(each, driver); }))
      continue;
    return fail(Fault::NotFound, "no ResourceSlice or claim is of driver {}{}", driver, suggestion(driver, known));
  }
  return {};
}

/// Going by the template, and not by the highest number: the two lists may be of different ages.
const api::Revision* present_revision(const fleet::Fleet& fleet, const api::DaemonSet& daemon_set) {
  const api::Revision* found = nullptr;
  for (const auto& [ref, revision] : fleet.revisions()) {
    const api::Owner* owner = revision.meta.controller();
    const bool is_its = owner && ref.ns == daemon_set.meta.ns && owner->name == daemon_set.meta.name &&
                        api::same_uid(owner->uid, daemon_set.meta.uid);
    if (is_its && revision.template_digest == daemon_set.template_digest && (!found || revision.number > found->number))
      found = &revision;
  }
  return found;
}

}  // namespace

std::string_view revision_of(const api::Meta& meta) { return meta.label(api::revision_label); }

Result<UpgradeTarget> UpgradeTarget::of(const fleet::Fleet& fleet, const api::Upgrade& upgrade) {
  const api::UpgradeSpec& spec = upgrade.spec;
  const api::DaemonSet* daemon_set = find_in(fleet.daemon_sets(), spec.daemon_set);
  if (!daemon_set) return fail(Fault::NotFound, "there is no DaemonSet {}", spec.daemon_set.text());
  if (!daemon_set->on_delete) {
    return fail(Fault::Rejected,
                "DaemonSet {} has the update strategy RollingUpdate, so Kubernetes would replace the driver under "
                "running pods; set it to OnDelete first",
                spec.daemon_set.text());
  }
  // Only at the start, since the upgrade itself may take the last slices away.
  if (!upgrade.status.previous_revisions) DRAY_TRY(check_drivers(fleet, spec.drain));
  UpgradeTarget target{fleet, upgrade, *daemon_set};
  if (!spec.wait_for_pods.empty())
    target.awaited_pods = DRAY_TRY(within("waitForPods", api::parse_label_selector(spec.wait_for_pods)));
  if (!spec.expect.empty())
    target.expectation =
        DRAY_TRY(within("expect", fleet.expressions().get(spec.expect, fleet::Expression::Dialect::Strict)));
  const api::Revision* revision = present_revision(fleet, *daemon_set);
  if (!revision)
    return fail(Fault::Unavailable, "waiting for Kubernetes to record the template of DaemonSet {}",
                spec.daemon_set.text());
  target.revision = revision_of(revision->meta);
  return target;
}

const api::Pod* UpgradeTarget::driver_on(const std::string& node) const {
  const api::Pod* found = nullptr;
  for (const api::Pod* pod : fleet.pods_on(node)) {
    if (api::daemon_set_of(*pod) == upgrade.spec.daemon_set && (!found || found->meta.deleting)) found = pod;
  }
  return found;
}

bool UpgradeTarget::is_current(const api::Pod& driver) const { return revision_of(driver.meta) == revision; }

bool UpgradeTarget::is_meant_for(const api::Node& node) const {
  return daemon_set.placement.admits(node.meta) && !taint_against(daemon_set, node);
}

std::string UpgradeTarget::why_no_return(const api::Node& node) const {
  if (!daemon_set.placement.admits(node.meta))
    return fmt::format("DaemonSet {} no longer selects it", daemon_set.meta.ref().text());
  std::set<api::ObjectRef> stopped = paused_by(node, true);
  stopped.insert(daemon_set.meta.ref());
  for (const api::Pod* pod : fleet.pods_on(node.meta.name)) {
    const api::ObjectRef owner = api::daemon_set_of(*pod).value_or(api::ObjectRef{});
    const api::Taint* taint = stopped.contains(owner) ? taint_against(fleet.daemon_sets().at(owner), node) : nullptr;
    if (taint)
      return fmt::format("its taint {} would keep DaemonSet {} from starting a new pod", taint->text(), owner.text());
  }
  return "";
}

std::set<std::string> UpgradeTarget::labels_to_pause(const api::Node& node, bool plugin) const {
  std::set<std::string> labels;
  for (const auto& [key, value] : node.meta.labels) {
    const bool is_plugins = fits_any(key, upgrade.spec.plugin_labels, default_plugin_label);
    const bool is_wanted = is_plugins ? plugin : fits_any(key, upgrade.spec.operand_labels, default_operand_labels);
    if (is_wanted && key != driver_label && daemon_set.placement.admits(with_paused(node, {key}).meta))
      labels.insert(key);
  }
  return labels;
}

std::set<api::ObjectRef> UpgradeTarget::paused_by(const api::Node& node, bool plugin) const {
  const api::Node before = with_paused(node, {});
  const api::Node after = with_paused(node, labels_to_pause(node, plugin));
  std::set<api::ObjectRef> paused;
  for (const auto& [ref, each] : fleet.daemon_sets()) {
    if (each.placement.admits(before.meta) && !each.placement.admits(after.meta)) paused.insert(ref);
  }
  return paused;
}

}  // namespace dray::plan
