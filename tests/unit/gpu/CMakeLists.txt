add_subdirectory(conformance)

add_library(gpu_test_device OBJECT test_device.cc)
target_include_directories(gpu_test_device PUBLIC ${CUBOID_ROOT})
set_target_properties(gpu_test_device PROPERTIES POSITION_INDEPENDENT_CODE ON)
cuboid_enable_warnings(gpu_test_device)

add_library(cuboid_test_gpu MODULE test_plugin.cc)
target_link_libraries(cuboid_test_gpu PRIVATE gpu_test_device)
set_target_properties(cuboid_test_gpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
cuboid_enable_warnings(cuboid_test_gpu)

cuboid_test(gpu SOURCES accelerator_test.cc LIBRARIES gpu_conformance gpu_test_device)
add_dependencies(gpu_test cuboid_test_gpu)

if(TARGET cuboid_cuda_calls)
  add_subdirectory(cuda)
else()
  add_test(NAME gpu_cuda COMMAND ${CMAKE_COMMAND} -E echo "skipped: no CUDA toolkit")
  set_tests_properties(gpu_cuda PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()
