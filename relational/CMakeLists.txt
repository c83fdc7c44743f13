cuboid_library(relational SOURCES lazy_engine.cc PUBLIC cuboid_core PRIVATE ${CMAKE_DL_LIBS})

find_library(DUCKDB_LIBRARY duckdb REQUIRED)
find_path(DUCKDB_INCLUDE_FOLDER duckdb.h REQUIRED)

add_library(cuboid_duckdb MODULE
  duckdb/duckdb_engine.cc duckdb/callbacks.cc duckdb/runs.cc duckdb/vectors.cc)
target_include_directories(cuboid_duckdb PRIVATE ${CUBOID_ROOT})
target_include_directories(cuboid_duckdb SYSTEM PRIVATE ${DUCKDB_INCLUDE_FOLDER})
target_link_libraries(cuboid_duckdb PRIVATE ${DUCKDB_LIBRARY} Threads::Threads)
set_target_properties(cuboid_duckdb PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/cuboid)
cuboid_enable_warnings(cuboid_duckdb)
cuboid_unity(cuboid_duckdb)

# Whatever can load it is built with it.
add_dependencies(cuboid_relational cuboid_duckdb)
