#include "agent/repair/card_users.h"

#include "base/lookup.h"
#include "base/text.h"
#include "gpu/locate.h"
#include "os/files.h"
#include "vendors/vendors.h"

namespace dray::agent {
namespace {

namespace fs = std::filesystem;

/// As /proc/PID/comm has them, cut to 15 characters.
constexpr std::array<std::string_view, 2> programs_that_may_stay{"nvidia-persiste", "nv-fabricmanage"};

bool is_accelerator(const gpu::ContainerDevice& held) {
  return std::visit(Match{[](const gpu::ClaimedDevice& device) {
                            return vendors::driver_named(device.key.pool.driver).is_accelerator;
                          },
                          [](const gpu::PluginDevice& device) { return vendors::lists_accelerators(device.resource); }},
                    held.device);
}

/// For a device that cannot be located: whether it may be the card, or a part of it.
bool may_be_of(const gpu::ContainerDevice& held, const gpu::Card& card) {
  const auto* claimed = std::get_if<gpu::ClaimedDevice>(&held.device);
  const auto* plugged = std::get_if<gpu::PluginDevice>(&held.device);
  if (claimed && !claimed->parent_uuid.empty()) return equals_ignoring_case(claimed->parent_uuid, card.uuid);
  // Some plugins that share a card add a number to its UUID.
  if (starts_with_ignoring_case(claimed ? claimed->uuid : plugged->id, "GPU-"))
    return starts_with_ignoring_case(claimed ? claimed->uuid : plugged->id, card.uuid + "-");
  const vendors::Vendor* vendor =
      claimed ? vendors::vendor_of_driver(claimed->key.pool.driver) : vendors::vendor_of_resource(plugged->resource);
  return is_accelerator(held) && vendor && vendor->name == "NVIDIA";
}

std::string program_of(const fs::path& process) {
  return printable(trim(os::read_file(process / "comm").value_or("")));
}

std::string process_text(const fs::path& process) {
  const std::string program = program_of(process);
  return fmt::format("process {}{}", process.filename().native(), program.empty() ? "" : " (" + program + ")");
}

Result<std::vector<fs::path>> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator(); entry.increment(error))
    entries.push_back(entry->path());
  if (!error) return entries;
  const bool is_gone = error == std::errc::no_such_file_or_directory || error == std::errc::no_such_process;
  return fail(is_gone ? Fault::NotFound : Fault::Forbidden, "cannot list {}: {}", folder.native(), error.message());
}

/// The target whose device file the process has open; null if there is none.
Result<const gpu::Card*> card_open_in(const fs::path& process, std::span<const gpu::Card> targets) {
  const auto descriptors = entries_of(process / "fd");
  if (failed_with(descriptors, Fault::NotFound)) return nullptr;
  if (!descriptors) return std::unexpected(descriptors.error());
  for (const fs::path& descriptor : *descriptors) {
    std::error_code error;
    const std::string file = fs::read_symlink(descriptor, error);
    if (error == std::errc::permission_denied)
      return fail(Fault::Forbidden, "cannot read {}: {}", descriptor.native(), error.message());
    // A container runtime or a driver's container may have the file in another root, or have removed it since.
    const std::string_view name = std::string_view(file).substr(0, file.find(" (deleted)"));
    for (const gpu::Card& card : targets) {
      if (card.minor && name.ends_with(fmt::format("/dev/nvidia{}", *card.minor))) return &card;
    }
  }
  return nullptr;
}

}  // namespace

std::string container_with(std::span<const gpu::Card> targets, std::span<const gpu::Card> cards,
                           std::span<const gpu::ContainerDevice> devices) {
  for (const gpu::ContainerDevice& held : devices) {
    const auto location = gpu::locate(held, cards);
    for (const gpu::Card& target : targets) {
      if (location && location->card->uuid == target.uuid)
        return fmt::format("pod {} has {}", held.pod.text(), target.uuid);
      if (!location && may_be_of(held, target))
        return fmt::format("pod {} has a device that may be {}", held.pod.text(), target.uuid);
    }
  }
  return "";
}

std::string container_with_any_card(std::span<const gpu::Card> cards, std::span<const gpu::ContainerDevice> devices,
                                    const std::set<api::ObjectRef>& daemon_pods) {
  for (const gpu::ContainerDevice& held : devices) {
    if (!daemon_pods.contains(held.pod) && (is_accelerator(held) || gpu::locate(held, cards)))
      return fmt::format("pod {} has a GPU", held.pod.text());
  }
  return "";
}

std::string process_on(const gpu::Card& card, const fs::path& proc) {
  std::vector<const gpu::DeviceSample*> samples{&card};
  for (const gpu::Instance& instance : card.instances) samples.push_back(&instance);
  for (const gpu::DeviceSample* sample : samples) {
    if (sample->processes && !sample->processes->empty())
      return fmt::format("{} runs on {}", process_text(proc / std::to_string(sample->processes->front().pid)),
                         card.uuid);
  }
  return "";
}

std::string process_holding(std::span<const gpu::Card> targets, const fs::path& proc) {
  constexpr std::string_view doubt = "cannot tell who has the GPU open: ";
  const auto processes = entries_of(proc);
  if (!processes) return std::string(doubt) + processes.error().message;
  std::error_code ignored;
  const fs::path self = fs::read_symlink(proc / "self", ignored);
  for (const fs::path& process : *processes) {
    if (!parse_integer(process.filename().native()) || process.filename() == self) continue;
    const auto card = card_open_in(process, targets);
    if (card == nullptr || contains(programs_that_may_stay, program_of(process))) continue;
    return card ? fmt::format("{} has {} open", process_text(process), (*card)->uuid)
                : std::string(doubt) + card.error().message;
  }
  return "";
}

}  // namespace dray::agent
