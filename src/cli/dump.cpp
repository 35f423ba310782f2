#include "api/dump.h"

#include "api/codec.h"
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/documents.h"
#include "kube/read.h"

namespace dray::cli {

Result<> dump(const Options& options) {
  using api::Kind;
  const Cluster cluster = DRAY_TRY(Cluster::connect(options));
  std::map<Kind, json::array> items_by_kind;
  for (const Kind kind : dumped_kinds) items_by_kind.try_emplace(kind);

  api::Provenance provenance = DRAY_TRY(cluster.gather(dumped_kinds, [&](Kind kind, const std::string& ns) -> Result<> {
    json::array& items = items_by_kind.at(kind);
    const std::string version = DRAY_TRY(cluster.client().version_of(kind));
    const auto add = [&](const api::Field& item) {
      if (fleet::is_relevant(api::read_object(kind, item)))
        items.push_back(api::without_secrets(kind, version, *item.raw()));
    };
    DRAY_TRY(
        kube::list_into(cluster.client(), {.kind = kind, .ns = ns}, {.start = [&] { items.clear(); }, .add = add}));
    return {};
  }));
  if (provenance.refused.contains(Kind::Slice) && items_by_kind.at(Kind::Claim).empty()) return forbidden(Kind::Slice);
  warn_if_partial(provenance);

  json::array all;
  for (const Kind kind : dumped_kinds) std::ranges::move(items_by_kind.at(kind), std::back_inserter(all));
  provenance.has_controller = cluster.has_controller();
  print_json(api::make_dump(std::move(all), provenance), options.format);
  return {};
}

}  // namespace dray::cli
