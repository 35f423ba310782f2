#include "api/dra.h"

#include <fmt/format.h>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::api {

std::string text_of(const Attribute& attribute) {
  const Match scalar{[](const Version& version) { return version.text.str(); },
                     [](const auto& plain) { return fmt::format("{}", plain); }};
  const auto item = [&](const Scalar& each) { return std::visit(scalar, each); };
  return std::visit(Match{[&](const ScalarList& list) { return "[" + join(*list.items, ", ", item) + "]"; },
                          [](const UnknownFields& other) { return other.json.str(); },
                          [&](const auto& plain) { return scalar(plain); }},
                    attribute);
}

}  // namespace dray::api
