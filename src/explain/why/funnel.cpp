#include "explain/why/funnel.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "scheduler/allocation_state.h"

namespace dray::explain {
namespace {

using scheduler::DeviceInfo;
using scheduler::DeviceMatch;
using scheduler::NodeInfo;
using scheduler::Rejection;
using scheduler::RequestInfo;

using Type = Stage::Type;
using Reasons = std::set<std::string>;

/// The devices that have passed every stage so far.
class RemainingDevices {
 public:
  explicit RemainingDevices(std::vector<const DeviceInfo*> devices) : left_(std::move(devices)) {}

  /// Drops each device for which `reasons` gives any reason. An empty reason drops it without being reported.
  template <class Test>
  Stage pass(Type type, Test reasons) {
    api::Named<std::size_t> count_by_reason;
    std::erase_if(left_, [&](const DeviceInfo* device) {
      const Reasons found = reasons(*device);
      for (const std::string& reason : found) ++count_by_reason[reason];
      return !found.empty();
    });
    count_by_reason.erase("");
    std::vector<std::pair<std::string, std::size_t>> losses(count_by_reason.begin(), count_by_reason.end());
    std::ranges::stable_sort(losses, std::greater{}, [](const auto& loss) { return loss.second; });
    Stage stage{.type = type, .devices = left_.size()};
    for (const auto& [reason, count] : losses) {
      stage.losses.push_back(type == Type::Untainted ? reason : fmt::format("{} {}", reason, count));
    }
    return stage;
  }

  /// Sorted by address, as in the snapshot.
  [[nodiscard]] const std::vector<const DeviceInfo*>& left() const { return left_; }

 private:
  std::vector<const DeviceInfo*> left_;
};

/// No reason to drop a device that passes, and else the given one.
Reasons drop_unless(bool passes, std::string reason = "") { return passes ? Reasons{} : Reasons{std::move(reason)}; }

Reasons taints_against(const RequestInfo& request, const DeviceInfo& device) {
  Reasons sources;
  for (const fleet::AppliedTaint* applied : device.untolerated_taints(*request.spec))
    sources.insert(applied->source.text());
  if (!device.hidden_by_overlay || !sources.empty()) return sources;
  for (const fleet::AppliedTaint& applied : device.taints)
    sources.insert(applied.source.text() + " despite the toleration");
  if (sources.empty()) sources.emplace("hidden by dray along with a tainted device");
  return sources;
}

Reasons uses_against(const RequestInfo& request, const DeviceInfo& device, const NodeInfo& no_node) {
  const Rejection rejection =
      scheduler::AllocationState(no_node, {.taints = true, .constraints = true}).rejection_of({&request, &device});
  if (rejection == Rejection::Counters) return {"counters spent"};
  Reasons namespaces;
  for (const fleet::ClaimUse& use : device.uses) {
    if (rejection != Rejection::None) namespaces.insert(use.claim->meta.ns);
  }
  return namespaces;
}

/// How many of the free devices a node can allocate together, taking the smallest first.
std::size_t most_at_once(const RequestInfo& request, const NodeInfo& node, const std::vector<const DeviceInfo*>& free) {
  std::multimap<Quantity::Nanos, const DeviceInfo*> by_size;
  for (const DeviceInfo* device : node.devices) {
    Quantity::Nanos size = 0;
    for (const fleet::Counters::Draw& draw : device->counter_draws) size += draw.amount;
    if (std::ranges::binary_search(free, device)) by_size.emplace(size, device);
  }
  scheduler::AllocationState state(node, {.constraints = true});
  for (const auto& [size, device] : by_size) {
    if (state.rejection_of({&request, device}) == Rejection::None) state.add({&request, device});
  }
  return state.assignments().size();
}

}  // namespace

std::string Funnel::text() const {
  constexpr std::array<std::string_view, 9> words{
      "in class", "match selectors",     "large enough", "on usable nodes", "untainted",
      "free",     "at most on one node", "offered",      "healthy"};
  return join(stages, " → ", [&](const Stage& stage) {
    const std::string losses = stage.losses.empty() ? "" : " (" + join_some(stage.losses, ", ", 4) + ")";
    return fmt::format("{} {}{}", stage.devices, words.at(std::to_underlying(stage.type)), losses);
  });
}

Funnel funnel_of(const RequestInfo& request, const scheduler::Snapshot& snapshot, std::span<const NodeInfo> usable) {
  const api::DeviceRequest& spec = *request.spec;
  Funnel funnel{
      .claim = request.claim->label, .request = spec.name, .device_class = spec.device_class, .count = spec.count};
  RemainingDevices remaining(request.devices.candidates);
  Stage in_class = remaining.pass(Type::InClass, [&](const DeviceInfo& device) {
    if (!request.fails_on(device)) return Reasons{};
    return drop_unless(device.passes(snapshot.fleet(), {.device_class = spec.device_class}) == true, "errors");
  });
  // The devices that the selectors turn down are only counted, since they may be nearly all.
  in_class.devices += request.devices.in_class - request.devices.candidates.size();
  funnel.stages.push_back(std::move(in_class));
  const auto add = [&](Type type, bool always_shown, auto reasons) {
    const std::size_t before = funnel.stages.back().devices;
    Stage stage = remaining.pass(type, reasons);
    if (before > 0 && (always_shown || stage.devices < before)) funnel.stages.push_back(std::move(stage));
  };

  std::vector<bool> reachable(snapshot.devices().size());
  for (const NodeInfo& node : usable) {
    for (const DeviceInfo* device : node.devices) reachable[device->index] = true;
  }
  const NodeInfo no_node{{}, &snapshot};
  add(Type::Selected, !spec.selectors.empty(), [&](const DeviceInfo& device) {
    return drop_unless(is_selected(request.match_of(device)),
                       request.match_of(device) == DeviceMatch::SelectorError ? "errors" : "");
  });
  add(Type::LargeEnough, !spec.capacity.empty(),
      [&](const DeviceInfo& device) { return drop_unless(request.matches(device)); });
  add(Type::Reachable, false, [&](const DeviceInfo& device) {
    return snapshot.skips(*device.pool) ? Reasons{"in broken pools"} : drop_unless(reachable[device.index]);
  });
  add(Type::Untainted, true, [&](const DeviceInfo& device) { return taints_against(request, device); });
  add(Type::Free, true, [&](const DeviceInfo& device) { return uses_against(request, device, no_node); });

  if (remaining.left().empty() || request.count() == 1) return funnel;
  Stage most{.type = Type::OnOneNode};
  for (const NodeInfo& node : usable) {
    most.devices = std::max(most.devices, most_at_once(request, node, remaining.left()));
  }
  funnel.stages.push_back(most);
  return funnel;
}

}  // namespace dray::explain
