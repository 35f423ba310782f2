#include "plan/unmet.h"

#include <algorithm>
#include <set>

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

/// How one request would fare.
struct Outlook {
  /// For the scheduler an error is not "no match": it gives up on the pod.
  std::size_t failures = 0;
  std::string a_failure;
  /// Empty if some node has enough of the other devices.
  std::string shortfall;
};

/// A fleet's devices as the scheduler would weigh them.
class Prospects {
 public:
  Prospects(const fleet::Fleet& fleet, const api::Provenance& provenance, Time now) : fleet_(fleet) {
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

  const Outlook& outlook(const api::DeviceRequest& request) {
    const auto [entry, is_new] = outlooks_.try_emplace(signature_of(request));
    if (is_new) entry->second.shortfall = work_out(request, entry->second);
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

  [[nodiscard]] std::string work_out(const api::DeviceRequest& request, Outlook& outlook) const {
    const api::DeviceFilter filter{.device_class = request.device_class, .selectors = request.selectors};
    const auto tolerated = [&](const api::Taint& taint) { return api::tolerates(request.tolerations, taint); };
    api::Named<Count> by_node{{"", {}}};
    for (const auto& [device, taints] : offers_) {
      const Result<bool> passed = fleet::passes(fleet_, filter, device->key.pool.driver, *device->effective);
      if (!passed && outlook.failures++ == 0)
        outlook.a_failure = fmt::format("{}: {}", device->key.text(), passed.error().message);
      if (passed != true) continue;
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
  api::Named<Outlook> outlooks_;
};

/// Empty unless the change spoils one of these requests. One of a request's alternatives is enough to meet it.
std::string what_is_lost(Prospects& before, Prospects& after, const std::vector<api::DeviceRequest>& requests) {
  std::set<std::string> met_before;
  std::set<std::string> met_after;
  api::Named<std::string> shortfalls;
  for (const api::DeviceRequest& request : requests) {
    const std::string name(request.main_name());
    const Outlook& was = before.outlook(request);
    const Outlook& is = after.outlook(request);
    if (is.failures > was.failures)
      return fmt::format("request {}: its selectors would fail on {}", name, is.a_failure);
    if (was.shortfall.empty()) met_before.insert(name);
    if (is.shortfall.empty()) met_after.insert(name);
    shortfalls.emplace(name, is.shortfall);
  }
  for (const std::string& name : met_before) {
    if (!met_after.contains(name)) return fmt::format("request {}: {}", name, shortfalls.at(name));
  }
  return "";
}

}  // namespace

std::vector<UnmetClaim> no_longer_met(const fleet::Fleet& before, const fleet::Fleet& after,
                                      const api::Provenance& provenance, Time now) {
  Prospects earlier(before, provenance, now);
  Prospects later(after, provenance, now);
  std::vector<UnmetClaim> unmet;
  const auto compare = [&](const auto& claim) {
    std::string reason = what_is_lost(earlier, later, claim.requests);
    if (!reason.empty()) unmet.push_back({{claim.kind, claim.meta.ref()}, std::move(reason)});
  };
  for (const auto& [ref, claim_template] : before.claim_templates()) compare(claim_template);
  for (const auto& [ref, claim] : before.claims()) compare(claim);
  return unmet;
}

}  // namespace dray::plan
