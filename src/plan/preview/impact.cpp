#include "plan/preview/impact.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/claim_uses.h"
#include "fleet/device_plugins.h"
#include "fleet/device_uses.h"
#include "fleet/matching.h"
#include "fleet/patching.h"
#include "fleet/plugin_reports.h"
#include "plan/conditions.h"
#include "plan/patch/status.h"
#include "plan/preview/unknown_names.h"
#include "plan/taint/coverage.h"

namespace dray::plan {
namespace {

fleet::Selection selection_of(const fleet::Fleet& fleet, const api::Rule& rule) {
  fleet::Selection selection;
  for (const auto& [key, pool] : fleet.pools()) {
    for (const fleet::Device& device : pool.devices) {
      if (fleet::applies(fleet, rule, device)) selection[key].push_back(device);
    }
  }
  return selection;
}

fleet::Selection without(const fleet::Selection& some, const fleet::Selection& others) {
  fleet::Selection rest;
  for (const fleet::Device& device : fleet::devices_in(some)) {
    const auto* same_pool = find_in(others, device.key.pool);
    if (!same_pool || !find_by(*same_pool, device.key, &fleet::Device::key)) rest[device.key.pool].push_back(device);
  }
  return rest;
}

/// The cards that DeviceTaints, upgrades and other parties' rules keep pods off.
UnavailableCards unavailable_cards(const fleet::Fleet& fleet, Limit limit, Time now) {
  UnavailableCards unavailable = Coverage::of(fleet, limit, now).unavailable_cards();
  for (const auto& [name, rule] : fleet.rules()) {
    if (rule.made_for().empty() && rule.taint.effect != api::Effect::None)
      unavailable.add(selection_of(fleet, rule), "DeviceTaintRule/" + name);
  }
  return unavailable;
}

}  // namespace

/// Applies one object, and fills in its impact.
class ChangePreview::Assessor {
 public:
  Assessor(ChangePreview& preview, const fleet::Fleet& before, Impact& impact)
      : evictions_(preview.evictions_),
        before_(before),
        fleet_(preview.fleet_),
        provenance_(preview.provenance_),
        limit_(preview.limit_),
        now_(preview.now_),
        impact_(impact) {}

  Result<> operator()(api::DeviceTaint taint) {
    DRAY_TRY(fleet::check_expressions(fleet_, taint.spec.selector.filter));
    if (const auto valid = api::check(taint.spec.selector); !valid) impact_.dangers.push_back(valid.error().message);
    keep_age_and_status(taint, fleet_.taints());
    fleet_.apply({taint});
    const Time start = std::max(now_, taint.spec.start_at.value_or(now_));
    if (taint.spec.expires_at && taint.spec.start_at >= taint.spec.expires_at)
      impact_.warnings.emplace_back("it expires before it starts");
    TaintCoverage coverage = Coverage::of(fleet_, limit_, start).taints().at(taint.meta.name);
    if (coverage.state == TaintState::OverLimit || !coverage.held_back.empty())
      impact_.dangers.push_back(coverage.reason + ", so the controller would block it");
    coverage.selection = fleet::select(taint, fleet_);
    if (taint.spec.taint.effect != api::Effect::None) note_device_plugins(taint.spec.selector, coverage.selection);
    if (coverage.state == TaintState::Expired) impact_.warnings.emplace_back("it has expired");
    std::vector<std::string> errors;
    for (const auto& [pool, some] : coverage.errors) errors.insert(errors.end(), some.begin(), some.end());
    note_selector_errors(errors);

    note_devices(fleet::devices_in(coverage.selection));
    note_warnings(unknown_names_in(fleet_, taint.spec.selector));
    if (coverage.selection.empty()) note_why_nothing_matches(taint.spec.selector);
    if (taint.spec.taint.effect == api::Effect::NoExecute && coverage.state != TaintState::Expired)
      evictions_.add_drain(taint, coverage.selection, impact_);
    return {};
  }

  Result<> operator()(const api::Rule& rule) {
    DRAY_TRY(fleet::check_expressions(fleet_, rule.selector));
    fleet_.apply({rule});
    const fleet::Selection selection = selection_of(fleet_, rule);
    const std::vector<fleet::Device> devices = fleet::devices_in(selection);
    note_devices(devices);
    note_warnings(unknown_names_in(fleet_, {.filter = rule.selector}));
    note_selector(rule);
    if (rule.taint.effect == api::Effect::None) return {};
    note_limit(selection);
    note_uncovered_partitions(rule, devices);
    evictions_.add_deletions(rule, devices, impact_);
    return {};
  }

  Result<> operator()(api::Patch patch) {
    DRAY_TRY(fleet::check(fleet_, patch.spec));
    keep_age_and_status(patch, fleet_.patches());
    fleet_.apply({patch});
    const PatchEffect effect = effect_of(fleet_, patch.meta.name);
    const std::vector<fleet::Device> devices = fleet::copies_of(effect.devices);
    note_devices(devices);
    note_warnings(unknown_names_in(fleet_, patch.spec.filter));
    note_warnings(misspelt_entries_in(fleet_, patch, devices));
    note_selector_errors(effect.failures);
    if (!effect.too_large.empty()) {
      impact_.dangers.push_back(fmt::format(
          "{}, such as {}, would have more than {} attributes and capacities, and so not be patched",
          counted(effect.too_large.size(), "device"), effect.too_large.front()->key.text(), api::most_device_entries));
    }
    for (const api::Conflict& conflict : effect.conflicts) {
      impact_.warnings.push_back(fmt::format("{} loses to ResourceSlicePatch/{} on {}", conflict.name, conflict.winner,
                                             counted(conflict.devices, "device")));
    }
    const auto has_no_node = [&](const fleet::Device& device) {
      return fleet_.pools().at(device.key.pool).node.empty();
    };
    if (const fleet::Device* device = find_by(devices, true, has_no_node)) {
      impact_.warnings.push_back(fmt::format("the scheduler would not see it in pool {}, which has no spec.nodeName",
                                             device->key.pool.text()));
    }
    if (patch.spec.filter == api::DeviceSelector{})
      impact_.warnings.emplace_back("it has no filter, so it applies to every device");
    note_taints_moved_by_patch();
    return {};
  }

  Result<> operator()(const auto& /*other*/) {
    return fail(Fault::BadInput, "not a DeviceTaint, DeviceTaintRule or ResourceSlicePatch");
  }

 private:
  void note_warnings(const std::vector<std::string>& warnings) {
    impact_.warnings.insert(impact_.warnings.end(), warnings.begin(), warnings.end());
  }

  void note_why_nothing_matches(const api::DeviceSelector& selector) {
    if (selector.filter.is_for_dra() && !fleet::plugin_nodes_of(fleet_).empty()) {
      impact_.warnings.emplace_back(
          "a DRA driver, a class or CEL selects no GPU behind a device plugin; there, driver is the resource, such as "
          "nvidia.com/gpu");
    }
  }

  /// Applying an object again keeps its age and status; a new one is the newest.
  template <class T>
  static void keep_age_and_status(T& object, const api::Named<T>& stored) {
    const T* old = find_in(stored, object.meta.name);
    object.meta.created = old ? old->meta.created : std::nullopt;
    object.meta.deleting.reset();
    object.status = old ? old->status : decltype(object.status){};
  }

  void note_devices(const std::vector<fleet::Device>& devices) {
    if (devices.empty()) impact_.warnings.emplace_back("it selects no device");
    for (const fleet::Device& device : devices) {
      impact_.devices.push_back(device.key);
      for (const fleet::DeviceUse& use : fleet::uses_of(fleet_, device)) {
        if (!use.pod_name.empty())
          impact_.pods.emplace(api::ObjectRef{use.ns(), use.pod_name}, AffectedPod{device.key});
      }
    }
  }

  /// Taints that select by class or CEL see patched values, so a patch can move them.
  void note_taints_moved_by_patch() {
    for (const auto& [name, taint] : fleet_.taints()) {
      if (!taint.spec.selector.filter.needs_cel() || taint.spec.taint.effect == api::Effect::None ||
          taint.spec.expired(now_))
        continue;
      const auto gained =
          note_moved_taint("DeviceTaint/" + name, fleet::select(taint, before_), fleet::select(taint, fleet_));
      if (taint.spec.taint.effect == api::Effect::NoExecute) evictions_.add_drain(taint, gained, impact_);
    }
    for (const auto& [name, rule] : fleet_.rules()) {
      if (!rule.selector.needs_cel() || rule.taint.effect == api::Effect::None) continue;
      const auto gained =
          note_moved_taint("DeviceTaintRule/" + name, selection_of(before_, rule), selection_of(fleet_, rule));
      evictions_.add_deletions(rule, fleet::devices_in(gained), impact_);
    }
  }

  /// Notes the devices that a taint loses and gains through a patch, and returns those that it gains.
  fleet::Selection note_moved_taint(const std::string& taint, const fleet::Selection& was, const fleet::Selection& is) {
    const auto some = [](const fleet::Selection& selection) {
      const auto devices = fleet::devices_in(selection);
      return fmt::format("{}, such as {}", counted(devices.size(), "device"), devices.front().key.short_text());
    };
    if (const auto lost = without(was, is); !lost.empty())
      impact_.dangers.push_back(fmt::format("it lifts {} from {}", taint, some(lost)));
    fleet::Selection gained = without(is, was);
    if (gained.empty()) return gained;
    impact_.warnings.push_back(fmt::format("it puts {} on {}", taint, some(gained)));
    note_limit(gained);
    return gained;
  }

  void note_limit(const fleet::Selection& added) {
    std::string violation = unavailable_cards(before_, limit_, now_).violation_by(fleet_, added);
    if (!violation.empty()) impact_.dangers.push_back(std::move(violation));
  }

  /// A device plugin goes on handing out the GPUs that a DeviceTaint selects, unless an agent withholds them.
  void note_device_plugins(const api::DeviceSelector& selector, const fleet::Selection& selection) {
    const std::vector<const api::Node*> anonymous = fleet::anonymous_plugin_nodes_of(fleet_);
    std::map<std::string_view, std::set<api::PoolKey>> pools_by_node;
    for (const auto& [pool, devices] : selection) {
      for (const fleet::Device& device : devices) pools_by_node[device.node].insert(pool);
    }
    for (const api::Node* node : fleet::plugin_nodes_of(fleet_)) {
      const std::string& name = node->meta.name;
      const std::set<api::PoolKey>& pools = pools_by_node[name];
      const auto is_also_offered_by_plugin = [&](const api::PoolKey& pool) {
        return fleet::is_offered_twice(fleet_, *node, pool);
      };
      const bool selects_plugin_cards = std::ranges::any_of(pools, &api::PoolKey::is_device_plugin);
      const std::string obstacle = fleet::why_cannot_withhold(fleet_, name);
      const bool is_named = selector.means_whole_nodes() && fleet::selects_node(selector, fleet_, name);
      const bool is_missed = selects_plugin_cards ? !obstacle.empty() || (is_named && contains(anonymous, node))
                                                  : is_named || std::ranges::any_of(pools, is_also_offered_by_plugin);
      if (!is_missed) continue;
      impact_.dangers.push_back(fmt::format("node {} offers {} through a device plugin, which ignores DeviceTaints{}{}",
                                            name, fleet::plugin_offer_of(fleet_, *node),
                                            obstacle.empty() ? "" : " since ", obstacle));
    }
  }

  void note_selector_errors(const std::vector<std::string>& errors) {
    if (!errors.empty()) impact_.dangers.push_back(selector_error_value(errors.size(), errors.front()).message);
  }

  void note_selector(const api::Rule& rule) {
    const api::DeviceFilter& selector = rule.selector;
    if (selector == api::DeviceFilter{}) {
      impact_.dangers.push_back(fmt::format("its selector is {}, so it taints every device in the cluster",
                                            rule.has_selector ? "empty" : "absent"));
    } else if (selector.needs_cel()) {
      const bool removed =
          provenance_.server_minor && !api::KubernetesVersion(provenance_.server_minor).rules_have_cel();
      (removed ? impact_.dangers : impact_.warnings)
          .emplace_back(
              "from Kubernetes 1.35 a rule has no class or CEL; dropping them selects more devices. Use a DeviceTaint");
    }
  }

  void note_uncovered_partitions(const api::Rule& rule, const std::vector<fleet::Device>& devices) {
    for (const fleet::Device& device : devices) {
      for (const fleet::Device& other : fleet_.pools().at(device.key.pool).devices) {
        if (!fleet::is_or_belongs_to(other, device.id) || fleet::applies(fleet_, rule, other)) continue;
        impact_.warnings.push_back(fmt::format("it misses {}, which is on the same card as {}", other.key.short_text(),
                                               device.key.short_text()));
        return;
      }
    }
  }

  EvictionPreview& evictions_;
  const fleet::Fleet& before_;
  fleet::Fleet& fleet_;
  const api::Provenance& provenance_;
  Limit limit_;
  Time now_;
  Impact& impact_;
};

bool can_be_assessed(api::Kind kind) {
  return contains(std::array{api::Kind::DeviceTaint, api::Kind::Rule, api::Kind::Patch}, kind);
}

Result<Impact> ChangePreview::assess(api::Object object) {
  const fleet::Fleet before = fleet_.copy();
  Impact impact{.id = api::id_of(object)};
  DRAY_TRY(within(impact.id.text(), std::visit(Assessor(*this, before, impact), std::move(object))));
  ClaimImpact claims = broken_claims(before, fleet_, provenance_, now_);
  impact.broken_claims = std::move(claims.broken);
  if (!claims.undecided.empty()) {
    std::vector<std::string> names;
    std::ranges::transform(claims.undecided, std::back_inserter(names), &api::ObjectId::text);
    impact.dangers.push_back(
        fmt::format("cannot tell whether {} could still be met: there are too many combinations of devices to try",
                    join_some(std::move(names), ", ", 3)));
  }
  const auto has_requests = [](const auto& entry) { return !entry.second.requests->empty(); };
  if (before.classes().empty() &&
      (std::ranges::any_of(before.claims(), has_requests) || !before.claim_templates().empty())) {
    impact.dangers.emplace_back("cannot tell whether claims could still be met, since no DeviceClass is known");
  }
  if (!impact.broken_claims.empty())
    impact.dangers.push_back(counted(impact.broken_claims.size(), "claim") + " could no longer be met");
  return impact;
}

}  // namespace dray::plan
