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

constexpr auto dumped_kinds =
    with_kinds(scheduling_kinds, Kind::Inventory, Kind::Job, Kind::Quota, Kind::Warning, Kind::Deployment,
               Kind::StatefulSet, Kind::Upgrade, Kind::Repair, Kind::HealthReport, Kind::CardHistory);

struct DumpItem {
  api::ObjectId id;
  /// For a Warning, the object that it is about.
  std::optional<api::ObjectId> about;
  json::value content;
};

using ItemsByKind = std::map<Kind, std::vector<DumpItem>>;

bool is_dumped(const api::Object& object) {
  if (const auto* warning = std::get_if<api::Warning>(&object)) return warning->about_kind.has_value();
  const auto* job = std::get_if<api::Job>(&object);
  const bool is_suspended = job && job->workload->state == api::Workload::State::Suspended;
  return is_suspended ? fleet::is_relevant(*job->workload) : fleet::is_relevant(object);
}

std::optional<api::ObjectId> subject_of(const api::Object& object) {
  const auto* warning = std::get_if<api::Warning>(&object);
  if (!warning || !warning->about_kind) return std::nullopt;
  return api::ObjectId{*warning->about_kind, {warning->meta.ns, warning->about}};
}

/// The items in the order of `dumped_kinds`, without the events about objects that are not among them.
json::array joined(ItemsByKind items_by_kind) {
  std::set<api::ObjectId> ids;
  for (const auto& [kind, items] : items_by_kind) {
    for (const DumpItem& item : items) ids.insert(item.id);
  }
  json::array all;
  for (const Kind kind : dumped_kinds) {
    for (DumpItem& item : items_by_kind.at(kind)) {
      if (!item.about || ids.contains(*item.about)) all.push_back(std::move(item.content));
    }
  }
  return all;
}

struct Arguments {
  /// Anything but YAML is printed as JSON.
  Format format = Format::Json;

  void declare(FlagSet& flags) { declare_format(flags, format, object_formats); }
};

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  ItemsByKind items_by_kind;
  for (const Kind kind : dumped_kinds) items_by_kind.try_emplace(kind);

  api::Provenance provenance =
      DRAY_TRY(cluster.list_each_kind(dumped_kinds, [&](Kind kind, const std::string& ns) -> Result<> {
        std::vector<DumpItem>& items = items_by_kind.at(kind);
        const std::string version = DRAY_TRY(cluster.client().version_of(kind));
        const auto add = [&](const api::Field& item) {
          const api::Object object = api::read_or_unreadable(kind, item);
          if (const auto* unreadable = std::get_if<api::Unreadable>(&object)) {
            warn(kube::explain(*unreadable).message);
            items.push_back({.id = api::id_of(object), .content = api::dump_item(*unreadable, version)});
          } else if (is_dumped(object)) {
            items.push_back({api::id_of(object), subject_of(object), api::without_secrets(kind, version, item)});
          }
        };
        DRAY_TRY(
            kube::list_into(cluster.client(), {.kind = kind, .ns = ns}, {.start = [&] { items.clear(); }, .add = add}));
        return {};
      }));
  if (provenance.refused.contains(Kind::Slice) && items_by_kind.at(Kind::Claim).empty())
    return listing_forbidden(Kind::Slice);
  warn_if_partial(provenance);

  provenance.has_controller = cluster.has_controller();
  print_json(api::make_dump(joined(std::move(items_by_kind)), provenance), arguments.format);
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
