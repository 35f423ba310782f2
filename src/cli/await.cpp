#include "cli/await.h"

#include <algorithm>
#include <thread>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/console.h"
#include "kube/read.h"
#include "plan/drain.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;
using Taints = std::vector<api::DeviceTaint>;

/// A working controller answers well within this time.
constexpr Duration controller_patience = 4s;
constexpr Duration between_reminders = 30s;
constexpr std::string_view how_to_start = "start one with: dray controller";

/// Nothing if the server is away for the moment, which is no reason to give up.
Result<std::optional<Taints>> read_taints(const Cluster& cluster, const std::vector<std::string>& names) {
  auto listed =
      kube::list(cluster.client(), {.kind = api::Kind::DeviceTaint, .name = names.size() == 1 ? names.front() : ""});
  if (failed_with(listed, Fault::Unavailable) || failed_with(listed, Fault::Throttled)) {
    warn(listed.error().message);
    std::this_thread::sleep_for(2s);
    return std::nullopt;
  }
  const std::vector<api::Object> objects = DRAY_TRY(std::move(listed)).objects;
  Taints taints;
  for (const std::string& name : names) {
    const api::Object* found =
        find_by(objects, name, [](const api::Object& object) { return api::meta_of(object).name; });
    if (!found || api::meta_of(*found).deleting)
      return fail(Fault::NotFound, "called off: someone has removed DeviceTaint/{}", name);
    taints.push_back(std::get<api::DeviceTaint>(*found));
  }
  return taints;
}

/// Whether the taint is in force; an error if waiting will not help.
Result<bool> is_enforced(const api::DeviceTaint& taint, bool patience_left) {
  const api::Condition* enforced = taint.status.condition(api::conditions::enforced);
  if (!taint.observed() || !enforced || enforced->reason == api::conditions::pending) return false;
  if (enforced->holds || enforced->reason == "Preview") return true;
  const bool may_pass = enforced->reason == "NoDevices" || enforced->reason == "WriteFailed";
  if (may_pass && patience_left) return false;
  return fail(
      Fault::Rejected,
      "DeviceTaint/{0} is not in force: {1}\nIt stays recorded{2}; to withdraw it: kubectl delete devicetaint {0}",
      taint.meta.name, enforced->message, enforced->reason == "Expired" ? "" : " and takes effect as soon as it can");
}

/// A status may be older than the pods on the device, if no controller is running.
Result<bool> looks_drained_here_too(const Cluster& cluster, const Taints& taints) {
  const Survey now = DRAY_TRY(cluster.survey());
  return std::ranges::all_of(taints, [&](const api::DeviceTaint& taint) {
    const fleet::Selection selection = fleet::select(taint.spec.selector, now.fleet);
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

Result<> Deadline::wait(std::string_view waiting_for) const {
  if (timeout_ && elapsed() >= *timeout_) {
    return fail(Fault::Unavailable, "timed out after {} waiting for {}", format_duration(*timeout_), waiting_for);
  }
  std::this_thread::sleep_for(std::clamp<kube::Steady::duration>(elapsed() / 4, 30ms, 500ms));
  return {};
}

std::string line_for(const api::Occupant& occupant) {
  return fmt::format("{} on {}: {}", occupant.text(), occupant.device.short_text(), occupant.message);
}

Result<Taints> await_enforced(const Cluster& cluster, const std::vector<std::string>& names, const Deadline& deadline) {
  const Deadline since_written(std::nullopt);
  for (;;) {
    const bool patience_left = since_written.elapsed() < controller_patience;
    Taints taints = DRAY_TRY(read_taints(cluster, names)).value_or(Taints{});
    std::vector<std::string> waiting;
    std::vector<std::string> failures;
    std::vector<std::string> going_ahead;
    for (const api::DeviceTaint& taint : taints) {
      const Result<bool> enforced = is_enforced(taint, patience_left);
      if (!enforced) failures.push_back(enforced.error().message);
      if (enforced == false) waiting.push_back("DeviceTaint/" + taint.meta.name);
      if (enforced == true)
        going_ahead.push_back(
            fmt::format("DeviceTaint/{} ({}) IS in force, and goes ahead", taint.meta.name, taint.spec.taint.text()));
    }
    if (!taints.empty() && waiting.empty()) {
      if (failures.empty()) return taints;
      failures.insert(failures.end(), going_ahead.begin(), going_ahead.end());
      return fail(Fault::Rejected, "{}", join(failures, "\n"));
    }

    const std::string subject = taints.empty() ? "the taint" : join_some(std::move(waiting), ", ", 3);
    const bool ignored = !taints.empty() && !std::ranges::all_of(taints, &api::DeviceTaint::observed);
    if (ignored && !patience_left && cluster.lacks_controller()) {
      return fail(Fault::Unavailable, "{} is recorded but NOT in force: no controller is acting on it; {}", subject,
                  how_to_start);
    }
    DRAY_TRY(deadline.wait(fmt::format("{} to be in force; check the controller's log or, if none is running, {}",
                                       subject, how_to_start)));
  }
}

Result<std::size_t> await_drained(const Cluster& cluster, const std::vector<std::string>& names,
                                  const std::vector<api::Occupant>& first, const Deadline& deadline) {
  Progress progress;
  progress.update(first, std::nullopt);
  bool asked_for_controller = false;
  for (;;) {
    const Taints taints = DRAY_TRY(await_enforced(cluster, names, deadline));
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
