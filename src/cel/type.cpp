#include "cel/type.h"

#include <array>
#include <utility>

#include "base/text.h"

namespace dray::cel {

std::string_view name_of(Kind kind) {
  constexpr auto names =
      std::to_array<std::string_view>({"null_type", "bool", "int", "uint", "double", "string", "bytes",
                                       "google.protobuf.Timestamp", "google.protobuf.Duration", "type", "list", "map",
                                       "optional_type", "opaque", "error", "dyn", "any", "object", "dyn"});
  return names.at(std::to_underlying(kind));
}

std::string Type::text() const {
  if (kind == Kind::Opaque || kind == Kind::Object) return name;
  return std::string(name_of(kind)) + (parts.empty() ? "" : "(" + join(parts, ", ", &Type::text) + ")");
}

}  // namespace dray::cel
