#include "scheduler/search.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::scheduler {
namespace {

class Search {
 public:
  Search(const NodeInfo& node, Ignore ignore, SearchBudget& budget)
      : node_(node), state_(node, ignore), budget_(budget) {}

  SearchResult run() && {
    budget_.begin_search();
    const Fit fit = allocate_from(0);
    return {fit, state_.assignments()};
  }

 private:
  /// Allocates the request at this index of the node's requests, and all that follow it.
  Fit allocate_from(std::size_t request_index) {
    if (request_index == node_.requests.size()) return Fit::Yes;
    for (const RequestInfo& request : *node_.requests[request_index]) {
      const std::vector<const DeviceInfo*> candidates =
          request.is_mode_all() ? state_.all_devices_for(request) : candidates_for(request);
      const std::size_t count = request.is_mode_all() ? candidates.size() : request.count();
      if (count == 0 && !node_.version().mode_all_accepts_no_devices()) continue;
      if (state_.exceeds_claim_limit(request, count)) continue;
      if (const Fit fit = choose(request_index, request, candidates, count); fit != Fit::No) return fit;
    }
    return Fit::No;
  }

  [[nodiscard]] std::vector<const DeviceInfo*> candidates_for(const RequestInfo& request) const {
    std::vector<const DeviceInfo*> candidates;
    std::ranges::copy_if(node_.devices, std::back_inserter(candidates), [&](const DeviceInfo* device) {
      return request.matches(*device) && state_.is_visible(*device) &&
             state_.rejection_of({&request, device}) == Rejection::None;
    });
    return candidates;
  }

  /// Gives the request `count` more of the candidates, and then goes on with the next request.
  Fit choose(std::size_t request_index, const RequestInfo& request, std::span<const DeviceInfo* const> candidates,
             std::size_t count) {
    if (count == 0) return allocate_from(request_index + 1);
    const auto may_repeat = [&](const DeviceInfo* device) {
      return !request.is_mode_all() && state_.may_repeat({&request, device});
    };
    const std::size_t candidates_needed = std::ranges::any_of(candidates, may_repeat) ? 1 : count;
    const DeviceInfo* last_tried = nullptr;
    for (; candidates.size() >= candidates_needed; candidates = candidates.subspan(1)) {
      if (budget_.is_exhausted()) return Fit::OutOfBudget;
      budget_.spend_step();
      const DeviceInfo* device = candidates.front();
      if (last_tried && are_interchangeable(*last_tried, *device)) continue;
      if (state_.rejection_of({&request, device}) != Rejection::None) continue;
      last_tried = device;
      state_.add({&request, device});
      const Fit fit = choose(request_index, request, candidates.subspan(may_repeat(device) ? 0 : 1), count - 1);
      if (fit != Fit::No) return fit;
      state_.remove_last();
    }
    return Fit::No;
  }

  /// Whether swapping two devices could change nothing, so that where one has failed the other need not be tried.
  [[nodiscard]] bool are_interchangeable(const DeviceInfo& a, const DeviceInfo& b) const {
    const auto is_plain = [&](const DeviceInfo& device) {
      return device.counter_draws.empty() && !device.spec->shareable && device.taints.empty() &&
             !find_by(state_.assignments(), &device, &Assignment::device);
    };
    const auto tells_apart = [&](const api::Constraint* constraint) {
      const api::Attribute* of_a = constrained_value(a, *constraint);
      const api::Attribute* of_b = constrained_value(b, *constraint);
      return of_a && of_b ? *of_a != *of_b : of_a != of_b;
    };
    return is_plain(a) && is_plain(b) && a.allocated_whole == b.allocated_whole &&
           !node_.any_request([&](const RequestInfo& request) {
             return request.match_of(a) != request.match_of(b) || std::ranges::any_of(request.constraints, tells_apart);
           });
  }

  const NodeInfo& node_;
  AllocationState state_;
  SearchBudget& budget_;
};

}  // namespace

SearchResult search(const NodeInfo& node, Ignore ignore, SearchBudget& budget) {
  return Search(node, ignore, budget).run();
}

}  // namespace dray::scheduler
