
#include "core/format.h"
#include "formats/matrix_market.h"
#include "formats/messages.h"
#include "formats/options.h"
#include "formats/text_writer.h"
#include "formats/value_scan.h"

namespace cuboid::formats {

void WriteMatrixMarket(MatrixSource& matrix, const MatrixFile& file) {
  Options(file).AllowOnly({}, "writing Matrix Market");
  const MatrixHeader& header = matrix.header();
  TextWriter out(file);
  if (header.kind == Kind::kDense) {
    out.Text(Format("%%MatrixMarket matrix array real general\n{} {}\n", header.shape.rows,
                    header.shape.cols));
    ScanValues(matrix, Order::kColumnMajor, file, [&](std::span<const double> values) {
      for (const double value : values) {
        out.Number(value);
        out.Text("\n");
      }
    });
  } else {
    out.Text(Format("%%MatrixMarket matrix coordinate real general\n{} {} {}\n", header.shape.rows,
                    header.shape.cols, header.stored_cells));
    matrix.ScanCells([&](std::span<const Cell> cells) {
      for (const Cell& cell : cells) {
        out.Integer(cell.row + 1);
        out.Text(" ");
        out.Integer(cell.col + 1);
        out.Text(" ");
        out.Number(cell.value);
        out.Text("\n");
      }
    });
  }
  out.Finish();
  WarnOfDroppedLabels(file, header, "Matrix Market");
  WarnOfDroppedType(file, header);
}

}  // namespace cuboid::formats
