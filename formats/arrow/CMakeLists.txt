find_package(CURL REQUIRED)
find_package(Parquet CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
# It must be the SDK that Arrow loads.
find_library(AWS_CORE_LIBRARY aws-cpp-sdk-core REQUIRED)

add_library(cuboid_arrow MODULE notes.cc plugin.cc reader.cc s3.cc s3_transport.cc writer.cc)
target_include_directories(cuboid_arrow PRIVATE ${CUBOID_ROOT})
target_link_libraries(cuboid_arrow PRIVATE
  ${AWS_CORE_LIBRARY} CURL::libcurl Parquet::parquet_shared nlohmann_json::nlohmann_json)
set_target_properties(cuboid_arrow PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/cuboid)
cuboid_enable_warnings(cuboid_arrow)
cuboid_unity(cuboid_arrow)

# Whatever can load it is built with it.
add_dependencies(cuboid_formats cuboid_arrow)
