cuboid_test(worker
  SOURCES batch_check_test.cc block_check_test.cc mutation_test.cc records_test.cc samples.cc)
add_dependencies(worker_test cuboid_test_gpu)
