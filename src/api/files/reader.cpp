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
    meta.ns = {};
  } else if (meta.ns.empty()) {
    meta.ns = "default";
  }
}

constexpr std::string_view list_suffix = "list";

bool is_list_kind(std::string_view kind) {
  return kind.size() >= list_suffix.size() &&
         equals_ignoring_case(kind.substr(kind.size() - list_suffix.size()), list_suffix);
}

/// The items of a list such as PodList, straight from the server, do not repeat their kind.
struct ImpliedType {
  std::string_view version;
  std::string_view kind;

  static ImpliedType by_list(std::string_view version, std::string_view kind) {
    if (kind.size() <= list_suffix.size() || !is_list_kind(kind)) return {};
    return {version, kind.substr(0, kind.size() - list_suffix.size())};
  }
};

/// A text among the members that come before a list's items; empty if there is none.
std::string_view text_in_head(const ListItem& item, std::string_view key) {
  const json::value* member = item.head ? item.head->if_contains(key) : nullptr;
  return member && member->is_string() ? std::string_view(member->get_string()) : "";
}

/// A kind that dray does not know may have "items" of its own, which are not objects.
bool is_list(const Field& item, std::string_view kind) {
  const Field items = item["items"];
  if (is_list_kind(kind)) return items || item["dray"];
  // An item that has been read already is null.
  const auto has_a_kind = [](const Field& each) { return !each || (each.is_object() && each.has("kind")); };
  return items.is_list() && std::ranges::all_of(items.items(), has_a_kind);
}

/// In YAML, kubectl's error reads as one more key of the list.
void refuse_if_kubectl_failed(const Field& list) {
  for (const auto& [key, value] : list.members()) {
    if (is_kubectl_error(fmt::format("{}:", key))) value.refuse(fmt::format("this {}", kubectl_error_flaw));
  }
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

std::string read_to_end(TextWindow& text, std::size_t start) {
  std::string rest;
  while (!text.read(start + rest.size(), 1).empty()) {
    rest += text.read(start + rest.size(), std::size_t{1} << 20U);
    text.release(start + rest.size());
  }
  return rest;
}

class FileReader {
 public:
  FileReader(TextWindow& text, Origin origin, const ObjectSink& sink) : text_(text), origin_(origin), sink_(sink) {}

  [[nodiscard]] Result<> read() const {
    constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
    const std::size_t start = text_.read(0, utf8_mark.size()) == utf8_mark ? utf8_mark.size() : 0;
    const std::string_view sample = text_.read(start, sampled_bytes);
    const std::string_view first = trim(sample);
    if (first.empty() && sample.size() < sampled_bytes && text_.status()) sink_.doubt("is empty");
    const bool is_json = first.starts_with('{') || first.starts_with('[');
    const Result<> outcome = is_json ? read_json_or_flow_style(start) : read_yaml_stream(text_, document_sink());
    DRAY_TRY(text_.status());
    if (!outcome) DRAY_TRY(check_held_lines(start, is_json));
    return outcome;
  }

 private:
  static constexpr std::size_t sampled_bytes = std::size_t{64} << 10U;

  [[nodiscard]] Result<> read_json_or_flow_style(std::size_t start) const {
    JsonStream stream(text_, start, ParseAhead::Yes);
    const Result<> outcome = stream.read(document_sink());
    if (outcome || !stream.is_not_json()) return outcome;
    if (text_.rewind()) return read_if_yaml(text_, outcome);
    const std::size_t rest_start = stream.document_start();
    if (rest_start < text_.start())
      return fail(Fault::BadInput, "{}; a pipe this long must be strict JSON, so mend that or save it to a file",
                  outcome.error().message);
    // The blank lines stand for the documents that have been read.
    const std::string blank_lines(text_.line_at(rest_start) - 1, '\n');
    const std::string rest = blank_lines + read_to_end(text_, rest_start);
    TextWindow rest_window(rest);
    return read_if_yaml(rest_window, outcome);
  }

  /// A text that is neither JSON nor YAML gets JSON's error, since it starts like JSON.
  [[nodiscard]] Result<> read_if_yaml(TextWindow& text, const Result<>& json_outcome) const {
    const DocumentSink ignore_all{[](const ListItem&) { return true; }, [](const LocatedValue&) { return Result<>(); }};
    if (!read_yaml_stream(text, ignore_all) || !text.rewind()) return json_outcome;
    return read_yaml_stream(text, document_sink());
  }

  /// Checks the whole lines around the place where the parser has stopped.
  [[nodiscard]] Result<> check_held_lines(std::size_t start, bool is_json) const {
    constexpr std::size_t most_checked = std::size_t{16} << 20U;
    if (text_.start() > 0) start = text_.start() + text_.read(text_.start(), most_checked).find('\n') + 1;
    const std::size_t first_line = text_.line_at(start);
    return check_for_pasted_lines(text_.read(start, most_checked), first_line, is_json);
  }

  [[nodiscard]] DocumentSink document_sink() const {
    return {.on_item = [this](const ListItem& item) { return read_list_item(item); },
            .on_document = [this](const LocatedValue& document) { return read_value(document, {}, nullptr); }};
  }

  [[nodiscard]] Result<bool> read_list_item(const ListItem& item) const {
    // Read the header first, so that a dump of a later format is refused for that reason and not for one of its items.
    if (const json::value* header = item.head && item.index == 0 ? item.head->if_contains("dray") : nullptr)
      DRAY_TRY(read_fields(*header, [&](const Field& field) { read_header(field, sink_.provenance); }));
    const std::string_view list_kind = text_in_head(item, "kind");
    if (!item.value.is_object() || (!list_kind.empty() && !is_list_kind(list_kind))) return false;
    // An item without a kind gets it from the list's "kind", which may come after the items.
    const ImpliedType implied = ImpliedType::by_list(text_in_head(item, "apiVersion"), list_kind);
    if (implied.kind.empty() && !item.value["kind"]) return false;
    DRAY_TRY(read_value(item, implied, &item));
    return true;
  }

  /// `in_list` is the same value as an item of a list; null for a whole document.
  [[nodiscard]] Result<> read_value(const LocatedValue& located, ImpliedType implied, const ListItem* in_list) const {
    try {
      if (located.value) read_item(located.value, implied);
      return {};
    } catch (const FieldError& error) {
      std::string path = error.path_in(located.value);
      const std::size_t line = located.line_of(path);
      if (in_list)
        path = fmt::format("{}[{}]{}{}", in_list->head ? "items" : "", in_list->index, path.empty() ? "" : ".", path);
      return fail(Fault::BadInput, "line {}: {}", line, error.explain(path).message);
    }
  }

  void read_item(const Field& item, ImpliedType implied) const {
    if (item.is_list()) {
      for (const Field& element : item.items()) {
        if (element) read_item(element, {});
      }
      return;
    }
    if (!item.is_object())
      item.refuse("not a Kubernetes object; expected the output of kubectl get -o json or -o yaml");
    const std::string_view version = item["apiVersion"] ? item["apiVersion"].view() : implied.version;
    const std::string_view name = item["kind"] ? item["kind"].view() : implied.kind;
    if (name.empty()) item.refuse("kind is missing; is the file cut short, or not from kubectl get or dray dump?");

    if (name == "Status" && item["status"].view() == "Failure")
      item.refuse("this is the server's error, not its objects: " + item["message"].text());

    if (is_list(item, name)) {
      refuse_if_kubectl_failed(item);
      if (item["metadata"].is_object() && !item["metadata"]["continue"].loose_text().empty())
        sink_.doubt("is one page of a longer list");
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

  TextWindow& text_;
  Origin origin_;
  const ObjectSink& sink_;
};

}  // namespace

Result<> read_objects(TextWindow& file, Origin origin, const ObjectSink& sink) {
  if (file.read(0, 2) == "\x1f\x8b") return fail(Fault::BadInput, "this is compressed; pipe it through zcat");
  if (!has_utf16_mark(file.read(0, 2))) return FileReader(file, origin, sink).read();
  std::string bytes = read_to_end(file, 0);
  DRAY_TRY(file.status());
  const std::string text = DRAY_TRY(to_utf8(std::move(bytes)));
  TextWindow converted(text);
  return FileReader(converted, origin, sink).read();
}

}  // namespace dray::api
