cuboid_test(server
  SOURCES memory_disk.cc seeded_runtime.cc simulated_cluster.cc simulated_link.cc simulation_test.cc
  LIBRARIES cuboid_worker)
