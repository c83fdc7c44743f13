#include "formats/data_set_split.h"

#include <utility>

#include "core/task/malformed_task.h"
#include "formats/assemble/amended.h"
#include "formats/assemble/cell_sorter.h"
#include "formats/assemble/value_spool.h"
#include "formats/file_format.h"
#include "formats/parquet/parquet_layouts.h"

namespace cuboid {
namespace {

using formats::DataFile;
using ChunkSource = std::function<void(const BytesSink&)>;

std::unique_ptr<MatrixSource> JoinValues(Shape shape, const DataFile& whole,
                                         const ChunkSource& fetch) {
  formats::ValueSpool spool(whole);
  double count = 0;
  fetch([&](std::span<const std::byte> shuffle_chunk) {
    const auto values = ArrayIn<double>(shuffle_chunk);
    spool.Add(values);
    count += static_cast<double>(values.size());
  });
  Require(count == shape.area(), "a {}×{} band has {} values", shape.rows, shape.cols, count);
  return std::move(spool).Finish({.shape = shape}, formats::Order::kRowMajor);
}

std::unique_ptr<MatrixSource> JoinCells(Shape shape, const DataFile& whole,
                                        const ChunkSource& fetch) {
  const Region band = Region::Of(shape);
  formats::CellSorter sorter(whole);
  fetch([&](std::span<const std::byte> shuffle_chunk) {
    const auto cells = ArrayIn<Cell>(shuffle_chunk);
    for (const Cell& cell : cells) {
      Require(band.rows.Contains(cell.row) && band.cols.Contains(cell.col),
              "a cell lies outside its band");
    }
    sorter.Add(cells);
  });
  return std::move(sorter)
      .Finish({.shape = shape}, DuplicatesOption(whole, formats::Duplicates::kError), {})
      .source;
}

}  // namespace

SplitSurvey ReadChunksOf(const InputSplit& share, const FileRequest& request,
                         const BytesSink& keep) {
  formats::ParquetFile first(share.first_part, request);
  formats::ParquetPlan plan = PlanToRead(first);
  plan.list_size = share.list_size;
  formats::PartCursor parts(share.parts, first, formats::RequireParquet);
  (plan.layout == formats::Layout::kGrid ? formats::ReadGridSplit : formats::ReadTripletSplit)(
      first, plan, parts, keep);
  return std::move(parts.survey());
}

std::variant<std::unique_ptr<MatrixSource>, RepeatedCell> JoinShuffleChunksOf(
    const GatherBand& band, const FileRequest& request, const ChunkSource& fetch) try {
  const DataFile whole = formats::WholeOf(request);
  std::unique_ptr<MatrixSource> source =
      (band.kind == Kind::kDense ? JoinValues : JoinCells)(band.band.shape(), whole, fetch);
  MatrixHeader header = source->header();
  header.type = band.type;
  return Amend(std::move(source), std::move(header), whole);
} catch (const formats::RepeatedCellError& error) {
  const auto [row, col, times] = error.cell();
  return RepeatedCell{band.band.rows.begin + row, band.band.cols.begin + col, times};
}

}  // namespace cuboid
