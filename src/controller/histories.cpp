#include "controller/histories.h"

#include <algorithm>

#include "base/lookup.h"
#include "plan/history/history.h"

namespace dray::controller {
namespace {

/// Leaves workers free for cordons, however slowly the server answers.
constexpr std::size_t most_histories_at_once = 2;

// A taint on a rack changes a thousand histories. Those writes are spread out, so that they neither use up the
// client's rate limit nor keep a fault or a repair waiting.
constexpr Duration routine_write_interval = std::chrono::milliseconds(100);
constexpr int routine_write_burst = 20;

}  // namespace

HistoryController::HistoryController(const Runtime& runtime)
    : KeyedController(runtime, {.most_writing_keys = most_histories_at_once}) {}

void HistoryController::enqueue(const Changes& changes) {
  queue().add(sources_.refresh(state().fleet, changes.objects));
  queue().add(changes.objects.histories);
  std::set<api::Kind> unusable = unusable_kinds();
  if (!changes.objects.unreadable && unusable == last_unusable_kinds_) return;
  last_unusable_kinds_ = std::move(unusable);
  queue().add(sources_.history_names());
  for (const auto& [name, history] : state().fleet.histories()) queue().add(name);
}

std::set<api::Kind> HistoryController::unusable_kinds() const {
  std::set<api::Kind> kinds;
  for (const api::Kind kind : {api::Kind::CardHistory, api::Kind::HealthReport, api::Kind::Repair}) {
    if (state().absent_kinds.contains(kind) || state().fleet.is_forbidden(kind)) kinds.insert(kind);
  }
  return kinds;
}

Actions HistoryController::reconcile(const std::string& name, Time now) {
  plan::HistoryPlan plan;
  if (!last_unusable_kinds_.contains(api::Kind::CardHistory))
    plan = plan::plan_history(state().fleet, sources_, name, now);
  if (!plan.write) {
    turns_.erase(name);
    return {.requeue_at = plan.revisit};
  }
  // A history that the server keeps refusing waits for its turn too, or it would keep the others out.
  const std::string* error = find_in(errors(), name);
  if ((!plan.is_urgent || error) && !queue().is_writing(name)) {
    const Time turn = reserve_turn(name, now);
    if (turn > now) return {.requeue_at = turn, .error = error ? std::optional(*error) : std::nullopt};
  }
  turns_.erase(name);
  return {.writes = {*std::move(plan.write)}, .priority = Priority::Background, .requeue_at = plan.revisit};
}

Time HistoryController::reserve_turn(const std::string& name, Time now) {
  if (const Time* turn = find_in(turns_, name)) return *turn;
  // With nobody waiting, a turn in the future has been given up, or the clock has gone back.
  if (turns_.empty()) last_turn_ = std::min(last_turn_, now);
  last_turn_ = std::max(last_turn_, now - (routine_write_burst * routine_write_interval)) + routine_write_interval;
  turns_.emplace(name, last_turn_);
  return last_turn_;
}

}  // namespace dray::controller
