#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fleet/select.h"
#include "plan/limit.h"
#include "plan/patch_coverage.h"

namespace dray::plan {

enum class Standing : std::uint8_t {
  Active,   ///< To be enforced.
  Preview,  ///< Its effect is None.
  Expired,
  OverLimit,
  Invalid,
};

/// What one DeviceTaint selects, and whether to act on it.
struct Cover {
  api::DeviceSelector selector;
  fleet::Selection selection;
  Standing standing = Standing::Preview;
  /// For OverLimit and Invalid.
  std::string objection;
  /// Where its class or expressions fail.
  std::map<api::PoolKey, std::vector<std::string>> errors;
};

/// Which DeviceTaints and patches cover which devices, kept up to date change by change.
class Coverage {
 public:
  explicit Coverage(Limit limit, std::size_t max_overlays = default_max_overlays)
      : limit_(limit), patches_(max_overlays) {}

  /// Of the taints alone, in a fleet that will not change.
  [[nodiscard]] static Coverage of(const fleet::Fleet& fleet, Limit limit, Time now);

  /// Call it with the result of every Fleet::apply, and with a taint's name in `changes` when it expires.
  void refresh(const fleet::Fleet& fleet, const fleet::Changes& changes, Time now, Stale& stale);

  [[nodiscard]] const api::Named<Cover>& covers() const { return covers_; }
  [[nodiscard]] const PatchCoverage& patches() const { return patches_; }
  [[nodiscard]] std::vector<std::string> active_on(const api::PoolKey& pool) const;

 private:
  void reconsider(const fleet::Fleet& fleet, const std::string& name, Stale& stale);
  void judge(const fleet::Fleet& fleet, Time now, Stale& stale);

  Limit limit_;
  api::Named<Cover> covers_;
  PatchCoverage patches_;
  std::size_t device_count_ = 0;
};

}  // namespace dray::plan
