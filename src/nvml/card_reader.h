#pragma once

// The NVML queries that need no earlier sample to compare with.

#include <algorithm>

#include "gpu/card.h"
#include "nvml/library.h"
#include "nvml/sampling.h"

namespace dray::nvml {

/// Asks about one card and its MIG devices, and remembers what the failures say about it.
class CardReader {
 public:
  CardReader(const Library& library, const Sampling& sampling) : library_(library), sampling_(sampling) {}

  [[nodiscard]] bool is_lost() const { return is_lost_; }
  [[nodiscard]] Status latest() const { return latest_; }

  /// The text that an NVML function writes into a buffer; empty if the call fails.
  template <class Get, class... Subject>
  [[nodiscard]] std::string text(const Get& get, Subject... subject) {
    TextBuffer buffer{};
    return check(get(subject..., buffer.data(), static_cast<unsigned>(buffer.size()))) ? text_in(buffer) : "";
  }

  void identify(Device device, gpu::Card& card);
  /// Adds the card's modes, its links, and its signs of wear.
  void add_condition(Device device, gpu::Card& card);
  [[nodiscard]] gpu::Readings sensors(Device device);
  [[nodiscard]] std::vector<gpu::Instance> instances(Device device);
  [[nodiscard]] std::optional<std::vector<gpu::Process>> processes(Device device);

 private:
  /// Notes what a call's status says about the card, and returns whether the call succeeded.
  bool check(Status status);

  template <std::size_t Size>
  [[nodiscard]] static std::string text_in(const std::array<char, Size>& buffer) {
    return {buffer.begin(), std::ranges::find(buffer, '\0')};
  }

  [[nodiscard]] std::optional<std::uint32_t> nvlinks_up(Device device);
  [[nodiscard]] gpu::FabricState read_fabric(Device device, gpu::Readings& readings);
  void add_memory(Device device, gpu::Readings& readings);
  void add_bar1(Device device, gpu::Readings& readings);
  void add_license(Device device, gpu::Readings& readings);
  [[nodiscard]] gpu::Instance instance(Device card, Device mig_device, unsigned id);

  const Library& library_;
  const Sampling& sampling_;
  Status latest_ = Status::Success;
  bool is_lost_ = false;
  bool needs_reset_ = false;
};

/// Runs a query that fills a buffer of unknown size. `ask` takes the count and the buffer.
template <class T, class Ask>
[[nodiscard]] Status ask_for_list(std::vector<T>& items, Ask ask) {
  constexpr unsigned spare = 32;
  unsigned count = 0;
  Status status = Status::InsufficientSize;
  for (int attempt = 0; attempt < 3 && status == Status::InsufficientSize; ++attempt) {
    count += spare;
    items.assign(count, T{});
    status = ask(&count, items.data());
  }
  items.resize(status == Status::Success ? std::min<std::size_t>(count, items.size()) : 0);
  return status;
}

}  // namespace dray::nvml
