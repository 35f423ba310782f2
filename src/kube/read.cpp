#include "kube/read.h"

#include "api/codec/codec.h"
#include "api/encoding/json_stream.h"
#include "base/encoding.h"
#include "base/text.h"

namespace dray::kube {
namespace {

using api::Field;

constexpr std::size_t most_items_a_page = 2000;

/// An answer that dray cannot read is the server's fault, not the user's.
template <class T>
Result<T> from_server(std::string_view what, Result<T> answer) {
  if (!answer) return fail(Fault::Rejected, "cannot read the server's {}: {}", what, answer.error().message);
  return answer;
}

template <class Read>
auto read_answer(std::string_view body, std::string_view what, Read read) {
  return from_server(what, api::read_json(body, read));
}

struct PageEnd {
  std::string version;
  /// The continue token; empty on the last page.
  std::string next;
};

/// Passes a page's items to the sink one by one, since parsed JSON takes several times the memory of its text.
Result<PageEnd> read_page(std::string_view body, const ItemSink& sink) {
  std::optional<PageEnd> end;
  const auto on_item = [&](const api::ListItem& item) -> Result<bool> {
    if (const Result<> added = api::read_fields(item.value, std::cref(sink.add)); !added)
      return fail(Fault::BadInput, "items[{}]: {}", item.index, added.error().message);
    return true;
  };
  const auto on_document = [&](const api::LocatedValue& document) -> Result<> {
    if (end) return fail(Fault::BadInput, "there is text after the list");
    return api::read_fields(document.value, [&](const Field& root) {
      std::ignore = root["items"].items();  // Throws if "items" is not a list.
      end = PageEnd{root["metadata"].required("resourceVersion"), root["metadata"]["continue"].text()};
    });
  };
  api::TextWindow text(body);
  DRAY_TRY(api::JsonStream(text, 0, api::ParseAhead::No).read({on_item, on_document}));
  if (!end) return fail(Fault::BadInput, "the answer is empty");
  return *end;
}

Result<std::string> list_pages(Client& client, const ListRequest& request, const ItemSink& sink) {
  const std::string path = DRAY_TRY(path_of(client, request.kind, {.ns = request.ns}, request.stop));
  ListSelector only = request.only;
  only.is_warning = request.kind == api::Kind::Warning;
  sink.start();
  PageEnd end;
  std::size_t limit = request.page_size.items;
  do {
    std::string page = fmt::format("{}?limit={}{}", path, limit, only.query());
    if (!end.next.empty()) page += "&continue=" + escape_for_url(end.next);
    const std::string body = DRAY_TRY(client.send({.path = page, .stop = request.stop}));
    end = DRAY_TRY(from_server(api::info(request.kind).plural, read_page(body, sink)));
    // It grows only step by step, since the next namespace's objects may be much larger.
    if (limit > 0)
      limit = std::clamp<std::size_t>(limit * request.page_size.bytes / body.size(), 1,
                                      std::min(2 * limit, most_items_a_page));
  } while (!end.next.empty());
  return end.version;
}

}  // namespace

std::string ListSelector::query() const {
  std::vector<std::string> fields;
  if (!name.empty()) fields.push_back("metadata.name=" + name);
  if (!node.empty() || is_unbound) fields.push_back("spec.nodeName=" + node);
  if (is_warning) fields.emplace_back("type=Warning");
  if (is_kubelet_start) fields.emplace_back("involvedObject.kind=Node,reason=Starting,source=kubelet");
  return (fields.empty() ? "" : "&fieldSelector=" + escape_for_url(join(fields, ","))) +
         (labels.empty() ? "" : "&labelSelector=" + escape_for_url(labels));
}

Result<std::string> path_of(Client& client, api::Kind kind, const api::ObjectRef& ref, const std::stop_token& stop) {
  const api::KindInfo& kind_info = api::info(kind);
  const std::string version = DRAY_TRY(client.version_of(kind, stop));
  std::string path = fmt::format("/{}/{}", kind_info.group.empty() ? "api" : "apis", api::api_version(kind, version));
  if (kind_info.namespaced && !ref.ns.empty()) path += "/namespaces/" + escape_for_url(ref.ns);
  return fmt::format("{}/{}{}{}", path, kind_info.plural, ref.name.empty() ? "" : "/", escape_for_url(ref.name));
}

Result<api::Object> decode(api::Kind kind, std::string_view body) {
  return read_answer(body, api::info(kind).name, [&](const Field& root) { return api::read_object(kind, root); });
}

Result<api::Object> get(Client& client, const api::ObjectId& id, const std::stop_token& stop) {
  const std::string path = DRAY_TRY(path_of(client, id.kind, id.ref, stop));
  const std::string body = DRAY_TRY(client.send({.path = path, .stop = stop}));
  return decode(id.kind, body);
}

Result<std::string> list_into(Client& client, const ListRequest& request, const ItemSink& sink) {
  auto version = list_pages(client, request, sink);
  if (!failed_with(version, Fault::Gone)) return version;
  ListRequest at_once = request;
  at_once.page_size.items = 0;  // A single page cannot expire.
  return list_pages(client, at_once, sink);
}

Result<Listed> list(Client& client, const ListRequest& request) {
  Listed listed;
  const ItemSink sink{.start = [&] { listed.objects.clear(); },
                      .add =
                          [&](const Field& item) {
                            api::Object object = api::read_or_unreadable(request.kind, item);
                            if (!request.keep || request.keep(object)) listed.objects.push_back(std::move(object));
                          }};
  listed.resource_version = DRAY_TRY(list_into(client, request, sink));
  return listed;
}

Result<int> server_minor(Client& client, const std::stop_token& stop) {
  const std::string body = DRAY_TRY(client.send({.path = "/version", .stop = stop}));
  return read_answer(body, "version", [](const Field& root) {
    // Managed clusters append a "+", and some builds leave all but gitVersion empty.
    const auto parts = split(root["gitVersion"].view(), '.');
    const std::string_view reported = root["minor"].view();
    const std::string_view minor = reported.empty() && parts.size() > 1 ? parts[1] : reported;
    const auto number = parse_integer(minor.substr(0, minor.find_first_not_of("0123456789")));
    if (!number) root.refuse("it has no minor version; is this a Kubernetes API server?");
    return static_cast<int>(*number);
  });
}

Result<std::string> user_name(Client& client) {
  const std::string body =
      DRAY_TRY(client.send({.method = "POST",
                            .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                            .body = R"({"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"})"}));
  return read_answer(body, "SelfSubjectReview",
                     [](const Field& root) { return root["status"]["userInfo"].required("username"); });
}

}  // namespace dray::kube
