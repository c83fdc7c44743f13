cuboid_test(optimizer SOURCES event_simulation_test.cc patterns_test.cc placement_test.cc)
