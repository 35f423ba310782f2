#include "gpu/locate.h"

#include "base/lookup.h"
#include "base/text.h"

namespace dray::gpu {
namespace {

constexpr std::string_view nvidia_driver = "gpu.nvidia.com";
constexpr std::string_view amd_driver = "gpu.amd.com";

std::optional<unsigned> number_after(std::string_view prefix, std::string_view text) {
  const auto number = text.starts_with(prefix) ? parse_integer(text.substr(prefix.size())) : std::nullopt;
  return number && std::in_range<unsigned>(*number) ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
}

/// The card of /dev/nvidiaMINOR.
const Card* with_minor(std::optional<unsigned> minor, std::span<const Card> cards) {
  const auto is_it = [&](const Card& card) { return card.vendor == Vendor::Nvidia && card.minor == minor; };
  return minor ? find_by(cards, true, is_it) : nullptr;
}

/// AMD's DRA driver names a card or a partition gpu-CARD-RENDER, after the minors of its two device files.
std::optional<Location> with_amd_name(std::span<const std::string_view> name, std::span<const Card> cards) {
  const auto minor = name.size() == 3 && name[0] == "gpu" ? number_after("", name[2]) : std::nullopt;
  if (!minor) return std::nullopt;
  for (const Card& card : cards) {
    if (const Instance* partition = find_by(card.instances, minor, &Instance::render_minor))
      return Location{&card, partition};
    if (card.render_minor == minor) return Location{&card};
  }
  return std::nullopt;
}

std::optional<Location> with_uuid(std::string_view uuid, std::span<const Card> cards) {
  const auto matches = [&](const std::string& each) { return equals_ignoring_case(each, uuid); };
  for (const Card& card : cards) {
    // The instances come first, since the first partition of an AMD card has the card's own ID.
    for (const Instance& instance : card.instances) {
      if (std::ranges::any_of(instance.uuids, matches)) return Location{&card, &instance};
    }
    if (matches(card.uuid)) return Location{&card};
  }
  return std::nullopt;
}

std::optional<Location> locate_device(const PluginDevice& device, std::span<const Card> cards) {
  if (const auto found = with_uuid(std::string_view(device.id).substr(0, device.id.find("::")), cards)) return found;
  // GKE's nvidia0, nvidia0/vgpu1 and nvidia0/gi7/vgpu1.
  const auto parts = split(device.id, '/');
  const Card* card = parts.empty() ? nullptr : with_minor(number_after("nvidia", parts[0]), cards);
  if (!card) return std::nullopt;
  const auto id = parts.size() > 1 ? number_after("gi", parts[1]) : std::nullopt;
  if (!id) return Location{card};
  const Instance* instance = find_by(card->instances, *id, &Instance::id);
  return instance ? std::optional(Location{card, instance}) : std::nullopt;
}

/// An instance that was made for the claim has no UUID in the slice. Its name ends in its profile's ID and its start.
const Instance* dynamic_instance(const ClaimedDevice& device, std::span<const std::string_view> name,
                                 const Card& card) {
  const auto profile_id = name.size() > 2 ? number_after("", name[name.size() - 2]) : std::nullopt;
  const auto start = number_after("", name.back());
  if (profile_id && start) {
    const std::optional<MigPlacement> placement({*profile_id, *start});
    if (const Instance* placed = find_by(card.instances, placement, &Instance::placement)) return placed;
  }
  if (std::ranges::count(card.instances, device.profile, &Instance::profile) != 1) return nullptr;
  const Instance* only = find_by(card.instances, device.profile, &Instance::profile);
  return only->placement && start ? nullptr : only;
}

std::optional<Location> locate_device(const ClaimedDevice& device, std::span<const Card> cards) {
  const auto name = split(device.key.name, '-');
  if (device.key.pool.driver == amd_driver) return with_amd_name(name, cards);
  if (!device.uuid.empty()) return with_uuid(device.uuid, cards);
  const Card* card = nullptr;
  if (!device.parent_uuid.empty()) {
    card = with_uuid(device.parent_uuid, cards).value_or(Location{}).card;
  } else if (device.key.pool.driver == nvidia_driver && name.size() > 1 && name[0] == "gpu") {
    card = with_minor(number_after("", name[1]), cards);  // Without the slice, go by the name gpu-MINOR.
    if (card && name.size() == 2) return Location{card};
  }
  const Instance* instance = card && !name.empty() ? dynamic_instance(device, name, *card) : nullptr;
  return instance ? std::optional(Location{card, instance}) : std::nullopt;
}

/// The sum of a figure over a pod's processes. Nothing if one of them lacks it, or if some process's pod is unknown.
std::optional<double> sum_for_pod(const std::string& pod_uid, std::span<const Process> processes,
                                  std::optional<double> Process::* figure) {
  double sum = 0;
  for (const Process& process : processes) {
    if (process.pod_uid && *process.pod_uid != pod_uid) continue;
    const std::optional<double>& part = process.*figure;
    if (!process.pod_uid || !part) return std::nullopt;
    sum += *part;
  }
  return sum;
}

}  // namespace

std::optional<Location> locate(const ContainerDevice& container_device, std::span<const Card> cards) {
  return std::visit([&](const auto& device) { return locate_device(device, cards); }, container_device.device);
}

std::string_view replica_of(std::string_view device_id) {
  for (const std::string_view mark : {"::", "/vgpu"}) {
    if (const auto at = device_id.find(mark); at != std::string_view::npos) return device_id.substr(at + mark.size());
  }
  return "";
}

Usage usage_of(const std::string& pod_uid, const DeviceSample& sample) {
  if (pod_uid.empty() || !sample.processes) return {};
  Usage usage{sum_for_pod(pod_uid, *sample.processes, &Process::memory_bytes),
              sum_for_pod(pod_uid, *sample.processes, &Process::utilization)};
  // NVML has no utilisation by process under MIG, so an idle pod there must not read as 0 while a busy one is absent.
  if (!sample.readings.contains(Field::Utilization)) usage.utilization.reset();
  return usage;
}

std::string pod_uid_in(std::string_view cgroups) {
  constexpr std::size_t length = 36;
  for (auto at = cgroups.find("pod"); at != std::string_view::npos; at = cgroups.find("pod", at + 1)) {
    std::string uid(cgroups.substr(at + 3, length));
    std::ranges::replace(uid, '_', '-');  // systemd's spelling
    if (uid.size() == length && uid.find_first_not_of("0123456789abcdef-") == std::string::npos) return uid;
  }
  return "";
}

}  // namespace dray::gpu
