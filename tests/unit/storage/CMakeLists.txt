cuboid_test(storage SOURCES buffer_pool_test.cc crash_test.cc data_folder_test.cc
                            key_value_store_test.cc)
