# Instruments every target with the sanitizers that the asan and tsan presets name.

set(CUBOID_SANITIZERS "" CACHE STRING "What to pass to -fsanitize=; empty for none")

if(CUBOID_SANITIZERS)
  add_compile_options(
    -fsanitize=${CUBOID_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -include ${CMAKE_CURRENT_LIST_DIR}/uninstrumented_abseil.h")
  add_link_options(-fsanitize=${CUBOID_SANITIZERS})
  if(CUBOID_SANITIZERS STREQUAL thread)
    add_link_options(LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/private_strings.map)
  endif()
endif()
