#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "controller/controller.h"
#include "controller/evictor.h"
#include "controller/lanes.h"
#include "controller/outlet.h"
#include "controller/overlay_churn.h"
#include "controller/sweeper.h"
#include "controller/upgrader.h"
#include "controller/watchdog.h"
#include "plan/taint.h"

namespace dray::controller {

/// Owns the fleet, decides again whatever an update touches, and starts the writes that result. For one thread only.
class Reconciler {
 public:
  /// `on_rejection` hears that the server refused a slice, which may mean that its features have changed.
  Reconciler(Outlet outlet, const Settings& settings, std::function<void()> on_rejection);

  void apply(std::vector<api::Update> updates, Time now);

  /// Acts on all that is out of date. Returns when to call it again even if nothing arrives.
  [[nodiscard]] std::optional<Time> act(plan::Features features, Time now);

  /// Withdraws the evictions that are waiting, because what they were decided on may no longer be true.
  void suspend();

  void watch_slices(bool on) { watches_slices_ = on; }
  void measure() const;

 private:
  void note_allocation_time(api::Update& update, Time now) const;
  [[nodiscard]] plan::Features usable(plan::Features features);
  void invalidate(const Subject& subject);
  void invalidate_everything();
  void wake(Time now);
  void revisit_at(const Subject& subject, std::optional<Time> time);

  void act_on_taint(const plan::Situation& situation, const std::string& name);
  void act_on_pool(const plan::Situation& situation, const api::PoolKey& pool);
  void act_on_node(const std::string& name);
  void act_on_patch(const plan::Situation& situation, const std::string& name);
  /// Stores a status, at once if it is urgent and else at most once a second, and then announces the events.
  void report(const Subject& subject, plan::SetStatus write, bool urgent, std::vector<api::Event> events, Time now);
  void on_failure(const Subject& subject, const Error& error);
  void want_fences(const std::string& taint, std::set<std::string> nodes);

  void submit(const Subject& subject, std::vector<plan::Write> writes, std::function<void()> on_success = [] {});
  void set_setback(const Subject& subject, const std::optional<std::string>& message);

  Outlet outlet_;
  std::function<void()> on_rejection_;
  fleet::Fleet fleet_;
  plan::Coverage coverage_;
  plan::Stale stale_;
  plan::Setbacks setbacks_;
  std::optional<plan::Features> features_;
  Lanes lanes_;
  OverlayChurn churn_;
  Evictor evictor_;
  Upgrader upgrader_;
  Watchdog watchdog_;
  std::optional<Sweeper> sweeper_;
  bool watches_slices_ = false;
  std::map<Subject, Time> timers_;
  std::map<Subject, Time> last_report_;
  bool distrusts_scheduler_ = false;
  // By DeviceTaint:
  api::Named<std::set<std::string>> fences_;
  api::Named<std::map<api::Hold, std::size_t>> holds_;
};

}  // namespace dray::controller
