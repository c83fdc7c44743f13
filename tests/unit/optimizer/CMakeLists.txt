cuboid_test(optimizer SOURCES patterns_test.cc placement_test.cc event_simulation_test.cc)
