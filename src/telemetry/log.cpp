#include "telemetry/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/text.h"

namespace dray::log {

void write(Level level, std::string_view message) {
  static spdlog::logger logger = [] {
    spdlog::logger made("dray", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %-7l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  logger.log(level == Level::Info ? spdlog::level::info : spdlog::level::warn, printable(message));
}

}  // namespace dray::log
