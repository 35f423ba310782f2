#include "api/json.h"
#include "base/encoding.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/node.h"
#include "cli/tidy.h"
#include "kube/read.h"
#include "kube/write.h"
#include "plan/leftovers.h"
#include "plan/node_marks.h"

namespace dray::cli {
namespace {

Result<> remove_idle_lease(const Cluster& cluster, const api::ObjectRef& ref) {
  if (!cluster.lacks_controller()) return {};
  auto lease = kube::get(cluster.client(), {api::Kind::Lease, ref});
  if (failed_with(lease, Fault::NotFound)) return {};
  const api::Object object = DRAY_TRY(within("cannot remove the controller's lease", std::move(lease)));
  if (!api::meta_of(object).made_by_dray()) return {};
  return kube::perform(cluster.client(), plan::Remove{api::Kind::Lease, api::meta_of(object)});
}

/// A controller or an agent that still ran would put back what is removed.
Result<> uninstall(const Cluster& cluster, const std::string& ns, const Options& options) {
  const kube::Narrowing own{.labels = options.workloads + ",app.kubernetes.io/name=dray"};
  for (const char* plural : {"deployments", "daemonsets"}) {
    const std::string path = fmt::format("/apis/apps/v1/namespaces/{}/{}?propagationPolicy=Background{}",
                                         escape_for_url(ns), plural, own.query());
    DRAY_TRY(cluster.client().send({.method = "DELETE", .path = path}));
  }
  const Deadline deadline(options.timeout);
  for (;;) {
    const auto pods =
        DRAY_TRY(kube::list(cluster.client(), {.kind = api::Kind::Pod, .ns = ns, .only = own, .keep = nullptr}))
            .objects;
    // One on a dead node stays for ever, well past its grace period.
    const api::Object* alive = find_by(pods, true, [](const api::Object& pod) {
      return api::meta_of(pod).deleting.value_or(Time::max()) > kube::now();
    });
    if (!alive) break;
    DRAY_TRY(deadline.wait(fmt::format("pod {} to end", api::meta_of(*alive).ref().text())));
  }
  say(fmt::format("stopped dray's workloads in namespace {}", ns));
  return {};
}

/// A controller that still runs writes them again.
Result<> remove_inventories(const Cluster& cluster) {
  const auto path = kube::path_of(cluster.client(), api::Kind::Inventory, {});
  if (failed_with(path, Fault::NotServed)) return {};
  // The server deletes them one by one, so thousands in one request would time out.
  constexpr std::size_t page = 200;
  const kube::Request request{.method = "DELETE", .path = fmt::format("{}?limit={}", DRAY_TRY(path), page)};
  const auto count = [](const api::Field& list) { return list["items"].items().size(); };
  for (std::size_t removed = page; removed == page;) {
    const std::string body = DRAY_TRY(within("cannot remove the NodeInventories", cluster.client().send(request)));
    removed = DRAY_TRY(api::read_json(body, count));
  }
  return {};
}

}  // namespace

Result<> cleanup(const Options& options) {
  const Cluster cluster = DRAY_TRY(Cluster::connect(options, api::Kind::Node));
  if (!options.workloads.empty()) {
    if (!options.ns || !options.confirmed || options.dry_run != DryRun::None)
      return fail(Fault::BadInput, "--uninstall needs --namespace and --yes, and has no dry run");
    DRAY_TRY(uninstall(cluster, *options.ns, options));
  }
  Survey known = DRAY_TRY(cluster.survey(inventory_kinds));
  DRAY_TRY(cluster.refresh(known, api::Kind::Upgrade));
  for (const api::Kind kind : inventory_kinds) DRAY_TRY(known.require(kind));
  std::vector<api::DeviceTaint> taints;
  for (const auto& [name, taint] : known.fleet.taints()) taints.push_back(taint);

  const bool rehearsal = options.dry_run != DryRun::None;
  const auto patches = known.fleet.patches();
  const auto upgrades = known.fleet.upgrades();
  const auto cordons = std::ranges::count_if(
      known.fleet.nodes(), [](const auto& entry) { return !plan::cordon_owner(entry.second).empty(); });
  const bool has_objects = !taints.empty() || !patches.empty() || !upgrades.empty() || cordons > 0;
  if (!rehearsal && !options.confirmed && has_objects &&
      !confirm(fmt::format("Remove all DeviceTaints ({}), ResourceSlicePatches ({}), DriverUpgrades ({}) and dray's "
                           "node cordons ({}), and so return their devices to service?",
                           taints.size(), patches.size(), upgrades.size(), cordons))) {
    return fail(Fault::Cancelled, "nothing was changed");
  }
  DRAY_TRY(remove_taints(cluster, known, taints, options.dry_run));
  for (const auto& [name, patch] : patches)
    DRAY_TRY(remove(cluster, known, {api::Kind::Patch, patch.meta}, "ResourceSlicePatch/" + name, options.dry_run));
  for (const auto& [name, upgrade] : upgrades)
    DRAY_TRY(remove(cluster, known, {api::Kind::Upgrade, upgrade.meta}, "DriverUpgrade/" + name, options.dry_run));
  const std::size_t restored = DRAY_TRY(restore_nodes(cluster, "", options.dry_run, Deadline(options.timeout)));
  const plan::Leftovers leftovers = plan::find_leftovers(known.fleet);
  if (!rehearsal) {
    DRAY_TRY(await_tidy(cluster, true, Deadline(options.timeout)));
    DRAY_TRY(remove_inventories(cluster));
    DRAY_TRY(remove_idle_lease(cluster, options.lease.lease));
  }
  for (const plan::Write& write : leftovers.writes) {
    const api::ObjectId id = plan::subject_of(write);
    const std::string what =
        id.kind == api::Kind::Node ? fmt::format("taint {} from {}", api::keys::fence, id.text()) : id.text();
    say(told(options.dry_run, "remove", "removed", what));
  }
  if (!has_objects && leftovers.empty() && restored == 0) say("nothing to clean up");
  return {};
}

}  // namespace dray::cli
