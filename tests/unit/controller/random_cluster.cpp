#include "unit/controller/random_cluster.h"

#include <algorithm>
#include <array>

#include "api/node_order.h"
#include "base/lookup.h"
#include "fleet/plugin_reports.h"
#include "support/plugin_nodes.h"

namespace dray::test {
namespace {

using api::Kind;
using std::chrono::seconds;

constexpr std::array node_names{"n0", "n1", "n2", "n3"};
constexpr const char* plugin_node_name = "p0";

api::Meta of_driver_daemon_set(SharedString name, const std::string& revision) {
  return {.ns = "ml",
          .name = std::move(name),
          .labels = {{std::string(api::revision_label), revision}},
          .owners = {{.kind = "DaemonSet", .name = "driver", .controller = true}}};
}

}  // namespace

RandomCluster::RandomCluster(unsigned seed) : random_(seed) {
  server.store(api::DaemonSet{.meta = {.ns = "ml", .name = "driver"}, .on_delete = true, .template_digest = "new"});
  server.store(api::Revision{of_driver_daemon_set("driver-old", "old"), 1, "old"});
  server.store(api::Revision{of_driver_daemon_set("driver-new", "new"), 2, "new"});
  for (const char* name : node_names) {
    server.store(node(name));
    publish(name, 2);
    start_driver(name, "old");
    start_pods();
  }
  server.store(plugin_node(plugin_node_name, 2));
  server.store(plugin_report(plugin_node_name, 2));
}

std::string RandomCluster::change_something() {
  using Self = RandomCluster;
  constexpr std::array changes{&Self::put_taint,     &Self::put_taint,     &Self::put_patch,     &Self::put_upgrade,
                               &Self::put_budget,    &Self::put_budget,    &Self::start_pods,    &Self::start_pods,
                               &Self::reject_pod,    &Self::run_kubelets,  &Self::publish_slice, &Self::edit_node,
                               &Self::delete_object, &Self::delete_object, &Self::run_agent,     &Self::run_agent,
                               &Self::order_node};
  return (this->*changes.at(pick(changes.size())))();
}

std::string RandomCluster::any_node() { return node_names.at(pick(node_names.size())); }

api::DeviceSelector RandomCluster::any_selector() {
  const std::string node = one_in(4) ? plugin_node_name : any_node();
  switch (pick(5)) {
    case 2:
      return {.node_labels = {{.key = "rack", .values = {"r1"}}}};
    case 0:
      return {.node = node};
    case 1:
      return by_cel(fmt::format("g.uuid.endsWith('-{}')", pick(2)));
    default:
      return {.ids = {fmt::format("GPU-{}-{}", node, pick(2))}};
  }
}

template <class Resource>
void RandomCluster::apply(Resource resource) {
  if (const api::Object* stored = find_in(server.objects(), api::ObjectId{Resource::kind, resource.meta.ref()})) {
    resource.meta = api::meta_of(*stored);
    resource.status = std::get<Resource>(*stored).status;
    ++resource.meta.generation;
  } else {
    resource.meta.uid = fmt::format("uid-{}", ++serial_);
    resource.meta.created = whole_seconds(server.now);
  }
  server.store(std::move(resource));
}

std::string RandomCluster::put_taint() {
  const api::Effect effect = one_in(3) ? api::Effect::NoSchedule : api::Effect::NoExecute;
  const api::DeviceSelector selector = any_selector();
  api::DeviceTaint taint = device_taint(fmt::format("t{}", pick(3)), selector, effect);
  if (one_in(4)) taint.spec.expires_at = whole_seconds(server.now) + seconds(5 + pick(60));
  if (one_in(6)) taint.spec.eviction.ignore_budgets_after = seconds(30);
  if (one_in(5)) taint.spec.start_at = whole_seconds(server.now) + seconds(pick(40));
  if (one_in(3)) taint.spec.eviction.wait_for_jobs = seconds(10 + pick(50));
  taint.spec.eviction.evict_tolerating = one_in(6);
  apply(taint);
  return fmt::format("apply taint {} on {}", taint.meta.name, selector.text());
}

std::string RandomCluster::put_patch() {
  const std::string name = fmt::format("p{}", pick(2));
  const api::DeviceSelector selector = any_selector();
  apply(tier_patch(name, std::to_string(pick(3)), selector));
  return fmt::format("apply patch {} on {}", name, selector.text());
}

std::string RandomCluster::put_upgrade() {
  const bool paused = one_in(4);
  const bool aborted = one_in(4);
  apply(api::Upgrade{.meta = {.name = "u", .generation = 1},
                     .spec = {.daemon_set = {"ml", "driver"}, .paused = paused, .aborted = aborted}});
  return fmt::format("apply the upgrade, paused {}, aborted {}", paused, aborted);
}

std::string RandomCluster::put_budget() {
  const int allowed = one_in(2) ? 0 : 8;
  server.store(budget(allowed));
  return fmt::format("let the budget allow {}", allowed);
}

/// On any free device, as if the scheduler had chosen it before a taint came.
std::string RandomCluster::start_pods() {
  const std::string node = any_node();
  const std::string device = fmt::format("{}/gpu-{}", node, pick(2));
  const auto holds_it = [&](const api::Claim& each) { return each.allocations.front().device == key(device); };
  if (std::ranges::any_of(server.all<api::Claim>(), holds_it)) return "find " + device + " busy";

  const std::string name = fmt::format("work-{}", ++serial_);
  std::vector<std::string> pods{name};
  if (one_in(3)) pods.push_back(name + "-twin");
  api::Claim made = claim(name, device, pods);
  made.allocated_at = start_of_test;
  server.store(made);
  for (const std::string& pod_name : pods) {
    api::Pod started = pod(pod_name, made.meta.name);
    started.node = node;
    started.can_finish = one_in(3);
    server.store(started);
  }
  return fmt::format("start {} pods on {}", pods.size(), device);
}

std::string RandomCluster::reject_pod() {
  api::Pod rejected = pod(fmt::format("rejected-{}", ++serial_), "");
  rejected.phase = api::Phase::Finished;
  rejected.is_rejected = true;
  server.store(rejected);
  return "reject a pod";
}

std::string RandomCluster::run_kubelets() {
  for (const api::Pod& each : server.all<api::Pod>()) {
    if (each.meta.deleting) server.remove({Kind::Pod, each.meta.ref()});
  }
  const auto has_pod = [&](const std::string& name) { return server.objects().contains({Kind::Pod, {"ml", name}}); };
  for (const api::Claim& each : server.all<api::Claim>()) {
    if (std::ranges::none_of(each.reserved_for, [&](const auto& user) { return has_pod(user.name); }))
      server.remove({Kind::Claim, each.meta.ref()});
  }
  for (const std::string name : node_names) {
    if (!has_pod("driver-" + name)) start_driver(name, "new");
  }
  return "finish terminating pods, and start missing drivers";
}

/// The agent and the kubelet of the node with a device plugin, where a pod starts on any card that is offered and free.
std::string RandomCluster::run_agent() {
  api::PluginReport report = server.all<api::PluginReport>().at(0);
  report.status = after_orders(report);
  report.status.stopped_at = one_in(6) ? std::optional(whole_seconds(server.now)) : std::nullopt;
  api::PluginDevice& device = report.status.devices.at(pick(2));
  const std::vector<api::Pod> pods = server.all<api::Pod>();
  const auto uid_of = [](const api::Pod& each) { return each.meta.uid; };
  if (device.is_offered() && (device.holders.empty() || !find_by(pods, device.holders.front().pod_uid, uid_of))) {
    const api::Pod started = plugin_pod(fmt::format("work-{}", ++serial_), plugin_node_name);
    device.holders = {{started.meta.uid, "main"}};
    server.store(started);
  }
  server.store(report);
  const api::Object* stored = find_in(server.objects(), api::ObjectId{Kind::Node, {.name = plugin_node_name}});
  const auto withheld = static_cast<int>(2 - fleet::count_offered(report, gpu_resource));
  if (!one_in(4))
    server.store(offering(stored ? std::get<api::Node>(*stored) : node(plugin_node_name), gpu_resource, 2, withheld));
  return report.status.stopped_at ? "run the agent, and stop it" : "run the agent";
}

std::string RandomCluster::publish_slice() {
  const std::string node = any_node();
  const std::size_t devices = 1 + pick(3);
  publish(node, devices);
  return fmt::format("publish {} devices on {}", devices, node);
}

std::string RandomCluster::edit_node() {
  const std::string name = any_node();
  const api::Object* stored = find_in(server.objects(), api::ObjectId{Kind::Node, {.name = name}});
  api::Node edited = stored ? std::get<api::Node>(*stored) : node(name);
  edited.meta.labels["serial"] = std::to_string(++serial_);
  edited.meta.labels["rack"] = one_in(2) ? "r1" : "r2";
  if (one_in(2)) edited.taints.clear();
  server.store(edited);
  return "label or register node " + name;
}

/// Plans a drain of a node, or uncordons the node as kubectl would.
std::string RandomCluster::order_node() {
  const std::string name = any_node();
  const api::Object* stored = find_in(server.objects(), api::ObjectId{Kind::Node, {.name = name}});
  api::Node edited = stored ? std::get<api::Node>(*stored) : node(name);
  const bool uncordons = api::current_order_of(edited).has_value();
  if (uncordons) {
    edited.unschedulable = false;
  } else {
    api::NodeOrder order{.requested_by = "admin",
                         .start_at = whole_seconds(server.now) + seconds(pick(30)),
                         .drain = api::OrderedDrain{.wait_for_jobs = seconds(pick(2) * 40)}};
    if (one_in(2)) order.node_labels = {{.key = "rack", .values = {"r1"}}};
    api::set_order(edited.meta, api::keys::planned_order, order);
  }
  server.store(edited);
  return (uncordons ? "uncordon " : "plan a drain of ") + name;
}

/// dray's own rules, overlays and inventories too.
std::string RandomCluster::delete_object() {
  constexpr std::array kinds{Kind::DeviceTaint, Kind::DeviceTaint, Kind::Patch, Kind::Upgrade,   Kind::Budget,
                             Kind::Slice,       Kind::Rule,        Kind::Pod,   Kind::Inventory, Kind::Node};
  const Kind kind = kinds.at(pick(kinds.size()));
  std::vector<api::ObjectId> ids;
  for (const auto& [id, object] : server.objects()) {
    if (id.kind == kind) ids.push_back(id);
  }
  if (ids.empty()) return "find nothing to delete";
  const api::ObjectId id = ids.at(pick(ids.size()));
  server.remove(id);
  return "delete " + id.text();
}

void RandomCluster::publish(const std::string& node, std::size_t devices) {
  server.store(slice(node, gpus(node, static_cast<int>(devices))));
}

void RandomCluster::start_driver(const std::string& node, const std::string& revision) {
  api::Pod started{.meta = of_driver_daemon_set("driver-" + node, revision),
                   .node = node,
                   .phase = api::Phase::Running,
                   .ready = true};
  started.meta.uid = fmt::format("uid-{}", ++serial_);
  server.store(started);
}

}  // namespace dray::test
