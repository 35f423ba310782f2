#include "cli/cluster/uninstall.h"

#include "api/encoding/field.h"
#include "base/encoding.h"
#include "base/lookup.h"
#include "cli/cluster/await_removal.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/node_edit.h"
#include "cli/output/console.h"
#include "kube/read.h"
#include "plan/taint/withholding.h"

namespace dray::cli {
namespace {

/// Deletes dray's Deployments or DaemonSets, and waits until their pods have ended.
Result<> stop_workloads(const Cluster& cluster, const std::string& ns, const std::string& labels,
                        std::string_view plural, const Deadline& deadline) {
  const kube::ListSelector own{.labels = labels + ",app.kubernetes.io/name=dray"};
  const std::string path = fmt::format("/apis/apps/v1/namespaces/{}/{}?propagationPolicy=Background{}",
                                       escape_for_url(ns), plural, own.query());
  DRAY_TRY(cluster.client().send({.method = "DELETE", .path = path}));
  for (;;) {
    const auto pods = DRAY_TRY(kube::list(cluster.client(), {.kind = api::Kind::Pod, .ns = ns, .only = own})).objects;
    // A pod on a dead node is never removed, so one that is past its grace period counts as ended.
    const api::Object* alive = find_by(pods, true, [&](const api::Object& pod) {
      const api::Meta& meta = api::meta_of(pod);
      return meta.deleting.value_or(Time::max()) > os::now() &&
             (plural == "daemonsets" || !find_by(meta.owners, "DaemonSet", &api::Owner::kind));
    });
    if (!alive) return {};
    DRAY_TRY(deadline.wait(fmt::format("pod {} to end", api::meta_of(*alive).ref().text())));
  }
}

/// Has the agents hand every withheld card back to its device plugin.
Result<> call_off_withholding(const Cluster& cluster, const Deadline& deadline) {
  for (;;) {
    // In a fleet without DeviceTaints, every order is left over.
    Snapshot snapshot = DRAY_TRY(cluster.read(std::array{api::Kind::Node, api::Kind::PluginReport}));
    const std::vector<api::Write> writes = plan::plan_withholding_leftovers(snapshot.fleet);
    if (writes.empty()) return await_hand_back(cluster, snapshot, {}, deadline);
    DRAY_TRY(perform_removals(cluster, writes));
    DRAY_TRY(deadline.wait("the orders to withhold cards to be removed"));
  }
}

/// Gives each agent some seconds to see that its order is withdrawn, or a reboot that it has asked kured for would come
/// all the same.
Result<> withdraw_repair_orders(const Cluster& cluster, const Deadline& deadline) {
  const Snapshot snapshot = DRAY_TRY(cluster.read_permitted({std::array{api::Kind::Repair}}));
  for (const auto& [name, repair] : snapshot.fleet.repairs()) {
    if (!repair.status.open_attempt()) continue;
    DRAY_TRY(restore_nodes(cluster, api::ObjectId{api::Kind::Repair, repair.meta.ref()}, DryRun::None, deadline));
    const auto has_answer = [&] {
      const auto report = kube::get(cluster.client(), {api::Kind::HealthReport, {.name = repair.spec.node}});
      return report && std::get<api::HealthReport>(*report).status.answer;
    };
    for (const Deadline patience(std::chrono::seconds(10)); has_answer();) {
      if (patience.wait("the agent")) continue;
      warn(fmt::format("no agent answers on {}, so a reboot that it has asked kured for may still come",
                       repair.spec.node));
      break;
    }
  }
  return {};
}

}  // namespace

Result<> stop_dray(const Cluster& cluster, const std::string& ns, const std::string& labels,
                   std::optional<Duration> timeout) {
  DRAY_TRY(stop_workloads(cluster, ns, labels, "deployments", Deadline(timeout)));
  DRAY_TRY(withdraw_repair_orders(cluster, Deadline(timeout)));
  DRAY_TRY(call_off_withholding(cluster, Deadline(timeout)));
  DRAY_TRY(stop_workloads(cluster, ns, labels, "daemonsets", Deadline(timeout)));
  print_line(fmt::format("stopped dray's workloads in namespace {}", ns));
  return {};
}

Result<> remove_all(const Cluster& cluster, api::Kind kind) {
  const auto path = kube::path_of(cluster.client(), kind, {});
  if (failed_with(path, Fault::NotServed)) return {};
  // The server deletes them one by one, so thousands in one request would time out.
  constexpr std::size_t page = 200;
  const kube::Request request{.method = "DELETE", .path = fmt::format("{}?limit={}", DRAY_TRY(path), page)};
  const auto count = [](const api::Field& list) { return list["items"].items().size(); };
  for (std::size_t removed = page; removed == page;) {
    const std::string body =
        DRAY_TRY(within(fmt::format("cannot remove the {}", api::info(kind).plural), cluster.client().send(request)));
    removed = DRAY_TRY(api::read_json(body, count));
  }
  return {};
}

Result<> remove_health_records(const Cluster& cluster, const Snapshot& snapshot) {
  for (const api::Kind kind : {api::Kind::PluginReport, api::Kind::HealthReport, api::Kind::CardHistory})
    DRAY_TRY(remove_all(cluster, kind));
  for (const auto& [name, node] : snapshot.fleet.nodes()) {
    if (node.gpu_health) DRAY_TRY(cluster.perform(api::SetGpuHealth{.meta = node.meta}, DryRun::None));
  }
  return {};
}

}  // namespace dray::cli
