#include "api/meta.h"

#include "base/lookup.h"
#include "base/text.h"

namespace dray::api {

const Owner* Meta::controller() const { return find_by(owners, true, &Owner::controller); }

std::string_view Meta::annotation(std::string_view key) const {
  const SharedString* value = find_in(annotations, key);
  return value ? value->view() : std::string_view{};
}

std::string_view Meta::label(std::string_view key) const {
  const SharedString* value = find_in(labels, key);
  return value ? value->view() : std::string_view{};
}

Meta managed_meta(std::string_view readable_name, std::string_view identity) {
  std::string name;
  for (const char c : to_lower(readable_name.substr(0, 48))) {
    if (is_digit(c) || (c >= 'a' && c <= 'z')) {
      name += c;
    } else if (!name.empty() && !name.ends_with('-')) {
      name += '-';
    }
  }
  if (!name.empty() && !name.ends_with('-')) name += '-';
  return {.name = name + digest(identity), .labels = {{std::string(keys::managed_by), "dray"}}};
}

}  // namespace dray::api
