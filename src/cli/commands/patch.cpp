#include <algorithm>

#include "base/flag_reader.h"
#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cli/cluster/await_enforced.h"
#include "cli/cluster/await_removal.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/commands.h"
#include "cli/input/flag_values.h"
#include "cli/input/read_flags.h"
#include "cli/input/selection.h"
#include "cli/input/snapshot.h"
#include "cli/input/write_flags.h"
#include "cli/output/console.h"
#include "cli/output/device_text.h"
#include "cli/output/manifest.h"
#include "cli/write_options.h"
#include "fleet/patching.h"
#include "fleet/target.h"
#include "os/clock.h"
#include "plan/patch/edit.h"
#include "plan/patch/status.h"
#include "plan/preview/impact.h"

namespace dray::cli::patch_command {
namespace {

using PatchEdits = std::vector<plan::PatchEdit>;

Result<std::int64_t> parse_priority(std::string_view text) {
  if (const auto priority = parse_integer(text); priority && std::in_range<std::int32_t>(*priority)) return *priority;
  return fail(Fault::BadInput, "\"{}\" is not a 32-bit integer", text);
}

struct Arguments {
  /// Its targets still have the changes among them.
  QueryFlags devices;
  WriteOptions write;
  plan::PatchRequest request;

  void declare(FlagSet& flags) {
    devices.declare(flags, "TARGET_AND_CHANGES");
    declare_write_options(flags, write);
    declare_manifest_format(flags, write);
    devices.declare_all(flags);
    flags.value("--hide", "DOMAIN/NAME", "Hide one of the driver's attributes; may be repeated",
                appending_to(request.hide));
    flags.value("--priority", "NUMBER", "Where patches conflict, the higher wins (0)",
                into(request.priority, parse_priority));
    flags.value("--reason", "TEXT", "Why; kept in an annotation", into(request.reason, parse_reason));
  }
};

/// Moves the words that are changes from the query's targets to the request. No target has a "=" or ends in "-".
Result<> take_changes(fleet::Query& query, plan::PatchRequest& request) {
  const std::vector<std::string> words = std::exchange(query.targets, {});
  for (const std::string& word : words) {
    if (word.contains('=')) {
      request.set.push_back(DRAY_TRY(plan::Assignment::parse(word)));
    } else if (word.ends_with('-') && word.contains('/')) {
      request.unset.push_back(word.substr(0, word.size() - 1));
    } else {
      query.targets.push_back(word);
    }
  }
  for (const auto* names : {&request.unset, &request.hide}) {
    for (const std::string& name : *names) DRAY_TRY(api::check_entry_name(name));
  }
  if (request.set.empty() && request.unset.empty() && request.hide.empty()) {
    return fail(Fault::BadInput, "no change; write: dray patch TARGET DOMAIN/NAME=VALUE, or DOMAIN/NAME- to undo one");
  }
  return {};
}

/// Plans an edit for each of the target's selectors, applies it to the snapshot, and appends its impact to `impacts`.
Result<PatchEdits> plan_patch_edits(Snapshot& snapshot, const fleet::Resolution& target,
                                    const plan::PatchRequest& request, std::vector<plan::Impact>& impacts) {
  plan::ChangePreview preview(snapshot.fleet, snapshot.provenance, {}, snapshot.time());
  PatchEdits edits;
  for (const api::DeviceSelector& selector : target.selectors) {
    const auto& edit = edits.emplace_back(
        DRAY_TRY(plan::plan_patch_edit(snapshot.fleet, selector, target.devices, request, os::now())));
    impacts.push_back(DRAY_TRY(preview.assess(edit.patch)));
    if (edit.patch.spec.empty()) snapshot.fleet.apply({impacts.back().id});
  }
  return edits;
}

std::string_view outcome_text(plan::PodOutcome outcome) {
  switch (outcome) {
    case plan::PodOutcome::Stays:
      return "keep running";
    case plan::PodOutcome::Evicted:
      return "be evicted";
    case plan::PodOutcome::Held:
      return "have to leave, but is held";
    case plan::PodOutcome::Deleted:
      return "be deleted";
  }
  std::unreachable();
}

void warn_of_impact(const plan::Impact& impact) {
  for (const std::string& danger : impact.dangers) warn(danger);
  for (const std::string& warning : impact.warnings) warn(warning);
  for (const plan::BrokenClaim& claim : impact.broken_claims)
    warn(fmt::format("{}: {}", claim.id.text(), claim.reason));
}

/// A patch evicts a pod only if the patched values make a NoExecute taint select the pod's device.
void print_impact(const plan::Impact& impact, bool is_dry_run) {
  warn_of_impact(impact);
  for (const auto& [ref, pod] : impact.pods) {
    if (!is_dry_run && pod.outcome == plan::PodOutcome::Stays) continue;
    print_line(fmt::format("pod {} on {} {} {}{}{}", ref.text(), pod.device.short_text(), is_dry_run ? "would" : "will",
                           outcome_text(pod.outcome), pod.note.empty() ? "" : ": ", pod.note));
  }
}

/// NAME- undoes an entry of the target's own patch. If the name comes from elsewhere, this fails and says where from.
Result<> check_undone(const Snapshot& after, const fleet::Resolution& target, const plan::PatchRequest& request) {
  for (const fleet::Device& before : target.devices) {
    const fleet::Device* device = after.fleet.pools().at(before.key.pool).find(before.key.name);
    for (const std::string& name : request.unset) {
      const auto* edit =
          device->patching ? find_by(device->patching->edits, name, &fleet::AppliedPatches::Edit::name) : nullptr;
      if (edit)
        return fail(Fault::Rejected,
                    "nothing was removed: {} comes from ResourceSlicePatch/{}, which is not this target's own", name,
                    edit->patch);
      if (device->published && fleet::find_entry(*device->published->attributes, device->key.pool.driver, name)) {
        return fail(Fault::Rejected,
                    "nothing was removed: {0} is the driver's own, not a patch's; to hide it, use --hide {0}", name);
      }
    }
  }
  return {};
}

/// Warns of each NAME- that undoes nothing, because no patch on the target has that entry.
void warn_of_idle_undos(const fleet::Resolution& target, const plan::PatchRequest& request) {
  Vocabulary patched;
  for (const fleet::Device& device : target.devices) {
    if (!device.patching) continue;
    for (const fleet::AppliedPatches::Edit& edit : device.patching->edits) patched.insert(edit.name);
  }
  for (const std::string& name : request.unset) {
    if (!patched.empty() && !patched.contains(name))
      warn(fmt::format("no patch on the target has {}{}", name, suggestion(name, patched)));
  }
}

/// Refuses a patch that would not be applied.
Result<> check_effect(const Snapshot& after, const api::Patch& patch) {
  const plan::PatchEffect effect = plan::effect_of(after.fleet, patch.meta.name);
  if (!effect.too_large.empty()) {
    return fail(Fault::Rejected, "{} would have more than {} attributes and capacities; --hide some first",
                name_of(fleet::copies_of(effect.too_large)), api::most_device_entries);
  }
  if (effect.devices.empty()) {
    return fail(Fault::NotFound, "no published device passes the filters (see: dray get){}",
                effect.failures.empty() ? "" : "; they fail on " + effect.failures.front());
  }
  return {};
}

Result<> check_edits(const Snapshot& after, const fleet::Resolution& target, const plan::PatchRequest& request,
                     const PatchEdits& edits) {
  if (request.set.empty() && request.hide.empty()) {
    const bool changes = std::ranges::any_of(edits, [](const plan::PatchEdit& each) { return each.write.has_value(); });
    return changes ? Result<>{} : check_undone(after, target, request);
  }
  for (const plan::PatchEdit& edit : edits) DRAY_TRY(check_effect(after, edit.patch));
  return {};
}

Result<> perform_patch_edits(const Cluster& cluster, const PatchEdits& edits, DryRun dry_run) {
  for (const plan::PatchEdit& edit : edits) {
    if (edit.write) DRAY_TRY(cluster.perform(*edit.write, dry_run));
  }
  return {};
}

void report_edit(const Snapshot& after, const plan::PatchEdit& edit, bool is_dry_run) {
  const std::string name = "ResourceSlicePatch/" + edit.patch.meta.name;
  const auto devices = fleet::copies_of(plan::effect_of(after.fleet, edit.patch.meta.name).devices);
  if (is_dry_run && edit.write) {
    print_line(fmt::format("would {}{} (dry run)", api::describe(*edit.write),
                           devices.empty() ? "" : ", on " + name_of(devices)));
  } else if (edit.patch.spec.empty()) {
    print_line(edit.write ? "removed " + name : "nothing to remove: the target has no such patch");
  } else {
    print_line(fmt::format("{} {}patched by {}", name_of(devices), edit.write ? "" : "already ", name));
  }
}

Result<> print_patch_manifests(const PatchEdits& edits, const std::vector<plan::Impact>& impacts, Format format) {
  std::ranges::for_each(impacts, warn_of_impact);
  std::vector<api::Object> patches;
  for (const plan::PatchEdit& edit : edits) {
    if (!edit.patch.spec.empty()) patches.emplace_back(edit.patch);
  }
  if (patches.empty()) return fail(Fault::BadInput, "there is no manifest to print, since no patch would be left");
  print_manifests(std::move(patches), format);
  return {};
}

Result<> await_edits(const Cluster& cluster, const PatchEdits& edits, const Deadline& deadline) {
  std::vector<std::string> names;
  for (const plan::PatchEdit& edit : edits) {
    if (!edit.patch.spec.empty()) names.push_back(edit.patch.meta.name);
  }
  if (names.size() < edits.size()) DRAY_TRY(await_removal(cluster, RemovedBy::Controller, deadline));
  if (names.empty()) return {};
  DRAY_TRY(await_enforced<api::Patch>(cluster, names, deadline));
  return {};
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  fleet::Query query = arguments.devices.query;
  plan::PatchRequest request = arguments.request;
  DRAY_TRY(take_changes(query, request));
  DRAY_TRY(check_targets_or_all(query));
  DRAY_TRY(fleet::check(query));
  DRAY_TRY(arguments.write.check());
  const Deadline deadline(arguments.write.timeout);
  const Cluster cluster = DRAY_TRY(Cluster::connect(global, api::Kind::Slice));
  DRAY_TRY(cluster.client().version_of(api::Kind::Patch));
  request.user = cluster.user();
  const bool is_dry_run = arguments.write.is_dry_run();

  for (;;) {
    Snapshot snapshot = DRAY_TRY(cluster.read(scheduling_kinds));
    DRAY_TRY(snapshot.require(api::Kind::Patch));
    const fleet::Resolution target = DRAY_TRY(resolve(snapshot, query));
    if (target.selectors.empty()) return fail(Fault::NotFound, "no device passes the filters (see: dray get)");
    std::vector<plan::Impact> impacts;
    const PatchEdits edits = DRAY_TRY(plan_patch_edits(snapshot, target, request, impacts));
    DRAY_TRY(check_edits(snapshot, target, request, edits));
    const Result<> written = perform_patch_edits(cluster, edits, arguments.write.dry_run);
    // The controller has written a status, or another command has made, changed or removed the same patch.
    if (failed_with(written, Fault::Conflict) || failed_with(written, Fault::NotFound)) {
      DRAY_TRY(deadline.wait_after_conflict("other writers to leave the target's patch alone; run the command again"));
      continue;
    }
    DRAY_TRY(written);
    warn_of_idle_undos(target, request);
    if (arguments.write.prints_manifest())
      return print_patch_manifests(edits, impacts, arguments.write.manifest_format);
    for (const plan::Impact& impact : impacts) print_impact(impact, is_dry_run);
    if (!is_dry_run) DRAY_TRY(await_edits(cluster, edits, deadline));
    for (const plan::PatchEdit& edit : edits) report_edit(snapshot, edit, is_dry_run);
    return {};
  }
}

constexpr std::string_view examples = R"(
  dray patch GPU-20f3 example.com/tier=gold gpu.nvidia.com/memory=70Gi
  dray patch node/n1 --hide gpu.nvidia.com/brand
  dray patch --class gpu.nvidia.com example.com/firmware:version=1.2.0
  dray patch GPU-20f3 example.com/tier-)";

}  // namespace

const Command definition{
    .name = "patch",
    .summary = "Override attributes or capacities (DOMAIN/NAME[:TYPE]=VALUE), or undo that (DOMAIN/NAME-)",
    .examples = examples,
    .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::patch_command
