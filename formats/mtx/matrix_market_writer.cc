#include "core/base/string_format.h"
#include "formats/assemble/value_scan.h"
#include "formats/base/messages.h"
#include "formats/base/numbers.h"
#include "formats/base/options.h"
#include "formats/io/text_writer.h"
#include "formats/mtx/matrix_market.h"

namespace cuboid::formats {

void WriteMatrixMarket(MatrixSource& matrix, const DataFile& file) {
  Options(file).AllowOnly({"type"}, "writing Matrix Market");
  const MatrixHeader& header = matrix.header();
  const bool sparse = header.kind == Kind::kSparse;
  const std::string head = Format(
      "%%MatrixMarket matrix {} real general\n{} {}{}\n", sparse ? "coordinate" : "array",
      header.shape.rows, header.shape.cols, sparse ? Format(" {}", header.stored_cells) : "");
  TextWriter<Cell> out(file, head, [sparse](const Cell& cell, std::string& text) {
    if (sparse) {
      AppendInteger(cell.row + 1, text);
      text += ' ';
      AppendInteger(cell.col + 1, text);
      text += ' ';
    }
    AppendNumber(cell.value, {}, text);
    text += '\n';
  });
  ScanAsCells(matrix, Order::kColumnMajor, file,
              [&](std::span<const Cell> cells) { out.Add(cells); });
  out.Finish();
  WarnOfDroppedLabels(file, header, "Matrix Market");
  WarnOfDroppedType(file, header);
}

}  // namespace cuboid::formats
