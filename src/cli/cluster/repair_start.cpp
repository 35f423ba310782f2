#include "cli/cluster/repair_start.h"

#include <algorithm>

#include "api/unused_name.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/cluster/taint_preview.h"
#include "cli/input/selection.h"
#include "cli/output/console.h"
#include "cli/output/drain_notes.h"
#include "cli/output/manifest.h"
#include "plan/repair/attempt.h"
#include "plan/repair/auto_repair.h"
#include "plan/repair/card_taint.h"
#include "plan/repair/card_target.h"
#include "plan/schedule.h"

namespace dray::cli {
namespace {

constexpr auto repair_kinds =
    with_kinds(drain_kinds, api::Kind::Repair, api::Kind::HealthReport, api::Kind::CardHistory, api::Kind::DaemonSet);

/// A card's ID and its node.
using CardPlace = std::pair<std::string, std::string>;

/// A card that is lost may be in no slice, and is then known only to its agent.
std::set<CardPlace> reported_cards_named(const fleet::Fleet& fleet, std::string_view target) {
  std::set<CardPlace> cards;
  for (const auto& [node, report] : fleet.health_reports()) {
    for (const api::CardHealth& card : report.status.cards) {
      if (starts_with_ignoring_case(card.id, target) || equals_ignoring_case(node + "/" + card.id, target))
        cards.emplace(card.id, node);
    }
  }
  return cards;
}

Result<CardPlace> find_card_to_repair(Snapshot& snapshot, const std::string& target) {
  if (fleet::node_named(target))
    return fail(Fault::BadInput, "a repair is for one card, and {0} is a node (see: dray get {0})", target);
  const Result<fleet::Resolution> found = resolve_for_tainting(snapshot, {.targets = {target}});
  std::set<CardPlace> cards;
  for (const fleet::Device& device : found.value_or(fleet::Resolution{}).devices)
    cards.emplace(device.card(), device.node);
  if (cards.empty() && !trim(target).empty()) cards = reported_cards_named(snapshot.fleet, target);
  if (cards.size() != 1 && !found) return std::unexpected(found.error());
  if (cards.empty()) return fail(Fault::NotFound, "no node has a card {} (see: dray get)", target);
  if (cards.size() > 1)
    return fail(Fault::BadInput, "a repair is for one card, and {0} is {1} (see: dray get {0})", target, cards.size());
  if (cards.begin()->first.empty() || cards.begin()->second.empty())
    return fail(Fault::Rejected, "{} cannot be repaired, since dray does not know its ID and its node", target);
  return *cards.begin();
}

api::Repair repair_to_amend(const fleet::Fleet& fleet, const CardPlace& card, Time now) {
  const auto& [id, node] = card;
  const api::Repair* unfinished = plan::unfinished_repair_of(fleet, plan::card_target_of({.card = id, .node = node}));
  if (unfinished && unfinished->spec.node == node) return *unfinished;
  api::Repair repair{.meta = api::managed_meta(id.substr(0, 12), id + format_time(now)),
                     .spec = {.card = id, .node = node}};
  repair.meta.name = api::unused_name(repair.meta.name, fleet.repairs());
  return repair;
}

/// The pods that the repair's next attempt would have to move.
std::vector<plan::Holder> holders_for(const Snapshot& snapshot, const api::Repair& repair, const plan::Try& move) {
  const Time now = snapshot.time();
  const api::Node* node = find_in(snapshot.fleet.nodes(), repair.spec.node);
  if (move.drains_node && node) {
    const api::RepairAttempt* open = repair.status.open_attempt();
    const api::RepairAttempt attempt = open ? *open : api::RepairAttempt{move.reboots, move.drains_node, now};
    const plan::EvictionRefusals no_refusals;
    const plan::AttemptSteps steps(snapshot.fleet, repair, attempt, *node, no_refusals, now);
    if (const api::Pod* job = steps.job_that_a_reboot_would_end())
      warn(fmt::format("the reboot would fail pod {}, so it waits for that to finish; --action reboot --force does not",
                       job->meta.ref().text()));
    return steps.node_drain().holders;
  }
  const plan::TaintEdit drain{
      plan::wanted_taint_of(snapshot.fleet, repair, repair.status, api::Effect::NoExecute, now)};
  std::vector<plan::Holder> holders = holders_of(snapshot, {&drain, 1});
  std::erase_if(holders, [](const plan::Holder& holder) { return holder.hold == api::HoldReason::Exempt; });
  return holders;
}

void print_intent(const Snapshot& snapshot, const api::Repair& repair, const plan::Try& move) {
  const api::RepairSpec& spec = repair.spec;
  if (const api::CardHealth* card = plan::health_of(snapshot.fleet, spec)) {
    print_line(fmt::format("{} on {}: {}", spec.card, spec.node,
                           card->fault ? card->fault->message : "its agent sees no fault"));
    if (card->fault && card->fault->needs_replacement) warn("its agent says that the card needs replacing");
  }
  if (const auto schedule = plan::Schedule::of(spec.start_at, spec.window);
      schedule && !schedule->is_open(snapshot.time()))
    print_line("nothing begins until " + schedule->next_open_text(snapshot.time()));
  if (move.reboots) return print_line(fmt::format("node/{} is to be drained of its GPU pods and REBOOTED", spec.node));
  print_line(move.drains_node ? "the card resets only with its NVLink peers, so the whole node is to be drained"
                              : "the card is to be drained and reset; the pods on the node's other cards keep running");
  print_line(
      fmt::format("during the reset, node/{} takes no new pod, and its GPU plugin and monitors are paused", spec.node));
  if (plan::why_no_reboot(snapshot.fleet, spec, plan::AutoRepair::Reboot).empty() && !spec.is_automatic) {
    print_line(
        "if the reset fails, the node is drained and rebooted, unless a pod there needs consent; --action reset "
        "rules that out");
  }
}

Result<> preview_attempt(const Snapshot& snapshot, const api::Repair& repair, const plan::Try& move,
                         const WriteOptions& write) {
  std::vector<plan::Holder> holders = holders_for(snapshot, repair, move);
  if (!write.prints_manifest()) {
    print_intent(snapshot, repair, move);
    for (const plan::Holder& holder : holders) {
      if (write.is_dry_run()) print_line(holder.forecast());
    }
  }
  std::erase_if(holders, [](const plan::Holder& holder) { return holder.lacking == api::Consent{}; });
  // The pods of today are no reason to refuse a repair that starts later.
  if (repair.spec.start_at > snapshot.time() || !repair.spec.window.empty()) {
    warn_of_consent_at_start(holders);
  } else if (std::ranges::none_of(holders, api::needs_a_person, &plan::Holder::hold)) {
    warn_of_consent_at_deadline(holders);
  } else {
    return fail(Fault::Rejected, "nothing was changed, since the drain would not finish:\n  {}\nTo go ahead, add: {}{}",
                join(holders, "\n  ", &plan::Holder::line),
                move.reboots && repair.spec.action != api::RepairAction::Reboot ? "--action reboot " : "",
                plan::flags_lacking(holders));
  }
  return {};
}

/// Says what the repair will do next, and fails if it cannot.
Result<> preview_repair(const Snapshot& snapshot, const api::Repair& repair, const WriteOptions& write) {
  const api::RepairAttempt* open = repair.status.open_attempt();
  const plan::RepairMove move =
      open ? plan::Try{open->reboots, open->drains_node}
           : plan::next_move(snapshot.fleet, repair, plan::AutoRepair::Reboot, snapshot.time());
  return std::visit(Match{[&](const plan::Try& attempt) { return preview_attempt(snapshot, repair, attempt, write); },
                          [&](const plan::End& end) -> Result<> {
                            warn(fmt::format("the repair ends at once as {}: {}", name_of(end.outcome), end.message));
                            return {};
                          },
                          [](const plan::Impossible& impossible) -> Result<> {
                            return fail(Fault::Rejected, "nothing was changed: {}", impossible.why);
                          }},
                    move);
}

Result<> write_repair(const Cluster& cluster, const api::Repair& before, api::Repair repair,
                      const WriteOptions& write) {
  const bool is_new = before.meta.resource_version.empty();
  const bool must_write = is_new || repair.spec != before.spec;
  plan::record_requester(repair.meta, !is_new, cluster.user(), os::now());
  if (must_write)
    DRAY_TRY(cluster.perform(is_new ? api::Write(api::Put{repair}) : api::MergePatch{before, repair}, write.dry_run));
  const std::string title = plan::as_operation_owner(repair).text();
  if (write.prints_manifest()) {
    print_manifests({repair}, write.manifest_format);
  } else if (is_new) {
    print_line(action_message(write.dry_run, "start", "started", title));
  } else {
    print_line(must_write ? action_message(write.dry_run, "change", "changed", title)
                          : title + " is under way already");
  }
  return {};
}

}  // namespace

Result<std::string> id_of_card(const Cluster& cluster, const std::string& target) {
  Snapshot snapshot = DRAY_TRY(cluster.read(with_kinds(fleet_kinds, api::Kind::Inventory)));
  const auto [id, node] = DRAY_TRY(find_card_to_repair(snapshot, target));
  return plan::card_target_of({.card = id, .node = node});
}

Result<std::string> start_repair(const Cluster& cluster, const std::string& target, const RepairFlags& flags,
                                 const WriteOptions& write, const Deadline& deadline) {
  Snapshot snapshot = DRAY_TRY(cluster.read_permitted({.kinds = repair_kinds, .all_pods = true}));
  for (const api::Kind kind : {api::Kind::Slice, api::Kind::Repair, api::Kind::HealthReport})
    DRAY_TRY(snapshot.require(kind));
  const CardPlace card = DRAY_TRY(find_card_to_repair(snapshot, target));
  for (bool is_first_try = true;; is_first_try = false) {
    const api::Repair before = repair_to_amend(snapshot.fleet, card, os::now());
    api::Repair repair = before;
    repair.spec = flags.applied_to(before, os::now());
    if (is_first_try) DRAY_TRY(preview_repair(snapshot, repair, write));
    const Result<> written = write_repair(cluster, before, repair, write);
    if (written) return repair.meta.name;
    if (!failed_with(written, Fault::Conflict)) return std::unexpected(written.error());
    DRAY_TRY(deadline.wait_after_conflict("other writers to leave the DeviceRepair alone"));
    DRAY_TRY(cluster.refresh(snapshot, api::Kind::Repair));
  }
}

}  // namespace dray::cli
