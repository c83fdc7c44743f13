#include "formats/matrix_file.h"

#include <array>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "core/format.h"
#include "core/text.h"
#include "formats/compression.h"
#include "formats/delimited.h"
#include "formats/encoding.h"
#include "formats/matrix_market.h"
#include "formats/messages.h"
#include "formats/npy.h"
#include "formats/npy_header.h"
#include "formats/npz.h"
#include "formats/options.h"

namespace cuboid::formats {
namespace {

struct FileFormat {
  std::string_view name;  // also its extension
  OpenedMatrix (*read)(const MatrixFile&);
  void (*write)(MatrixSource&, const MatrixFile&);
};

constexpr FileFormat kMtx = {"mtx", ReadMatrixMarket, WriteMatrixMarket};
constexpr FileFormat kCsv = {"csv", ReadDelimited, WriteCsv};
constexpr FileFormat kTsv = {"tsv", ReadDelimited, WriteTsv};
constexpr FileFormat kNpy = {"npy", ReadNpy, WriteNpy};
constexpr FileFormat kNpz = {"npz", ReadNpz, WriteNpz};

// By the `format` option, or else by the extension.
std::optional<FileFormat> NamedFormat(const MatrixFile& file) {
  const auto chosen = Options(file).Choice("format", {"mtx", "csv", "tsv", "npy", "npz"});
  const std::string extension = chosen ? "." + *chosen : ContentExtension(file.name);
  for (const FileFormat& format : {kMtx, kCsv, kTsv, kNpy, kNpz}) {
    if (extension == Format(".{}", format.name)) return format;
  }
  return std::nullopt;
}

FileFormat FormatToRead(const MatrixFile& file) {
  const FileFormat named = NamedFormat(file).value_or(kCsv);
  if (Options(file).HasAny({"format"})) return named;
  const std::string start = OpenContent(file)->ReadString(16);
  if (start.empty()) throw FileError(file, "the file is empty");
  if (start.starts_with(kNpyMagic)) return kNpy;
  if (start.starts_with("PK\x03\x04")) return kNpz;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kForeign = {{
      {"PAR1\x15", "Parquet"},
      {"\x89HDF", "HDF5"},
      {"MATLAB ", "MATLAB"},
      {"\3757zXZ", "xz"},
      {"\xd0\xcf\x11\xe0", "Excel"},
      {"ARROW1", "Arrow"},
  }};
  for (const auto& [magic, name] : kForeign) {
    if (!start.starts_with(magic)) continue;
    throw FileError(file, Format("{} files are not supported", name),
                    "the formats are Matrix Market, delimited text, .npy and .npz");
  }
  return HasMatrixMarketBanner(OpenText(file)->ReadString(1024)) ? kMtx : named;
}

// Presents a matrix with another element type.
class Converted final : public MatrixSource {
 public:
  Converted(MatrixSource& matrix, ElementType type, MatrixFile file)
      : matrix_(&matrix), file_(std::move(file)) {
    // Assigned, since GCC 15 wrongly sees uninitialized memory in the copy constructor of `Labels`.
    header_ = matrix.header();
    header_.type = type;
  }
  Converted(std::unique_ptr<MatrixSource> matrix, ElementType type, MatrixFile file)
      : Converted(*matrix, type, std::move(file)) {
    owned_ = std::move(matrix);
  }

  const MatrixHeader& header() const override { return header_; }

  void ReadRegion(const Region& region, std::span<double> values) override {
    matrix_->ReadRegion(region, values);
    for (double& value : values) value = Rounded(value);
  }

  void ScanCells(const std::function<void(std::span<const Cell>)>& consume) override {
    std::vector<Cell> batch;
    matrix_->ScanCells([&](std::span<const Cell> cells) {
      batch.assign(cells.begin(), cells.end());
      for (Cell& cell : batch) cell.value = Rounded(cell.value);
      consume(batch);
    });
  }

 private:
  double Rounded(double value) const {
    if (header_.type == ElementType::kFloat64) return value;
    const auto rounded = static_cast<float>(value);
    if (std::isinf(rounded) && !std::isinf(value)) {
      throw FileError(file_, FormatNumber(value) + " is too large for float32",
                      "choose WITH (type = 'float64')");
    }
    return rounded;
  }

  std::unique_ptr<MatrixSource> owned_;
  MatrixSource* matrix_;
  MatrixFile file_;
  MatrixHeader header_;
};

std::optional<ElementType> TypeOption(const MatrixFile& file) {
  const auto choice = Options(file).Choice("type", {"float64", "float32"});
  if (!choice) return std::nullopt;
  return choice == "float32" ? ElementType::kFloat32 : ElementType::kFloat64;
}

std::string Described(const MatrixHeader& header) {
  std::string text =
      Format("{} {} {}", FormatShape(header.shape), NameOf(header.kind), NameOf(header.type));
  if (header.kind == Kind::kSparse) text += ", " + Counted(header.stored_cells, "stored cell");
  const auto add_labels = [&](const std::optional<Labels>& labels, std::string_view axis) {
    if (!labels) return;
    text += Format(", {} {} labels", labels->are_strings() ? "string" : "integer", axis);
  };
  add_labels(header.row_labels, "row");
  add_labels(header.col_labels, "column");
  return text;
}

}  // namespace
}  // namespace cuboid::formats

namespace cuboid {

std::unique_ptr<MatrixSource> ReadMatrixFile(const MatrixFile& file) {
  formats::Options(file).CheckSpelling();
  const std::optional<ElementType> chosen = formats::TypeOption(file);
  auto [source, understood_as] = formats::FormatToRead(file).read(file);
  // Even a float32 file is rounded: the sum of its duplicates need not be a float32.
  if (const ElementType own = source->header().type; own == ElementType::kFloat32 || chosen) {
    source = std::make_unique<formats::Converted>(std::move(source), chosen.value_or(own), file);
  }
  if (file.notify) {
    file.notify(Format("read {}: {} ({})", Printable(file.name),
                       formats::Described(source->header()), understood_as));
  }
  return std::move(source);
}

void WriteMatrixFile(MatrixSource& matrix, const MatrixFile& file) {
  formats::Options(file).CheckSpelling();
  const std::optional<formats::FileFormat> format = formats::NamedFormat(file);
  if (!format) {
    throw formats::FileError(
        file, "the name tells no format that can be written",
        "end it in .mtx, .csv, .tsv, .npy or .npz, or choose one as in WITH (format = 'csv')");
  }
  if (const std::optional<ElementType> type = formats::TypeOption(file)) {
    formats::Converted converted(matrix, *type, file);
    format->write(converted, file);
  } else {
    format->write(matrix, file);
  }
}

}  // namespace cuboid
