cuboid_test(formats
  SOURCES
    cell_sorter_test.cc delimited_test.cc file_fixture.cc limits_test.cc many_files_test.cc
    matrix_market_test.cc numpy_test.cc property_test.cc round_trip_test.cc scratch_test.cc
    table_test.cc)
