#pragma once

// The files of src/cli/assets, built in.

#include <string_view>

namespace dray::cli::assets {

extern const std::string_view map_html;
extern const std::string_view completion_bash;
extern const std::string_view completion_zsh;
extern const std::string_view completion_fish;

}  // namespace dray::cli::assets
