#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/base/data_file.h"
#include "formats/io/byte_stream.h"
#include "formats/io/file.h"

namespace cuboid::formats {

// The file's content, decompressed if it starts as gzip, bzip2 or Zstandard data does.
std::unique_ptr<ByteSource> OpenContent(const DataFile& file);
// The same, for reading at any position: a compressed file is unpacked into a scratch file.
std::unique_ptr<File> OpenSeekableContent(const DataFile& file);

// Creates the file, compressed if its name ends in .gz, .bz2 or .zst.
std::unique_ptr<ByteSink> CreateContent(const DataFile& file);

bool HasCompressedName(std::string_view name);
// In lower case and without that of a compression: ".csv" for "Ratings.CSV.gz".
std::string ContentExtension(std::string_view name);

}  // namespace cuboid::formats
