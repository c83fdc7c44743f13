cuboid_test(optimizer SOURCES patterns_test.cc placement_test.cc replay_test.cc)
