#pragma once

#include <optional>

#include "formats/base/opened.h"
#include "formats/parquet/parquet_file.h"
#include "formats/parquet/parquet_splits.h"

namespace cuboid::formats {

// How files are read, as the first of them and the options decide.
struct ParquetPlan {
  Layout layout = Layout::kGrid;
  std::optional<MatrixNote> note;  // the first's, if that is to be followed
  int64_t list_size = 0;           // only for shares, which must know it ahead
};
ParquetPlan PlanToRead(const ParquetFile& first);

// `first` is the first of `files`, and `note` is the plan's.
OpenedMatrix ReadParquetGrid(ParquetFile& first, std::optional<MatrixNote> note, DataFiles files);
OpenedMatrix ReadParquetTriplets(ParquetFile& first, std::optional<MatrixNote> note,
                                 DataFiles files);

// The same in two halves: what each worker does, and then the coordinator.
void ReadGridSplit(const ParquetFile& first, const ParquetPlan& plan, PartCursor& parts,
                   const ChunkSink& keep);
void ReadTripletSplit(const ParquetFile& first, const ParquetPlan& plan, PartCursor& parts,
                      const ChunkSink& keep);
JoinedSplits JoinGridSplits(const ParquetFile& first, const ParquetPlan& plan, SplitCursor& shares);
JoinedSplits JoinTripletSplits(const ParquetFile& first, const ParquetPlan& plan,
                               SplitCursor& shares);

// The request's options, with the columns of the triplets that it chooses spelled out.
FileOptions WithRolesStated(const ParquetFile& first);

// Of a grid's first list that is not null, or 0.
int64_t FindListSize(ParquetFile& first, const ParquetPlan& plan, PartCursor& others);

// For a note that contradicts the columns.
Error WrongNote(const DataFile& file);

}  // namespace cuboid::formats
