#include "formats/file_format.h"

#include <array>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/npy_header.h"
#include "formats/assemble/parts.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/delimited/delimited.h"
#include "formats/io/compression.h"
#include "formats/io/encoding.h"
#include "formats/mtx/matrix_market.h"
#include "formats/mtx/matrix_market_banner.h"
#include "formats/numpy/npy.h"
#include "formats/numpy/npz.h"
#include "formats/parquet/parquet.h"

namespace cuboid::formats {
namespace {

template <OpenedMatrix (*kRead)(const DataFile&)>
OpenedMatrix InParts(DataFiles files) {
  return ReadParts(files, kRead);
}

constexpr FileFormat kMtx = {"mtx", "Matrix Market", InParts<ReadMatrixMarket>, WriteMatrixMarket};
constexpr FileFormat kNpy = {"npy", "NumPy", InParts<ReadNpy>, WriteNpy};
constexpr FileFormat kNpz = {"npz", "SciPy", InParts<ReadNpz>, WriteNpz};
constexpr FileFormat kText = {"csv",          "delimited text",   ReadDelimited,
                              WriteDelimited, OpenDelimitedTable, WriteDelimitedTable};
constexpr FileFormat kParquet = {"parquet",    "Parquet",        ReadParquet,
                                 WriteParquet, OpenParquetTable, WriteParquetTable};

// The option `format` stands in for it.
std::string ExtensionOf(const DataFile& file) {
  const auto chosen =
      Options(file).Choice("format", {"mtx", "csv", "tsv", "npy", "npz", "parquet", "png"});
  return chosen ? "." + *chosen : ContentExtension(file.name);
}

const FileFormat* NamedFormat(const DataFile& file) {
  const std::string extension = ExtensionOf(file);
  if (extension == ".tsv") return &kText;
  for (const FileFormat* format : {&kMtx, &kNpy, &kNpz, &kText, &kParquet}) {
    if (extension == Format(".{}", format->name)) return format;
  }
  return nullptr;
}

const FileFormat& DetectFormat(const DataFile& file) {
  const FileFormat* named = NamedFormat(file);
  const std::string start = OpenContent(file)->ReadString(16);
  if (start.empty()) throw FileError(file, "the file is empty");
  if (Options(file).HasAny({"format"})) {
    if (named == nullptr) throw FileError(file, "pictures can only be written");
    return *named;
  }
  if (start.starts_with(kNpyMagic)) return kNpy;
  if (start.starts_with("PK\x03\x04")) return kNpz;
  if (start.starts_with(kParquetMagic)) return kParquet;
  if (start.starts_with("Cuboid backup "))
    throw FileError(file, "it is a backup", "RESTORE FROM reads it");
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kForeign = {{
      {"\x89PNG", "picture"},
      {"\x89HDF", "HDF5"},
      {"MATLAB ", "MATLAB"},
      {"\3757zXZ", "xz"},
      {"\xd0\xcf\x11\xe0", "Excel"},
      {"ARROW1", "Arrow"},
  }};
  for (const auto& [magic, name] : kForeign) {
    if (!start.starts_with(magic)) continue;
    throw FileError(file, Format("{} files are not supported", name),
                    "the formats are Matrix Market, delimited text, Parquet, .npy and .npz");
  }
  if (named == &kParquet && start.starts_with("PAR1")) return kParquet;
  if (HasMatrixMarketBanner(OpenText(file).bytes->ReadString(1024))) return kMtx;
  return named != nullptr ? *named : kText;
}

void RequireFormat(const DataFile& file, const FileFormat& format, const DataFile& first) {
  const FileFormat& own = DetectFormat(file);
  if (&own == &format) return;
  throw FileError(file,
                  Format("it is {}, but {} is {}", own.title, Printable(first.name), format.title),
                  "files that are read as one must have one format");
}

}  // namespace

const FileFormat& FormatToRead(DataFiles files) {
  const FileFormat& format = DetectFormat(files[0]);
  for (const DataFile& file : files.subspan(1)) RequireFormat(file, format, files[0]);
  return format;
}

void RequireParquet(const DataFile& file, const DataFile& first) {
  RequireFormat(file, kParquet, first);
}

bool NamesPicture(const DataFile& file) { return ExtensionOf(file) == ".png"; }

const FileFormat& FormatToWrite(const DataFile& file) {
  if (const FileFormat* format = NamedFormat(file)) return *format;
  if (NamesPicture(file)) throw FileError(file, "a picture shows a matrix, and this is a table");
  throw FileError(file, "the name tells no format that can be written",
                  "end it in .mtx, .csv, .tsv, .parquet, .npy, .npz or .png, or choose one as in "
                  "WITH (format = 'csv')");
}

}  // namespace cuboid::formats
