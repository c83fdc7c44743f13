# Every preset compiles the fuzzers, so that they keep up with the readers. Only `fuzz` links them.
find_package(libzip CONFIG REQUIRED)

cuboid_library(fuzz_harness SOURCES harness.cc PUBLIC cuboid_formats libzip::zip)

foreach(reader delimited matrix_market npy npz)
  if(CUBOID_SANITIZERS MATCHES fuzzer)
    add_executable(${reader}_fuzzer ${reader}_fuzzer.cc)
    target_link_options(${reader}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${reader}_fuzzer OBJECT ${reader}_fuzzer.cc)
  endif()
  target_link_libraries(${reader}_fuzzer PRIVATE cuboid_fuzz_harness)
  cuboid_enable_warnings(${reader}_fuzzer)
  cuboid_precompile(${reader}_fuzzer standard)
endforeach()
