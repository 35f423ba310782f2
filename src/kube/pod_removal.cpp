#include "kube/pod_removal.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "api/encoding/json.h"
#include "kube/read.h"
#include "os/clock.h"

namespace dray::kube {
namespace {

/// The server also answers an eviction with 403 for these temporary causes, which are not a lack of permission.
constexpr std::array<std::string_view, 3> temporary_refusals{"too many evictions not confirmed by PDB controller",
                                                             "disruptions allowed is negative",
                                                             "because it is being terminated"};

/// What all the requests for one pod's removal share.
struct PodRemoval {
  Client& client;
  const api::ObjectRef& pod;
  const std::string& uid;
  bool is_dry_run = false;
  std::stop_token stop;
  std::stop_token withdraw;
  bool retries_when_busy = true;

  /// Fails with NotFound if the pod has been replaced by a new one of the same name.
  [[nodiscard]] Result<> send(std::string method, std::string_view rest_of_path, const json::value& body) const {
    const std::string path = DRAY_TRY(path_of(client, api::Kind::Pod, pod, stop));
    auto result = client.send({.method = std::move(method),
                               .path = path + std::string(rest_of_path),
                               .body = api::to_compact_json(body),
                               .is_strategic = true,
                               .is_dry_run = is_dry_run,
                               .retries_when_busy = retries_when_busy,
                               .stop = stop,
                               .withdraw = withdraw});
    if (result) return {};
    Error& error = result.error();
    if ((error.fault == Fault::Conflict && error.message.contains("UID")) ||
        (error.fault == Fault::Rejected && error.message.contains("metadata.uid: Invalid value")))
      error.fault = Fault::NotFound;
    return std::unexpected(std::move(error));
  }

  [[nodiscard]] json::object delete_options() const {
    json::object options{{"preconditions", {{"uid", uid}}}};
    if (is_dry_run) options["dryRun"] = json::array(1, "All");
    return options;
  }
};

/// The Eviction API sets this condition and a deletion does not. Without it, a Job's podFailurePolicy takes the pod's
/// end for the workload's own failure. If no deletion follows, Kubernetes clears the condition after two minutes.
Result<> set_disruption_target(const PodRemoval& removal, std::string_view resource_version, std::string_view why) {
  json::object metadata{{"uid", removal.uid}};
  api::set_if_any(metadata, "resourceVersion", json::string(resource_version));
  json::array conditions;
  conditions.push_back(json::object{{"type", "DisruptionTarget"},
                                    {"status", "True"},
                                    {"reason", "DeletionByDray"},
                                    {"message", why},
                                    {"lastTransitionTime", format_time(whole_seconds(os::now()))}});
  json::object body{{"metadata", std::move(metadata)}};
  body["status"].emplace_object()["conditions"] = std::move(conditions);
  const std::string_view path =
      removal.is_dry_run ? "/status?fieldManager=dray&dryRun=All" : "/status?fieldManager=dray";
  return within("cannot set the pod's condition DisruptionTarget", removal.send("PATCH", path, body));
}

Result<> request_eviction(const PodRemoval& removal, const json::object& delete_options) {
  Result<> result = removal.send("POST", "/eviction",
                                 {{"apiVersion", "policy/v1"},
                                  {"kind", "Eviction"},
                                  {"metadata", {{"namespace", removal.pod.ns}, {"name", removal.pod.name}}},
                                  {"deleteOptions", delete_options}});
  if (!failed_with(result, Fault::Forbidden)) return result;
  const std::string& message = result.error().message;
  if (std::ranges::none_of(temporary_refusals, [&](std::string_view words) { return message.contains(words); }))
    return result;
  return fail(Fault::Throttled, "{}", message.substr(0, message.rfind(advice_when_forbidden)));
}

}  // namespace

Result<> evict(Client& client, const api::Eviction& eviction, const std::stop_token& withdraw,
               const std::stop_token& stop) {
  const PodRemoval removal{.client = client,
                           .pod = eviction.pod,
                           .uid = eviction.uid,
                           .stop = stop,
                           .withdraw = withdraw,
                           .retries_when_busy = false};
  json::object options = removal.delete_options();
  if (eviction.grace_period) options["gracePeriodSeconds"] = eviction.grace_period->count();
  if (!eviction.ignores_budget) return request_eviction(removal, options);
  DRAY_TRY(set_disruption_target(removal, "", "dray: deleted past its disruption budget, to drain its device"));
  return removal.send("DELETE", "", options);
}

Result<> delete_pod(Client& client, const api::Meta& pod, const WriteOptions& options) {
  const api::ObjectRef ref = pod.ref();
  const PodRemoval removal{
      .client = client, .pod = ref, .uid = pod.uid, .is_dry_run = options.dry_run, .stop = options.stop};
  // Only the first request names the pod's version, since kubelet may write a status in answer to the condition.
  Result<> result =
      set_disruption_target(removal, pod.resource_version, "dray: deleted, so that its owner replaces it");
  if (result) result = removal.send("DELETE", "", removal.delete_options());
  return failed_with(result, Fault::NotFound) ? Result<>{} : result;
}

}  // namespace dray::kube
