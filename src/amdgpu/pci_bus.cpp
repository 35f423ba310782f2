#include "amdgpu/pci_bus.h"

#include <algorithm>

namespace dray::amdgpu {

Result<std::vector<PciAddress>> list_cards(const Path& sys) {
  const std::vector<std::string> names =
      DRAY_TRY(within("the driver is not loaded", names_in(sys / "bus/pci/drivers/amdgpu")));
  std::vector<PciAddress> cards;
  for (const std::string& name : names) {
    if (const auto address = PciAddress::parse(name)) cards.push_back(*address);
  }
  return cards;
}

bool has_gpu_of(gpu::Vendor vendor, const Path& sys) {
  const Path devices = sys / "bus/pci/devices";
  return std::ranges::any_of(names_in(devices).value_or(std::vector<std::string>{}), [&](const std::string& name) {
    if (read_text(devices / name / "vendor") != (vendor == gpu::Vendor::Amd ? "0x1002" : "0x10de")) return false;
    // Class 3 is the display controllers. An MI300 is in class 0x12, the processing accelerators.
    const std::string pci_class = read_text(devices / name / "class");
    return pci_class.starts_with("0x03") || pci_class.starts_with("0x12");
  });
}

}  // namespace dray::amdgpu
