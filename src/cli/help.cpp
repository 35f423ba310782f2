#include "cli/help.h"

#include <array>

#include "base/lookup.h"

namespace dray::cli {
namespace {

constexpr std::array for_lists{Format::Wide, Format::Json, Format::Yaml, Format::Name};
constexpr std::array for_reports{Format::Wide, Format::Json, Format::Yaml};
constexpr std::array for_dumps{Format::Json, Format::Yaml};
constexpr std::array for_maps{Format::Wide, Format::Html};

constexpr auto commands = std::to_array<CommandHelp>({
    {"get", "List devices, as the scheduler sees them", Arguments::Targets, for_lists, R"(
  dray get
  dray get node/n1 -o wide
  dray get --state Cordoned,Draining -w
  dray get --sort-by memory
  dray get --cel 'device.capacity["gpu.nvidia.com"].memory.isGreaterThan(quantity("40Gi"))'
  dray get --from dump.json -o name)"},
    {"describe", "Show a device's attributes, taints and users", Arguments::Targets, for_lists, R"(
  dray describe GPU-20f3
  dray describe n1/gpu-3 -o yaml)"},
    {"who", "List the pods that use a device, with their owners and budgets", Arguments::Targets, for_lists, R"(
  dray who GPU-20f3
  dray who node/n1 -o wide
  dray who --driver gpu.nvidia.com -n ml)"},
    {"summary", "Count the devices that are in use, cordoned and truly free", Arguments::Targets, for_reports, R"(
  dray summary
  dray summary --by namespace
  dray summary --by driverVersion --class gpu.nvidia.com -o json)"},
    {"map", "Draw the fleet, in the terminal or as a page", Arguments::Targets, for_maps, R"(
  dray map
  dray map -l topology.kubernetes.io/zone=a
  dray map -o html > fleet.html)"},
    {"why", "Explain why a pod or a claim has no devices, and what would fix it", Arguments::Workload, for_reports, R"(
  dray why pod/train-0 -n ml
  dray why claim/shared -o json
  dray why template/eight-gpus --from dump.json)"},
    {"doctor", "Find what is wrong, and say what to do; exits 1 on a fault", Arguments::Node, for_reports, R"(
  dray doctor
  dray doctor node/n1
  dray doctor --from dump.json -o json)"},
    {"dump", "Print the cluster's devices and their users, without secrets, for --from", Arguments::None, for_dumps, R"(
  dray dump > dump.json)"},
    {"cordon", "Keep new pods off a device and its partitions, or off a node", Arguments::Targets, {}, R"(
  dray cordon GPU-20f3 --reason "Xid 79"
  dray cordon n1/gpu-3 --reason "burn-in" --expires-in 2h)"},
    {"drain",
     "Cordon a device or a node, evict the pods that use its devices, and wait until those are released",
     Arguments::Targets,
     {},
     R"(
  dray drain GPU-20f3 --dry-run
  dray drain GPU-20f3 --timeout 10m
  dray drain GPU-20f3 --force --delete-emptydir-data
  dray drain node/n1 --ignore-daemonsets --driver gpu.nvidia.com)"},
    {"uncordon", "Undo a cordon or a drain", Arguments::Targets, {}, R"(
  dray uncordon GPU-20f3
  dray uncordon node/n1)"},
    {"taint", "Add a taint (KEY[=VALUE]:EFFECT) to devices, or remove one (KEY-)", Arguments::Targets, {}, R"(
  dray taint GPU-20f3 example.com/ecc=79:NoSchedule
  dray taint node/n1 example.com/repair:NoExecute --dry-run
  dray taint GPU-20f3 example.com/ecc-)"},
    {"patch",
     "Override attributes or capacities (DOMAIN/NAME[:TYPE]=VALUE), or undo that (DOMAIN/NAME-)",
     Arguments::Targets,
     {},
     R"(
  dray patch GPU-20f3 example.com/tier=gold gpu.nvidia.com/memory=70Gi
  dray patch node/n1 --hide gpu.nvidia.com/brand
  dray patch --class gpu.nvidia.com example.com/firmware:version=1.2.0
  dray patch GPU-20f3 example.com/tier-)"},
    {"upgrade", "Replace a driver node by node: start, status, pause, resume or abort", Arguments::Upgrade, for_dumps,
     R"(
  dray upgrade start r580 --daemonset gpu-operator/driver --dry-run
  dray upgrade start r580 --daemonset gpu-operator/driver --max-parallel 2 --wait
  dray upgrade status r580 -w
  dray upgrade abort r580)"},
    {"check", "Preview a DeviceTaint, DeviceTaintRule or ResourceSlicePatch; exits 1 if it is dangerous",
     Arguments::None, for_reports, R"(
  dray check -f taint.yaml
  dray check -f manifests/ --from dump.json -o json)"},
    {"cleanup",
     "Remove every DeviceTaint, patch and upgrade, and undo all that dray has changed",
     Arguments::None,
     {},
     R"(
  dray cleanup --dry-run
  dray cleanup --yes)"},
    {"controller",
     "Put DeviceTaints and patches in force, evict pods and roll upgrades; runs until stopped",
     Arguments::None,
     {},
     R"(
  dray controller
  dray controller --metrics-address :8080 --max-unavailable 10%)"},
    {"completion", "Print a script that completes commands, flags and device names", Arguments::Shell, {}, R"(
  source <(dray completion bash)
  source <(dray completion zsh)
  dray completion fish | source)"},
    {"version", "Print dray's version", Arguments::None, {}, R"(
  dray version)"},
});

}  // namespace

std::span<const CommandHelp> all_help() { return commands; }

const CommandHelp& help_for(Command command) { return commands.at(std::to_underlying(command)); }

std::optional<Command> command_named(std::string_view name) {
  const CommandHelp* found = find_by(commands, name, &CommandHelp::name);
  return found ? std::optional(static_cast<Command>(found - commands.data())) : std::nullopt;
}

}  // namespace dray::cli
