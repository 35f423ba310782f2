#include "cli/cluster.h"

#include <future>

#include "base/text.h"
#include "cli/activity.h"
#include "cli/console.h"
#include "cli/files.h"
#include "kube/read.h"
#include "kube/write.h"

namespace dray::cli {

std::unexpected<Error> forbidden(api::Kind kind) {
  return fail(Fault::Forbidden, "listing {} across the cluster is forbidden; ask a cluster admin for that permission",
              api::info(kind).plural);
}

Result<> Survey::require(api::Kind kind) const {
  return provenance.refused.contains(kind) ? forbidden(kind) : Result<>();
}

Cluster::Cluster(const Options& options, const kube::Config& config)
    : ns_(options.ns.value_or(config.ns)), ids_(options.ids), lease_(options.lease.lease) {
  kube::ClientOptions client_options = options.client;
  client_options.on_warning = warn;
  client_ = std::make_unique<kube::Client>(config, std::move(client_options));
}

Result<Cluster> Cluster::connect(const Options& options, api::Kind essential) {
  const kube::Config config = DRAY_TRY(kube::load_config(options.config, kube::Environment::of_process()));
  Cluster cluster(options, config);
  // One request first, so that a server that is down costs one timeout and not one for each kind.
  DRAY_TRY(cluster.client().version_of(essential));
  const auto minor = kube::server_minor(cluster.client());
  if (!failed_with(minor, Fault::Forbidden)) cluster.server_minor_ = DRAY_TRY(minor);
  return cluster;
}

Result<api::Provenance> Cluster::gather(std::span<const api::Kind> kinds,
                                        const std::function<Result<>(api::Kind, const std::string&)>& list) const {
  api::Provenance provenance{.server_minor = server_minor_, .taken = kube::now()};
  const Activity activity("reading the cluster");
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

Result<Survey> Cluster::glimpse(Scope scope) const {
  Survey survey{.fleet = fleet::Fleet(ids_), .ns = ns_};
  std::mutex mutex;
  survey.provenance = DRAY_TRY(gather(scope.kinds, [&](api::Kind kind, const std::string& ns) -> Result<> {
    kube::Listed listed =
        DRAY_TRY(kube::list(client(), {.kind = kind, .ns = ns, .keep = scope.all_pods ? nullptr : fleet::is_relevant}));
    const std::scoped_lock lock(mutex);
    for (api::Object& object : listed.objects) survey.fleet.stage(std::move(object));
    Activity::count(listed.objects.size());
    return {};
  }));
  survey.fleet.apply({});
  return survey;
}

Result<Survey> Cluster::survey(std::span<const api::Kind> kinds) const {
  Survey seen = DRAY_TRY(glimpse({kinds}));
  DRAY_TRY(seen.require(api::Kind::Slice));
  return seen;
}

Result<> Cluster::perform(const plan::Write& write, DryRun dry_run) const {
  if (dry_run == DryRun::Client) return {};
  return kube::perform(*client_, write, {.rehearse = dry_run == DryRun::Server});
}

Result<> Cluster::refresh(Survey& survey, api::Kind kind) const {
  auto listed = kube::list(client(), {.kind = kind});
  if (failed_with(listed, Fault::NotServed)) return {};
  std::list<api::Object> objects = DRAY_TRY(std::move(listed)).objects;
  survey.fleet.apply({api::Listing{kind, std::move(objects)}});
  return {};
}

std::string Cluster::user() const {
  if (auto name = kube::user_name(client())) return *std::move(name);
  return fmt::format("{}@{} (unverified)", kube::Environment::of_process()["USER"], kube::host_name());
}

std::optional<bool> Cluster::has_controller() const {
  const Result<bool> held = kube::lease_is_held(client(), lease_);
  return held ? std::optional(*held) : std::nullopt;
}

Result<Survey> survey(const Options& options, Scope scope) {
  if (options.from.empty()) return DRAY_TRY(Cluster::connect(options)).glimpse(scope);
  Survey read{.fleet = fleet::Fleet(options.ids), .ns = options.ns.value_or("")};
  {
    const Activity activity("reading " + join(options.from, ", "));
    read.provenance = DRAY_TRY(read_files(options.from, api::Origin::Stored, [&](api::Object object) {
      read.fleet.stage(std::move(object));
      Activity::count(1);
    }));
    read.fleet.apply({});
  }
  // Only a dump says when it was taken, and a dump without claims is from a cluster without any.
  if (read.fleet.claims().empty() && !read.provenance.taken)
    note("note: the input holds no ResourceClaims, so no device shows as in use");
  return read;
}

std::string told(DryRun dry_run, std::string_view would, std::string_view did, std::string_view what) {
  return dry_run == DryRun::None ? fmt::format("{} {}", did, what) : fmt::format("would {} {} (dry run)", would, what);
}

void warn_if_partial(const api::Provenance& provenance) {
  if (provenance.refused.empty()) return;
  warn(fmt::format("this is a partial view: listing {} across the cluster is forbidden",
                   join(provenance.refused, ", ", [](api::Kind kind) { return api::info(kind).plural; })));
}

}  // namespace dray::cli
