#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "nvml/abi.h"

namespace dray::nvml {

template <class Signature>
struct Function;

/// A function that the library may lack.
template <class... Parameters>
struct Function<Status(Parameters...)> {
  Status (*address)(Parameters...) = nullptr;

  Status operator()(Parameters... arguments) const {
    return address ? address(arguments...) : Status::FunctionNotFound;
  }
};

/// libnvidia-ml, loaded and initialised. Destroying it releases the driver.
class Library {
 public:
  /// Fails with NotFound if there is no such library, and with Conflict if its version differs from the driver's.
  [[nodiscard]] static Result<std::unique_ptr<Library>> load(const std::string& name);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

#define DRAY_DECLARE(member, symbol, ...) Function<Status(__VA_ARGS__)> member;
  DRAY_NVML_FUNCTIONS(DRAY_DECLARE)
#undef DRAY_DECLARE

 private:
  explicit Library(void* handle);

  void* handle_;
  bool is_initialised_ = false;
};

/// The error for an NVML call that returned this status.
[[nodiscard]] std::unexpected<Error> failure(std::string_view call, Status status);

}  // namespace dray::nvml
