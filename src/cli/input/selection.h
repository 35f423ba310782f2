#pragma once

// From the targets and filters of a command line to the devices of a snapshot.

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/input/snapshot.h"
#include "fleet/target.h"
#include "fleet/view.h"

namespace dray::cli {

/// As fleet::resolve, but also fails if the server refused to list a kind that the query depends on.
/// Here and below, a target pod/NAME is in the snapshot's namespace.
[[nodiscard]] Result<fleet::Resolution> resolve(const Snapshot& snapshot, const fleet::Query& query);

/// Resolves to whole cards, as taints cover them, and adds to the snapshot the cards that are absent but on record.
/// Fails if the user may not list the DeviceTaints, without which it is not known which of them to change.
[[nodiscard]] Result<fleet::Resolution> resolve_for_tainting(Snapshot& snapshot, fleet::Query query);

/// Fails with the errors of the devices on which --class or --cel could not be evaluated, if there are any.
[[nodiscard]] Result<> check_evaluated(const std::vector<std::string>& errors);

/// dray does not list namespaces, so one that it has not seen may well exist. It speaks up only if another is close.
void warn_if_misspelt_namespace(const Snapshot& snapshot, const std::string& ns);

/// Which devices a reading command shows.
struct DeviceFilter {
  /// Without targets, it starts from all devices.
  fleet::Query query;
  /// Show only the uses of claims in this namespace.
  std::optional<std::string> ns;
  /// Empty for any state.
  std::set<fleet::State> states;
  /// Only the GPUs that are held and have done nothing for this long. With `ns`, only that namespace's.
  std::optional<Duration> idle_for;
};

struct SelectedDevices {
  std::vector<fleet::DeviceView> views;
  /// An error if the selection is incomplete. The command returns it after it has shown the devices.
  Result<> outcome;
};

/// The devices that pass the filter. Warns of anything that makes the view incomplete or misleading.
[[nodiscard]] Result<SelectedDevices> select_devices(const Snapshot& snapshot, const DeviceFilter& filter);

/// As `select_devices`, but leaves out the devices that no ResourceSlice lists any more, unless they are named as a
/// target or have a DeviceTaint.
[[nodiscard]] Result<SelectedDevices> select_current_devices(const Snapshot& snapshot, const DeviceFilter& filter);

/// How many of the device's uses its view leaves out, since they are not in the filter's namespace.
[[nodiscard]] std::size_t count_hidden_users(const Snapshot& snapshot, const fleet::DeviceView& view);

/// The pods that use these devices, as far as they have been read.
[[nodiscard]] std::set<const api::Pod*> pods_in(std::span<const fleet::DeviceView> views);

}  // namespace dray::cli
