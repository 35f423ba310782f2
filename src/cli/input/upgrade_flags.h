#pragma once

#include <string>

#include "api/upgrade.h"
#include "cli/input/flag_set.h"
#include "cli/input/write_flags.h"

namespace dray::cli {

/// The flags that describe a new upgrade.
struct UpgradeFlags {
  /// All of the spec but its `drain`.
  api::UpgradeSpec spec;
  FlagHandle daemon_set_flag;
  std::string drivers;
  plan::ConsentRequest consent;
  NodeDrainFlags node_drain;

  void declare(FlagSet& flags);
  [[nodiscard]] api::UpgradeSpec whole_spec() const;
};

}  // namespace dray::cli
