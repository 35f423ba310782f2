# The target dray-portable makes portable/dray, the tarball's program. It is one more link of dray's objects, with every
# library linked in. It is not part of "all", since it needs Debian's source packages.

set(portable_folder ${PROJECT_BINARY_DIR}/portable)
set(own_archives ${portable_folder}/libcurl.a ${portable_folder}/libsimdjson.a)
if(CMAKE_CROSSCOMPILING)
  set(toolchain_options -DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE} -DCMAKE_SYSROOT=${CMAKE_SYSROOT})
endif()
add_custom_target(static-libraries
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/static-libraries ${portable_folder} ${CMAKE_SYSTEM_PROCESSOR} ${toolchain_options}
  BYPRODUCTS ${own_archives} USES_TERMINAL VERBATIM)

# Appends to `archives` the file of a static library, and those of all the static libraries that it links. To link the
# target itself would bring in the shared libraries too.
function(collect_archives library)
  if(library MATCHES "\\.a$")
    list(APPEND archives ${library})
  elseif(TARGET ${library} AND NOT $<TARGET_FILE:${library}> IN_LIST archives)
    get_property(type TARGET ${library} PROPERTY TYPE)
    get_property(location TARGET ${library} PROPERTY IMPORTED_LOCATION_RELEASE)
    if(type STREQUAL "STATIC_LIBRARY" OR location MATCHES "\\.a$")
      list(APPEND archives $<TARGET_FILE:${library}>)
      get_property(links TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(TRANSFORM links REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1")
      foreach(link ${links})
        collect_archives(${link})
      endforeach()
    endif()
  endif()
  set(archives ${archives} PARENT_SCOPE)
endfunction()
collect_archives(dray_cli)

add_executable(dray-portable EXCLUDE_FROM_ALL $<TARGET_OBJECTS:dray> ${PROJECT_SOURCE_DIR}/src/portable/ignore_host_plugins.cpp)
add_dependencies(dray-portable dray static-libraries)
set_target_properties(dray-portable PROPERTIES OUTPUT_NAME dray RUNTIME_OUTPUT_DIRECTORY ${portable_folder})
target_link_libraries(dray-portable PRIVATE -Wl,--start-group ${archives} ${own_archives} nghttp2 ssl crypto z -Wl,--end-group)
# packaging/licenses reads from dray.inputs which libraries were linked in.
target_link_options(dray-portable PRIVATE -static-pie LINKER:--gc-sections LINKER:--dependency-file=${portable_folder}/dray.inputs)

set(DRAY_PORTABLE_LIBC "" CACHE PATH "A folder with a libc.a to link into the portable dray in place of Debian's")
target_link_directories(dray-portable PRIVATE ${DRAY_PORTABLE_LIBC})
set_target_properties(dray-portable PROPERTIES SKIP_BUILD_RPATH ON) # A static program that has one crashes as it starts.
