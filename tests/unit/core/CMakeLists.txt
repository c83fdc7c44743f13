cuboid_test(core
  SOURCES block_packing_test.cc bytes_test.cc column_block_test.cc compiler_test.cc geometry_test.cc
          job_graph_test.cc labels_test.cc persistent_map_test.cc subcuboid_test.cc text_test.cc threads_test.cc)
