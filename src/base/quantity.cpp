#include "base/quantity.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <ranges>
#include <span>

#include "base/text.h"

namespace dray {
namespace {

/// Kubernetes caps a quantity that has a binary suffix at this value.
constexpr Quantity::Nanos largest_binary = std::numeric_limits<std::int64_t>::max() * Quantity::nanos_per_unit;

using Nanos = Quantity::Nanos;

constexpr Nanos nanos_per_unit = Quantity::nanos_per_unit;
constexpr Nanos largest = nanos_per_unit * nanos_per_unit * nanos_per_unit * nanos_per_unit;

/// A factor of 10^decimal * 1024^binary.
struct Scale {
  std::int64_t decimal = 0;
  std::size_t binary = 0;
};

std::optional<Scale> parse_suffix(std::string_view suffix) {
  if (suffix.empty()) return Scale{};
  if (suffix.size() == 1) {
    const auto step = std::string_view("num_kMGTPE").find(suffix);
    if (step == std::string_view::npos || suffix == "_") return std::nullopt;
    return Scale{.decimal = (3 * static_cast<std::int64_t>(step)) - 9};
  }
  if (suffix.size() == 2 && suffix.back() == 'i') {
    const auto step = std::string_view("KMGTPE").find(suffix.front());
    if (step == std::string_view::npos) return std::nullopt;
    return Scale{.binary = step + 1};
  }
  if (suffix.front() != 'e' && suffix.front() != 'E') return std::nullopt;
  const bool explicit_plus = suffix.size() > 2 && suffix[1] == '+' && is_digit(suffix[2]);
  const auto exponent = parse_integer(suffix.substr(explicit_plus ? 2 : 1));
  if (!exponent) return std::nullopt;
  return Scale{.decimal = std::clamp<std::int64_t>(*exponent, -10'000, 10'000)};
}

void multiply_by_1024(std::string& digits) {
  int carry = 0;
  for (char& digit : std::views::reverse(digits)) {
    carry += (digit - '0') * 1024;
    digit = static_cast<char>('0' + (carry % 10));
    carry /= 10;
  }
  digits.insert(0, std::to_string(carry));
}

/// The number `digits` times 10^shift, rounded up.
Nanos times_power_of_ten(std::string_view digits, std::int64_t shift) {
  const auto kept = static_cast<std::size_t>(std::max<std::int64_t>(std::ssize(digits) + shift, 0));
  Nanos value = 0;
  for (std::size_t at = 0; at < kept && value < largest; ++at) {
    value = (value * 10) + (at < digits.size() ? digits[at] - '0' : 0);
  }
  if (digits.find_first_not_of('0', kept) != std::string_view::npos) ++value;
  return std::min(value, largest);
}

Nanos magnitude_of(const QuantityParts& parts) {
  // A short whole number, such as 80Gi, cannot overflow and needs no arithmetic on digits.
  if (parts.fraction.empty() && parts.exponent == 0 && parts.whole.size() <= 9)
    return times_power_of_ten(parts.whole, 9) * (std::int64_t{1} << (10 * parts.binary_steps));
  std::string digits = std::string(parts.whole).append(parts.fraction);
  for (std::size_t step = 0; step < parts.binary_steps; ++step) multiply_by_1024(digits);
  return times_power_of_ten(digits, parts.exponent + 9 - std::ssize(parts.fraction));
}

}  // namespace

Result<QuantityParts> split_quantity(std::string_view text) {
  const std::string_view rest = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789."));
  const auto scale = parse_suffix(rest.substr(number.size()));
  const std::string_view whole = number.substr(0, number.find('.'));
  const std::string_view fraction = number.substr(std::min(whole.size() + 1, number.size()));
  if (!scale || number.empty() || number == "." || fraction.contains('.')) {
    return fail(Fault::BadInput, "\"{}\" is not a quantity such as 80Gi or 1500m", truncate(text, 100));
  }
  return QuantityParts{.negative = text.starts_with('-'),
                       .whole = whole,
                       .fraction = fraction,
                       .exponent = scale->decimal,
                       .binary_steps = scale->binary};
}

Quantity Quantity::of(Nanos nanos) {
  constexpr std::array<std::string_view, 10> decimal{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
  constexpr std::array<std::string_view, 7> binary{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
  const auto format_with = [](Nanos number, Nanos base, std::span<const std::string_view> suffixes) {
    std::size_t step = 0;
    for (; number % base == 0 && step + 1 < suffixes.size(); ++step) number /= base;
    return fmt::format("{}{}", number, suffixes[step]);
  };
  Quantity quantity;
  if (nanos == 0) return quantity;
  quantity.nanos_ = nanos;
  quantity.text_ = format_with(nanos, 1000, decimal);
  if (nanos % (1024 * nanos_per_unit) == 0 && std::max(nanos, -nanos) <= largest_binary) {
    quantity.text_ = std::min(format_with(nanos / nanos_per_unit, 1024, binary), quantity.text_,
                              [](const std::string& a, const std::string& b) { return a.size() < b.size(); });
  }
  return quantity;
}

Result<Quantity> Quantity::parse(std::string_view text) {
  const QuantityParts parts = DRAY_TRY(split_quantity(text));
  Nanos magnitude = magnitude_of(parts);
  if (parts.binary_steps > 0) magnitude = std::min(magnitude, largest_binary);

  Quantity quantity;
  quantity.text_ = text;
  quantity.nanos_ = parts.negative ? -magnitude : magnitude;
  return quantity;
}

}  // namespace dray
