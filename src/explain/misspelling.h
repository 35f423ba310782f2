#pragma once

#include <span>
#include <string>

#include "base/spelling.h"
#include "explain/supply.h"

namespace dray::explain {

/// For selectors that none of these devices pass: a near spelling of a name, domain or value with which some would,
/// or else the values that the devices have for what the selectors mention.
[[nodiscard]] std::string advice_on(std::span<const api::CelSelector> selectors, std::span<const Offer* const> offers);

/// The names of the devices' attributes, with their domains.
[[nodiscard]] Vocabulary attribute_names(std::span<const Offer* const> offers);

}  // namespace dray::explain
