#include "amdgpu/ras.h"

#include "base/text.h"

namespace dray::amdgpu {

std::optional<gpu::EccCounts> parse_error_counts(std::string_view text) {
  const auto count = [&](std::string_view key) {
    const std::int64_t value = value_of(key, text).value_or(-1);
    return value < 0 ? std::nullopt : std::optional(static_cast<double>(value));
  };
  const std::optional<double> corrected = count("ce:");
  const std::optional<double> uncorrected = count("ue:");
  if (!corrected || !uncorrected) return std::nullopt;
  return gpu::EccCounts{.corrected = *corrected, .uncorrected = *uncorrected, .deferred = count("de:")};
}

BadPages parse_bad_pages(std::string_view text) {
  BadPages pages;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("0x")) continue;
    if (line.ends_with(" : R")) ++pages.retired;
    if (line.ends_with(" : P")) ++pages.pending;
    if (line.ends_with(" : F")) ++pages.doubtful;
  }
  return pages;
}

void add_error_counts(const Path& ras, gpu::Card& card) {
  constexpr std::string_view suffix = "_err_count";
  std::map<std::string, gpu::EccCounts> blocks;
  for (const std::string& name : names_in(ras).value_or(std::vector<std::string>{})) {
    if (!name.ends_with(suffix)) continue;
    const Result<std::string> text = read_attribute(ras / name);
    if (!text) continue;
    const std::optional<gpu::EccCounts> counts = parse_error_counts(*text);
    // A total that lacked this block for a while would later seem to rise.
    if (!counts) return;
    blocks.emplace(name.substr(0, name.size() - suffix.size()), *counts);
  }
  for (const auto& [block, counts] : blocks) {
    card.readings[gpu::Field::CorrectedEcc] += counts.corrected;
    card.readings[gpu::Field::UncorrectedEcc] += counts.uncorrected;
  }
  card.amd.ecc = std::move(blocks);
}

void add_bad_pages(const Path& ras, gpu::Card& card) {
  const Result<std::string> text = read_attribute(ras / "gpu_vram_bad_pages");
  if (!text) return;
  const BadPages pages = parse_bad_pages(*text);
  card.readings[gpu::Field::RetiredForUncorrected] = pages.retired + pages.doubtful;
  card.readings[gpu::Field::RetirementPending] = pages.pending;
  card.amd.doubtful_pages = pages.doubtful;
}

}  // namespace dray::amdgpu
