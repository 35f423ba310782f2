#include "plan/limit.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"

namespace dray::plan {
namespace {

/// A set of devices, and the nodes that they are on.
class Outage {
 public:
  /// What `selection` adds to `before`.
  static Outage added_by(const fleet::Selection& selection, const Outage& before) {
    Outage added;
    for (const auto& [pool, devices] : selection) {
      for (const fleet::Device& device : devices) {
        if (!before.devices_.contains(device.key)) added.devices_.insert(device.key);
        // Devices that belong to no node may serve all of them, so each counts as a place of its own.
        const std::string place = device.node.empty() ? device.key.text() : device.node;
        if (!before.places_.contains(place)) added.places_.insert(place);
      }
    }
    return added;
  }

  void take(Outage other) {
    devices_.merge(other.devices_);
    places_.merge(other.places_);
  }

  [[nodiscard]] std::size_t devices() const { return devices_.size(); }
  [[nodiscard]] std::size_t nodes() const { return places_.size(); }

 private:
  std::set<api::DeviceKey> devices_;
  std::set<std::string> places_;
};

api::Admission shape_of(const Candidate& candidate) {
  return {.selector_digest = digest(candidate.taint->spec.selector.text()),
          .nodes = Outage::added_by(*candidate.selection, {}).nodes()};
}

bool stays_admitted(const Candidate& candidate) {
  const auto& before = candidate.taint->status.admitted;
  const api::Admission now = shape_of(candidate);
  return before && before->selector_digest == now.selector_digest && now.nodes <= before->nodes;
}

}  // namespace

Result<Limit> Limit::parse(std::string_view text) {
  const auto percent = parse_integer(text.ends_with('%') ? text.substr(0, text.size() - 1) : text);
  if (!percent || *percent < 0 || *percent > 100) {
    return fail(Fault::BadInput, "\"{}\" is not a share from 0% to 100%", text);
  }
  return Limit{static_cast<int>(*percent)};
}

api::Named<std::string> over_limit(std::vector<Candidate> candidates, std::size_t all_devices, Limit limit) {
  std::ranges::sort(candidates, {}, [](const Candidate& candidate) {
    const api::Meta& meta = candidate.taint->meta;
    return std::tuple(meta.created.value_or(Time::max()), std::string_view(meta.name));
  });
  const auto newcomers = std::ranges::stable_partition(candidates, stays_admitted);

  api::Named<std::string> refused;
  Outage outage;
  for (auto candidate = candidates.begin(); candidate != candidates.end(); ++candidate) {
    Outage added = Outage::added_by(*candidate->selection, outage);
    const std::size_t devices = outage.devices() + added.devices();
    const std::size_t nodes = outage.nodes() + added.nodes();
    const bool exempt = candidate < newcomers.begin() || candidate->taint->spec.override_limit || added.devices() == 0;
    if (exempt || nodes <= 1 || devices * 100 <= all_devices * static_cast<std::size_t>(limit.percent)) {
      outage.take(std::move(added));
    } else {
      refused[candidate->taint->meta.name] =
          fmt::format("{} of {} devices, on {} nodes, would be out of service, and the limit is {}%", devices,
                      all_devices, nodes, limit.percent);
    }
  }
  return refused;
}

api::Admission admission_of(const Candidate& candidate) {
  const auto& before = candidate.taint->status.admitted;
  return before && stays_admitted(candidate) ? *before : shape_of(candidate);
}

}  // namespace dray::plan
