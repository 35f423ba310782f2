#include "os/environment.h"

#include <array>

#include <unistd.h>

#include "base/lookup.h"

namespace dray::os {

Environment Environment::of_process() {
  Environment environment;
  for (char* const* entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos)
      environment.set(std::string(text.substr(0, equals)), std::string(text.substr(equals + 1)));
  }
  return environment;
}

std::string Environment::operator[](std::string_view name) const {
  const std::string* value = find_in(variables_, name);
  return value ? *value : "";
}

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

}  // namespace dray::os
