cuboid_test(server
  SOURCES label_cache_test.cc work_stealing_test.cc
          memory_disk.cc seeded_runtime.cc simulated_cluster.cc simulated_link.cc
          simulation_test.cc
  LIBRARIES cuboid_worker)
