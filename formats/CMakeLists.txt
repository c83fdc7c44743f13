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
    data_set.cc data_set_split.cc file_format.cc files.cc png_writer.cc table_triplets.cc
    assemble/amended.cc assemble/array_file.cc assemble/cell_file.cc assemble/cell_order.cc
    assemble/cell_sorter.cc assemble/columns.cc assemble/duplicates.cc assemble/grid_collector.cc
    assemble/id_table.cc assemble/label_file.cc assemble/npy_header.cc assemble/parts.cc
    assemble/run_merge.cc assemble/table_columns.cc assemble/triplet_collector.cc
    assemble/value_scan.cc assemble/value_spool.cc
    base/exact_integers.cc base/messages.cc base/numbers.cc base/options.cc
    delimited/delimited_file.cc delimited/delimited_reader.cc delimited/delimited_table_reader.cc
    delimited/delimited_table_writer.cc delimited/delimited_writer.cc delimited/field_types.cc
    delimited/field_writer.cc delimited/grid_reader.cc delimited/survey.cc
    delimited/table_header.cc delimited/triplet_reader.cc
    io/compression.cc io/dialect.cc io/encoding.cc io/file.cc io/record_reader.cc io/text_reader.cc
    mtx/matrix_market_banner.cc mtx/matrix_market_reader.cc mtx/matrix_market_writer.cc mtx/ten_x.cc
    numpy/npy_reader.cc numpy/npy_writer.cc numpy/npz_reader.cc numpy/npz_writer.cc
    parquet/parquet_file.cc parquet/parquet_grid.cc parquet/parquet_reader.cc
    parquet/parquet_splits.cc parquet/parquet_table_reader.cc parquet/parquet_triplets.cc
    parquet/parquet_writer.cc
    s3/arrow_loader.cc s3/s3.cc s3/s3_path.cc
  PUBLIC cuboid_core
  PRIVATE
    BZip2::BZip2 FastFloat::fast_float PNG::PNG ZLIB::ZLIB libzip::zip zstd::libzstd_shared
    ${CMAKE_DL_LIBS} ${ICONV_LIBRARY})

if(NOT CUBOID_SANITIZERS MATCHES fuzzer)
  add_subdirectory(arrow)
endif()
