# cmake --install, with the components cli and agent.
include(GNUInstallDirs)

install(TARGETS dray COMPONENT cli)
install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl-dray ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl_complete-dray
  TYPE BIN COMPONENT cli)
install(TARGETS dray-agent COMPONENT agent)

# The programs write their own man pages and completions. That is done while installing, so that building only the
# programs is enough; and outside the build folder, so that sudo leaves nothing of root's there.
install(CODE "
  execute_process(COMMAND mktemp -d OUTPUT_VARIABLE share OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND [[${PROJECT_SOURCE_DIR}/packaging/share]] [[$<TARGET_FILE:dray>]] \${share}
    COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(APPEND CMAKE_INSTALL_PREFIX [[${CMAKE_INSTALL_DATAROOTDIR}]] OUTPUT_VARIABLE folder)
  file(INSTALL \${share}/ DESTINATION \${folder})
  file(REMOVE_RECURSE \${share})"
  COMPONENT cli)
install(CODE "
  execute_process(COMMAND mktemp -d OUTPUT_VARIABLE man OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND [[${PROJECT_SOURCE_DIR}/packaging/man-page]] [[$<TARGET_FILE:dray-agent>]]
    OUTPUT_FILE \${man}/dray-agent.1 COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(APPEND CMAKE_INSTALL_PREFIX [[${CMAKE_INSTALL_MANDIR}]] man1 OUTPUT_VARIABLE folder)
  file(INSTALL \${man}/dray-agent.1 DESTINATION \${folder})
  file(REMOVE_RECURSE \${man})"
  COMPONENT agent)
