add_executable(cel-fuzzer cel_fuzzer.cpp)
target_link_libraries(cel-fuzzer PRIVATE dray_cel -fsanitize=fuzzer)
add_executable(parser-fuzzer parser_fuzzer.cpp)
target_link_libraries(parser-fuzzer PRIVATE dray_kube dray_kubelet -fsanitize=fuzzer)
