#include "cli/help.h"

#include <array>

namespace dray::cli {
namespace {

/// In the order of Command.
constexpr auto commands = std::to_array<CommandHelp>({
    {"get", "List devices, as the scheduler sees them",
     "  dray get\n  dray get node/n1 -o wide\n  dray get --state Cordoned,Draining\n  dray get --cel "
     "'device.capacity[\"gpu.nvidia.com\"].memory.isGreaterThan(quantity(\"40Gi\"))'\n  dray get --from dump.json -o "
     "name"},
    {"describe", "Show a device's attributes, taints and users",
     "  dray describe GPU-20f3\n  dray describe n1/gpu-3 -o yaml"},
    {"who", "List the pods that use a device, with their owners and budgets",
     "  dray who GPU-20f3\n  dray who node/n1 -o wide\n  dray who --driver gpu.nvidia.com -n ml"},
    {"dump", "Print the cluster's devices and their users, without secrets, for --from", "  dray dump > dump.json"},
    {"cordon", "Keep new pods off a device and its partitions",
     "  dray cordon GPU-20f3 --reason \"Xid 79\"\n  dray cordon n1/gpu-3 --reason \"burn-in\" --expires-in 2h"},
    {"drain", "Cordon a device, evict its pods, and wait until it is released",
     "  dray drain GPU-20f3 --dry-run\n  dray drain GPU-20f3 --timeout 10m\n  dray drain GPU-20f3 --force "
     "--delete-emptydir-data"},
    {"uncordon", "Undo a cordon or a drain", "  dray uncordon GPU-20f3"},
    {"taint", "Add a taint (KEY[=VALUE]:EFFECT) to devices, or remove one (KEY-)",
     "  dray taint GPU-20f3 example.com/ecc=79:NoSchedule\n  dray taint node/n1 example.com/repair:NoExecute "
     "--dry-run\n"
     "  dray taint GPU-20f3 example.com/ecc-"},
    {"patch", "Override attributes or capacities (DOMAIN/NAME[:TYPE]=VALUE), or undo that (DOMAIN/NAME-)",
     "  dray patch GPU-20f3 example.com/tier=gold gpu.nvidia.com/memory=70Gi\n  dray patch node/n1 --hide "
     "gpu.nvidia.com/brand\n"
     "  dray patch --class gpu.nvidia.com example.com/firmware:version=1.2.0\n  dray patch GPU-20f3 example.com/tier-"},
    {"check", "Preview a DeviceTaint, DeviceTaintRule or ResourceSlicePatch; exits 1 if it is dangerous",
     "  dray check -f taint.yaml\n  dray check -f manifests/ --from dump.json -o json"},
    {"cleanup", "Remove every DeviceTaint and patch, and all that dray made to enforce them",
     "  dray cleanup --dry-run\n  dray cleanup --yes"},
    {"controller", "Put DeviceTaints and patches in force, and evict pods; runs until stopped",
     "  dray controller\n  dray controller --metrics-address :8080 --max-unavailable 10%"},
    {"version", "Print dray's version", "  dray version"},
});

}  // namespace

const CommandHelp& help_for(Command command) { return commands.at(std::to_underlying(command)); }

}  // namespace dray::cli
