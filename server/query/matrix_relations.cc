#include "server/query/matrix_relations.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "core/data/strips.h"
#include "server/transfer/download.h"

namespace cuboid {
namespace {

using Cells = Source::Cells;

constexpr int64_t kBatchRows = 2048;

// Fills the wanted columns of a batch of cells. Its positions are first those in the matrix.
class CellBatch {
 public:
  CellBatch(const Cells& cells, const std::vector<size_t>& wanted) : cells_(cells) {
    batch_.columns.resize(wanted.size());
    for (size_t n = 0; n < wanted.size(); ++n) {
      if (wanted[n] == Cells::kValue) values = &batch_.columns[n].numbers;
      if (wanted[n] == Cells::kRow) rows = &batch_.columns[n].integers;
      if (wanted[n] == Cells::kCol) cols = &batch_.columns[n].integers;
      if (wanted[n] > Cells::kCol) unused_ = &batch_.columns[n].integers;
    }
  }
  CellBatch(const CellBatch&) = delete;
  CellBatch& operator=(const CellBatch&) = delete;

  void Resize(int64_t size) {
    batch_.rows = size;
    if (values != nullptr) values->resize(size);
    for (std::vector<int64_t>* column : {rows, cols, unused_}) {
      if (column != nullptr) column->resize(size);
    }
  }

  // `origin` is added to the positions.
  const Batch* Finish(const Region& origin) {
    Place(rows, origin.rows.begin, cells_.rows);
    Place(cols, origin.cols.begin, cells_.cols);
    return &batch_;
  }

  // Null unless they are wanted.
  std::vector<double>* values = nullptr;
  std::vector<int64_t>* rows = nullptr;
  std::vector<int64_t>* cols = nullptr;

 private:
  static void Place(std::vector<int64_t>* column, int64_t origin, const Positions& positions) {
    if (column == nullptr) return;
    if (positions.listed) {
      const int64_t* listed = positions.listed->data() + origin;
      for (int64_t& at : *column) at = listed[at];
    } else if (const int64_t first = origin + positions.first; first != 0) {
      for (int64_t& at : *column) at += first;
    }
  }

  const Cells& cells_;
  Batch batch_;
  std::vector<int64_t>* unused_ = nullptr;
};

// The cells of a dense region, row by row. `fill(window, values)` gives those of a part of it.
class DenseCursor {
 public:
  using Fill = std::function<void(const Region&, std::span<double>)>;

  DenseCursor(const Cells& cells, const std::vector<size_t>& wanted, Region region, Fill fill)
      : batch_(cells, wanted), region_(region), fill_(std::move(fill)) {}

  const Batch* Next() {
    const auto [rows, cols] = region_.shape();
    if (row_ == rows || cols == 0) return nullptr;
    const Region window{{row_, std::min(rows, row_ + std::max<int64_t>(kBatchRows / cols, 1))},
                        {col_, std::min(cols, col_ + kBatchRows)}};
    const int64_t width = window.cols.size();
    batch_.Resize(window.rows.size() * width);
    if (batch_.values != nullptr) fill_(window, *batch_.values);
    for (int64_t i = 0; i < window.rows.size(); ++i) {
      if (batch_.rows != nullptr) std::fill_n(&(*batch_.rows)[i * width], width, row_ + i);
      if (batch_.cols == nullptr) continue;
      int64_t* const cols_of_row = &(*batch_.cols)[i * width];
      std::iota(cols_of_row, cols_of_row + width, col_);
    }
    col_ = window.cols.end % cols;
    if (col_ == 0) row_ = window.rows.end;
    return batch_.Finish(region_);
  }

 private:
  CellBatch batch_;
  Region region_;
  Fill fill_;
  int64_t row_ = 0;
  int64_t col_ = 0;
};

// The cells of a sparse block, row by row.
template <typename T>
class SparseCursor {
 public:
  SparseCursor(const Cells& cells, const std::vector<size_t>& wanted, Region region, Block block)
      : batch_(cells, wanted),
        region_(region),
        block_(std::move(block)),
        strips_(block_, batch_.values != nullptr
                            ? (batch_.cols != nullptr ? Reading::kCells : Reading::kValues)
                            : (batch_.cols != nullptr ? Reading::kColumns : Reading::kRowsOnly)),
        left_(strips_.all()) {}

  const Batch* Next() {
    while (cells_.empty()) {
      if (left_.empty()) return nullptr;
      strip_ = strips_.Take(left_);
      cells_ = strip_.cells();
    }
    const SparseView<T>& view = strip_.view;
    const Range taken{cells_.begin, std::min(cells_.end, cells_.begin + kBatchRows)};
    cells_.begin = taken.end;
    batch_.Resize(taken.size());
    if (batch_.values != nullptr)
      std::copy_n(view.values + taken.begin, taken.size(), batch_.values->data());
    if (batch_.cols != nullptr)
      std::copy_n(view.columns + taken.begin, taken.size(), batch_.cols->data());
    for (int64_t at = taken.begin; batch_.rows != nullptr && at < taken.end;) {
      int64_t& n = strip_.listed.begin;
      while (view.offsets[n + 1] <= at) ++n;
      const int64_t end = std::min<int64_t>(view.offsets[n + 1], taken.end);
      std::fill_n(batch_.rows->data() + (at - taken.begin), end - at, view.RowId(n));
      at = end;
    }
    return batch_.Finish(region_);
  }

 private:
  CellBatch batch_;
  Region region_;
  Block block_;
  StripReader<T> strips_;
  Range left_;  // of the block's listed rows
  Strip<T> strip_;
  Range cells_;  // that are left of it
};

// The cells of a sparse matrix in row-major order, across its blocks.
class MergingCursor {
 public:
  MergingCursor(const Cells& cells, const std::vector<size_t>& wanted,
                std::unique_ptr<MatrixReader> reader)
      : batch_(cells, wanted), reader_(std::move(reader)) {}

  const Batch* Next() {
    const std::span<const Cell> cells = reader_->NextCells();
    if (cells.empty()) return nullptr;
    batch_.Resize(std::ssize(cells));
    if (batch_.values != nullptr)
      std::ranges::transform(cells, batch_.values->begin(), &Cell::value);
    if (batch_.rows != nullptr) std::ranges::transform(cells, batch_.rows->begin(), &Cell::row);
    if (batch_.cols != nullptr) std::ranges::transform(cells, batch_.cols->begin(), &Cell::col);
    return batch_.Finish({});
  }

 private:
  CellBatch batch_;
  std::unique_ptr<MatrixReader> reader_;
};

template <typename Cursor>
Relation::Part PartOf(auto&&... arguments) {
  return [cursor = std::make_shared<Cursor>(std::forward<decltype(arguments)>(arguments)...)] {
    return cursor->Next();
  };
}

class CellRows final : public Relation {
 public:
  CellRows(Cells cells, ComputedMatrix computed, CancellationPoint cancellation)
      : cells_(std::move(cells)),
        matrix_(std::move(computed.matrix)),
        read_(std::move(computed.read)),
        cancellation_(std::move(cancellation)) {}

  const std::vector<Column>& columns() const override { return columns_; }
  int64_t rows() const override {
    const double cells = cells_.with_zeros ? matrix_->type.shape.area() : matrix_->cells();
    return static_cast<int64_t>(std::min(cells, static_cast<double>(kMaxAxisLength)));
  }

  Parts Read(std::vector<size_t> wanted, bool in_order) const override {
    const Region grid = matrix_->blocking.Covering(Region::Of(matrix_->type.shape));
    const auto blocks = std::ssize(matrix_->blocks);
    // A dense matrix has cells even where it has no block.
    const bool has_gaps = matrix_->type.kind == Kind::kDense && Real(blocks) != grid.shape().area();
    if (has_gaps || cells_.with_zeros || (in_order && grid.cols.size() > 1)) {
      constexpr int64_t kMostBands = 16;
      const int64_t rows = matrix_->type.shape.rows;
      const int64_t height = std::max<int64_t>(in_order ? rows : CeilDiv(rows, kMostBands), 1);
      return NumberedParts(CeilDiv(rows, height), [=, this](int64_t n) {
        return OfRows({n * height, std::min(rows, (n + 1) * height)}, wanted);
      });
    }
    return NumberedParts(blocks,
                         [this, wanted](int64_t n) { return OfBlock(matrix_->blocks[n], wanted); });
  }

 private:
  // Only all rows of a sparse matrix can be read without its zeros.
  Part OfRows(Range rows, const std::vector<size_t>& wanted) const {
    std::unique_ptr<MatrixReader> reader = DownloadMatrix(matrix_, read_, cancellation_);
    if (matrix_->type.kind == Kind::kSparse && !cells_.with_zeros)
      return PartOf<MergingCursor>(cells_, wanted, std::move(reader));
    return PartOf<DenseCursor>(
        cells_, wanted, Region{rows, {0, matrix_->type.shape.cols}},
        [reader = std::shared_ptr(std::move(reader)), band = Region(), held = std::vector<double>(),
         shape = matrix_->type.shape, rows](Region window, std::span<double> values) mutable {
          window = window.Shifted(rows.begin, 0);
          // Each read visits a row of blocks, so a wide matrix is read in long stretches.
          if (window.cols.size() == shape.cols) {
            reader->ReadRegion(window, values);
            return;
          }
          if (band.Intersect(window) != window) {
            constexpr int64_t kWidestBand = 1 << 22;
            band = {window.rows,
                    {window.cols.begin, std::min(shape.cols, window.cols.begin + kWidestBand)}};
            held.resize(band.cols.size());
            reader->ReadRegion(band, held);
          }
          std::copy_n(&held[window.cols.begin - band.cols.begin], values.size(), values.data());
        });
  }

  Part OfBlock(const BlockEntry& entry, const std::vector<size_t>& wanted) const {
    const Region region = matrix_->CellsOf(entry);
    Block block = Block::FromBuffer(read_(entry.object, {}, pool_));
    return WithElement(block.type(), [&]<typename T>() {
      if (block.kind() == Kind::kSparse)
        return PartOf<SparseCursor<T>>(cells_, wanted, region, std::move(block));
      return PartOf<DenseCursor>(
          cells_, wanted, region, [block](const Region& window, std::span<double> values) {
            // A window has whole rows, or a part of one.
            std::copy_n(block.dense<T>().Window(window).data, values.size(), values.data());
          });
    });
  }

  const std::vector<Column> columns_{{"value", Column::Type::kNumber},
                                     {"row", Column::Type::kInteger},
                                     {"col", Column::Type::kInteger}};
  Cells cells_;
  MatrixPtr matrix_;
  ObjectReader read_;
  CancellationPoint cancellation_;
  mutable MemoryPool pool_;
};

class LaneRows final : public Relation {
 public:
  LaneRows(Source::Lanes lanes, std::vector<ComputedMatrix> vectors, CancellationPoint cancellation)
      : lanes_(std::move(lanes)),
        vectors_(std::move(vectors)),
        cancellation_(std::move(cancellation)) {
    columns_.resize(Source::Lanes::kFirstVector, {.type = Column::Type::kInteger});
    columns_.resize(columns_.size() + vectors_.size());
  }

  const std::vector<Column>& columns() const override { return columns_; }
  int64_t rows() const override { return lanes_.groups * lanes_.count; }

  Parts Read(std::vector<size_t> wanted, bool /*in_order*/) const override {
    constexpr int64_t kLanesPerPart = 1 << 16;
    const int64_t height = CeilDiv(kLanesPerPart, std::max<int64_t>(lanes_.count, 1));
    const int64_t across = CeilDiv(lanes_.count, kLanesPerPart);
    return NumberedParts(CeilDiv(lanes_.groups, height) * across, [=, this](int64_t n) -> Part {
      const Region part = Region::Of({height, kLanesPerPart})
                              .Shifted(n / across * height, n % across * kLanesPerPart)
                              .Intersect(Region::Of({lanes_.groups, lanes_.count}));
      Batch batch{part.rows.size() * part.cols.size()};
      for (const size_t column : wanted) batch.columns.push_back(ReadColumn(column, part));
      return PartWith(std::move(batch));
    });
  }

 private:
  // The rows of `part` are groups, and its columns are lanes.
  ColumnVector ReadColumn(size_t column, const Region& part) const {
    ColumnVector values;
    if (column < Source::Lanes::kFirstVector || column >= columns_.size()) {
      values.integers.reserve(part.rows.size() * part.cols.size());
      for (int64_t group = part.rows.begin; group < part.rows.end; ++group) {
        for (int64_t n = part.cols.begin; n < part.cols.end; ++n)
          values.integers.push_back(column == Source::Lanes::kGroup ? group : lanes_.positions[n]);
      }
      return values;
    }
    const auto& [vector, read] = vectors_[column - Source::Lanes::kFirstVector];
    values.numbers.resize(part.rows.size() * part.cols.size());
    DownloadMatrix(vector, read, cancellation_)
        ->ReadRegion(vector->type.shape.rows == lanes_.groups ? part : part.Transposed(),
                     values.numbers);
    return values;
  }

  Source::Lanes lanes_;
  std::vector<ComputedMatrix> vectors_;
  CancellationPoint cancellation_;
  std::vector<Column> columns_;
};

}  // namespace

RelationPtr CellsRelation(const Cells& cells, ComputedMatrix computed,
                          CancellationPoint cancellation) {
  return std::make_shared<const CellRows>(cells, std::move(computed), std::move(cancellation));
}

RelationPtr LanesRelation(const Source::Lanes& lanes, std::vector<ComputedMatrix> vectors,
                          CancellationPoint cancellation) {
  return std::make_shared<const LaneRows>(lanes, std::move(vectors), std::move(cancellation));
}

}  // namespace cuboid
