# Makes the library dray_NAME from every .cpp file under the current folder but main.cpp.
#
# The files of one folder are compiled together, since a file by itself spends most of its time on headers and
# templates that its neighbours need too. So a name in an unnamed namespace must be unique within its folder.
function(dray_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources main.cpp)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${name}_${folder}" group)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
  add_library(dray_${name} STATIC ${sources})
  set_target_properties(dray_${name} PROPERTIES UNITY_BUILD ${DRAY_UNITY} UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  # g++ takes each of those files for a header, in which a member must not have a file-local type.
  target_compile_options(dray_${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # The linker can then leave out the functions that a program never calls, which the agent would have in memory.
  target_compile_options(dray_${name} PRIVATE -ffunction-sections -fdata-sections)
  target_link_options(dray_${name} INTERFACE LINKER:--gc-sections)
  target_include_directories(dray_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(dray_${name} PUBLIC ${module_PUBLIC} PRIVATE ${module_PRIVATE})
endfunction()
