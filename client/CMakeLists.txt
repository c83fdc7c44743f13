find_package(nlohmann_json CONFIG REQUIRED)
find_path(LIBEDIT_INCLUDE_DIR histedit.h REQUIRED)
find_library(LIBEDIT_LIBRARY edit REQUIRED)

cuboid_library(client
  SOURCES
    cpp/connection.cc cpp/descriptor.cc cpp/local_file.cc cpp/matrix_receiver.cc
    cpp/matrix_sender.cc cpp/path_guard.cc
    shell/completion.cc shell/console.cc shell/csv_printer.cc shell/display.cc shell/grid.cc
    shell/help.cc shell/history.cc shell/interrupts.cc shell/json_printer.cc shell/line_editor.cc
    shell/output.cc shell/parameter.cc shell/printers.cc shell/runner.cc shell/shell.cc shell/spy.cc
    shell/table_printer.cc
  PUBLIC cuboid_core
  PRIVATE cuboid_proto nlohmann_json::nlohmann_json ${LIBEDIT_LIBRARY}
  PRECOMPILE grpc)
target_include_directories(cuboid_client SYSTEM PRIVATE ${LIBEDIT_INCLUDE_DIR})

# \h quotes the manual.
cuboid_embed(shell/help.cc manual.inc
  shell/statements.md ../docs/functions.md ../docs/language.md ../docs/library.md
  ../docs/sql-functions.md)

add_library(cuboid_sdk SHARED cpp/sdk.cc cpp/sdk_values.cc)
add_library(Cuboid::client ALIAS cuboid_sdk)
set_target_properties(cuboid_sdk PROPERTIES
  OUTPUT_NAME cuboid_client EXPORT_NAME client SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
target_compile_features(cuboid_sdk PUBLIC cxx_std_20)
target_include_directories(cuboid_sdk PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/cpp/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(cuboid_sdk PRIVATE cuboid_client cuboid_net)
target_link_options(cuboid_sdk PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cpp/exports.map)
cuboid_enable_warnings(cuboid_sdk)
cuboid_precompile(cuboid_sdk standard)
