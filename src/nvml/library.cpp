#include "nvml/library.h"

#include <dlfcn.h>

namespace dray::nvml {

Library::Library(void* handle) : handle_(handle) {
#define DRAY_RESOLVE(member, symbol, ...) \
  (member).address = reinterpret_cast<Status (*)(__VA_ARGS__)>(dlsym(handle, #symbol));
  DRAY_NVML_FUNCTIONS(DRAY_RESOLVE)
#undef DRAY_RESOLVE
}

Library::~Library() {
  if (is_initialised_) shutdown();
  dlclose(handle_);
}

Result<std::unique_ptr<Library>> Library::load(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!handle) return fail(Fault::NotFound, "{}", dlerror());  // NOLINT(concurrency-mt-unsafe): glibc's is per thread
  std::unique_ptr<Library> library(new Library(handle));
  if (const Status status = library->init(); status != Status::Success) return failure("nvmlInit", status);
  library->is_initialised_ = true;
  return library;
}

std::unexpected<Error> failure(std::string_view call, Status status) {
  switch (status) {
    case Status::DriverNotLoaded:
      return fail(Fault::Unavailable, "{}: the NVIDIA driver is not loaded, or /dev/nvidiactl is out of reach", call);
    case Status::NoPermission:
      return fail(Fault::Forbidden, "{}: no permission to open /dev/nvidia*", call);
    case Status::VersionMismatch:
      return fail(Fault::Conflict, "{}: the library's version differs from that of the loaded driver", call);
    case Status::FunctionNotFound:
      return fail(Fault::NotServed, "{}: the library has no such function", call);
    case Status::Unknown:
      return fail(Fault::Rejected, "{}: NVML error 999, for which it gives no reason", call);
    case Status::GpuIsLost:
    case Status::InsufficientPower:
    case Status::IrqIssue:
    case Status::ResetRequired:
      return fail(Fault::Gone, "{}: the GPU does not answer (NVML error {})", call, std::to_underlying(status));
    default:
      return fail(Fault::Unavailable, "{}: NVML error {}", call, std::to_underlying(status));
  }
}

}  // namespace dray::nvml
