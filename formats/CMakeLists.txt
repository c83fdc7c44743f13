find_package(BZip2 REQUIRED)
find_package(FastFloat CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(libzip CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)
# The environment's iconv.h hides the C library's, so its library must too.
find_library(ICONV_LIBRARY iconv REQUIRED)

cuboid_library(formats
  SOURCES
    array_file.cc cell_file.cc cell_order.cc cell_sorter.cc compression.cc delimited_reader.cc
    delimited_writer.cc dialect.cc duplicates.cc encoding.cc file.cc files.cc grid_reader.cc id_table.cc
    line_reader.cc matrix_file.cc matrix_market_reader.cc matrix_market_writer.cc messages.cc
    npy_header.cc npy_reader.cc npy_writer.cc npz_reader.cc npz_writer.cc numbers.cc options.cc
    record_reader.cc run_merge.cc delimited_file.cc delimited_table.cc triplet_reader.cc value_scan.cc value_spool.cc
  PUBLIC cuboid_core
  PRIVATE
    BZip2::BZip2 FastFloat::fast_float ZLIB::ZLIB libzip::zip zstd::libzstd_shared
    ${ICONV_LIBRARY})
