#include "cli/cluster/repair_status.h"

#include <algorithm>

#include "api/codec/codec.h"
#include "base/text.h"
#include "cli/cluster/await_enforced.h"
#include "cli/cluster/await_removal.h"
#include "cli/output/console.h"
#include "cli/output/json.h"
#include "fleet/target.h"
#include "kube/read.h"
#include "kube/unreadable.h"
#include "plan/repair/card_taint.h"
#include "plan/repair/card_target.h"

namespace dray::cli {
namespace {

std::string state_of(const api::Repair& repair) {
  const api::Condition* complete = repair.status.condition(api::conditions::complete);
  // Only a controller writes the status, and an abort needs none.
  if (repair.spec.aborted && !repair.status.outcome) return "Aborted";
  return complete ? complete->reason : "Pending";
}

std::string message_of(const api::Repair& repair) {
  return repair.status.conditions.empty() ? "no controller has acted on it yet" : repair.status.message;
}

json::value repair_json(const api::Repair& repair) {
  json::value out = api::to_json(repair, api::info(api::Kind::Repair).versions.front());
  out.as_object()["status"] = api::status_json(repair.status);
  return out;
}

Row row_of(const api::Repair& repair) {
  const api::RepairStatus& status = repair.status;
  const bool is_blocked = status.is(api::conditions::blocked);
  const bool needs_a_person = is_blocked || (status.outcome && status.outcome != api::RepairOutcome::Repaired);
  const std::optional<Time> since = status.ended ? status.ended : status.since;
  return {repair.meta.name,
          repair.spec.node,
          {state_of(repair) + (is_blocked ? "(blocked)" : ""), needs_a_person ? Colour::Red : Colour::Plain},
          since ? format_age(os::now() - *since) : "<none>",
          message_of(repair)};
}

/// Returns no repair, and no error, while the API server is away.
Result<std::optional<api::Repair>> try_to_read_repair(const Cluster& cluster, const std::string& name) {
  Result<api::Object> object = kube::get(cluster.client(), {api::Kind::Repair, {.name = name}});
  if (object) return std::get<api::Repair>(*std::move(object));
  if (failed_with(object, Fault::NotFound)) return fail(Fault::NotFound, "DeviceRepair/{} has been deleted", name);
  if (!is_transient(object.error())) return std::unexpected(object.error());
  warn(object.error().message);
  return std::nullopt;
}

/// Waits until the repair's own taint is out of force, and names the others, which it does not answer for.
Result<> report_return(const Cluster& cluster, const api::RepairSpec& spec, const Deadline& deadline) {
  Snapshot snapshot = DRAY_TRY(await_removal(cluster, RemovedBy::Controller, deadline));
  DRAY_TRY(await_hand_back(cluster, snapshot, {spec.node}, deadline));
  std::set<std::string> taints;
  for (const fleet::Device& device : fleet::devices_in(fleet::select(plan::selector_of_card(spec), snapshot.fleet))) {
    for (const fleet::AppliedTaint& applied : snapshot.view_of(device).taints) {
      if (applied.taint.effect != api::Effect::None)
        taints.insert(applied.request ? summary_of(*applied.request) : applied.source.text());
    }
  }
  for (const std::string& taint : taints) print_line(fmt::format("{} is still tainted by {}", spec.card, taint));
  if (taints.empty()) print_line(spec.card + " is back in service");
  return {};
}

}  // namespace

Result<std::vector<api::Repair>> find_repairs(const Cluster& cluster, const std::string& text) {
  std::vector<api::Repair> repairs;
  for (api::Object& object : DRAY_TRY(kube::list(cluster.client(), {.kind = api::Kind::Repair})).objects) {
    const bool is_named = api::meta_of(object).name == to_lower(text);
    Result<api::Repair> repair = kube::readable<api::Repair>(std::move(object));
    if (is_named) return std::vector{DRAY_TRY(std::move(repair))};
    if (!repair) {
      warn(repair.error().message);
    } else if (starts_with_ignoring_case(repair->spec.card, text) ||
               equals_ignoring_case(plan::card_target_of(repair->spec), text) ||
               fleet::node_named(text) == repair->spec.node) {
      repairs.push_back(*std::move(repair));
    }
  }
  if (repairs.empty() && !text.empty())
    return fail(Fault::NotFound, "there is no DeviceRepair of {} (see: dray repair status)", text);
  std::ranges::stable_sort(repairs, {}, [](const api::Repair& repair) { return repair.meta.created; });
  return repairs;
}

void print_repairs(const Cluster& cluster, const std::vector<api::Repair>& repairs, Format format) {
  if (is_json_or_yaml(format)) return print_json(json::object{{"items", api::array_of(repairs, repair_json)}}, format);
  if (repairs.empty()) return print_note("No DeviceRepairs found.");
  std::vector<Row> rows{{"NAME", "NODE", "STATE", "SINCE", "MESSAGE"}};
  std::ranges::transform(repairs, std::back_inserter(rows), row_of);
  print_table(rows);
  if (!std::ranges::all_of(repairs, &api::Repair::has_ended) && cluster.lacks_controller())
    warn(fmt::format("no controller holds the lease, so no repair makes progress; {}", how_to_start_controller));
}

Result<api::Repair> await_repair_status(const Cluster& cluster, const std::string& name, const Deadline& deadline) {
  for (const Deadline since_written(std::nullopt);;) {
    const std::optional<api::Repair> repair = DRAY_TRY(try_to_read_repair(cluster, name));
    if (repair && repair->status.describes_current_spec(repair->meta)) return *repair;
    if (repair && since_written.elapsed() > controller_response_time && cluster.lacks_controller()) {
      return fail(Fault::Unavailable, "DeviceRepair/{} is recorded, but no controller is acting on it; {}", name,
                  how_to_start_controller);
    }
    DRAY_TRY(deadline.wait(fmt::format("the controller to report on DeviceRepair/{}; check its log", name)));
  }
}

Result<> follow_repair(const Cluster& cluster, const std::string& name, const Deadline& deadline) {
  std::string last_line;
  for (; !output_is_closed();
       DRAY_TRY(deadline.wait(fmt::format("DeviceRepair/{} to end; it goes on in the cluster", name)))) {
    const std::optional<api::Repair> repair = DRAY_TRY(try_to_read_repair(cluster, name));
    if (!repair) continue;
    const bool is_complete = repair->status.is(api::conditions::complete);
    if (repair->spec.aborted || (is_complete && !repair->status.is(api::conditions::ready)))
      return fail(Fault::Rejected, "{} is NOT repaired. {}", repair->spec.card, progress_of(*repair));
    if (std::string line = progress_of(*repair); line != last_line && !line.ends_with(": done")) {
      print_line(line);
      last_line = std::move(line);
    }
    if (is_complete) return report_return(cluster, repair->spec, deadline);
    if (cluster.lacks_controller())
      warn(fmt::format("no controller holds the lease, so the repair makes no progress; {}", how_to_start_controller));
  }
  return {};
}

std::string progress_of(const api::Repair& repair) {
  return fmt::format("{}: {}", state_of(repair), message_of(repair));
}

}  // namespace dray::cli
