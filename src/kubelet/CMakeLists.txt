# Generates the messages and stubs of some .proto files as a library, and as TARGET_sources for the linter.
function(dray_protos target)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  foreach(path ${ARGN})
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR}/${path} DIRECTORY)
    get_filename_component(name ${path} NAME)
    set(files ${out}/${name}.pb.cc ${out}/${name}.pb.h ${out}/${name}.grpc.pb.cc ${out}/${name}.grpc.pb.h)
    add_custom_command(OUTPUT ${files} DEPENDS ${path}.proto
      COMMAND ${PROTOC} --proto_path=${folder} --cpp_out=${out} --grpc_out=${out}
              --plugin=protoc-gen-grpc=${GRPC_PLUGIN} ${name}.proto)
    list(APPEND sources ${files})
  endforeach()
  add_custom_target(${target}_sources DEPENDS ${sources})
  add_dependencies(generated-sources ${target}_sources)
  add_library(${target} STATIC ${sources})
  add_dependencies(${target} ${target}_sources)
  target_include_directories(${target} SYSTEM PUBLIC ${out})
  target_compile_definitions(${target} PUBLIC GRPC_USE_PROTO_LITE)
  target_compile_options(${target} PRIVATE -w)
  target_link_libraries(${target} PUBLIC PkgConfig::grpc)
endfunction()

find_program(PROTOC protoc REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)
# Kubelet's sockets have no TLS, and these variants take less memory.
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET GLOBAL grpc++_unsecure protobuf-lite)
add_custom_target(generated-sources)
dray_protos(kubelet_protos device_plugin pod_resources)

dray_module(kubelet
  PUBLIC dray_gpu
  PRIVATE kubelet_protos)
