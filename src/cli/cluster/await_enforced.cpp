#include "cli/cluster/await_enforced.h"

#include <algorithm>
#include <thread>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/output/console.h"
#include "kube/read.h"
#include "kube/unreadable.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;

template <class Resource>
std::string resource_name(const Resource& resource) {
  return api::ObjectId{Resource::kind, resource.meta.ref()}.text();
}

/// The resources with these names, or an empty list if the server is away for the moment.
template <class Resource>
Result<std::vector<Resource>> read_named(const Cluster& cluster, const std::vector<std::string>& names) {
  auto listed =
      kube::list(cluster.client(), {.kind = Resource::kind, .only = {.name = names.size() == 1 ? names.front() : ""}});
  std::vector<Resource> resources;
  if (!listed && is_transient(listed.error())) {
    warn(listed.error().message);
    std::this_thread::sleep_for(2s);
    return resources;
  }
  const std::list<api::Object> objects = DRAY_TRY(std::move(listed)).objects;
  for (const std::string& name : names) {
    const api::Object* found =
        find_by(objects, name, [](const api::Object& object) { return api::meta_of(object).name; });
    if (!found || api::meta_of(*found).deleting) {
      return fail(Fault::NotFound, "called off: someone has removed {}/{}", api::info(Resource::kind).name, name);
    }
    resources.push_back(DRAY_TRY(kube::readable<Resource>(*found)));
  }
  return resources;
}

/// Whether the resource is in force yet. Fails if waiting will not help. While the write `is_recent`, the reasons that
/// often pass by themselves are not yet failures.
template <class Resource>
Result<bool> is_enforced(const Resource& resource, bool is_recent, NoDevices no_devices) {
  const api::Condition* enforced = resource.status.condition(api::conditions::enforced);
  if (!resource.status.describes_current_spec(resource.meta) || !enforced ||
      enforced->reason == api::conditions::pending)
    return false;
  if (enforced->holds || enforced->reason == "Preview" || enforced->reason == api::conditions::planned) return true;
  if (enforced->reason == "NoDevices" && no_devices == NoDevices::IsAccepted) return true;
  if (is_recent &&
      contains(std::array{"NoDevices", "WriteFailed", "PoolIncomplete", "NoAgent", "NotWithheld"}, enforced->reason))
    return false;
  return fail(Fault::Rejected, "{} is not in force: {}\nIt stays recorded{}; to withdraw it: kubectl delete {} {}",
              resource_name(resource), enforced->message,
              enforced->reason == "Expired" ? "" : " and takes effect as soon as it can",
              to_lower(api::info(Resource::kind).name), resource.meta.name);
}

/// The awaited resources at one poll, sorted by whether they are in force.
struct EnforcementState {
  std::vector<std::string> waiting;
  std::vector<std::string> failures;
  std::vector<std::string> in_force;
  bool has_stale_status = false;

  template <class Resource>
  void add(const Resource& resource, bool is_recent, NoDevices no_devices) {
    const Result<bool> enforced = is_enforced(resource, is_recent, no_devices);
    if (!enforced) failures.push_back(enforced.error().message);
    if (enforced == false) waiting.push_back(resource_name(resource));
    if (enforced == true) in_force.push_back(resource_name(resource) + " IS in force, and goes ahead");
    has_stale_status = has_stale_status || !resource.status.describes_current_spec(resource.meta);
  }
};

}  // namespace

template <class Resource>
Result<std::vector<Resource>> await_enforced(const Cluster& cluster, const std::vector<std::string>& names,
                                             const Deadline& deadline, NoDevices no_devices) {
  const Deadline since_written(std::nullopt);
  for (;;) {
    const bool is_recent = since_written.elapsed() < controller_response_time;
    std::vector<Resource> resources = DRAY_TRY(read_named<Resource>(cluster, names));
    EnforcementState state;
    for (const Resource& resource : resources) state.add(resource, is_recent, no_devices);
    if (!resources.empty() && state.waiting.empty()) {
      if (state.failures.empty()) return resources;
      std::ranges::move(state.in_force, std::back_inserter(state.failures));
      return fail(Fault::Rejected, "{}", join(state.failures, "\n"));
    }

    const std::string subject = join_some(resources.empty() ? names : state.waiting, ", ", 3);
    if (state.has_stale_status && !is_recent && cluster.lacks_controller()) {
      return fail(Fault::Unavailable, "{} is recorded but NOT in force: no controller is acting on it; {}", subject,
                  how_to_start_controller);
    }
    const std::string advice =
        resources.empty() || state.has_stale_status
            ? fmt::format("check the controller's log or, if none is running, {}", how_to_start_controller)
            : "the controller goes on with it, and may keep a node closed meanwhile (see: dray doctor)";
    DRAY_TRY(deadline.wait(fmt::format("{} to be in force; {}", subject, advice)));
  }
}

template Result<std::vector<api::DeviceTaint>> await_enforced(const Cluster&, const std::vector<std::string>&,
                                                              const Deadline&, NoDevices);
template Result<std::vector<api::Patch>> await_enforced(const Cluster&, const std::vector<std::string>&,
                                                        const Deadline&, NoDevices);

}  // namespace dray::cli
