#include "unit/plan/rollout.h"

#include <algorithm>
#include <stdexcept>

#include "base/lookup.h"
#include "plan/node/release.h"
#include "plan/repair/auto_repair.h"
#include "plan/repair/card_taint.h"
#include "plan/repair/repair.h"

namespace dray::test {
namespace {

using api::Kind;
using namespace std::chrono_literals;

api::Labels usual_labels() {
  return {{"nvidia.com/gpu.deploy.driver", "true"},
          {"nvidia.com/gpu.deploy.dra-driver", "true"},
          {"nvidia.com/gpu.deploy.dcgm-exporter", "true"}};
}

api::DaemonSet daemon_set(const std::string& name, const std::string& label, std::string digest = "") {
  return {.meta = {.ns = "ml", .name = name},
          .on_delete = true,
          .template_digest = std::move(digest),
          .placement = {.node_labels = {{.key = "nvidia.com/gpu.deploy." + label, .values = {"true"}}}}};
}

api::Meta owned_by(const std::string& daemon_set, SharedString name, const std::string& revision) {
  return {.ns = "ml",
          .name = std::move(name),
          .labels = {{std::string(api::revision_label), revision}},
          .owners = {{.kind = "DaemonSet", .name = daemon_set, .controller = true}}};
}

}  // namespace

Rollout::Rollout(int nodes, plan::Limit share) : world({}, share), limit(share) {
  for (int index = 0; index < nodes; ++index)
    store(api::Node{{.name = fmt::format("n{}", index), .labels = usual_labels()}});
  store(daemon_set("plugin", "dra-driver"));
  store(daemon_set("exporter", "dcgm-exporter"));
  set_revision("old");
  for (int second = 0; second < 3; ++second) let_kubernetes_act();
  set_revision("new");
  store(api::Upgrade{.meta = {.name = "u", .uid = "uid-u", .generation = 1},
                     .spec = {.daemon_set = {"ml", "driver"}, .max_unavailable = {100}}});
}

void Rollout::store(api::Object object) {
  std::visit([&](auto& typed) { typed.meta.resource_version = std::to_string(++version_); }, object);
  world.put(std::move(object));
}

void Rollout::set_revision(const std::string& revision) {
  revision_ = revision;
  store(daemon_set("driver", "driver", revision));
  store(api::Revision{owned_by("driver", "driver-" + revision, revision), version_, revision});
}

void Rollout::add_workload(const std::string& node, const std::string& gang) {
  api::Pod work = pod("work-" + node, "work-" + node);
  work.node = node;
  if (!gang.empty()) work.meta.labels["jobset.sigs.k8s.io/jobset-name"] = gang;
  store(claim(work.meta.name, node + "/gpu-0", {work.meta.name}));
  store(work);
}

bool Rollout::has_workload(const std::string& node) const {
  return world.fleet.claims().contains({"ml", "work-" + node});
}

void Rollout::terminate(const api::ObjectRef& pod) {
  const api::Pod* found = find_in(world.fleet.pods(), pod);
  if (!found || found->meta.deleting) return;
  api::Pod leaving = *found;
  leaving.meta.deleting = world.now;
  store(leaving);
}

void Rollout::run_daemon(const api::Node& node, const api::DaemonSet& daemon_set) {
  const std::string& name = daemon_set.meta.name;
  const api::ObjectRef ref{"ml", name + "-" + node.meta.name};
  const api::Pod* pod = find_in(world.fleet.pods(), ref);
  const bool is_wanted = daemon_set.placement.admits(node.meta);
  if (pod && pod->meta.deleting) {
    world.remove(Kind::Pod, ref.name);
    if (name == "plugin") driver_taints.clear();
  } else if (pod && !is_wanted) {
    history.push_back(fmt::format("{} stop {}", node.meta.name, name));
    terminate(ref);
  } else if (pod && !pod->ready && (name != "driver" || plan::revision_of(pod->meta) != broken_revision)) {
    api::Pod ready = *pod;
    ready.ready = true;
    store(ready);
  } else if (!pod && is_wanted && name != unschedulable_daemon) {
    api::Pod made{.meta = owned_by(name, ref.name, revision_),
                  .node = node.meta.name,
                  .phase = api::Phase::Running,
                  .runtime_class = "nvidia"};
    made.meta.uid = std::to_string(version_);
    store(made);
  }
}

void Rollout::publish(const std::string& node) {
  const api::Pod* plugin = find_in(world.fleet.pods(), api::ObjectRef{"ml", "plugin-" + node});
  const api::Pod* source = find_in(world.fleet.pods(), api::ObjectRef{"ml", "driver-" + node});
  if (!plugin || !plugin->ready || !source || !source->ready) return;  // The slice of before stays.
  const std::string revision(plan::revision_of(source->meta));
  api::Slice published = slice(node, gpus(node, revision == "new" ? devices_found : 2));
  for (api::Device& device : published.spec.devices) device.attributes.edit()["version"] = revision;
  if (!driver_taints.empty()) published.spec.devices.at(0).taints = driver_taints;
  store(published);
}

void Rollout::let_kubernetes_act() {
  world.now += 1s;
  for (const auto& [name, node] : world.fleet.nodes()) {
    const api::Pod* work = find_in(world.fleet.pods(), api::ObjectRef{"ml", "work-" + name});
    if (!work) world.remove(Kind::Claim, "work-" + name);
    if (work && work->meta.deleting && world.fleet.pods().contains({"ml", "plugin-" + name}))
      world.remove(Kind::Pod, "work-" + name);
    for (const auto& [ref, each] : world.fleet.daemon_sets()) run_daemon(node, each);
    publish(name);
  }
}

void Rollout::perform_for_repair(const api::Write& write) {
  const api::ObjectId id = api::target_of(write);
  if (const auto* set = std::get_if<api::SetStatus>(&write)) {
    const api::Repair* repair = find_in(world.fleet.repairs(), id.ref.name);
    if (repair && repair->meta.resource_version == set->meta.resource_version)
      store(api::Repair{set->meta, repair->spec, std::get<api::RepairStatus>(set->status)});
    return;
  }
  const api::DeviceTaint* stored = find_in(world.fleet.taints(), id.ref.name);
  if (const auto* patch = std::get_if<api::MergePatch>(&write)) {
    if (stored && stored->meta.resource_version == api::meta_of(patch->from).resource_version) store(patch->to);
  } else if (const auto* put = std::get_if<api::Put>(&write)) {
    if (!stored) store(put->object);
  } else {
    world.perform(write);
  }
}

void Rollout::plan_repairs(const fleet::Fleet& view, plan::UnavailableCards& unavailable,
                           std::vector<api::Write>& writes, std::vector<api::Eviction>& evictions) const {
  plan::RepairLimits limits(view, limit, unavailable);
  const plan::WriteErrors<api::ObjectId> no_errors;
  const plan::RepairContext context{
      view, limits, auto_repair, plan::why_repairs_are_halted(view, world.now), no_errors, world.refusals, world.now};
  for (const auto& [name, each] : view.repairs()) {
    const plan::RepairPlan plan = plan::plan_repair(context, each);
    if (plan.taint_write) writes.push_back(*plan.taint_write);
    std::ranges::copy(plan.node_writes, std::back_inserter(writes));
    std::ranges::copy(plan.evictions, std::back_inserter(evictions));
    if (plan.status != each.status) writes.emplace_back(api::SetStatus{each.meta, plan.status});
  }
  for (const auto& [name, each] : view.taints()) {
    if (const auto write = plan::plan_taint_after_repair(view, each)) writes.push_back(*write);
  }
  for (const auto& [name, each] : world.fleet.taints()) {
    for (const api::Eviction& eviction : world.plan_of(name).drain.evictions) {
      if (!find_by(evictions, eviction.pod, &api::Eviction::pod)) evictions.push_back(eviction);
    }
  }
}

void Rollout::perform(const api::Write& write) {
  if (contains(std::array{Kind::Repair, Kind::DeviceTaint}, api::target_of(write).kind))
    return perform_for_repair(write);
  const auto is_fresh = [](const auto& objects, const auto& key, const api::Meta& meta) {
    return objects.contains(key) && objects.at(key).meta.resource_version == meta.resource_version;
  };
  if (const auto* edit = std::get_if<api::EditNode>(&write)) {
    if (nodes_refuse_writes) world.node_errors[edit->to.meta.name] = "503 Service Unavailable";
    if (!nodes_refuse_writes && is_fresh(world.fleet.nodes(), edit->to.meta.name, edit->from.meta)) store(edit->to);
  } else if (const auto* set = std::get_if<api::SetStatus>(&write)) {
    if (!is_fresh(world.fleet.upgrades(), set->meta.name, set->meta)) return;
    store(api::Upgrade{set->meta, world.fleet.upgrades().at(set->meta.name).spec,
                       std::get<api::UpgradeStatus>(set->status)});
  } else if (const auto* put = std::get_if<api::Put>(&write)) {
    store(put->object);
  } else if (const auto* restart = std::get_if<api::Remove>(&write)) {
    if (!is_fresh(world.fleet.pods(), restart->meta.ref(), restart->meta)) return;
    history.push_back("restart " + restart->meta.name);
    terminate(restart->meta.ref());
  } else if (const auto& remove = std::get<api::RemoveDriver>(write);
             is_fresh(world.fleet.pods(), remove.pod.ref(), remove.pod)) {
    const auto is_unknown_pod = [&](const api::Pod* each) {
      return !each->claims.empty() && !remove.known.contains(each->meta.uid);
    };
    if (std::ranges::any_of(world.fleet.pods_on(remove.node), is_unknown_pod)) return;
    if (has_workload(remove.node)) violations.push_back("the driver was replaced under a pod on " + remove.node);
    history.push_back(remove.node + " replace");
    terminate(remove.pod.ref());
  }
}

void Rollout::let_dray_act(const fleet::Fleet& view, std::size_t killed_after) {
  std::vector<api::Write> writes;
  std::vector<api::Eviction> evictions;
  plan::UnavailableCards unavailable = plan::Coverage::of(view, limit, world.now).unavailable_cards();
  for (const auto& [name, each] : view.upgrades()) {
    const plan::UpgradePlan plan =
        plan::plan_upgrade(view, each, unavailable, {world.node_errors, world.refusals}, world.now);
    for (const auto& [node_name, node_plan] : plan.nodes) {
      std::ranges::copy(node_plan.writes, std::back_inserter(writes));
      std::ranges::copy(node_plan.evictions, std::back_inserter(evictions));
    }
    if (plan.status != each.status) writes.emplace_back(api::SetStatus{each.meta, plan.status});
  }
  plan_repairs(view, unavailable, writes, evictions);
  for (const auto& [name, each] : view.nodes())
    std::ranges::move(plan::plan_release(view, each), std::back_inserter(writes));

  writes.resize(std::min(writes.size(), killed_after));
  evictions.resize(std::min(evictions.size(), killed_after - writes.size()));
  for (const api::Write& write : writes) perform(write);
  for (const api::Eviction& eviction : evictions) {
    if (!eviction.pod.name.starts_with("work-")) violations.push_back("evicted " + eviction.pod.name);
    history.push_back(eviction.pod.name.str().substr(5) + " evict");
    terminate(eviction.pod);
  }
  if (!world.fleet.health_reports().empty()) world.settle();
  const auto has_record = [](const auto& entry) { return api::operation_record_of(entry.second.meta).has_value(); };
  most_at_once =
      std::max(most_at_once, static_cast<std::size_t>(std::ranges::count_if(world.fleet.nodes(), has_record)));
}

void Rollout::run(int seconds) {
  const auto is_complete = [](const auto& entry) { return entry.second.status.is(api::conditions::complete); };
  for (; seconds > 0; --seconds) {
    let_dray_act(world.fleet);
    let_kubernetes_act();
    if (std::ranges::all_of(world.fleet.upgrades(), is_complete)) return;
  }
}

void Rollout::run_until(const std::string& node, api::Step step) {
  for (int second = 0; second < 300; ++second) {
    const auto record = api::operation_record_of(world.fleet.nodes().at(node).meta);
    if (record && record->step == step) return;
    run(1);
  }
  throw std::runtime_error(fmt::format("node {} does not reach step {}", node, name_of(step)));
}

std::vector<std::string> Rollout::edited_nodes() const {
  std::vector<std::string> names;
  for (const auto& [name, each] : world.fleet.nodes()) {
    if (each.unschedulable || !each.meta.annotations.empty() ||
        !std::ranges::includes(each.meta.labels, usual_labels()))
      names.push_back(name);
  }
  return names;
}

}  // namespace dray::test
