find_package(hwy CONFIG REQUIRED)

cuboid_test(cpu
  SOURCES assemble_test.cc blas_test.cc column_set_test.cc generate_test.cc map_test.cc model.cc
          packed_blocks_test.cc product_test.cc reduce_test.cc strassen_test.cc summation_test.cc team_test.cc
          thin_product_test.cc top_test.cc vector_math_test.cc
  LIBRARIES hwy::hwy ${OPENBLAS_LIBRARY})
