#include "cli/output/manifest.h"

#include "api/codec/codec.h"
#include "cli/output/json.h"

namespace dray::cli {
namespace {

api::Meta lasting_part_of(const api::Meta& meta) {
  api::Meta kept{.name = meta.name};
  if (const std::string_view reason = meta.annotation(api::keys::reason); !reason.empty())
    kept.annotations.emplace(api::keys::reason, reason);
  return kept;
}

json::value manifest_of(api::Object object) {
  const auto clean_meta = [](auto& typed) {
    if constexpr (requires { typed.meta; }) typed.meta = lasting_part_of(typed.meta);
  };
  std::visit(clean_meta, object);
  if (auto* taint = std::get_if<api::DeviceTaint>(&object)) {
    taint->spec.eviction.ignore_budgets_from.reset();
    taint->spec.eviction.wait_for_jobs_from.reset();
  }
  return api::to_json(object, api::info(api::kind_of(object)).versions.front());
}

}  // namespace

void print_manifests(std::vector<api::Object> objects, Format format) {
  if (objects.size() == 1) return print_json(manifest_of(std::move(objects.front())), format);
  print_json(json::object{{"apiVersion", "v1"}, {"kind", "List"}, {"items", api::array_of(objects, manifest_of)}},
             format);
}

}  // namespace dray::cli
