#include "api/slice_patch.h"

#include "api/labels.h"
#include "base/text.h"

namespace dray::api {

Result<> check_entry_name(std::string_view name) {
  const auto parts = split(name, '/');
  const std::string identifier = to_lower(parts.back());
  const bool valid_identifier =
      !identifier.empty() && identifier.size() <= 32 && !is_digit(identifier.front()) &&
      identifier.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  if (parts.size() == 2 && valid_identifier && parts.front().size() <= 63 &&
      check_key(std::string(parts.front()) + "/x"))
    return {};
  return fail(Fault::BadInput,
              "invalid name \"{}\": use a lower-case domain, a slash, and up to 32 letters, digits or '_' that do not "
              "start with a digit, such as example.com/tier",
              name);
}

}  // namespace dray::api
