#include "cel/library/library.h"

#include "base/lookup.h"

namespace dray::cel {

const Library& Library::standard() {
  static const Library library = [] {
    Library all;
    for (const auto add :
         {add_operators, add_conversions, add_times, add_strings, add_formatting, add_regexes, add_lists, add_optionals,
          add_quantities, add_semvers, add_addresses, add_urls, add_named_formats}) {
      add(all);
    }
    return all;
  }();
  return library;
}

std::span<const Overload> Library::find(std::string_view name, bool is_method) const {
  const auto* overloads = find_in(is_method ? methods_ : functions_, name);
  return overloads ? *overloads : std::span<const Overload>{};
}

}  // namespace dray::cel
