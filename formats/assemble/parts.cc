#include "formats/assemble/parts.h"

#include <optional>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/cell_sorter.h"
#include "formats/assemble/value_scan.h"
#include "formats/assemble/value_spool.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"

namespace cuboid::formats {
namespace {

void CheckFit(const MatrixHeader& part, const DataFile& file, const MatrixHeader& first,
              const DataFile& first_file, bool pooled) {
  if (part.kind == first.kind && part.shape.cols == first.shape.cols &&
      (!pooled || (part.shape == first.shape && part.kind == Kind::kSparse))) {
    return;
  }
  throw FileError(file,
                  Format("it is {} {}, and {} is {} {}", FormatShape(part.shape), NameOf(part.kind),
                         Printable(first_file.name), FormatShape(first.shape), NameOf(first.kind)),
                  pooled ? "files whose cells are pooled must be sparse, and of one shape"
                         : "files that are stacked must be of one kind, and equally wide");
}

}  // namespace

OpenedMatrix ReadParts(DataFiles files, OpenedMatrix (*read)(const DataFile&)) {
  if (files.size() == 1) return read(files[0]);
  const DataFile whole = WholeOf(files);
  const std::optional<std::string> layout = Options(whole).Choice("layout", {"grid", "triplets"});
  const bool pooled = layout == "triplets";
  FileRequest for_parts = *whole.request;
  for_parts.options.erase("layout");

  MatrixHeader first;
  MatrixHeader all{.type = ElementType::kFloat32};
  std::string understood_as;
  bool alike = true;
  CellSorter cells(whole);
  ValueSpool values(whole);
  for (const DataFile& file : files) {
    const OpenedMatrix part = read({file.name, file.path, &for_parts});
    const MatrixHeader& header = part.source->header();
    if (&file == files.data())
      std::tie(first, understood_as) = std::tie(header, part.understood_as);
    CheckFit(header, file, first, files[0], pooled);
    const int64_t top = pooled ? 0 : all.shape.rows;
    if (header.shape.rows > kMaxAxisLength - top) throw FileError(whole, "it has over 2^62 rows");
    if (header.kind == Kind::kDense) {
      ScanValues(*part.source, Order::kRowMajor, file, [&](auto batch) { values.Add(batch); });
    } else {
      part.source->ScanCells([&](std::span<const Cell> batch) {
        for (const Cell& cell : batch) cells.Add({top + cell.row, cell.col, cell.value});
      });
    }
    all.shape = {top + header.shape.rows, header.shape.cols};
    if (header.type == ElementType::kFloat64) all.type = header.type;
    alike = alike && header.shape == first.shape;
  }
  understood_as += pooled ? "; cells pooled" : "; stacked";
  if (first.kind == Kind::kDense)
    return {std::move(values).Finish(all, Order::kRowMajor), understood_as};
  if (alike && !layout) {
    throw FileError(
        whole,
        Format("its {} files are each {}, and could be bands of rows or shares of the cells",
               files.size(), FormatShape(first.shape)),
        "stack them WITH (layout = 'grid'), or pool their cells WITH (layout = 'triplets')");
  }
  return std::move(cells).Finish(all, DuplicatesOption(whole, Duplicates::kSum), understood_as);
}

}  // namespace cuboid::formats
