#include "cli/input/snapshot.h"

#include "base/lookup.h"
#include "base/text.h"
#include "cli/cluster/cluster.h"
#include "cli/input/files.h"
#include "cli/output/console.h"
#include "cli/output/spinner.h"
#include "fleet/device_plugins.h"

namespace dray::cli {

Result<> Snapshot::require(api::Kind kind) const {
  return provenance.refused.contains(kind) ? listing_forbidden(kind) : Result<>();
}

void Snapshot::finish_reading() {
  fleet.apply({});
  for (const api::Kind kind : provenance.refused) fleet.note_forbidden(kind);
  for (const auto& [id, object] : fleet.unreadable())
    warn(fmt::format("{} cannot be read, and is left out: {}", id.text(), object.problem));
}

Result<Snapshot> read_snapshot(const GlobalFlags& global, std::span<const std::string> from, ReadScope scope) {
  if (from.empty()) return DRAY_TRY(Cluster::connect(global)).read_permitted(scope);
  Snapshot snapshot{.fleet = fleet::Fleet(global.ids), .ns = global.ns.value_or("")};
  {
    const Spinner spinner("reading " + join(from, ", "));
    snapshot.provenance = DRAY_TRY(read_files(from, api::Origin::Stored, [&](api::Object object) {
      snapshot.fleet.stage(std::move(object));
      Spinner::count(1);
    }));
    std::erase_if(snapshot.provenance.refused,
                  [&](api::Kind kind) { return contains(workload_kinds, kind) && !contains(scope.kinds, kind); });
    snapshot.finish_reading();
  }
  // Only a dump says when it was taken, and a dump without claims is from a cluster without any.
  if (snapshot.provenance.taken) return snapshot;
  const bool has_plugins = !fleet::plugin_nodes_of(snapshot.fleet).empty();
  if (snapshot.fleet.claims().empty() && (!has_plugins || !snapshot.fleet.dra_pools().empty()))
    print_note(fmt::format("note: the input holds no ResourceClaims, so no {}device shows as in use",
                           has_plugins ? "DRA " : ""));
  if (has_plugins && snapshot.fleet.pods().empty())
    print_note("note: the input holds no pods, so no GPU behind a device plugin shows as in use");
  return snapshot;
}

std::unexpected<Error> listing_forbidden(api::Kind kind) {
  return fail(Fault::Forbidden, "listing {} across the cluster is forbidden; ask a cluster admin for that permission",
              api::info(kind).plural);
}

void warn_if_partial(const api::Provenance& provenance) {
  if (provenance.refused.empty()) return;
  warn(fmt::format("this is a partial view: listing {} across the cluster is forbidden",
                   join(provenance.refused, ", ", [](api::Kind kind) { return api::info(kind).plural; })));
}

}  // namespace dray::cli
