#pragma once

#include "support/process.h"

namespace dray::test {

inline constexpr const char* dump = DRAY_SOURCE_DIR "/tests/data/small-dump.yaml";
inline constexpr const char* examples = DRAY_SOURCE_DIR "/examples";

inline Outcome dray(std::vector<std::string> arguments, std::string_view input = "") {
  arguments.insert(arguments.begin(), DRAY_PROGRAM);
  return Process(std::move(arguments), {}, input).wait();
}

/// Runs a shell script with dray on its PATH.
inline Outcome shell(const std::string& script) {
  return Process({"/bin/bash", "-c", "PATH=$(dirname '" DRAY_PROGRAM "'):$PATH; " + script}).wait();
}

}  // namespace dray::test
