cuboid_test(client
  SOURCES completion_test.cc connection_test.cc files_test.cc printers_test.cc
  LIBRARIES cuboid_messages)

# These see only the public header, and talk to a real server.
cuboid_test(sdk SOURCES sdk_test.cc LIBRARIES cuboid_core)
target_compile_definitions(sdk_test PRIVATE CUBOID_BINARY="$<TARGET_FILE:cuboid>")
add_dependencies(sdk_test cuboid)

add_executable(factorize ${CUBOID_ROOT}/examples/cpp/main.cc)
target_link_libraries(factorize PRIVATE Cuboid::client)
set_target_properties(factorize PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
cuboid_enable_warnings(factorize)
