#include "cli/progress.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/console.h"
#include "plan/drain.h"

namespace dray::cli {
namespace {

using Taints = std::vector<api::DeviceTaint>;

constexpr Duration between_reminders = std::chrono::seconds(30);

/// A status may be older than the pods on the device, if no controller is running.
Result<bool> looks_drained_here_too(const Cluster& cluster, const Taints& taints) {
  const Survey now = DRAY_TRY(cluster.survey());
  return std::ranges::all_of(taints, [&](const api::DeviceTaint& taint) {
    const fleet::Selection selection = fleet::select(taint, now.fleet);
    const plan::Drain drain = plan::plan_drain(now.fleet, {taint.spec, selection, now.time(), {}}, {}, now.time());
    return std::ranges::all_of(drain.occupants, [](const api::Occupant& o) { return o.hold == api::Hold::Exempt; });
  });
}

/// Prints a line whenever something about an occupant changes.
class Progress {
 public:
  /// `left` counts those that must go, where `occupants` may be only some of them.
  void update(const std::vector<api::Occupant>& occupants, std::optional<std::size_t> left) {
    api::Named<std::string> lines;
    for (const api::Occupant& occupant : occupants) {
      const std::string* before = find_in(lines_, occupant.text());
      const auto [line, is_new] = lines.emplace(occupant.text(), line_for(occupant));
      if (is_new && (!before || *before != line->second)) print(line->second);
    }
    exempt_ = static_cast<std::size_t>(std::ranges::count(occupants, api::Hold::Exempt, &api::Occupant::hold));
    left_ = left.value_or(occupants.size() - exempt_);
    if (left_ > occupants.size() - exempt_) {
      lines.merge(lines_);  // One that is not listed has not necessarily left.
    } else {
      for (const auto& [name, line] : lines_) {
        if (!lines.contains(name)) print(name + " has left");
      }
    }
    lines_ = std::move(lines);
    latest_ = occupants;
  }

  [[nodiscard]] bool is_quiet_for(Duration duration) const { return kube::Steady::now() - last_line_ > duration; }

  void print(std::string_view line) {
    say(line);
    last_line_ = kube::Steady::now();
  }

  [[nodiscard]] std::string summary() const {
    std::vector<std::string> lines;
    std::ranges::transform(latest_, std::back_inserter(lines), line_for);
    return fmt::format("{} to leave{}{}", counted(left_, "pod"), latest_.empty() ? "" : ":\n  ",
                       join_some(std::move(lines), "\n  ", 10));
  }

  [[nodiscard]] std::size_t left() const { return left_; }
  [[nodiscard]] std::size_t exempt() const { return exempt_; }

 private:
  api::Named<std::string> lines_;
  std::vector<api::Occupant> latest_;
  std::size_t left_ = 0;
  std::size_t exempt_ = 0;
  kube::Steady::time_point last_line_ = kube::Steady::now();
};

}  // namespace

std::string line_for(const api::Occupant& occupant) {
  return fmt::format("{} on {}: {}", occupant.text(), occupant.device.short_text(), occupant.message);
}

Result<std::size_t> await_drained(const Cluster& cluster, const std::vector<std::string>& names,
                                  const std::vector<api::Occupant>& first, const Deadline& deadline) {
  Progress progress;
  progress.update(first, std::nullopt);
  bool asked_for_controller = false;
  for (;;) {
    const Taints taints = DRAY_TRY(await_enforced<api::DeviceTaint>(cluster, names, deadline));
    std::vector<api::Occupant> occupants;
    std::size_t left = 0;
    for (const api::DeviceTaint& taint : taints) {
      if (taint.spec.taint.effect != api::Effect::NoExecute) {
        return fail(Fault::Conflict, "called off: someone has changed DeviceTaint/{} to {}", taint.meta.name,
                    taint.spec.taint.text());
      }
      occupants.insert(occupants.end(), taint.status.pods.begin(), taint.status.pods.end());
      left += taint.status.pods_left;
    }
    progress.update(occupants, left);
    if (left == 0 && DRAY_TRY(looks_drained_here_too(cluster, taints))) return progress.exempt();

    if (progress.is_quiet_for(controller_patience) && !std::exchange(asked_for_controller, true) &&
        cluster.lacks_controller()) {
      warn(fmt::format("no controller is seen to hold the lease; if none is running, {}", how_to_start));
    }
    if (progress.is_quiet_for(between_reminders)) {
      progress.print(fmt::format("still waiting for {} after {}", counted(progress.left(), "pod"),
                                 format_age(std::chrono::floor<Duration>(deadline.elapsed()))));
      asked_for_controller = false;
    }
    DRAY_TRY(
        deadline.wait(progress.summary() + "\nThe drain goes on in the cluster; to call it off, use dray uncordon."));
  }
}

}  // namespace dray::cli
