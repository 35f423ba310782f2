#include "plan/demand.h"

#include <algorithm>

#include "base/text.h"
#include "fleet/matching.h"
#include "fleet/view.h"

namespace dray::plan {
namespace {

/// Equal for requests that the same devices meet. Most claims are copies of a few templates.
std::string signature_of(const api::DeviceRequest& request) {
  const auto toleration = [](const api::Toleration& t) {
    return fmt::format("{} {} {} {}", t.key, std::to_underlying(t.op), t.value, t.effect ? name_of(*t.effect) : "");
  };
  return fmt::format("{}\n{}\n{}\n{}", request.device_class, request.count.value_or(-1),
                     join(request.tolerations, "\n", toleration),
                     join(request.selectors, "\n", &api::CelSelector::expression));
}

/// A fleet's devices as the scheduler would weigh them.
class Supply {
 public:
  Supply(const fleet::Fleet& fleet, const api::Provenance& provenance, Time now) : fleet_(fleet) {
    for (const auto& [key, pool] : fleet.pools()) {
      for (const fleet::Device& device : pool.devices) {
        if (!device.effective) continue;
        Offer& offer = offers_.emplace_back(Offer{.device = &device});
        for (const fleet::AppliedTaint& applied : fleet::view_of(fleet, provenance, device, now).taints) {
          if (applied.taint.effect == api::Effect::None) continue;
          offer.taints.push_back(applied.taint);
          if (applied.request) offer.taints.back().effect = api::Effect::NoSchedule;
        }
      }
    }
  }

  /// Empty if some node can meet the request.
  const std::string& shortfall(const api::DeviceRequest& request) {
    const auto [entry, is_new] = shortfalls_.try_emplace(signature_of(request));
    if (is_new) entry->second = work_out(request);
    return entry->second;
  }

 private:
  struct Offer {
    const fleet::Device* device;
    std::vector<api::Taint> taints;
  };
  struct Count {
    std::int64_t matching = 0;
    std::int64_t usable = 0;
  };

  [[nodiscard]] std::string work_out(const api::DeviceRequest& request) const {
    const api::DeviceFilter filter{.device_class = request.device_class, .selectors = request.selectors};
    const auto tolerated = [&](const api::Taint& taint) {
      return std::ranges::any_of(request.tolerations,
                                 [&](const api::Toleration& each) { return api::tolerates(each, taint); });
    };
    api::Named<Count> by_node{{"", {}}};
    for (const auto& [device, taints] : offers_) {
      const Result<bool> passed = fleet::passes(fleet_, filter, device->key.pool.driver, *device->effective);
      // For the scheduler an error is not "no match": it gives up on the pod.
      if (!passed) return fmt::format("its selectors would fail on {}: {}", device->key.text(), passed.error().message);
      if (!*passed) continue;
      ++by_node[device->node].matching;
      if (std::ranges::all_of(taints, tolerated)) ++by_node[device->node].usable;
    }
    const Count anywhere = std::exchange(by_node[""], {});
    std::int64_t most = 0;
    for (const auto& [node, count] : by_node) {
      const std::int64_t usable = count.usable + anywhere.usable;
      if (usable >= request.count.value_or(std::max<std::int64_t>(count.matching + anywhere.matching, 1))) return "";
      most = std::max(most, usable);
    }
    if (!request.count) return "it needs all matching devices of a node, and no node would have them";
    return fmt::format("it needs {} on one node, and at most {} would be left",
                       counted(static_cast<std::size_t>(*request.count), "device"), most);
  }

  const fleet::Fleet& fleet_;
  std::vector<Offer> offers_;
  api::Named<std::string> shortfalls_;
};

/// By request; empty for one that is met, if only by one of its alternatives.
api::Named<std::string> shortfalls_of(Supply& supply, const std::vector<api::DeviceRequest>& requests) {
  api::Named<std::string> shortfalls;
  for (const api::DeviceRequest& request : requests) {
    const std::string& shortfall = supply.shortfall(request);
    const auto [entry, is_new] = shortfalls.emplace(request.name.substr(0, request.name.find('/')), shortfall);
    if (shortfall.empty()) entry->second.clear();
  }
  return shortfalls;
}

}  // namespace

std::vector<UnmetClaim> no_longer_met(const fleet::Fleet& before, const fleet::Fleet& after,
                                      const api::Provenance& provenance, Time now) {
  Supply earlier(before, provenance, now);
  Supply later(after, provenance, now);
  std::vector<UnmetClaim> unmet;
  const auto compare = [&](const auto& claim) {
    const auto was = shortfalls_of(earlier, claim.requests);
    for (const auto& [request, shortfall] : shortfalls_of(later, claim.requests)) {
      if (shortfall.empty() || !was.at(request).empty()) continue;
      unmet.push_back({{claim.kind, claim.meta.ref()}, fmt::format("request {}: {}", request, shortfall)});
      return;
    }
  };
  for (const auto& [ref, claim_template] : before.claim_templates()) compare(claim_template);
  for (const auto& [ref, claim] : before.claims()) compare(claim);
  return unmet;
}

}  // namespace dray::plan
