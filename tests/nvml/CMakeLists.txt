add_library(nvml_stand_in OBJECT stand_in.cpp)
set_target_properties(nvml_stand_in PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(nvml_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/src)

# AGE/libnvidia-ml.so.1 has the symbols that AGE.map lists.
foreach(age current old)
  add_library(nvml_${age} SHARED $<TARGET_OBJECTS:nvml_stand_in>)
  set_target_properties(nvml_${age} PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${age})
  target_link_options(nvml_${age} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${age}.map)
endforeach()

add_test(NAME nvml.DeclarationsAgreeWithNvidiasHeader COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-nvml-abi)
set_tests_properties(nvml.DeclarationsAgreeWithNvidiasHeader PROPERTIES LABELS unit SKIP_RETURN_CODE 77 TIMEOUT 600)
