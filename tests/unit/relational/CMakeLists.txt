cuboid_test(relational SOURCES engine_test.cc)
