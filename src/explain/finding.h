#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dray::explain {

enum class Severity : std::uint8_t {
  /// Something is broken now.
  Fault,
  /// It may be meant, or has done no harm yet.
  Warning,
  /// Nothing needs doing.
  Note,
};

/// A kind of finding. Its name is a public interface.
struct Code {
  std::string_view name;
  Severity severity;
};

struct Finding {
  Code code;
  /// "pool gpu.nvidia.com/n1", "DeviceTaint/inc-4412"
  std::string subject;
  /// Empty unless it concerns one node.
  std::string node;
  std::string evidence;
  std::string remedy;
};

}  // namespace dray::explain
