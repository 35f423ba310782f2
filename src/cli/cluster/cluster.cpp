#include "cli/cluster/cluster.h"

#include <future>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/output/console.h"
#include "cli/output/spinner.h"
#include "kube/leader_election.h"
#include "kube/read.h"
#include "kube/write.h"
#include "os/clock.h"
#include "os/environment.h"

namespace dray::cli {

Cluster::Cluster(const GlobalFlags& global, const kube::Config& config)
    : ns_(global.ns.value_or(config.ns)), ids_(global.ids), lease_(global.lease) {
  kube::ClientOptions client_options = global.client;
  client_options.on_warning = warn;
  client_ = std::make_unique<kube::Client>(config, std::move(client_options));
}

Result<Cluster> Cluster::connect(const GlobalFlags& global, api::Kind essential) {
  const kube::Config config = DRAY_TRY(kube::load_config(global.config, os::Environment::of_process()));
  Cluster cluster(global, config);
  // One request first, so that a server that is down costs one timeout and not one for each kind.
  DRAY_TRY(cluster.client().version_of(essential));
  const auto minor = kube::server_minor(cluster.client());
  if (!failed_with(minor, Fault::Forbidden)) cluster.server_minor_ = DRAY_TRY(minor);
  return cluster;
}

Result<api::Provenance> Cluster::list_each_kind(
    std::span<const api::Kind> kinds, const std::function<Result<>(api::Kind, const std::string&)>& list) const {
  api::Provenance provenance{.server_minor = server_minor_, .taken = os::now()};
  const Spinner spinner("reading the cluster");
  std::vector<std::future<Result<>>> listings;
  for (const api::Kind kind : kinds) listings.push_back(std::async(std::launch::async, list, kind, ""));
  for (std::size_t index = 0; index < kinds.size(); ++index) {
    const api::Kind kind = kinds[index];
    Result<> result = listings[index].get();
    if (failed_with(result, Fault::Forbidden)) {
      provenance.refused.insert(kind);
      if (api::info(kind).namespaced) result = list(kind, ns_);
      if (failed_with(result, Fault::Forbidden)) continue;
    }
    if (!failed_with(result, Fault::NotServed)) DRAY_TRY(std::move(result));
  }
  return provenance;
}

Result<Snapshot> Cluster::read_permitted(ReadScope scope) const {
  Snapshot snapshot{.fleet = fleet::Fleet(ids_), .ns = ns_};
  std::mutex mutex;
  snapshot.provenance = DRAY_TRY(list_each_kind(scope.kinds, [&](api::Kind kind, const std::string& ns) -> Result<> {
    kube::Listed listed = DRAY_TRY(kube::list(client(), {.kind = kind,
                                                         .ns = contains(scope.local_kinds, kind) ? ns_ : ns,
                                                         .keep = scope.all_pods ? nullptr : fleet::is_relevant}));
    const std::scoped_lock lock(mutex);
    for (api::Object& object : listed.objects) snapshot.fleet.stage(std::move(object));
    Spinner::count(listed.objects.size());
    return {};
  }));
  snapshot.finish_reading();
  return snapshot;
}

Result<Snapshot> Cluster::read(std::span<const api::Kind> kinds) const {
  Snapshot snapshot = DRAY_TRY(read_permitted({kinds}));
  DRAY_TRY(snapshot.require(api::Kind::Slice));
  return snapshot;
}

Result<> Cluster::perform(const api::Write& write, DryRun dry_run) const {
  if (dry_run == DryRun::Client) return {};
  return kube::perform(*client_, write, {.dry_run = dry_run == DryRun::Server});
}

Result<> Cluster::refresh(Snapshot& snapshot, api::Kind kind) const {
  auto listed = kube::list(client(), {.kind = kind, .keep = fleet::is_relevant});
  if (failed_with(listed, Fault::NotServed)) return {};
  std::list<api::Object> objects = DRAY_TRY(std::move(listed)).objects;
  snapshot.fleet.apply({api::Listing{kind, std::move(objects)}});
  return {};
}

std::string Cluster::user() const {
  if (auto name = kube::user_name(client())) return *std::move(name);
  return fmt::format("{}@{} (unverified)", os::Environment::of_process()["USER"], os::host_name());
}

plan::Limit Cluster::limit() const {
  const auto lease = kube::get(client(), {api::Kind::Lease, lease_});
  if (!lease && !failed_with(lease, Fault::NotFound))
    warn("going by the default safety limit, since the controller's cannot be read: " + lease.error().message);
  const std::string_view share = lease ? api::meta_of(*lease).annotation(api::keys::max_unavailable) : "";
  return plan::Limit::parse(share).value_or(plan::Limit{});
}

std::optional<bool> Cluster::has_controller() const {
  const Result<bool> held = kube::lease_is_held(client(), lease_);
  return held ? std::optional(*held) : std::nullopt;
}

}  // namespace dray::cli
