#include "amdgpu/backend.h"

#include "amdgpu/card_reader.h"
#include "amdgpu/pci_bus.h"

namespace dray::amdgpu {
namespace {

class SysfsBackend final : public gpu::Backend {
 public:
  explicit SysfsBackend(Path sys) : sys_(std::move(sys)) {}

  Result<unsigned> card_count() override {
    addresses_ = DRAY_TRY(list_cards(sys_));
    nodes_ = read_kfd_nodes(sys_);
    return static_cast<unsigned>(addresses_.size());
  }

  Result<gpu::Card> read(unsigned index, Time now) override {
    gpu::Card card = read_card(sys_, addresses_.at(index), nodes_);
    card.index = index;
    card.sampled = now;
    return card;
  }

  Result<std::optional<gpu::CardEvent>> wait_for_event(Duration /*timeout*/) override {
    return fail(Fault::NotServed, "the driver reports its errors only in the kernel log");
  }

 private:
  Path sys_;
  /// Both are as the latest `card_count` found them.
  std::vector<PciAddress> addresses_;
  std::vector<KfdNode> nodes_;
};

}  // namespace

gpu::BackendFactory backend_factory(std::filesystem::path sys) {
  return {.name = "amdgpu",
          .open = [root = std::move(sys)] { return std::make_unique<SysfsBackend>(root); },
          .vendor = gpu::Vendor::Amd,
          .holds_driver = false,
          .has_events = false};
}

}  // namespace dray::amdgpu
