#include "support/world.h"

#include <algorithm>

#include "base/lookup.h"
#include "plan/drain/fence.h"
#include "plan/overlay/overlay.h"
#include "plan/patch/status.h"
#include "plan/taint/rules.h"
#include "plan/taint/withholding.h"
#include "support/snapshot.h"
#include "support/testing.h"

namespace dray::test {

api::Pod with_deadline(api::Pod pod, std::optional<Time> deadline) {
  pod.meta.annotations.erase(std::string(api::keys::eviction_deadline));
  if (deadline) pod.meta.annotations.emplace(api::keys::eviction_deadline, format_time(*deadline));
  return pod;
}

void World::apply(std::vector<api::Update> updates) {
  plan::StaleKeys stale;
  coverage_.refresh(fleet, fleet.apply(std::move(updates)), now, stale);
}

void World::load(std::string_view yaml) {
  const Snapshot snapshot = must(read_snapshot(yaml));
  apply({snapshot.objects.begin(), snapshot.objects.end()});
}

void World::remove(api::Kind kind, const std::string& name) {
  apply({api::ObjectId{kind, {api::info(kind).namespaced ? "ml" : "", name}}});
}

void World::run_pod(api::Pod pod, std::string_view device) {
  put(claim(pod.claims.front().name, device, {pod.meta.name}));
  put(std::move(pod));
}

void World::pass(Duration time) {
  now += time;
  std::vector<api::Update> unchanged;
  for (const auto& [name, taint] : fleet.taints()) unchanged.emplace_back(taint);
  apply(std::move(unchanged));
}

void World::perform(const api::Write& write) {
  std::visit(
      Match{[&](api::Put stored) {
              std::visit([](auto& object) { object.meta.resource_version += "v"; }, stored.object);
              apply({std::move(stored.object)});
            },
            [&](const api::Remove&) { apply({api::target_of(write)}); },
            [&](api::MergePatch amend) {
              if (auto* report = std::get_if<api::PluginReport>(&amend.to)) {
                report->status = fleet.plugin_report_of(report->meta.name)->status;
                ++report->meta.generation;
              }
              put(amend.to);
            },
            [&](const api::EditNode& edit) { put(edit.to); },
            [&](const api::SetPodDeadline& set) { put(with_deadline(fleet.pods().at(set.pod.ref()), set.deadline)); },
            [&](const api::RemoveDriver&) { apply({api::target_of(write)}); },
            [&](const api::SetStatus& set) {
              const std::string& name = set.meta.name;
              std::visit(
                  Match{
                      [&](const api::PatchStatus& s) { put(api::Patch{set.meta, fleet.patches().at(name).spec, s}); },
                      [&](const api::UpgradeStatus& s) {
                        put(api::Upgrade{set.meta, fleet.upgrades().at(name).spec, s});
                      },
                      [&](const api::RepairStatus& s) { put(api::Repair{set.meta, fleet.repairs().at(name).spec, s}); },
                      [](const api::PluginReportStatus&) { throw std::logic_error("only an agent writes that"); },
                      [&](const api::DeviceTaintStatus& s) {
                        put(api::DeviceTaint{set.meta, fleet.taints().at(name).spec, s});
                      }},
                  set.status);
            },
            [&](const api::SetGpuHealth& set) {
              api::Node changed = fleet.nodes().at(set.meta.name);
              changed.gpu_health = set.condition;
              put(changed);
            },
            [&](const api::SetNodeTaints& set) {
              api::Node changed = fleet.nodes().at(set.meta.name);
              changed.taints = set.taints;
              put(changed);
            }},
      write);
}

std::vector<api::Write> World::next_writes() const {
  std::vector<api::Write> writes;
  const auto add = [&](const std::vector<api::Write>& more) { writes.insert(writes.end(), more.begin(), more.end()); };
  std::set<std::string> names;
  std::set<std::string> fences;
  for (const auto& [name, rule] : fleet.rules()) names.emplace(rule.made_for());
  for (const auto& [name, taint] : fleet.taints()) {
    names.insert(name);
    plan::TaintPlan plan = plan_of(name);
    fences.merge(plan.drain.fences);
    if (plan.status != taint.status) add({api::SetStatus{taint.meta, plan.status}});
  }
  for (const auto& [name, patch] : fleet.patches()) {
    if (const auto status = plan::plan_patch(context(), patch, {overlay_errors, refused_patches});
        status != patch.status)
      add({api::SetStatus{patch.meta, status}});
  }
  for (const std::string& name : names) add(plan::plan_rules(context(), name));
  for (const auto& [pool_key, each] : fleet.pools())
    add(plan::plan_overlay(context(), pool_key, find_in(refused_patches, pool_key)));
  for (const auto& [name, each] : fleet.nodes()) add(plan::plan_fence(each, fences.contains(name)));
  for (const auto& [name, report] : fleet.plugin_reports()) add(plan::plan_withholding(context(), name).writes);
  for (const auto& [name, each] : fleet.nodes()) {
    if (!fleet.plugin_report_of(name)) add(plan::plan_withholding(context(), name).writes);
  }
  return writes;
}

std::vector<api::Write> World::settle() {
  std::vector<api::Write> all;
  for (int round = 0; round < 20; ++round) {
    coverage_.commit();
    const std::vector<api::Write> writes = next_writes();
    if (writes.empty()) return all;
    for (const api::Write& write : writes) perform(all.emplace_back(write));
  }
  throw std::runtime_error("the plans do not converge; the last write: " + api::describe(all.back()));
}

plan::TaintPlan World::plan_of(const std::string& taint) const {
  return plan::plan_taint(context(), fleet.taints().at(taint),
                          {overlay_errors, rule_errors, node_errors, refusals, node_errors});
}

std::string World::condition(const std::string& name, std::string_view type) const {
  const api::Patch* patch = find_in(fleet.patches(), name);
  const api::Condition* found = patch ? patch->status.condition(type) : fleet.taints().at(name).status.condition(type);
  if (!found) return "";
  return (found->holds ? "" : "!") + found->reason;
}

fleet::DeviceView World::view(std::string_view device) const {
  const api::DeviceKey wanted = key(device);
  const fleet::Device* found = fleet.pools().at(wanted.pool).find(wanted.name);
  if (!found) throw std::runtime_error("no device " + wanted.text());
  return fleet::view_of(fleet, provenance, *found, now);
}

std::vector<fleet::DeviceView> World::views() const {
  std::vector<fleet::DeviceView> all;
  for (const auto& [pool_key, each] : fleet.pools()) {
    for (const fleet::Device& device : each.devices) all.push_back(fleet::view_of(fleet, provenance, device, now));
  }
  return all;
}

std::vector<std::string> World::offered(const std::string& pool_name) const {
  std::vector<std::string> names;
  const fleet::Pool* found = find_in(fleet.pools(), api::PoolKey{driver, pool_name});
  if (!found) return names;
  const auto overlay = found->overlay_in_force();
  for (const fleet::SlicePtr& each : overlay.empty() ? found->current : overlay) {
    for (const api::Device& device : each->spec.devices) {
      const auto hits = [&](const auto& entry) { return entry.second.selector.names({found->key, device.name}); };
      if (device.taints.empty() && std::ranges::none_of(fleet.rules(), hits)) names.push_back(device.name);
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace dray::test
