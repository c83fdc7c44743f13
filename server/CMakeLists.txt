find_package(nlohmann_json CONFIG REQUIRED)

cuboid_library(server
  SOURCES calculator.cc catalog_statements.cc client_service.cc courier.cc database.cc
          download.cc explanation.cc file_roots.cc
          interpreter.cc matrix_store.cc membership.cc membership_service.cc memory_ledger.cc
          plan_tree.cc procedure.cc procedure_call.cc reports.cc
          roster.cc scheduler.cc select.cc session.cc
          settings.cc stream_port.cc upload.cc user_file.cc versions.cc workspace.cc
          changes/growing_axis.cc changes/insert.cc changes/revise.cc changes/update.cc
          query/grouper.cc query/query_run.cc query/tuple_sorter.cc
  PUBLIC cuboid_formats cuboid_net cuboid_optimizer cuboid_storage
  PRIVATE nlohmann_json::nlohmann_json
  PRECOMPILE grpc)

# The library is compiled in, as a call of `add` for each of its files.
file(GLOB library CONFIGURE_DEPENDS library/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library})
set(calls "")
foreach(path IN LISTS library)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND calls "add(\"${name}\", R\"sql(${text})sql\");\n")
endforeach()
file(CONFIGURE OUTPUT generated/library.inc CONTENT "@calls@" @ONLY)
set_source_files_properties(procedure.cc
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
