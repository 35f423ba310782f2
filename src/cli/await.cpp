#include "cli/await.h"

#include <algorithm>
#include <thread>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/console.h"
#include "kube/read.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;

template <class Resource>
std::string name_of(const Resource& resource) {
  return api::ObjectId{Resource::kind, resource.meta.ref()}.text();
}

/// None if the server is away for the moment.
template <class Resource>
Result<std::vector<Resource>> read_all(const Cluster& cluster, const std::vector<std::string>& names) {
  auto listed =
      kube::list(cluster.client(), {.kind = Resource::kind, .only = {.name = names.size() == 1 ? names.front() : ""}});
  std::vector<Resource> resources;
  if (!listed && is_passing(listed.error())) {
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
    resources.push_back(std::get<Resource>(*found));
  }
  return resources;
}

/// Whether it is in force; an error if waiting will not help.
template <class Resource>
Result<bool> is_enforced(const Resource& resource, bool patience_left) {
  const api::Condition* enforced = resource.status.condition(api::conditions::enforced);
  if (!resource.status.is_about(resource.meta) || !enforced || enforced->reason == api::conditions::pending)
    return false;
  if (enforced->holds || enforced->reason == "Preview") return true;
  if (patience_left && contains(std::array{"NoDevices", "WriteFailed", "PoolIncomplete"}, enforced->reason))
    return false;
  return fail(Fault::Rejected, "{} is not in force: {}\nIt stays recorded{}; to withdraw it: kubectl delete {} {}",
              name_of(resource), enforced->message,
              enforced->reason == "Expired" ? "" : " and takes effect as soon as it can",
              to_lower(api::info(Resource::kind).name), resource.meta.name);
}

/// One look at the resources that are awaited.
struct Tally {
  std::vector<std::string> waiting;
  std::vector<std::string> failures;
  std::vector<std::string> going_ahead;
  bool unanswered = false;

  template <class Resource>
  void add(const Resource& resource, bool patience_left) {
    const Result<bool> enforced = is_enforced(resource, patience_left);
    if (!enforced) failures.push_back(enforced.error().message);
    if (enforced == false) waiting.push_back(name_of(resource));
    if (enforced == true) going_ahead.push_back(name_of(resource) + " IS in force, and goes ahead");
    unanswered = unanswered || !resource.status.is_about(resource.meta);
  }
};

}  // namespace

Result<> Deadline::wait(std::string_view waiting_for) const {
  if (timeout_ && elapsed() >= *timeout_) {
    return fail(Fault::Unavailable, "timed out after {} waiting for {}", format_duration(*timeout_), waiting_for);
  }
  std::this_thread::sleep_for(std::clamp<kube::Steady::duration>(elapsed() / 4, 30ms, 500ms));
  return {};
}

template <class Resource>
Result<std::vector<Resource>> await_enforced(const Cluster& cluster, const std::vector<std::string>& names,
                                             const Deadline& deadline) {
  const Deadline since_written(std::nullopt);
  for (;;) {
    const bool patience_left = since_written.elapsed() < controller_patience;
    std::vector<Resource> resources = DRAY_TRY(read_all<Resource>(cluster, names));
    Tally tally;
    for (const Resource& resource : resources) tally.add(resource, patience_left);
    if (!resources.empty() && tally.waiting.empty()) {
      if (tally.failures.empty()) return resources;
      std::ranges::move(tally.going_ahead, std::back_inserter(tally.failures));
      return fail(Fault::Rejected, "{}", join(tally.failures, "\n"));
    }

    const std::string subject = join_some(resources.empty() ? names : tally.waiting, ", ", 3);
    if (tally.unanswered && !patience_left && cluster.lacks_controller()) {
      return fail(Fault::Unavailable, "{} is recorded but NOT in force: no controller is acting on it; {}", subject,
                  how_to_start);
    }
    DRAY_TRY(deadline.wait(fmt::format("{} to be in force; check the controller's log or, if none is running, {}",
                                       subject, how_to_start)));
  }
}

template Result<std::vector<api::DeviceTaint>> await_enforced(const Cluster&, const std::vector<std::string>&,
                                                              const Deadline&);
template Result<std::vector<api::Patch>> await_enforced(const Cluster&, const std::vector<std::string>&,
                                                        const Deadline&);

}  // namespace dray::cli
