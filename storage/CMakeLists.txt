find_package(ZLIB REQUIRED)
find_library(ROCKSDB_LIBRARY rocksdb REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

cuboid_library(storage
  SOURCES backup_file.cc ballast.cc blob_files.cc block_store.cc buffer_pool.cc catalog.cc
          data_folder.cc local_records.cc rocksdb_handle.cc rocksdb_store.cc seal.cc spill_file.cc
  PUBLIC cuboid_proto
  PRIVATE absl::hash ZLIB::ZLIB ${ROCKSDB_LIBRARY} ${XXHASH_LIBRARY})
