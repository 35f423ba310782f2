#include "cli/cluster/await_drained.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/cluster/await_enforced.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "os/clock.h"
#include "plan/drain/drain.h"

namespace dray::cli {
namespace {

using Taints = std::vector<api::DeviceTaint>;

/// The reminders of a drain that takes hours come further and further apart.
constexpr Duration reminder_interval = std::chrono::seconds(30);

/// Finds the holders by reading the cluster, and not from the taints' status, which may be older than the pods on the
/// cards or come from a controller that has stalled.
Result<std::vector<api::HolderStatus>> read_holders(const Cluster& cluster, const Taints& taints) {
  const Snapshot snapshot = DRAY_TRY(cluster.read(drain_kinds));
  std::vector<api::HolderStatus> holders;
  for (const api::DeviceTaint& taint : taints) {
    const fleet::Selection selection = fleet::select(taint, snapshot.fleet);
    const Time closed_at = taint.status.in_force_since.value_or(taint.status.evicting_since.value_or(snapshot.time()));
    const plan::CardScope scope{taint.spec, selection, closed_at, taint.status.evicting_since.value_or(snapshot.time()),
                                taint.status.late_cards};
    std::ranges::copy(plan::plan_drain(snapshot.fleet, scope, {}, snapshot.time()).everyone(),
                      std::back_inserter(holders));
  }
  return holders;
}

bool is_settling(const api::DeviceTaint& taint) {
  const api::Condition* drained = taint.status.condition(api::conditions::drained);
  return drained && drained->reason == api::conditions::settling;
}

/// Prints a line whenever something about a holder changes.
class DrainProgress {
 public:
  /// `left` is the number of holders that must still leave, where a status lists only some of them in `holders`.
  void update(const std::vector<api::HolderStatus>& holders, std::optional<std::size_t> left) {
    api::Named<std::string> lines;
    for (const api::HolderStatus& holder : holders) {
      if (holder.hold == api::HoldReason::Arriving) {
        arriving_.insert(holder.text());
      } else {
        arriving_.erase(holder.text());
      }
      const std::string* before = find_in(lines_, holder.text());
      const auto [line, is_new] = lines.emplace(holder.text(), holder_line(holder));
      if (is_new && (!before || *before != line->second)) print(line->second);
    }
    exempt_ = static_cast<std::size_t>(std::ranges::count(holders, api::HoldReason::Exempt, &api::HolderStatus::hold));
    left_ = left.value_or(holders.size() - exempt_);
    if (left_ > holders.size() - exempt_) {
      lines.merge(lines_);  // A holder that is not listed may still be there.
    } else {
      for (const auto& [name, line] : lines_) {
        if (!lines.contains(name))
          print(name + (arriving_.contains(name) ? " was not scheduled to the cards, and is no longer expected"
                                                 : " has left"));
      }
    }
    lines_ = std::move(lines);
    latest_ = holders;
  }

  /// When nothing has been printed for a while: warns if no controller is running, and says that the drain goes on.
  void remind_if_quiet(const Cluster& cluster, const Deadline& deadline) {
    if (is_quiet_for(controller_response_time) && !has_checked_lease_) {
      has_checked_lease_ = true;
      if (cluster.lacks_controller())
        warn(fmt::format("no controller holds the lease; if none is running, {}", how_to_start_controller));
    }
    if (is_quiet_for(std::max(reminder_interval, std::chrono::floor<Duration>(deadline.elapsed() / 4)))) {
      print(fmt::format("still waiting for {} after {}", counted(left_, "pod"),
                        format_age(std::chrono::floor<Duration>(deadline.elapsed()))));
      has_checked_lease_ = false;
    }
  }

  [[nodiscard]] std::string summary() const {
    std::vector<std::string> lines;
    for (const api::HolderStatus& holder : latest_) {
      if (holder.hold != api::HoldReason::Exempt) lines.push_back(holder_line(holder));
    }
    return fmt::format("{} to leave{}{}", counted(left_, "pod"), lines.empty() ? "" : ":\n  ",
                       join_some(lines, "\n  ", 10));
  }

  /// Whether every remaining holder will stay until a person steps in, so that waiting is of no use.
  [[nodiscard]] bool is_stuck() const {
    return left_ > 0 &&
           std::cmp_equal(std::ranges::count_if(latest_, api::needs_a_person, &api::HolderStatus::hold), left_);
  }

  [[nodiscard]] std::size_t left() const { return left_; }
  [[nodiscard]] std::size_t exempt() const { return exempt_; }

 private:
  [[nodiscard]] bool is_quiet_for(Duration duration) const { return os::Steady::now() - last_line_ > duration; }

  void print(std::string_view line) {
    print_line(line);
    last_line_ = os::Steady::now();
  }

  /// The line last printed for each holder, by the holder's name.
  api::Named<std::string> lines_;
  std::vector<api::HolderStatus> latest_;
  /// The pods that, when last seen, might still have been scheduled to the cards.
  std::set<std::string> arriving_;
  std::size_t left_ = 0;
  std::size_t exempt_ = 0;
  bool has_checked_lease_ = false;
  os::Steady::time_point last_line_ = os::Steady::now();
};

}  // namespace

std::string holder_line(const api::HolderStatus& holder) {
  return fmt::format("{} on {}: {}", holder.text(), holder.device.short_text(), holder.message);
}

Result<std::size_t> await_drained(const Cluster& cluster, const std::vector<std::string>& names,
                                  const std::vector<api::HolderStatus>& initial, NoDevices no_devices,
                                  const Deadline& deadline) {
  DrainProgress progress;
  progress.update(initial, std::nullopt);
  for (;;) {
    const Taints taints = DRAY_TRY(await_enforced<api::DeviceTaint>(cluster, names, deadline, no_devices));
    std::vector<api::HolderStatus> holders;
    std::size_t left = 0;
    for (const api::DeviceTaint& taint : taints) {
      if (taint.spec.taint.effect != api::Effect::NoExecute) {
        return fail(Fault::Conflict, "called off: someone has changed DeviceTaint/{} to {}", taint.meta.name,
                    taint.spec.taint.text());
      }
      holders.insert(holders.end(), taint.status.pods.begin(), taint.status.pods.end());
      left += taint.status.pods_left;
    }
    if (left > 0 || std::ranges::any_of(taints, is_settling)) {
      progress.update(holders, left);
    } else {
      progress.update(DRAY_TRY(read_holders(cluster, taints)), std::nullopt);
    }
    if (progress.left() == 0 && std::ranges::none_of(taints, is_settling)) return progress.exempt();
    if (progress.is_stuck()) {
      return fail(Fault::Rejected,
                  "NOT drained; dray cannot get {}\nThe cards stay cordoned; to call the drain off, use dray uncordon.",
                  progress.summary());
    }

    progress.remind_if_quiet(cluster, deadline);
    DRAY_TRY(
        deadline.wait(progress.summary() + "\nThe drain goes on in the cluster; to call it off, use dray uncordon."));
  }
}

}  // namespace dray::cli
