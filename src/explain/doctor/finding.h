#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dray::explain {

enum class Severity : std::uint8_t {
  /// Something is broken now.
  Fault,
  /// Something may be intended, or has done no harm yet.
  Warning,
  /// Nothing needs doing.
  Note,
};

/// A kind of finding. Scripts read its name, which must not change.
struct Code {
  std::string_view name;
  Severity severity;
};

struct Finding {
  Code code;
  /// "pool gpu.nvidia.com/n1", "DeviceTaint/inc-4412"
  std::string subject;
  /// Empty unless the finding concerns one node.
  std::string node;
  std::string evidence;
  std::string remedy;
};

}  // namespace dray::explain
