#include "api/files/reader.h"

#include "api/codec/codec.h"
#include "api/encoding/json_stream.h"
#include "api/encoding/yaml.h"
#include "api/files/dump.h"
#include "api/files/misspelt_kind.h"
#include "api/files/pasted_text.h"
#include "base/encoding.h"
#include "base/text.h"

namespace dray::api {
namespace {

void read_header(const Field& header, Provenance& provenance) {
  if (header["format"].integer() > dump_format) header.refuse("a later dray wrote this dump; upgrade to read it");
  provenance.taken = header["taken"].time();
  if (const Field minor = header["serverMinor"]) provenance.server_minor = static_cast<int>(minor.integer());
  if (const Field leads = header["controllerLeads"]) provenance.has_controller = leads.flag();
  for (const std::string& name : header["refused"].texts()) {
    if (const auto kind = kind_named("", name)) provenance.refused.insert(*kind);
  }
}

/// Manifests leave out the namespace "default", and sometimes give one to an object that has none.
void normalise_namespace(Kind kind, Meta& meta) {
  if (!info(kind).namespaced) {
    meta.ns.clear();
  } else if (meta.ns.empty()) {
    meta.ns = "default";
  }
}

/// The items of a list such as PodList, straight from the server, do not repeat their kind.
struct ImpliedType {
  std::string_view version;
  std::string_view kind;

  static ImpliedType by_list(std::string_view version, std::string_view kind) {
    constexpr std::string_view suffix = "list";
    if (kind.size() <= suffix.size() || !to_lower(kind).ends_with(suffix)) return {};
    return {version, kind.substr(0, kind.size() - suffix.size())};
  }
};

/// A kind that dray does not know may have "items" of its own, which are not objects.
bool is_list(const Field& item, std::string_view kind) {
  const json::value* items = item["items"].raw();
  if (to_lower(kind).ends_with("list")) return items || item["dray"];
  const auto has_a_kind = [](const json::value& each) {
    return each.is_object() && each.get_object().contains("kind");
  };
  return items && items->is_array() && std::ranges::all_of(items->get_array(), has_a_kind);
}

/// Decodes an object from a file. If that fails, an object that a server has accepted becomes an Unreadable, and any
/// other throws FieldError.
Object read_stored(Kind kind, const Field& item, const Provenance& provenance) {
  if (auto unreadable = read_dump_item(kind, item)) return *std::move(unreadable);
  Object object = read_or_unreadable(kind, item);
  const auto* unreadable = std::get_if<Unreadable>(&object);
  const bool is_in_dump = provenance.taken.has_value();
  if (!unreadable || is_in_dump) return object;
  // A server gives each object a UID, and accepts no field of the wrong type.
  const bool is_from_server = !unreadable->meta.uid.empty() && !unreadable->problem.contains(": expected ");
  if (is_from_server) return object;
  return read_object(kind, item);  // Throws the FieldError again, so the caller can find the line.
}

class FileReader {
 public:
  FileReader(std::string_view text, Origin origin, const ObjectSink& sink)
      : text_(text), origin_(origin), sink_(sink) {}

  [[nodiscard]] Result<> read() const {
    const Result<> outcome = read_json_or_yaml();
    if (!outcome) DRAY_TRY(check_for_pasted_lines(text_));
    return outcome;
  }

  [[nodiscard]] Result<> read_list_part() const {
    JsonStream stream(text_);
    DRAY_TRY(stream.elements({}, [&](const JsonStream::Item& item) -> Result<bool> {
      DRAY_TRY(read_value(item.value, {.offset = item.offset}));
      return true;
    }));
    if (stream.has_more()) return fail(Fault::BadInput, "the list ends early");
    return {};
  }

 private:
  /// Where a value is, for finding the line of a field in it.
  struct Position {
    std::size_t offset = 0;
    std::size_t document = 0;
    std::optional<std::size_t> item;
  };

  [[nodiscard]] Result<> read_json_or_yaml() const {
    if (!trim(text_).starts_with('{') && !trim(text_).starts_with('[')) return read_yaml(DRAY_TRY(parse_yaml(text_)));
    JsonStream stream(text_);
    const Result<> outcome = read_json(stream);
    if (outcome || !stream.is_not_json()) return outcome;
    const auto flow_style = parse_yaml(text_);
    return flow_style ? read_yaml(*flow_style) : outcome;
  }

  [[nodiscard]] Result<> read_yaml(const std::vector<json::value>& documents) const {
    for (std::size_t index = 0; index < documents.size(); ++index)
      DRAY_TRY(read_value(documents[index], {.document = index}));
    return {};
  }

  [[nodiscard]] Result<> read_json(JsonStream& stream) const {
    const auto on_item = [&](const JsonStream::Item& item) -> Result<bool> {
      // Read the header first, so that a dump of a later format is refused for that reason and not for one of its
      // items.
      const json::value* header = item.head.if_contains("dray");
      if (header && item.index == 0)
        DRAY_TRY(read_fields(*header, [&](const Field& f) { read_header(f, sink_.provenance); }));
      // An item without a kind gets it from the list's "kind", which may come after the items.
      if (!item.value.is_object() || !item.value.get_object().contains("kind")) return false;
      DRAY_TRY(read_value(item.value, {.offset = item.offset, .item = item.index}));
      sink_.passed(item.offset);
      return true;
    };
    while (stream.has_more()) {
      const Position position{.offset = stream.offset()};
      DRAY_TRY(read_value(DRAY_TRY(stream.next(on_item)), position));
    }
    return {};
  }

  [[nodiscard]] Result<> read_value(const json::value& value, const Position& position) const {
    try {
      if (!value.is_null()) read_item(Field(&value), {});
      return {};
    } catch (const FieldError& error) {
      std::string path = error.path_in(value);
      const std::size_t line =
          line_at(text_, position.offset) - 1 + line_of(text_.substr(position.offset), position.document, path);
      if (position.item) path = fmt::format("items[{}]{}{}", *position.item, path.empty() ? "" : ".", path);
      return fail(Fault::BadInput, "line {}: {}", line, error.explain(path).message);
    }
  }

  void read_item(const Field& item, ImpliedType implied) const {
    if (item.raw() && item.raw()->is_array()) {
      for (const Field& element : item.items()) read_item(element, {});
      return;
    }
    if (!item.is_object())
      item.refuse("not a Kubernetes object; expected the output of kubectl get -o json or -o yaml");
    const std::string_view version = item["apiVersion"] ? item["apiVersion"].view() : implied.version;
    const std::string_view name = item["kind"] ? item["kind"].view() : implied.kind;
    if (name.empty()) item.refuse("kind is missing; is the file cut short, or not from kubectl get or dray dump?");

    if (is_list(item, name)) {
      if (const Field header = item["dray"]) read_header(header, sink_.provenance);
      for (const Field& element : item["items"].items()) {
        if (element) read_item(element, ImpliedType::by_list(version, name));
      }
    } else if (const std::optional<Kind> kind = kind_named(version, name)) {
      add(*kind, item);
    } else {
      refuse_if_mistyped(item, version, name);
    }
  }

  /// Other kinds are skipped, so a slip in a kind would lose the object without a word.
  static void refuse_if_mistyped(const Field& item, std::string_view version, std::string_view name) {
    const std::optional<Kind> meant = kind_mistyped_as(version, name);
    if (!meant) return;
    const KindInfo& known = info(*meant);
    const std::string problem =
        fmt::format("there is no kind {}{}{}; did you mean {} in {}?", name, version.empty() ? "" : " in ", version,
                    known.name, api_version(*meant, known.versions.front()));
    if (const Field culprit = item[equals_ignoring_case(name, known.name) ? "apiVersion" : "kind"])
      culprit.refuse(problem);
    item.refuse(problem);
  }

  void add(Kind kind, const Field& item) const {
    if (origin_ == Origin::Manifest) check_manifest(kind, item);
    Object object = origin_ == Origin::Manifest ? read_object(kind, item) : read_stored(kind, item, sink_.provenance);
    std::visit([](auto& typed) { normalise_namespace(typed.kind, typed.meta); }, object);
    sink_.add(std::move(object));
  }

  std::string_view text_;
  Origin origin_;
  const ObjectSink& sink_;
};

}  // namespace

Result<> read_objects(std::string_view file_content, Origin origin, const ObjectSink& sink) {
  if (!has_byte_order_mark(file_content)) return FileReader(file_content, origin, sink).read();
  const std::string text = DRAY_TRY(to_utf8(std::string(file_content)));
  return FileReader(text, origin, {.provenance = sink.provenance, .add = sink.add}).read();
}

Result<> read_list_part(std::string_view run, const ObjectSink& sink) {
  return FileReader(run, Origin::Stored, sink).read_list_part();
}

}  // namespace dray::api
