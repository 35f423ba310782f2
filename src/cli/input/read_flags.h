#pragma once

// Groups of flags that say what to read, which devices to select, and how to print them.

#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/input/flag_set.h"
#include "cli/input/format_flag.h"
#include "cli/output/format.h"
#include "fleet/target.h"
#include "fleet/view.h"

namespace dray::cli {

/// --from: the files, folders or "-" to read instead of a cluster.
void declare_input_files(FlagSet& flags, std::vector<std::string>& paths);

/// --state
void declare_states(FlagSet& flags, std::set<fleet::State>& states);

/// What a fleet::GroupKey may be, for the help of a flag.
[[nodiscard]] std::string group_key_choices();

/// The targets on a command line, and the flags that narrow them.
struct QueryFlags {
  fleet::Query query;
  FlagHandle driver_flag;
  /// --class, --cel and --selector.
  FlagHandle filter_flags;

  void declare(FlagSet& flags, std::string positional_name = "TARGET");
  /// --all, for a command that changes devices and must not take a missing target for all of them.
  void declare_all(FlagSet& flags);
};

/// Refuses a query that has both targets and --all.
[[nodiscard]] Result<> check_targets_or_all(const fleet::Query& query);

/// What get, describe, who and summary share.
struct ListFlags {
  ListStyle style;
  QueryFlags devices;
  std::vector<std::string> from;

  void declare(FlagSet& flags, std::span<const Format::Type> formats);
};

}  // namespace dray::cli
