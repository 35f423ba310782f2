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
  PUBLIC dray_controller dray_explain
  PRIVATE CLI11::CLI11)
target_sources(dray_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
target_compile_definitions(dray_cli PUBLIC DRAY_VERSION="${PROJECT_VERSION}")

add_executable(dray main.cpp)
target_link_libraries(dray PRIVATE dray_cli)
target_link_options(dray PRIVATE -static-libstdc++ -static-libgcc)

# kubectl runs any kubectl-NAME on PATH as "kubectl NAME", and kubectl_complete-NAME to complete its arguments.
foreach(link kubectl-dray kubectl_complete-dray)
  add_custom_command(TARGET dray POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink dray ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${link})
endforeach()
