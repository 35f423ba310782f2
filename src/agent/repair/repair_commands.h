#pragma once

// All that the agent runs or writes on its host for a repair. Only the agent's flags say what that is.

#include <span>

#include "agent/options.h"
#include "os/command.h"

namespace dray::agent {

/// Does not start for no UUID or an empty one, since nvidia-smi would then take every card.
[[nodiscard]] os::CommandResult reset_cards(const RepairOptions& options, std::span<const std::string> uuids);
[[nodiscard]] os::CommandResult set_persistence(const RepairOptions& options, const std::string& uuid, bool is_on);

[[nodiscard]] os::CommandResult run_verify_command(const RepairOptions& options, const std::string& uuid,
                                                   std::function<bool()> is_cancelled);

/// Runs the reboot command, signals systemd, or creates kured's sentinel file.
[[nodiscard]] os::CommandResult request_reboot(const RepairOptions& options, const std::string& boot_id);

/// Removes the sentinel file if an agent has made it in an earlier boot, or in this one and the reboot `is_withdrawn`.
[[nodiscard]] Result<> remove_own_sentinel(const std::filesystem::path& sentinel, const std::string& boot_id,
                                           bool is_withdrawn);

}  // namespace dray::agent
