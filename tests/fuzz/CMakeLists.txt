add_executable(cel-fuzzer cel_fuzzer.cpp)
target_link_libraries(cel-fuzzer PRIVATE dray_cel)
target_link_options(cel-fuzzer PRIVATE -fsanitize=fuzzer)
