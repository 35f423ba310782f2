#include "scheduler/replay.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::scheduler {
namespace {

class Replay {
 public:
  Replay(const NodeInfo& node, SearchBudget& budget) : node_(node), state_(node), budget_(budget) {}

  ReplayResult run() && {
    budget_.begin_search();
    obstacle_ = prepare_requests();
    const Fit fit = obstacle_ ? Fit::Aborts : allocate_from(0);
    return {fit, state_.assignments(), std::move(obstacle_)};
  }

 private:
  /// Where the allocator's recursion stands.
  struct Position {
    std::size_t request_index = 0;
    std::size_t alternative = 0;
    /// How many devices the request has been given so far.
    std::size_t devices_given = 0;
    /// The index in the node's devices at which to look for the next one.
    std::size_t first_candidate = 0;
  };

  /// Before it allocates anything, the scheduler lists the devices of each request with mode All, and adds up the size
  /// of each claim. Returns the error that this ends in, if any.
  std::optional<Obstacle> prepare_requests() {
    for (const Alternatives* alternatives : node_.requests) {
      for (const RequestInfo& request : *alternatives) {
        if (!request.is_mode_all()) continue;
        if (auto error = error_in_listing_all(request)) return error;
        devices_for_mode_all_[&request] = state_.all_devices_for(request);
      }
    }
    return error_in_claim_sizes();
  }

  [[nodiscard]] std::optional<Obstacle> error_in_listing_all(const RequestInfo& request) const {
    for (const PoolInfo* pool : node_.pools) {
      if (pool->is_broken()) return broken_pool_obstacle(*pool);
    }
    for (const DeviceInfo* device : node_.devices) {
      if (request.fails_on(*device)) return selector_error(request, *device);
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Obstacle> error_in_claim_sizes() const {
    std::map<const PendingClaim*, std::size_t> fewest_devices;
    for (const Alternatives* alternatives : node_.requests) {
      const RequestInfo& smallest =
          *std::ranges::min_element(*alternatives, {}, [&](const RequestInfo& request) { return size_of(request); });
      fewest_devices[smallest.claim] += size_of(smallest);
      if (fewest_devices[smallest.claim] <= most_devices_per_claim) continue;
      return Obstacle{Cause::Count,
                      fmt::format("{} would get more than the {} devices that a claim can hold", smallest.claim->label,
                                  most_devices_per_claim),
                      "ask for fewer devices, or split the claim"};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::size_t size_of(const RequestInfo& request) const {
    return request.is_mode_all() ? devices_for_mode_all_.at(&request).size() : request.count();
  }

  /// Allocates the request at this index of the node's requests, and all that follow it.
  Fit allocate_from(std::size_t request_index) {
    if (request_index == node_.requests.size()) return Fit::Yes;
    for (std::size_t alternative = 0; alternative < node_.requests[request_index]->size(); ++alternative) {
      if (const Fit fit = allocate_next_device({request_index, alternative}); fit != Fit::No) return fit;
    }
    return Fit::No;
  }

  Fit allocate_next_device(Position at) {
    const RequestInfo& request = (*node_.requests[at.request_index])[at.alternative];
    if (size_of(request) == 0 && !node_.version().mode_all_accepts_no_devices()) return Fit::No;
    if (at.devices_given >= size_of(request)) return allocate_from(at.request_index + 1);
    if (state_.exceeds_claim_limit(request, size_of(request) - at.devices_given)) return Fit::No;
    if (request.is_mode_all()) return try_device({&request, devices_for_mode_all_.at(&request)[at.devices_given]}, at);

    for (std::size_t index = at.first_candidate; index < node_.devices.size(); ++index) {
      const DeviceInfo& device = *node_.devices[index];
      if (!state_.is_visible(device)) continue;
      if (device.pool->is_invalid()) return abort(broken_pool_obstacle(*device.pool));
      if (request.fails_on(device) && !state_.is_in_use({&request, &device}))
        return abort(selector_error(request, device));
      if (!request.matches(device)) continue;
      at.first_candidate = node_.version().resumes_after_previous_device() ? index + 1 : 0;
      if (const Fit fit = try_device({&request, &device}, at); fit != Fit::No) return fit;
    }
    return Fit::No;
  }

  Fit try_device(Assignment assignment, Position at) {
    if (budget_.is_exhausted()) return Fit::OutOfBudget;
    budget_.spend_step();
    const auto& [request, device] = assignment;
    if (const Rejection rejection = state_.rejection_of(assignment); rejection != Rejection::None)
      return reject(assignment, rejection);
    if (repeats_latest_distinct_device(assignment)) return reject(assignment, Rejection::Constraint);
    if (const Fit fit = check_capacity_of_wrong_device(assignment, at.devices_given); fit != Fit::Yes) return fit;
    ++at.devices_given;
    if (request->is_mode_all() && at.alternative > 0 && node_.version().mode_all_fails_in_later_alternative()) {
      at.alternative = 0;
      note_bug(fmt::format("jumps back to the first alternative after the first device of {}", request->label()),
               "put the alternative with allocationMode All first, or upgrade to Kubernetes 1.36");
    }
    const std::pair main_request(request->claim, request->spec->main_name());
    state_.add(assignment);
    latest_assignments_[main_request] = assignment;
    if (const Fit fit = allocate_next_device(at); fit != Fit::No) return fit;
    latest_assignments_.erase(main_request);
    state_.remove_last();
    if (device->spec->shareable && !device->counter_draws.empty())
      leak_counters(*device, "trying it as a shared device");
    return Fit::No;
  }

  /// A scheduler that ignores the values of a distinctAttribute still refuses the device that a request got last.
  [[nodiscard]] bool repeats_latest_distinct_device(Assignment assignment) const {
    if (!node_.version().distinct_attribute_ignores_values()) return false;
    return std::ranges::any_of(latest_assignments_, [&](const auto& entry) {
      const Assignment latest = entry.second;
      const auto binds_both = [&](const api::Constraint* constraint) {
        return constraint->distinct && contains(latest.request->constraints, constraint);
      };
      return latest.device == assignment.device && std::ranges::any_of(assignment.request->constraints, binds_both);
    });
  }

  void leak_counters(const DeviceInfo& device, std::string_view after) {
    state_.leak_counters(device);
    note_bug(fmt::format("counts the shared counters of {} as used after {}", device.key.short_text(), after),
             fmt::format("add a selector to the request that leaves out {}", device.key.short_text()));
  }

  Fit reject(Assignment assignment, Rejection rejection) {
    const auto& [request, device] = assignment;
    if (rejection == Rejection::Constraint && request->is_mode_all()) {
      return abort({Cause::Constraint,
                    fmt::format("{} asks for all matching devices, but {} violates the claim's constraints",
                                request->label(), device->key.short_text()),
                    "narrow the request with a selector, or drop the constraint"});
    }
    // The scheduler books a device's counters before it checks taints and constraints, and does not give them back.
    if (device->counter_draws.empty()) return Fit::No;
    if (rejection == Rejection::Tainted) leak_counters(*device, "rejecting it for a taint");
    if (rejection == Rejection::Constraint) leak_counters(*device, "rejecting it for a constraint");
    return Fit::No;
  }

  /// The bug needs the feature gate for consumable capacity, which shareable devices or capacity requests betray.
  Fit check_capacity_of_wrong_device(Assignment assignment, std::size_t devices_given) {
    const auto& [request, device] = assignment;
    const bool has_consumable_capacity = node_.snapshot->has_shareable_devices() || !request->spec->capacity.empty();
    if (!node_.version().checks_capacity_of_wrong_device() || !has_consumable_capacity) return Fit::Yes;
    const std::string remedy = "upgrade to Kubernetes 1.35";
    if (devices_given >= device->slice->spec.devices.size()) {
      note_bug(fmt::format("crashes when {} gets more devices than their ResourceSlice has", request->label()), remedy);
      return Fit::Aborts;
    }
    const DeviceInfo& wrong = node_.snapshot->devices()[device->index - device->index_in_slice + devices_given];
    const auto share = fleet::share_of(*wrong.spec, request->spec->capacity);
    if (share && state_.has_capacity(wrong, *share)) return Fit::Yes;
    state_.leak_assignment(assignment);
    note_bug(fmt::format("rejects {} because another device, {}, lacks the capacity", device->key.short_text(),
                         wrong.key.short_text()),
             remedy);
    return Fit::No;
  }

  [[nodiscard]] Obstacle selector_error(const RequestInfo& request, const DeviceInfo& device) const {
    return {Cause::SelectorFails,
            fmt::format("{}: its selectors fail on {}", request.label(),
                        selector_error_on(request, device, node_.snapshot->fleet())),
            "guard the attribute with has(), or use a narrower class; an error on one device makes the scheduler give "
            "up on the pod"};
  }

  Fit abort(Obstacle error) {
    obstacle_ = std::move(error);
    return Fit::Aborts;
  }

  /// `behaviour` goes on from "the scheduler". Only the first bug is kept.
  void note_bug(std::string_view behaviour, std::string remedy) {
    if (obstacle_) return;
    obstacle_ = {Cause::SchedulerBug,
                 fmt::format("node {} has suitable devices, but a bug hides them: the scheduler of Kubernetes {} {}",
                             node_.name(), node_.version().text(), behaviour),
                 std::move(remedy)};
  }

  const NodeInfo& node_;
  AllocationState state_;
  SearchBudget& budget_;
  std::map<const RequestInfo*, std::vector<const DeviceInfo*>> devices_for_mode_all_;
  /// By claim and name of the main request.
  std::map<std::pair<const PendingClaim*, std::string_view>, Assignment> latest_assignments_;
  std::optional<Obstacle> obstacle_;
};

}  // namespace

ReplayResult replay_allocator(const NodeInfo& node, SearchBudget& budget) { return Replay(node, budget).run(); }

Obstacle broken_pool_obstacle(const PoolInfo& pool) {
  return {Cause::BrokenPool,
          fmt::format("pool {} is {}", pool.key.text(),
                      pool.is_invalid() ? "invalid: " + pool.invalid_reason
                                        : "incomplete: its driver has not published the announced number of slices"),
          "if the pool stays that way, restart its driver (see: dray doctor)"};
}

}  // namespace dray::scheduler
