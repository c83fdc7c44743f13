#include "formats/mtx/ten_x.h"

#include <algorithm>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/exchange/file_list.h"
#include "formats/assemble/amended.h"
#include "formats/assemble/label_file.h"
#include "formats/base/messages.h"
#include "formats/mtx/matrix_market.h"

namespace cuboid::formats {
namespace {

const DataFile& FindOnly(DataFiles files, TenXPart part, std::string_view usual_name) {
  const auto plays = [&](const DataFile& file) { return TenXPartOf(file.name) == part; };
  const DataFile folder{files[0].request->name, {}, files[0].request};
  const auto found = std::ranges::find_if(files, plays);
  if (found == files.end()) {
    throw FileError(
        folder, Format("a 10x folder needs {}, and this has none", usual_name),
        part == TenXPart::kMatrix ? "" : "to read the matrix without labels, name its file");
  }
  if (const auto other = std::find_if(found + 1, files.end(), plays); other != files.end()) {
    throw FileError(folder,
                    Format("both {} and {} are there, but a 10x matrix has one such file",
                           Printable(found->name), Printable(other->name)),
                    "choose one sample, as in 'folder/GSM123_*'");
  }
  return *found;
}

}  // namespace

bool AreOf10x(DataFiles files) {
  const auto has = [&](TenXPart part) {
    return std::ranges::any_of(files,
                               [&](const DataFile& one) { return TenXPartOf(one.name) == part; });
  };
  if (has(TenXPart::kNone)) return false;
  const std::string& path = files[0].request->name;
  const bool is_folder = path != files[0].name && path.find('*') == std::string::npos;
  return is_folder ||
         (has(TenXPart::kMatrix) && (has(TenXPart::kBarcodes) || has(TenXPart::kFeatures)));
}

OpenedMatrix Read10x(DataFiles files) {
  const DataFile& counts = FindOnly(files, TenXPart::kMatrix, "matrix.mtx");
  const DataFile& features = FindOnly(files, TenXPart::kFeatures, "features.tsv or genes.tsv");
  const DataFile& barcodes = FindOnly(files, TenXPart::kBarcodes, "barcodes.tsv");
  OpenedMatrix matrix = ReadMatrixMarket(counts);
  MatrixHeader header = matrix.source->header();
  LabelAxis(header, Axis::kRows, features);
  LabelAxis(header, Axis::kColumns, barcodes);
  return {Amend(std::move(matrix.source), std::move(header), counts),
          "10x features by barcodes; " + matrix.understood_as};
}

}  // namespace cuboid::formats
