#include "amdgpu/kfd.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::amdgpu {
namespace {

std::optional<std::vector<gpu::Process>> read_kfd_processes(const Path& proc, const Path& node) {
  const std::optional<double> gpu_id = read_number(node / "gpu_id");
  if (!gpu_id || !names_in(proc)) return std::nullopt;
  std::vector<gpu::Process> processes;
  for (const unsigned pid : numbers_in(proc, "")) {
    // A process has such a file for every GPU that it can see, also for those that it does not use.
    const auto bytes = read_number(proc / fmt::format("{}/vram_{:.0f}", pid, *gpu_id));
    if (bytes > 0) processes.push_back({.pid = pid, .memory_bytes = bytes});
  }
  return processes;
}

/// Nothing for a CPU's node.
std::optional<KfdNode> read_kfd_node(const Path& proc, const Path& node) {
  const std::string properties = read_attribute(node / "properties").value_or("");
  const std::int64_t render_minor = value_of("drm_render_minor", properties).value_or(0);
  const std::optional<std::int64_t> location = value_of("location_id", properties);
  if (render_minor <= 0 || !location) return std::nullopt;
  const auto bits = static_cast<std::uint32_t>(*location);
  const auto bytes = value_of("size_in_bytes", read_attribute(node / "mem_banks/0/properties").value_or(""));
  return KfdNode{.location = {.domain = static_cast<std::uint32_t>(value_of("domain", properties).value_or(0)),
                              .bus = static_cast<std::uint8_t>(bits >> 8U),
                              .device = static_cast<std::uint8_t>((bits >> 3U) & 0x1fU),
                              .function = static_cast<std::uint8_t>(bits & 7U)},
                 .render_minor = static_cast<unsigned>(render_minor),
                 .memory_bytes = bytes ? std::optional(static_cast<double>(*bytes)) : std::nullopt,
                 .processes = read_kfd_processes(proc, node)};
}

}  // namespace

std::vector<KfdNode> read_kfd_nodes(const Path& sys) {
  const Path kfd = sys / "class/kfd/kfd";
  std::vector<KfdNode> nodes;
  for (const unsigned number : numbers_in(kfd / "topology/nodes", "")) {
    if (auto node = read_kfd_node(kfd / "proc", kfd / "topology/nodes" / std::to_string(number)))
      nodes.push_back(*std::move(node));
  }
  // The driver makes platform devices for all the partitions that a card could have. Those in use have a node.
  for (const unsigned number : numbers_in(sys / "devices/platform", "amdgpu_xcp_")) {
    const std::string name = fmt::format("amdgpu_xcp_{}", number);
    const auto render_minor = number_in(sys / "devices/platform" / name / "drm", "renderD");
    if (KfdNode* node = find_by(nodes, render_minor, &KfdNode::render_minor)) node->platform_device = name;
  }
  std::ranges::stable_sort(nodes, {}, &KfdNode::location);
  return nodes;
}

}  // namespace dray::amdgpu
