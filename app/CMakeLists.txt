find_package(CLI11 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

cuboid_library(app
  SOURCES coordinator.cc etcd_flags.cc logging.cc options.cc resources.cc scenario_flags.cc
          server_main.cc shell_main.cc signal_watcher.cc simulate.cc startup.cc worker_main.cc
          worker_process.cc
  PUBLIC cuboid_client cuboid_server cuboid_worker
  PRIVATE CLI11::CLI11 spdlog::spdlog)
target_compile_definitions(cuboid_app PRIVATE CUBOID_VERSION="${PROJECT_VERSION}")

add_executable(cuboid main.cc)
target_link_libraries(cuboid PRIVATE cuboid_app)
cuboid_enable_warnings(cuboid)
cuboid_precompile(cuboid standard)
