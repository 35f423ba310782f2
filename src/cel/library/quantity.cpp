#include "base/quantity.h"

#include <cmath>
#include <limits>

#include <boost/multiprecision/cpp_int.hpp>

#include "cel/kubernetes.h"
#include "cel/library/library.h"

namespace dray::cel {
namespace {

using Int = std::int64_t;
using BigInt = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

constexpr Int nano = -9;
constexpr std::size_t most_digits = 1000;

BigInt power_of_ten(Int exponent) {
  if (exponent == -nano) return 1'000'000'000;  // Needed for nearly every quantity.
  return boost::multiprecision::pow(BigInt(10), static_cast<unsigned>(exponent));
}

bool fits_an_int(const BigInt& number) {
  return number >= std::numeric_limits<Int>::min() && number <= std::numeric_limits<Int>::max();
}

/// A quantity in CEL. Unlike dray's own Quantity it has arbitrary precision, as in Kubernetes.
struct BigQuantity {
  static constexpr std::string_view type_name = "kubernetes.Quantity";

  [[nodiscard]] std::size_t weight() const { return nanos.backend().size() * sizeof(Int); }
  /// In Kubernetes, == is never true if its right side is the result of add() or sub().
  bool operator==(const BigQuantity& other) const { return nanos == other.nanos && !other.computed; }

  BigInt nanos;
  /// Kubernetes keeps a short quantity as an int64 times a power of ten, and calls it an integer only if that power is
  /// not negative: "1k" is one, but "1.0" is not. Nothing for a quantity that it keeps in another way.
  std::optional<Int> scale;
  bool computed = false;
};

Result<BigQuantity> parse_big_quantity(std::string_view text) {
  const QuantityParts parts = DRAY_TRY(split_quantity(text));
  const std::string whole(parts.whole.substr(std::min(parts.whole.find_first_not_of('0'), parts.whole.size())));
  const Int scale = parts.exponent - std::ssize(parts.fraction);
  const auto digits = static_cast<Int>(std::max<std::size_t>(whole.size(), 1) + parts.fraction.size());
  if (std::cmp_greater(digits + std::max<Int>(scale, 0), most_digits))
    return refuse("the quantity has more than {} digits", most_digits);

  BigQuantity amount;
  for (const char digit : whole + std::string(parts.fraction)) amount.nanos = (amount.nanos * 10) + (digit - '0');
  amount.nanos <<= 10 * parts.binary_steps;
  if (scale >= nano) {
    amount.nanos *= power_of_ten(scale - nano);
  } else {
    const BigInt divisor = power_of_ten(std::min<Int>(nano - scale, 2 * most_digits));
    amount.nanos = (amount.nanos + divisor - 1) / divisor;
  }
  if (parts.binary_steps > 0)
    amount.nanos = std::min(amount.nanos, std::numeric_limits<Int>::max() * power_of_ten(-nano));
  if (parts.negative) amount.nanos = -amount.nanos;

  const bool is_short = parts.binary_steps == 0
                            ? digits <= 18
                            : parts.fraction.empty() && digits + (3 * static_cast<Int>(parts.binary_steps)) <= 14;
  if (is_short && scale >= nano) amount.scale = scale;
  return amount;
}

BigQuantity add(const BigQuantity& a, const BigQuantity& b) {
  BigQuantity sum{.nanos = a.nanos + b.nanos, .computed = true};
  if (!a.scale || !b.scale) return sum;
  Int scale = std::min(*a.scale, *b.scale);
  if (a.nanos == 0) scale = *b.scale;
  if (b.nanos == 0) scale = *a.scale;
  if (fits_an_int(sum.nanos / power_of_ten(scale - nano))) sum.scale = scale;
  return sum;
}

BigQuantity negated(const BigQuantity& amount) { return {-amount.nanos, amount.scale}; }
BigQuantity whole_amount(Int number) { return {number * power_of_ten(-nano), 0}; }

Result<Int> as_integer(const BigQuantity& amount) {
  const BigInt whole = amount.nanos / power_of_ten(-nano);
  if (amount.scale.value_or(-1) < 0 || !fits_an_int(whole))
    return refuse(
        "Kubernetes does not take the quantity for an integer: it is too long, or is written like 1.0 or 1000m");
  return whole.convert_to<Int>();
}

double as_float(const BigQuantity& amount) {
  const Int scale = amount.scale.value_or(amount.nanos % power_of_ten(-nano) == 0 ? 0 : nano);
  return BigInt(amount.nanos / power_of_ten(scale - nano)).convert_to<double>() *
         std::pow(10.0, static_cast<double>(scale));
}

}  // namespace

Type quantity_type() { return type_of<BigQuantity>(); }

Value quantity(std::string_view text) { return to_value(parse_big_quantity(text)); }

void add_quantities(Library& library) {
  library.function("quantity", parse_big_quantity);
  library.function("isQuantity", [](std::string_view text) { return split_quantity(text).has_value(); });
  library.function("sign", [](const BigQuantity& a) -> Int { return a.nanos.sign(); });
  library.method("isGreaterThan", [](const BigQuantity& a, const BigQuantity& b) { return a.nanos > b.nanos; });
  library.method("isLessThan", [](const BigQuantity& a, const BigQuantity& b) { return a.nanos < b.nanos; });
  library.method("compareTo",
                 [](const BigQuantity& a, const BigQuantity& b) -> Int { return BigInt(a.nanos - b.nanos).sign(); });
  library.method("add", add);
  library.method("add", [](const BigQuantity& a, Int b) { return add(a, whole_amount(b)); });
  library.method("sub", [](const BigQuantity& a, const BigQuantity& b) { return add(a, negated(b)); });
  library.method("sub", [](const BigQuantity& a, Int b) { return add(a, negated(whole_amount(b))); });
  library.method("asInteger", as_integer);
  library.method("isInteger", [](const BigQuantity& a) { return as_integer(a).has_value(); });
  library.method("asApproximateFloat", as_float);
}

}  // namespace dray::cel
