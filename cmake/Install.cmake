# What Cuboid installs of its own. tools/install.py adds the libraries that these files load; in
# the conda package, those are other packages.
#
# The layout is fixed, since the program finds its plug-ins by a path from itself.

set(plugins cuboid_arrow cuboid_cuda cuboid_duckdb)
foreach(plugin IN LISTS plugins)
  if(NOT TARGET ${plugin})
    list(REMOVE_ITEM plugins ${plugin})
  endif()
endforeach()

set(installed cuboid cuboid_sdk ${plugins})
set_target_properties(${installed} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
add_custom_target(installable)
add_dependencies(installable ${installed})

install(TARGETS cuboid RUNTIME DESTINATION bin)
install(TARGETS ${plugins} LIBRARY DESTINATION lib/cuboid)
install(FILES LICENSE DESTINATION share/doc/cuboid)

install(TARGETS cuboid_sdk EXPORT CuboidTargets LIBRARY DESTINATION lib)
install(DIRECTORY client/cpp/include/ DESTINATION include)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(CuboidConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT CuboidTargets NAMESPACE Cuboid:: DESTINATION lib/cmake/Cuboid)
install(FILES cmake/CuboidConfig.cmake ${PROJECT_BINARY_DIR}/CuboidConfigVersion.cmake
  DESTINATION lib/cmake/Cuboid)
