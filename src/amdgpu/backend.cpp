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
    keep_serial_steady(card);
    return card;
  }

  Result<std::optional<gpu::CardEvent>> wait_for_event(Duration /*timeout*/) override {
    return fail(Fault::NotServed, "the driver reports its errors only in the kernel log");
  }

 private:
  /// A card's labels and history go by its serial, which must not change because one read gave nothing.
  void keep_serial_steady(gpu::Card& card) {
    gpu::AmdIdentity& known = identities_[card.uuid];
    known = completed(card.amd.identity, known);
    if (!known.serial().empty()) card.texts[gpu::TextField::Serial] = known.serial();
  }

  Path sys_;
  /// By PCI address.
  std::map<std::string, gpu::AmdIdentity> identities_;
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
