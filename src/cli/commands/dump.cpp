#include "api/files/dump.h"

#include "api/codec/codec.h"
#include "cli/cluster/cluster.h"
#include "cli/commands.h"
#include "cli/input/read_flags.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "cli/output/format.h"
#include "cli/output/json.h"
#include "kube/read.h"
#include "kube/unreadable.h"

namespace dray::cli::dump_command {
namespace {

using api::Kind;

constexpr auto dumped_kinds = with_kinds(scheduling_kinds, Kind::Inventory, Kind::Job);

struct Arguments {
  /// Anything but YAML is printed as JSON.
  Format format = Format::Json;

  void declare(FlagSet& flags) { declare_format(flags, format, object_formats); }
};

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  std::map<Kind, json::array> items_by_kind;
  for (const Kind kind : dumped_kinds) items_by_kind.try_emplace(kind);

  api::Provenance provenance =
      DRAY_TRY(cluster.list_each_kind(dumped_kinds, [&](Kind kind, const std::string& ns) -> Result<> {
        json::array& items = items_by_kind.at(kind);
        const std::string version = DRAY_TRY(cluster.client().version_of(kind));
        const auto add = [&](const api::Field& item) {
          const api::Object object = api::read_or_unreadable(kind, item);
          if (const auto* unreadable = std::get_if<api::Unreadable>(&object)) {
            warn(kube::explain(*unreadable).message);
            items.push_back(api::dump_item(*unreadable, version));
          } else if (fleet::is_relevant(object)) {
            items.push_back(api::without_secrets(kind, version, *item.raw()));
          }
        };
        DRAY_TRY(
            kube::list_into(cluster.client(), {.kind = kind, .ns = ns}, {.start = [&] { items.clear(); }, .add = add}));
        return {};
      }));
  if (provenance.refused.contains(Kind::Slice) && items_by_kind.at(Kind::Claim).empty())
    return listing_forbidden(Kind::Slice);
  warn_if_partial(provenance);

  json::array all;
  for (const Kind kind : dumped_kinds) std::ranges::move(items_by_kind.at(kind), std::back_inserter(all));
  provenance.has_controller = cluster.has_controller();
  print_json(api::make_dump(std::move(all), provenance), arguments.format);
  return {};
}

constexpr std::string_view examples = R"(
  dray dump > dump.json)";

}  // namespace

const Command definition{.name = "dump",
                         .summary = "Print the cluster's devices and their users, without secrets, for --from",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::dump_command
