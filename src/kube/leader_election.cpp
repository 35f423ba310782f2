#include "kube/leader_election.h"

#include "kube/read.h"
#include "kube/write.h"
#include "os/clock.h"

namespace dray::kube {
namespace {

/// A lease that does not exist yet reads as one that nobody holds.
Result<api::Lease> read_lease(Client& client, const api::ObjectRef& ref, const std::stop_token& stop) {
  auto object = get(client, {api::Kind::Lease, ref}, stop);
  if (!failed_with(object, Fault::NotFound)) return std::get<api::Lease>(DRAY_TRY(std::move(object)));
  api::Lease lease{.meta = api::managed_meta("", "")};
  lease.meta.ns = ref.ns;
  lease.meta.name = ref.name;
  return lease;
}

}  // namespace

LeaderElection::LeaderElection(Client& client, LeaseSettings settings, std::string identity)
    : client_(client), settings_(std::move(settings)), identity_(std::move(identity)) {}

Result<> LeaderElection::try_acquire_or_renew(const std::stop_token& stop) {
  const os::Steady::time_point start = os::Steady::now();
  api::Lease lease = DRAY_TRY(read_lease(client_, settings_.lease, stop));
  if (lease.meta.resource_version != seen_version_) {
    seen_version_ = lease.meta.resource_version;
    seen_at_ = os::Steady::now();
  }
  if (lease.holder != identity_) {
    safe_until_ = os::Steady::time_point{};
    if (!lease.holder.empty() && os::Steady::now() < seen_at_ + lease.duration) {
      return fail(Fault::Conflict, "{} holds lease {}", lease.holder, settings_.lease.text());
    }
    lease.holder = identity_;
    lease.acquired = os::now();
    ++lease.transitions;
  }
  lease.renewed = os::now();
  lease.duration = settings_.duration;
  lease.meta.annotations = settings_.annotations;
  DRAY_TRY(put(client_, lease, {.stop = stop}));
  safe_until_ = start + (settings_.duration * 2 / 3);
  return {};
}

Result<> LeaderElection::acquire(const std::stop_token& stop, const std::function<void(const Error&)>& on_waiting) {
  std::string reason;
  for (auto acquired = try_acquire_or_renew(stop); !acquired; acquired = try_acquire_or_renew(stop)) {
    if (acquired.error().message != reason && !stop.stop_requested()) on_waiting(acquired.error());
    reason = acquired.error().message;
    if (!os::sleep_for(retry_period(), stop)) return fail(Fault::Cancelled, "cancelled");
  }
  return {};
}

Result<> LeaderElection::hold(const std::stop_token& stop) {
  std::string cause = "this process was stalled";
  while (os::sleep_for(retry_period(), stop)) {
    if (!leading()) return fail(Fault::Conflict, "lost the leader lease: {}", cause);
    if (const auto renewed = try_acquire_or_renew(stop); !renewed) cause = renewed.error().message;
  }
  return {};
}

Result<> LeaderElection::release() {
  safe_until_ = os::Steady::time_point{};
  api::Lease lease = DRAY_TRY(read_lease(client_, settings_.lease, {}));
  if (lease.holder != identity_) return {};
  lease.holder.clear();
  DRAY_TRY(put(client_, lease));
  return {};
}

Result<bool> lease_is_held(Client& client, const api::ObjectRef& lease) {
  const api::Lease found = DRAY_TRY(read_lease(client, lease, {}));
  return !found.holder.empty() && found.renewed && os::now() < *found.renewed + found.duration;
}

}  // namespace dray::kube
