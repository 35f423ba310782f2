#include "plan/node_upgrade.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/node_marks.h"

namespace dray::plan {
namespace {

using api::Step;

std::optional<Duration> timeout_of(Step step, const api::StepTimeouts& timeouts) {
  switch (step) {
    case Step::WaitForPods:
      return timeouts.wait_for_pods;
    case Step::Evict:
      return timeouts.evict;
    case Step::PauseOperands:
    case Step::PausePlugin:
      return timeouts.pause;
    case Step::ReplaceDriver:
      return timeouts.replace;
    case Step::Resume:
    case Step::Validate:
      return timeouts.validate;
    case Step::Cordon:
    case Step::Uncordon:
      return std::nullopt;  // Each is one write, which is tried until it succeeds.
  }
  std::unreachable();
}

/// Those in complete pools of the drivers that the upgrade is about.
std::vector<const fleet::Device*> devices_on(const UpgradeTarget& target, const api::Node& node) {
  std::vector<const fleet::Device*> devices;
  for (const fleet::Pool* pool : target.fleet.pools_near(node.meta.name)) {
    if (!pool->complete || !is_drained_driver(target.upgrade.spec.drain, pool->key.driver)) continue;
    for (const fleet::Device& device : pool->devices) {
      if (device.published && device.node == node.meta.name) devices.push_back(&device);
    }
  }
  return devices;
}

api::Named<std::size_t> count_devices(const UpgradeTarget& target, const api::Node& node) {
  api::Named<std::size_t> counts;
  for (const fleet::Device* device : devices_on(target, node)) ++counts[device->key.pool.driver];
  for (const auto& [resource, amount] : node.allocatable) {
    if (is_device_resource(target.upgrade.spec.drain, resource))
      counts[resource] = static_cast<std::size_t>(amount.nanos() / Quantity::nanos_per_unit);
  }
  return counts;
}

class Machine {
 public:
  Machine(const UpgradeTarget& target, const api::Node& node, const Setbacks& setbacks, Time now)
      : target_(target),
        spec_(target.upgrade.spec),
        node_(node),
        edited_(node),
        setbacks_(setbacks),
        now_(now),
        driver_(target.driver_on(node.meta.name)),
        record_(api::record_of(node.meta).value_or(api::NodeRecord{.step = Step::Cordon})),
        step_(record_.step) {
    turn_.progress = {.node = node.meta.name, .step = record_.step, .since = record_.since};
    if (record_.since)
      turn_.progress.waited = std::chrono::floor<std::chrono::minutes>(std::max(now - *record_.since, Duration{}));
  }

  NodeTurn run() && {
    decide();
    if (record_.step == Step::Cordon) return std::move(turn_);
    if (step_ != Step::Uncordon) api::set_record(edited_.meta, record_);
    if (auto writes = writes_for(node_, std::move(edited_)); !writes.empty()) {
      turn_.writes = std::move(writes);
      turn_.evictions.clear();
    }
    return std::move(turn_);
  }

 private:
  void decide() {
    if (step_ == Step::Uncordon) return release(edited_);
    if (!record_.failure.empty()) return retry_or_stay_failed();
    if (spec_.paused && step_ <= Step::Evict) {
      record_.since.reset();
      return wait("the upgrade is paused");
    }
    if (step_ == Step::Cordon) return begin();
    if (!record_.since) return move_to(step_);
    const Time since = *record_.since;
    if (is_with_gpu_operator(node_)) {
      block("gpu-operator is upgrading this node too");
    } else {
      node_.unschedulable ? work() : close();
    }
    const auto timeout = timeout_of(step_, spec_.timeouts);
    if (record_.step != step_ || !timeout || now_ < since + *timeout) return;
    record_.failure = fmt::format("timed out after {}: {}", format_duration(*timeout), turn_.progress.message);
    record_.attempt = spec_.attempt;
  }

  void work() {
    const bool has_old_driver = driver_ && !target_.is_current(*driver_);
    const bool has_new_driver = driver_ && !has_old_driver && !driver_->meta.deleting;
    // The DaemonSet may have changed again, or been reverted, since the node was taken up.
    if (step_ < Step::ReplaceDriver && has_new_driver) return move_to(Step::ReplaceDriver);
    if (step_ > Step::ReplaceDriver && has_old_driver) return move_to(Step::Evict);

    if (step_ == Step::WaitForPods) return wait_for_pods();
    if (step_ == Step::Resume) return resume();
    if (step_ == Step::Validate) return validate();
    if (const std::string why = target_.why_no_return(node_); has_old_driver && !why.empty()) return block(why);
    const NodeDrain drain = drain_for(target_, node_, setbacks_, now_);
    if (step_ == Step::Evict) return evict(drain);
    // A pod that has slipped in can only leave with the plugin's help.
    if (has_old_driver && !driver_->meta.deleting && has_a_pod(drain)) return move_to(Step::Evict);
    step_ == Step::ReplaceDriver ? replace_driver(drain) : pause(drain);
  }

  /// As opposed to a claim that an operand has left behind.
  static bool has_a_pod(const NodeDrain& drain) {
    return std::ranges::any_of(drain.holders, [](const Holder& holder) { return holder.hold != api::Hold::Releasing; });
  }

  void begin() {
    record_ = {.upgrade = target_.upgrade.meta.name,
               .uid = target_.upgrade.meta.uid,
               .devices = count_devices(target_, node_)};
    close();
    move_to(target_.awaited_pods ? Step::WaitForPods : Step::Evict);
  }

  void close() {
    if (!node_.unschedulable) cordon(edited_, as_cordon_owner(record_.upgrade));
    record_.cordoned_at = whole_seconds(now_);
    wait("cordoning");
  }

  void retry_or_stay_failed() {
    if (spec_.attempt > record_.attempt && !spec_.paused) {
      record_.failure.clear();
      return move_to(step_);
    }
    turn_.progress.failed = true;
    block(record_.failure + (node_.unschedulable ? "; it stays cordoned" : "; someone has uncordoned it since"));
    if (const auto* before = find_by(target_.upgrade.status.nodes, node_.meta.name, &api::NodeProgress::node)) {
      std::tie(turn_.progress.pod, turn_.progress.budget) = std::tie(before->pod, before->budget);
    }
  }

  void wait_for_pods() {
    for (const api::Pod* pod : target_.fleet.pods_on(node_.meta.name)) {
      const bool is_awaited =
          target_.awaited_pods && pod->can_finish && api::matches(*target_.awaited_pods, pod->meta.labels);
      if (is_awaited && pod->phase != api::Phase::Finished) return wait_on(*pod, "to finish");
    }
    move_to(Step::Evict);
  }

  void evict(const NodeDrain& drain) {
    if (is_in_the_way(drain)) return;
    turn_.evictions = drain.evictions;
    if (!drain.holders.empty()) return wait_on(drain.holders);
    if (now_ < record_.cordoned_at + binding_lag) return wait("making sure that no pod was bound as the cordon landed");
    for (const api::Pod* pod : pods_of(target_.paused_by(node_, true))) {
      if (pod->ready) record_.operands.insert(api::daemon_set_of(*pod).value_or(api::ObjectRef{}).text());
    }
    move_to(Step::PauseOperands);
  }

  bool is_in_the_way(const NodeDrain& drain) {
    std::vector<Holder> others = drain.bystanders;
    // With ignoreDaemonSets they are bystanders by consent.
    std::erase_if(others, [&](const Holder& holder) {
      return spec_.ignore_other_holders || (spec_.drain.consent.ignore_daemon_sets && is_a_daemons(holder));
    });
    if (others.empty()) return false;
    std::vector<std::string> names;
    std::ranges::transform(others, std::back_inserter(names), &Holder::text);
    name(others);
    block(fmt::format("these would still hold the driver: {}. Stop them, or set eviction.ignoreOtherHolders",
                      join_some(names, "; ", 5)));
    return true;
  }

  [[nodiscard]] bool is_a_daemons(const Holder& holder) const {
    const api::Pod* pod = find_in(target_.fleet.pods(), api::ObjectRef{holder.ns, holder.pod});
    return pod && api::daemon_set_of(*pod);
  }

  void pause(const NodeDrain& drain) {
    const bool plugin = step_ == Step::PausePlugin;
    if (const auto pods = pods_of(target_.paused_by(node_, plugin)); !pods.empty())
      return wait_on(*pods.front(), "to stop");
    if (!drain.holders.empty()) return wait_on(drain.holders);
    move_to(plugin ? Step::ReplaceDriver : Step::PausePlugin);
  }

  void replace_driver(const NodeDrain& drain) {
    if (!driver_) return wait(fmt::format("waiting for DaemonSet {} to start a pod", spec_.daemon_set.text()));
    if (driver_->meta.deleting) return wait_on(*driver_, "to stop");
    if (target_.is_current(*driver_)) return driver_->ready ? move_to(Step::Resume) : wait_on(*driver_, "to be ready");
    if (!pods_of(target_.paused_by(node_, true)).empty() || !drain.holders.empty() ||
        now_ < record_.cordoned_at + binding_lag)
      return move_to(Step::Evict);
    if (is_in_the_way(drain)) return;
    RemoveDriver remove{.pod = driver_->meta, .node = node_.meta.name};
    for (const api::Pod* pod : target_.fleet.pods_on(node_.meta.name)) remove.known.insert(pod->meta.uid);
    turn_.writes = {std::move(remove)};
    wait_on(*driver_, "to stop");
  }

  /// The slices of before may still be there, so they prove nothing until the plugin is back.
  void resume() {
    for (const api::ObjectRef& ref : target_.paused_by(node_, true)) {
      const auto pods = pods_of({ref});
      if (!record_.operands.contains(ref.text()) ||
          std::ranges::any_of(pods, [](const api::Pod* pod) { return pod->ready && !pod->meta.deleting; }))
        continue;
      return pods.empty() ? wait(fmt::format("waiting for DaemonSet {} to start a pod", ref.text()))
                          : wait_on(*pods.front(), "to be ready");
    }
    move_to(Step::Validate);
  }

  void validate() {
    if (!driver_ || !driver_->ready) return wait("waiting for the driver's pod to be ready again");
    api::Named<std::size_t> counts = count_devices(target_, node_);
    for (const auto& [source, before] : record_.devices) {
      if (counts[source] < before)
        return wait(fmt::format("only {} of the {} of {} are back", counts[source], counted(before, "device"), source));
    }
    // What was expected of the new driver cannot hold for the old one.
    if (target_.expectation && !target_.upgrade.status.is_rollback()) {
      const auto devices = devices_on(target_, node_);
      if (devices.empty()) return wait("the node publishes no device to hold the expectation against");
      for (const fleet::Device* device : devices) {
        const Result<bool> met = target_.expectation->test(device->key.pool.driver, *device->published);
        if (met != true)
          return wait(fmt::format("{} does not meet the expectation{}", device->key.text(),
                                  met ? "" : ": " + met.error().message));
      }
    }
    move_to(Step::Uncordon);
  }

  void move_to(Step step) {
    pause_labels(edited_, record_, labels_paused_in(step));
    record_.step = step;
    record_.since = whole_seconds(now_);
  }

  [[nodiscard]] std::set<std::string> labels_paused_in(Step step) const {
    if (step == Step::PauseOperands || step == Step::PausePlugin)
      return target_.labels_to_pause(node_, step == Step::PausePlugin);
    if (step != Step::ReplaceDriver) return {};
    const auto so_far = record_.paused | std::views::keys;
    return {so_far.begin(), so_far.end()};
  }

  [[nodiscard]] std::vector<const api::Pod*> pods_of(const std::set<api::ObjectRef>& daemon_sets) const {
    std::vector<const api::Pod*> pods = target_.fleet.pods_on(node_.meta.name);
    std::erase_if(pods, [&](const api::Pod* pod) {
      return !daemon_sets.contains(api::daemon_set_of(*pod).value_or(api::ObjectRef{}));
    });
    return pods;
  }

  void wait(std::string message) { turn_.progress.message = std::move(message); }

  void block(std::string message) {
    turn_.is_blocked = true;
    wait(std::move(message));
  }

  void wait_on(const api::Pod& pod, std::string_view what) {
    turn_.progress.pod = pod.meta.ref().text();
    wait(fmt::format("waiting for pod {} {}", turn_.progress.pod, what));
  }

  void wait_on(const std::vector<Holder>& holders) {
    name(holders);
    turn_.is_blocked = api::is_obstacle(holders.front().hold);
    const std::string hint = api::needs_consent(holders.front().hold) ? " (here: its field in spec.eviction)" : "";
    wait(holders.front().text() + hint +
         (holders.size() > 1 ? fmt::format("; {} more to go", holders.size() - 1) : ""));
  }

  void name(const std::vector<Holder>& holders) {
    if (holders.empty() || holders.front().pod.empty()) return;
    turn_.progress.pod = api::ObjectRef{holders.front().ns, holders.front().pod}.text();
    turn_.progress.budget = holders.front().budget;
  }

  const UpgradeTarget& target_;
  const api::UpgradeSpec& spec_;
  const api::Node& node_;
  api::Node edited_;
  const Setbacks& setbacks_;
  Time now_;
  const api::Pod* driver_;
  /// As it will be stored.
  api::NodeRecord record_;
  /// The step that the node is in as this turn begins.
  Step step_;
  NodeTurn turn_;
};

}  // namespace

NodeTurn plan_node_upgrade(const UpgradeTarget& target, const api::Node& node, const Setbacks& setbacks, Time now) {
  return Machine(target, node, setbacks, now).run();
}

NodeDrain drain_for(const UpgradeTarget& target, const api::Node& node, const Setbacks& setbacks, Time now) {
  const auto record = api::record_of(node.meta);
  NodeDrainRequest request{.node = node.meta.name,
                           .rules = target.upgrade.spec.drain,
                           .cordoned_at = record ? record->cordoned_at : now,
                           .spared = target.paused_by(node, true)};
  request.spared.insert(target.upgrade.spec.daemon_set);
  return plan_node_drain(target.fleet, request, setbacks, now);
}

}  // namespace dray::plan
