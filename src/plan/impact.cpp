#include "plan/impact.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/matching.h"
#include "fleet/patching.h"
#include "fleet/users.h"
#include "plan/budgets.h"
#include "plan/drain.h"
#include "plan/patch.h"
#include "plan/verdict.h"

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

/// The devices that stock rules and DeviceTaints keep pods off. One may be listed twice.
fleet::Selection out_of_service(const fleet::Fleet& fleet, Limit limit, Time now) {
  fleet::Selection all;
  const auto add = [&](const fleet::Selection& some) {
    for (const fleet::Device& device : fleet::devices_in(some)) all[device.key.pool].push_back(device);
  };
  const Coverage coverage = Coverage::of(fleet, limit, now);
  for (const auto& [name, cover] : coverage.covers()) {
    if (cover.standing == Standing::Active) add(cover.selection);
  }
  for (const auto& [name, rule] : fleet.rules()) {
    if (rule.made_for().empty() && rule.taint.effect != api::Effect::None) add(selection_of(fleet, rule));
  }
  return all;
}

}  // namespace

/// Applies one object, and fills in its impact.
class Review::Assessor {
 public:
  Assessor(Review& review, const fleet::Fleet& before, Impact& impact)
      : review_(review),
        before_(before),
        fleet_(review.fleet_),
        provenance_(review.provenance_),
        limit_(review.limit_),
        now_(review.now_),
        impact_(impact) {}

  Result<> operator()(api::DeviceTaint taint) {
    DRAY_TRY(fleet::check_expressions(fleet_, taint.spec.selector.filter));
    if (const auto valid = api::check(taint.spec.selector); !valid) impact_.dangers.push_back(valid.error().message);
    keep_history(taint, fleet_.taints());
    fleet_.apply({taint});
    const Cover cover = Coverage::of(fleet_, limit_, now_).covers().at(taint.meta.name);
    if (cover.standing == Standing::OverLimit)
      impact_.dangers.push_back(cover.objection + ", so the controller would block it");
    if (cover.standing == Standing::Expired) impact_.warnings.emplace_back("it has expired");
    std::vector<std::string> errors;
    for (const auto& [pool, some] : cover.errors) errors.insert(errors.end(), some.begin(), some.end());
    note_failures(errors);

    note_devices(fleet::devices_in(cover.selection));
    if (taint.spec.taint.effect == api::Effect::NoExecute && cover.standing != Standing::Expired)
      note_drain(taint, cover.selection);
    return {};
  }

  Result<> operator()(const api::Rule& rule) {
    DRAY_TRY(fleet::check_expressions(fleet_, rule.selector));
    fleet_.apply({rule});
    const fleet::Selection selection = selection_of(fleet_, rule);
    const std::vector<fleet::Device> devices = fleet::devices_in(selection);
    note_devices(devices);
    note_selector(rule);
    if (rule.taint.effect == api::Effect::None) return {};
    note_limit(selection);
    note_uncovered_partitions(rule, devices);
    note_deletions(rule, devices);
    return {};
  }

  Result<> operator()(api::Patch patch) {
    DRAY_TRY(fleet::check(fleet_, patch.spec));
    keep_history(patch, fleet_.patches());
    fleet_.apply({patch});
    const PatchEffect effect = effect_of(fleet_, patch.meta.name);
    const std::vector<fleet::Device> devices = fleet::copies_of(effect.devices);
    note_devices(devices);
    note_failures(effect.failures);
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
    note_taints_that_follow();
    return {};
  }

  Result<> operator()(const auto& /*other*/) {
    return fail(Fault::BadInput, "not a DeviceTaint, DeviceTaintRule or ResourceSlicePatch");
  }

 private:
  /// Applying an object again keeps its age and status; a new one is the newest.
  template <class T>
  static void keep_history(T& object, const api::Named<T>& stored) {
    const T* old = find_in(stored, object.meta.name);
    object.meta.created = old ? old->meta.created : std::nullopt;
    object.meta.deleting.reset();
    object.status = old ? old->status : decltype(object.status){};
  }

  void note_devices(const std::vector<fleet::Device>& devices) {
    if (devices.empty()) impact_.warnings.emplace_back("it selects no device");
    for (const fleet::Device& device : devices) {
      impact_.devices.push_back(device.key);
      for (const fleet::User& user : fleet::users_of(fleet_, device.key)) {
        if (!user.pod_name.empty())
          impact_.pods.emplace(api::ObjectRef{user.claim->meta.ns, user.pod_name}, AffectedPod{device.key});
      }
    }
  }

  /// Taints that select by class or CEL see patched values, so a patch can move them.
  void note_taints_that_follow() {
    for (const auto& [name, taint] : fleet_.taints()) {
      if (!taint.spec.selector.filter.needs_cel() || taint.spec.taint.effect == api::Effect::None ||
          taint.spec.expired(now_))
        continue;
      const auto gained = note_move("DeviceTaint/" + name, fleet::select(taint, before_), fleet::select(taint, fleet_));
      if (taint.spec.taint.effect == api::Effect::NoExecute) note_drain(taint, gained);
    }
    for (const auto& [name, rule] : fleet_.rules()) {
      if (!rule.selector.needs_cel() || rule.taint.effect == api::Effect::None) continue;
      note_deletions(rule, fleet::devices_in(note_move("DeviceTaintRule/" + name, selection_of(before_, rule),
                                                       selection_of(fleet_, rule))));
    }
  }

  /// Returns the devices that the taint gains.
  fleet::Selection note_move(const std::string& taint, const fleet::Selection& was, const fleet::Selection& is) {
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
    const fleet::Selection already = out_of_service(before_, limit_, now_);
    const api::DeviceTaint earlier{.meta = {.created = now_}, .spec = {.override_limit = true}};
    const api::DeviceTaint latest;
    for (const auto& [name, reason] :
         over_limit({{&earlier, &already}, {&latest, &added}}, fleet_.device_count(), limit_))
      impact_.dangers.push_back(reason);
  }

  void note_failures(const std::vector<std::string>& errors) {
    if (!errors.empty()) impact_.dangers.push_back(selector_verdict(errors.size(), errors.front()).message);
  }

  void note_budgets(const api::ObjectRef& ref, BudgetRole role) {
    const api::Pod* pod = find_in(fleet_.pods(), ref);
    if (!pod) return;
    for (const api::Budget* budget : fleet_.budgets_of(*pod)) {
      BudgetRole& known = impact_.budgets[budget->meta.ref()];
      known = std::max(known, role);
    }
  }

  void note_drain(const api::DeviceTaint& taint, const fleet::Selection& selection) {
    api::DeviceTaintSpec polite = taint.spec;
    const auto override_after = std::exchange(polite.eviction.ignore_budgets_after, std::nullopt);
    std::size_t past_budget = 0;
    for (const api::Occupant& occupant : plan_drain(fleet_, {polite, selection, now_}, {}, now_).occupants) {
      if (occupant.pod.empty()) continue;
      const api::ObjectRef ref{occupant.ns, occupant.pod};
      AffectedPod& pod =
          impact_.pods[ref] = {occupant.device, Fate::Stays, occupant.message == "evicting" ? "" : occupant.message};
      if (occupant.hold == api::Hold::Exempt) continue;
      pod.fate = api::is_obstacle(occupant.hold) ? Fate::Held : Fate::Evicted;
      if (occupant.hold != api::Hold::Budget) {
        note_budgets(ref, BudgetRole::Respected);
      } else if (!override_after) {
        note_budgets(ref, BudgetRole::Blocking);
      } else {
        note_budgets(ref, BudgetRole::Ignored);
        pod = {occupant.device, Fate::Deleted,
               fmt::format("after {}, though {}", format_duration(*override_after), occupant.message)};
        ++past_budget;
      }
    }
    if (past_budget > 0)
      impact_.dangers.push_back(counted(past_budget, "pod") + " may be deleted in spite of a disruption budget");
  }

  void note_selector(const api::Rule& rule) {
    const api::DeviceFilter& selector = rule.selector;
    if (selector == api::DeviceFilter{}) {
      impact_.dangers.push_back(fmt::format("its selector is {}, so it taints every device in the cluster",
                                            rule.has_selector ? "empty" : "absent"));
    } else if (selector.needs_cel()) {
      const bool removed = provenance_.server_minor.value_or(0) >= 35;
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

  /// Kubernetes deletes the pods outright.
  void note_deletions(const api::Rule& rule, const std::vector<fleet::Device>& devices) {
    std::size_t past_budget = 0;
    std::size_t bare = 0;
    for (const fleet::Device& device : devices) {
      for (const fleet::User& user : fleet::users_of(fleet_, device.key)) {
        const api::ObjectRef ref{user.claim->meta.ns, user.pod_name};
        if (user.pod_name.empty() || !fleet::is_evicted_by_kubernetes(user, rule.taint_for(provenance_.server_minor)))
          continue;
        AffectedPod& pod = impact_.pods.try_emplace(ref, AffectedPod{device.key}).first->second;
        pod.fate = Fate::Deleted;
        if (!user.pod || !review_.deleted_.insert(ref).second) continue;
        note_budgets(ref, BudgetRole::Ignored);
        std::string& note = pod.note = review_.ledger_.spend({&user.pod, 1});
        if (!note.empty()) ++past_budget;
        if (user.pod->meta.controller()) continue;
        ++bare;
        note = "nothing would re-create it";
      }
    }
    if (past_budget > 0)
      impact_.dangers.push_back(counted(past_budget, "pod") + " would be deleted in spite of a disruption budget");
    if (bare > 0) impact_.dangers.push_back(counted(bare, "pod") + " that nothing would re-create would be deleted");
  }

  Review& review_;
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

Result<Impact> Review::assess(api::Object object) {
  const fleet::Fleet before = fleet_.copy();
  Impact impact{.id = api::id_of(object)};
  DRAY_TRY(within(impact.id.text(), std::visit(Assessor(*this, before, impact), std::move(object))));
  impact.unmet = no_longer_met(before, fleet_, provenance_, now_);
  const auto has_requests = [](const auto& entry) { return !entry.second.requests.empty(); };
  if (before.classes().empty() &&
      (std::ranges::any_of(before.claims(), has_requests) || !before.claim_templates().empty())) {
    impact.dangers.emplace_back("cannot tell whether claims could still be met, since no DeviceClass is known");
  }
  if (!impact.unmet.empty())
    impact.dangers.push_back(counted(impact.unmet.size(), "claim") + " could no longer be met");
  return impact;
}

}  // namespace dray::plan
