#include "api/dump.h"

#include "api/codec.h"
#include "api/yaml.h"
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "kube/read.h"

namespace dray::cli {

Result<> dump(const Options& options) {
  using api::Kind;
  const Cluster cluster = DRAY_TRY(Cluster::connect(options));
  std::map<Kind, json::array> items_by_kind;
  for (const Kind kind : all_kinds) items_by_kind.try_emplace(kind);

  const api::Provenance provenance =
      DRAY_TRY(cluster.gather(all_kinds, [&](Kind kind, const std::string& ns) -> Result<> {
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
  warn_if_partial(provenance);

  json::array all;
  for (const Kind kind : all_kinds) std::ranges::move(items_by_kind.at(kind), std::back_inserter(all));
  const json::value document = api::make_dump(std::move(all), provenance);
  print_document(options.format == Format::Yaml ? api::to_yaml(document) : api::to_pretty_json(document));
  return {};
}

}  // namespace dray::cli
