# Each file of assets/ becomes a constant of assets.h.
set(assets "#include \"cli/assets.h\"\n")
foreach(file map.html completion.bash completion.zsh completion.fish)
  file(READ assets/${file} content)
  string(REPLACE "." "_" name ${file})
  string(APPEND assets "const std::string_view dray::cli::assets::${name} = R\"asset(${content})asset\";\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS assets/${file})
endforeach()
file(CONFIGURE OUTPUT assets.cpp CONTENT "@assets@" @ONLY)

dray_module(cli
  SOURCES activity.cpp await.cpp check.cpp cleanup.cpp cluster.cpp completion.cpp console.cpp describe.cpp
          device_rows.cpp doctor.cpp documents.cpp dump.cpp files.cpp flag_values.cpp get.cpp help.cpp map.cpp
          map_page.cpp mapped_file.cpp mark.cpp node.cpp node_drain.cpp node_options.cpp options.cpp patch.cpp
          preview.cpp progress.cpp selection.cpp summary.cpp tidy.cpp unmark.cpp upgrade.cpp upgrade_status.cpp
          watch.cpp who.cpp why.cpp ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp
  PUBLIC dray_controller dray_explain
  PRIVATE CLI11::CLI11)

add_executable(dray main.cpp)
target_link_libraries(dray PRIVATE dray_cli)
target_link_options(dray PRIVATE -static-libstdc++ -static-libgcc)
set_property(SOURCE main.cpp options.cpp PROPERTY COMPILE_DEFINITIONS DRAY_VERSION="${PROJECT_VERSION}")

# kubectl runs any kubectl-NAME on PATH as "kubectl NAME", and kubectl_complete-NAME to complete its arguments.
foreach(link kubectl-dray kubectl_complete-dray)
  add_custom_command(TARGET dray POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink dray ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${link})
endforeach()
