find_package(BZip2 REQUIRED)
find_package(FastFloat CONFIG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(libzip CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)
# The environment's iconv.h hides the C library's, so its library must too.
find_library(ICONV_LIBRARY iconv REQUIRED)

cuboid_library(formats
  SOURCES
    amended.cc array_file.cc arrow_loader.cc cell_file.cc cell_order.cc cell_sorter.cc columns.cc
    compression.cc data_set.cc data_set_share.cc delimited_file.cc delimited_reader.cc
    delimited_table_reader.cc delimited_writer.cc dialect.cc duplicates.cc encoding.cc
    exact_integers.cc field_writer.cc file.cc file_format.cc files.cc grid_collector.cc
    grid_reader.cc id_table.cc
    label_file.cc matrix_market_banner.cc matrix_market_reader.cc matrix_market_writer.cc
    messages.cc npy_header.cc npy_reader.cc npy_writer.cc npz_reader.cc npz_writer.cc numbers.cc
    options.cc parquet_file.cc parquet_grid.cc parquet_reader.cc parquet_shares.cc
    parquet_table_reader.cc parquet_triplets.cc parquet_writer.cc parts.cc png_writer.cc
    record_reader.cc run_merge.cc s3.cc s3_path.cc survey.cc table_builder.cc ten_x.cc
    text_reader.cc triplet_collector.cc triplet_reader.cc value_scan.cc value_spool.cc
  PUBLIC cuboid_core
  PRIVATE
    BZip2::BZip2 FastFloat::fast_float PNG::PNG ZLIB::ZLIB libzip::zip zstd::libzstd_shared
    ${CMAKE_DL_LIBS} ${ICONV_LIBRARY})

if(NOT CUBOID_SANITIZERS MATCHES fuzzer)
  add_subdirectory(arrow)
endif()
