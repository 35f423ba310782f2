#pragma once

// Groups of flags that say what to read, which devices to select, and how to print them.

#include <array>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/input/flag_set.h"
#include "cli/output/format.h"
#include "fleet/target.h"
#include "fleet/view.h"

namespace dray::cli {

inline constexpr std::array list_formats{Format::Wide, Format::Json, Format::Yaml, Format::Name};
inline constexpr std::array report_formats{Format::Wide, Format::Json, Format::Yaml};
inline constexpr std::array object_formats{Format::Json, Format::Yaml};

/// -o, which also accepts "table". `offered` must outlive the FlagSet.
FlagHandle declare_format(FlagSet& flags, Format& format, std::span<const Format> offered);

/// --from: the files, folders or "-" to read instead of a cluster.
void declare_input_files(FlagSet& flags, std::vector<std::string>& paths);

/// --state
void declare_states(FlagSet& flags, std::set<fleet::State>& states);

/// A flag whose value is a fleet::GroupKey. `verb` starts its help.
void declare_group_key(FlagSet& flags, std::string name, std::string_view verb, std::string& key);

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

  void declare(FlagSet& flags, std::span<const Format> formats);
};

}  // namespace dray::cli
