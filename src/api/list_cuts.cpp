#include "api/list_cuts.h"

namespace dray::api {

ListCuts cut_list(std::string_view text) {
  constexpr std::size_t run_size = std::size_t{1} << 20U;
  constexpr std::string_view opening = "\"items\": [\n";
  constexpr auto none = std::string_view::npos;
  if (!text.starts_with("{\n")) return {};
  const std::string indent(text.substr(2, text.find_first_not_of(' ', 2) - 2));
  const std::size_t key = text.substr(0, run_size).find("\n" + indent + std::string(opening));
  if (indent.empty() || key == none) return {};

  ListCuts cuts;
  const std::string seam = "},\n" + indent + indent + "{\n";
  const std::size_t first = key + 1 + indent.size() + opening.size();
  std::size_t start = first;
  for (std::size_t end = 0; (end = text.substr(0, start + (8 * run_size)).find(seam, start + run_size)) != none;
       start = end + 2) {
    cuts.runs.push_back(text.substr(start, end + 1 - start));
  }
  if (cuts.runs.empty() || text.size() - start > 8 * run_size) return {};
  cuts.remainder = std::string(text.substr(0, first)).append(text.substr(start));
  return cuts;
}

}  // namespace dray::api
