#pragma once

// The part of sysfs that the amdgpu driver makes, built file by file.

#include <filesystem>

#include "base/pci_address.h"
#include "os/files.h"
#include "support/testing.h"

namespace dray::test {

/// A table for the file gpu_metrics in which no field is filled.
class GpuMetricsTable {
 public:
  GpuMetricsTable(unsigned revision, std::size_t size) : bytes(size, '\xff') {
    put(0, 2, size).put(2, 1, 1).put(3, 1, revision);
  }

  GpuMetricsTable& put(std::size_t offset, std::size_t width, std::uint64_t value) {
    for (std::size_t byte = 0; byte < width; ++byte) bytes.at(offset + byte) = static_cast<char>(value >> (8 * byte));
    return *this;
  }

  std::string bytes;
};

class AmdTree {
 public:
  explicit AmdTree(std::filesystem::path sys) : sys_(std::move(sys)) {}

  /// A healthy MI300X with the device files cardMINOR and renderD(128 + MINOR).
  void add_card(const std::string& address, unsigned minor, const std::string& unique_id) const {
    for (const auto& [file, content] : std::initializer_list<std::pair<std::string, std::string>>{
             {"vendor", "0x1002"},
             {"class", "0x120000"},
             {"device", "0x74a1"},
             {"unique_id", unique_id},
             {"product_name", "AMD Instinct MI300X"},
             {"product_number", "102-G30211-00"},
             {"power/runtime_status", "active"},
             {"gpu_busy_percent", "80"},
             {"mem_info_vram_total", "206158430208"},
             {"mem_info_vram_used", "1073741824"},
             {"max_link_speed", "32.0 GT/s PCIe"},
             {"current_link_speed", "Unknown"},
             {"hwmon/hwmon7/temp2_input", "61000"},
             {"hwmon/hwmon7/power1_input", "450000000"},
             {"ras/umc_err_count", "ue: 0\nce: 3\nde: 0"},
             {"ras/gfx_err_count", "ue: 0\nce: 1"},
             {"ras/gpu_vram_bad_pages", ""},
             {fmt::format("drm/card{}/dev", minor), ""},
             {fmt::format("drm/renderD{}/dev", 128 + minor), ""}})
      set(address, file, content + "\n");
    add_kfd_node(address, minor, 0);
    create_directories(sys_ / "bus/pci/drivers/amdgpu");
    create_symlink(sys_ / "bus/pci/drivers/amdgpu", path(address, "driver"));
    create_symlink(path(address), sys_ / "bus/pci/drivers/amdgpu" / address);
  }

  /// Makes two partitions of the card. The second is amdgpu_xcp_MINOR.
  void split_card(const std::string& address, unsigned minor) const {
    set(address, "current_compute_partition", "DPX\n");
    set(address, "current_memory_partition", "NPS2\n");
    add_platform_device(minor);
    add_kfd_node(address, minor, 1);
  }

  void add_platform_device(unsigned minor) const {
    write(fmt::format("devices/platform/amdgpu_xcp_{}/drm/renderD{}/dev", minor, 128 + minor), "");
  }

  /// A process that holds memory on the card or the partition with this minor.
  void add_process(unsigned pid, unsigned minor, std::size_t bytes) const {
    write(fmt::format("class/kfd/kfd/proc/{}/vram_{}", pid, 50000 + minor), fmt::format("{}\n", bytes));
  }

  /// Takes the card from the amdgpu driver, and gives it to another.
  void rebind(const std::string& address, const std::string& other) const {
    remove(path(address, "driver"));
    create_symlink(sys_ / "bus/pci/drivers" / other, path(address, "driver"));
    remove(sys_ / "bus/pci/drivers/amdgpu" / address);
  }

  void remove_card(const std::string& address) const {
    remove(sys_ / "bus/pci/drivers/amdgpu" / address);
    remove_all(path(address));
  }

  /// Puts an NVIDIA card on the bus.
  void add_nvidia_card(const std::string& address) const {
    set(address, "vendor", "0x10de\n");
    set(address, "class", "0x030200\n");
  }

  /// A reader sees the old content or the new, as in sysfs.
  void set(const std::string& address, const std::string& file, std::string_view content) const {
    must(os::write_file(path(address, file), content));
  }

  [[nodiscard]] std::filesystem::path path(const std::string& address, const std::string& file = "") const {
    return sys_ / "bus/pci/devices" / address / file;
  }

 private:
  void write(const std::string& file, std::string_view content) const { must(os::write_file(sys_ / file, content)); }

  void add_kfd_node(const std::string& address, unsigned minor, unsigned partition) const {
    const std::string node = fmt::format("class/kfd/kfd/topology/nodes/{}/", minor + 1);
    const unsigned bus = PciAddress::parse(address).value_or(PciAddress{}).bus;
    create_directories(sys_ / "class/kfd/kfd/proc");
    write(node + "gpu_id", fmt::format("{}\n", 50000 + minor));
    write(node + "mem_banks/0/properties", "heap_type 1\nsize_in_bytes 103079215104\n");
    write(node + "properties", fmt::format("simd_count 152\nlocation_id {}\ndomain 0\ndrm_render_minor {}\n",
                                           (bus << 8U) + partition, 128 + minor));
  }

  std::filesystem::path sys_;
};

}  // namespace dray::test
