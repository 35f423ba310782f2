dray_module(cli
  SOURCES await.cpp check.cpp cleanup.cpp cluster.cpp patch.cpp progress.cpp tidy.cpp
          console.cpp describe.cpp documents.cpp dump.cpp files.cpp flag_values.cpp get.cpp
          help.cpp mark.cpp options.cpp preview.cpp selection.cpp unmark.cpp who.cpp
  PUBLIC dray_controller
  PRIVATE CLI11::CLI11)

add_executable(dray main.cpp)
target_link_libraries(dray PRIVATE dray_cli)
set_property(SOURCE main.cpp options.cpp PROPERTY COMPILE_DEFINITIONS DRAY_VERSION="${PROJECT_VERSION}")

# kubectl runs any kubectl-NAME on PATH as "kubectl NAME".
add_custom_command(TARGET dray POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink dray ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl-dray)
