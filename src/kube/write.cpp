#include "kube/write.h"

#include "api/codec/codec.h"
#include "base/lookup.h"
#include "kube/pod_removal.h"
#include "kube/read.h"

namespace dray::kube {
namespace {

using api::Kind;

class Writer {
 public:
  Writer(Client& client, const WriteOptions& options) : client_(client), options_(options) {}

  Result<std::string> send(std::string method, const api::ObjectId& id, std::string_view subresource,
                           const json::value& body, bool is_strategic = false) {
    const std::string path = DRAY_TRY(path_of(client_, id.kind, id.ref, options_.stop));
    const std::string_view dry_run = options_.dry_run ? "&dryRun=All" : "";
    return client_.send(
        {.method = std::move(method),
         .path = fmt::format("{}{}?fieldManager=dray&fieldValidation=Strict{}", path, subresource, dry_run),
         .body = api::to_compact_json(body),
         .is_strategic = is_strategic,
         .is_dry_run = options_.dry_run,
         .stop = options_.stop});
  }

  Result<> operator()(const api::Put& write) {
    const api::Object stored = DRAY_TRY(put(client_, write.object, options_));
    const auto* slice = std::get_if<api::Slice>(&write.object);
    if (slice && slice->spec != std::get<api::Slice>(stored).spec) {
      return fail(Fault::Rejected, "the server did not store it as written; has a feature gate or a webhook changed?");
    }
    return {};
  }

  Result<> operator()(const api::Remove& write) {
    if (write.kind == Kind::Pod) return delete_pod(client_, write.meta, options_);
    json::object body{{"preconditions", {{"uid", write.meta.uid}}}};
    // The status of dray's own resources changes all the time, and the order to remove one holds whatever that says.
    if (api::info(write.kind).group != api::dray_group)
      body["preconditions"].as_object()["resourceVersion"] = write.meta.resource_version;
    if (options_.dry_run) body["dryRun"] = json::array(1, "All");
    const auto result = send("DELETE", {write.kind, write.meta.ref()}, "", body);
    if (!result && result.error().fault != Fault::NotFound) return std::unexpected(result.error());
    return {};
  }

  Result<> operator()(const api::MergePatch& write) {
    const Kind kind = api::kind_of(write.from);
    const std::string version = DRAY_TRY(client_.version_of(kind, options_.stop));
    return patch(kind, api::meta_of(write.from),
                 api::merge_patch(api::to_json(write.from, version), api::to_json(write.to, version)));
  }

  Result<> operator()(const api::SetStatus& write) {
    const api::ObjectId id = api::target_of(write);
    const std::string version = DRAY_TRY(client_.version_of(id.kind, options_.stop));
    json::object body = api::header_json(id.kind, write.meta, version);
    body["status"] = std::visit([](const auto& status) { return api::status_json(status); }, write.status);
    DRAY_TRY(send("PUT", id, "/status", body));
    return {};
  }

  Result<> operator()(const api::SetNodeTaints& write) {
    json::object spec;
    spec["taints"] = api::array_of(write.taints, api::taint_json);
    return patch(Kind::Node, write.meta, json::object{{"spec", std::move(spec)}});
  }

  /// A strategic merge patch leaves the other conditions alone, so it need not race with kubelet for the node's
  /// version.
  Result<> operator()(const api::SetGpuHealth& write) {
    json::object condition{{"type", api::conditions::gpu_unhealthy}, {"$patch", "delete"}};
    if (write.condition) condition = api::condition_json(*write.condition);
    condition.erase("observedGeneration");
    json::object body;
    body["status"].emplace_object()["conditions"] = json::array(1, std::move(condition));
    DRAY_TRY(send("PATCH", api::target_of(write), "/status", body, /*is_strategic=*/true));
    return {};
  }

  Result<> operator()(const api::EditNode& write) {
    const auto fields = [](const api::Node& node) {
      json::object out;
      out["metadata"] = {{"labels", api::object_of(node.meta.labels, std::identity{})},
                         {"annotations", api::object_of(node.meta.annotations, std::identity{})}};
      api::set_if_any(out["spec"].emplace_object(), "unschedulable", node.unschedulable);
      return out;
    };
    return patch(Kind::Node, write.from.meta, api::merge_patch(fields(write.from), fields(write.to)));
  }

  /// The status subresource takes annotations too, and the right to patch it cannot change what a pod runs.
  Result<> operator()(const api::SetPodDeadline& write) {
    json::object annotations;
    annotations[api::keys::eviction_deadline] = api::to_json(write.deadline);
    return patch(Kind::Pod, write.pod, json::object{{"metadata", {{"annotations", std::move(annotations)}}}},
                 "/status");
  }

  Result<> operator()(const api::RemoveDriver& write) {
    for (const api::Object& object : DRAY_TRY(list(client_, {.kind = Kind::Pod,
                                                             .only = {.node = write.node},
                                                             .keep = write.may_use_device,
                                                             .stop = options_.stop}))
                                         .objects) {
      const api::Meta& pod = api::meta_of(object);
      if (!write.known.contains(pod.uid))
        return fail(Fault::Conflict, "pod {} has just come to node {}", pod.ref().text(), write.node);
    }
    return (*this)(api::Remove{Kind::Pod, write.pod});
  }

 private:
  Result<> patch(Kind kind, const api::Meta& meta, json::value body, std::string_view subresource = "") {
    json::value& metadata = body.as_object()["metadata"];
    (metadata.is_object() ? metadata.get_object() : metadata.emplace_object())["resourceVersion"] =
        meta.resource_version;
    DRAY_TRY(send("PATCH", {kind, meta.ref()}, subresource, body));
    return {};
  }

  Client& client_;
  const WriteOptions& options_;
};

}  // namespace

Result<api::Object> put(Client& client, const api::Object& object, const WriteOptions& options) {
  api::ObjectId id = api::id_of(object);
  const bool is_new = api::meta_of(object).resource_version.empty();
  if (is_new) id.ref.name = {};
  const std::string version = DRAY_TRY(client.version_of(id.kind, options.stop));
  const std::string body =
      DRAY_TRY(Writer(client, options).send(is_new ? "POST" : "PUT", id, "", api::to_json(object, version)));
  return decode(id.kind, body);
}

Result<> perform(Client& client, const api::Write& write, const WriteOptions& options) {
  return within("cannot " + api::describe(write), std::visit(Writer(client, options), write));
}

Result<> record(Client& client, const api::Event& event, const std::stop_token& stop) {
  const api::ObjectId events{Kind::Event, {.ns = event.about.ns.empty() ? "default" : event.about.ns}};
  const WriteOptions options{.stop = stop};
  DRAY_TRY(Writer(client, options).send("POST", events, "", api::to_json(event)));
  return {};
}

}  // namespace dray::kube
