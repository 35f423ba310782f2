#pragma once

// The log of the long-running programs, on standard error. Safe from any thread; each message stays on one line.

#include <cstdint>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace dray::log {

enum class Level : std::uint8_t { Info, Warning };

void write(Level level, std::string_view message);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Warning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace dray::log
