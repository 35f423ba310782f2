#include "api/files/list_splitter.h"

namespace dray::api {

SplitList split_list(std::string_view text) {
  constexpr std::size_t run_size = std::size_t{1} << 20U;
  constexpr std::string_view opening = "\"items\": [\n";
  constexpr auto none = std::string_view::npos;
  if (!text.starts_with("{\n")) return {};
  const std::string indent(text.substr(2, text.find_first_not_of(' ', 2) - 2));
  const std::size_t key = text.substr(0, run_size).find("\n" + indent + std::string(opening));
  if (indent.empty() || key == none) return {};

  SplitList pieces;
  const std::string item_separator = "},\n" + indent + indent + "{\n";
  const std::size_t first = key + 1 + indent.size() + opening.size();
  std::size_t start = first;
  const auto find_end_of_run = [&] {
    return text.substr(0, start + (8 * run_size)).find(item_separator, start + run_size);
  };
  for (std::size_t end = find_end_of_run(); end != none; end = find_end_of_run()) {
    pieces.runs.push_back(text.substr(start, end + 1 - start));
    start = end + 2;
  }
  if (pieces.runs.empty() || text.size() - start > 8 * run_size) return {};
  pieces.remainder = std::string(text.substr(0, first)).append(text.substr(start));
  return pieces;
}

}  // namespace dray::api
