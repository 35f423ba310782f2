#include "api/snapshot.h"

#include "api/codec.h"
#include "api/dump.h"
#include "api/yaml.h"
#include "base/text.h"

namespace dray::api {
namespace {

void read_header(const Field& header, Provenance& provenance) {
  if (header["format"].integer() > dump_format) header.refuse("a later dray wrote this dump; upgrade to read it");
  provenance.taken = header["taken"].time();
  if (const Field minor = header["serverMinor"]) provenance.server_minor = static_cast<int>(minor.integer());
  for (const std::string& name : header["refused"].texts()) {
    if (const auto kind = kind_named("", name)) provenance.refused.insert(*kind);
  }
}

/// Manifests leave out the namespace "default", and sometimes give one to an object that has none.
void settle_namespace(Kind kind, Meta& meta) {
  if (!info(kind).namespaced) {
    meta.ns.clear();
  } else if (meta.ns.empty()) {
    meta.ns = "default";
  }
}

/// The items of a list such as PodList, straight from the server, do not repeat their kind.
void read_item(const Field& item, std::string_view implied_version, std::string_view implied_kind, Origin origin,
               Snapshot& snapshot) {
  if (item.raw() && item.raw()->is_array()) {
    for (const Field& element : item.items()) read_item(element, "", "", origin, snapshot);
    return;
  }
  if (!item.is_object()) item.refuse("not a Kubernetes object; expected the output of kubectl get -o json or -o yaml");
  const std::string_view version = item["apiVersion"] ? item["apiVersion"].view() : implied_version;
  std::string_view name = item["kind"] ? item["kind"].view() : implied_kind;
  if (name.empty()) item.refuse("kind is missing; is the file cut short, or not from kubectl get or dray dump?");

  if (item["items"] || item["dray"]) {
    name = to_lower(name).ends_with("list") ? name.substr(0, name.size() - std::string_view("list").size()) : "";
    if (const Field header = item["dray"]) read_header(header, snapshot.provenance);
    for (const Field& element : item["items"].items()) {
      if (element) read_item(element, name.empty() ? "" : version, name, origin, snapshot);
    }
  } else if (const auto kind = kind_named(version, name); kind && kind != Kind::Event) {
    if (origin == Origin::Manifest) check_manifest(*kind, item);
    Object& object = snapshot.objects.emplace_back(read_object(*kind, item));
    std::visit([](auto& typed) { settle_namespace(typed.kind, typed.meta); }, object);
  }
}

}  // namespace

Result<> read_into(Snapshot& snapshot, std::string file_content, Origin origin) {
  const auto documents = DRAY_TRY(parse_documents(std::move(file_content)));
  for (std::size_t index = 0; index < documents.size(); ++index) {
    auto read = read_fields(documents[index], [&](const Field& root) { read_item(root, "", "", origin, snapshot); });
    DRAY_TRY(documents.size() == 1 ? read : within(fmt::format("document {}", index + 1), read));
  }
  return {};
}

}  // namespace dray::api
