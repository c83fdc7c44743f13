cuboid_test(storage SOURCES block_store_test.cc buffer_pool_test.cc crash_test.cc damage_test.cc
                            data_folder_test.cc format1_values_test.cc key_value_store_test.cc
            LIBRARIES ${ROCKSDB_LIBRARY})
