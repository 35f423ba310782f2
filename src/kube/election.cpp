#include "kube/election.h"

#include "kube/read.h"
#include "kube/write.h"

namespace dray::kube {
namespace {

/// A lease that does not exist yet reads as one that nobody holds.
Result<api::Lease> read_lease(Client& client, const api::ObjectRef& ref, const std::stop_token& stop) {
  auto object = get(client, {api::Kind::Lease, ref}, stop);
  if (!failed_with(object, Fault::NotFound)) return std::get<api::Lease>(DRAY_TRY(std::move(object)));
  api::Lease lease{.meta = api::own_meta("", "")};
  lease.meta.ns = ref.ns;
  lease.meta.name = ref.name;
  return lease;
}

}  // namespace

Election::Election(Client& client, LeaseSettings settings, std::string identity)
    : client_(client), settings_(std::move(settings)), identity_(std::move(identity)) {}

Result<> Election::claim(const std::stop_token& stop) {
  const Steady::time_point start = Steady::now();
  api::Lease lease = DRAY_TRY(read_lease(client_, settings_.lease, stop));
  if (std::exchange(seen_version_, lease.meta.resource_version) != lease.meta.resource_version)
    seen_at_ = Steady::now();
  if (lease.holder != identity_) {
    safe_until_ = Steady::time_point{};
    if (!lease.holder.empty() && Steady::now() < seen_at_ + lease.duration) {
      return fail(Fault::Conflict, "{} holds lease {}", lease.holder, settings_.lease.text());
    }
    lease.holder = identity_;
    lease.acquired = now();
    ++lease.transitions;
  }
  lease.renewed = now();
  lease.duration = settings_.duration;
  DRAY_TRY(put(client_, lease, {.stop = stop}));
  safe_until_ = start + (settings_.duration * 2 / 3);
  return {};
}

Result<> Election::acquire(const std::stop_token& stop, const std::function<void(const std::string&)>& on_waiting) {
  std::string reason;
  for (auto claimed = claim(stop); !claimed; claimed = claim(stop)) {
    const bool is_news = std::exchange(reason, claimed.error().message) != claimed.error().message;
    if (is_news && !stop.stop_requested()) on_waiting(reason);
    if (!pause_for(retry_period(), stop)) return fail(Fault::Cancelled, "cancelled");
  }
  return {};
}

Result<> Election::hold(const std::stop_token& stop) {
  std::string cause = "this process was stalled";
  while (pause_for(retry_period(), stop)) {
    if (!leading()) return fail(Fault::Conflict, "lost the leader lease: {}", cause);
    if (const auto renewed = claim(stop); !renewed) cause = renewed.error().message;
  }
  return {};
}

Result<> Election::release() {
  safe_until_ = Steady::time_point{};
  api::Lease lease = DRAY_TRY(read_lease(client_, settings_.lease, {}));
  if (lease.holder != identity_) return {};
  lease.holder.clear();
  DRAY_TRY(put(client_, lease));
  return {};
}

Result<bool> lease_is_held(Client& client, const api::ObjectRef& lease) {
  const api::Lease found = DRAY_TRY(read_lease(client, lease, {}));
  return !found.holder.empty() && found.renewed && now() < *found.renewed + found.duration;
}

}  // namespace dray::kube
