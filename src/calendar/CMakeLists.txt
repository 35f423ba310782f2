# Abseil's CMake package offers only its shared libraries.
foreach(library time time_zone strings strings_internal int128 raw_logging_internal throw_delegate base spinlock_wait)
  find_library(absl_${library}_archive libabsl_${library}.a REQUIRED)
  list(APPEND absl_archives ${absl_${library}_archive})
endforeach()

dray_module(calendar
  PUBLIC dray_base
  PRIVATE ${absl_archives})
