#include "server/transfer/download.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "core/data/block.h"

namespace cuboid {
namespace {

constexpr size_t kCellsPerBatch = 1 << 15;
// A row of blocks that is larger is fetched in strips.
constexpr double kMostBytesHeld = 48 << 20;

// Calls `visit(row, col, value)` for the stored cells of the n-th listed row.
template <typename T, typename Visit>
void VisitRow(const SparseView<T>& block, int64_t n, const Visit& visit) {
  for (uint32_t at = block.offsets[n]; at < block.offsets[n + 1]; ++at) {
    visit(block.RowId(n), int64_t{block.columns[at]}, block.values[at]);
  }
}

// Copies the block's cells in `window` to `out`, which has the window's shape and is all zeros.
template <typename T>
void CopyWindow(const Block& block, const Region& window, DenseView<double> out) {
  if (block.kind() == Kind::kDense) {
    const DenseView<const T> in = block.dense<T>().Window(window);
    for (int64_t i = 0; i < in.rows; ++i) std::copy_n(in.Row(i), in.cols, out.Row(i));
    return;
  }
  const SparseView<T> in = block.sparse<T>();
  const Range listed = in.Listed(window.rows);
  for (int64_t n = listed.begin; n < listed.end; ++n) {
    VisitRow(in, n, [&](int64_t row, int64_t col, T value) {
      if (window.cols.Contains(col))
        out.Row(row - window.rows.begin)[col - window.cols.begin] = value;
    });
  }
}

class Download final : public MatrixReader {
 public:
  Download(MatrixPtr matrix, ObjectReader read, CancellationPoint cancellation)
      : matrix_(std::move(matrix)), read_(std::move(read)), cancellation_(std::move(cancellation)) {
    const MatrixType& type = matrix_->type;
    header_.shape = type.shape;
    header_.kind = type.kind;
    header_.type = type.element;
    if (type.kind == Kind::kSparse) header_.stored_cells = static_cast<int64_t>(matrix_->cells());
  }

  const MatrixHeader& header() const override { return header_; }

  void ReadRegion(const Region& region, std::span<double> values) override {
    std::ranges::fill(values, 0);
    const auto [rows, cols] = region.shape();
    const DenseView<double> out{values.data(), rows, cols, cols};
    const auto copy = WithElement(header_.type, []<typename T>() { return &CopyWindow<T>; });
    for (int64_t row = region.rows.begin; row < region.rows.end;) {
      const Range strip = StripAt(row, region.cols);
      Replicate({strip, region.cols});
      for (const auto& [cells, block] : held_) {
        const Region shared = cells.Intersect(region);
        copy(block, shared.RelativeTo(cells), out.Window(shared.RelativeTo(region)));
      }
      row = strip.end;
    }
  }

  void ScanCells(const std::function<void(std::span<const Cell>)>& consume) override {
    Rewind();
    for (auto cells = NextCells(); !cells.empty(); cells = NextCells()) consume(cells);
  }

  std::span<const Cell> NextCells() override {
    batch_.clear();
    while (batch_.size() < kCellsPerBatch && (!next_rows_.empty() || HoldNextStrip()))
      WithElement(header_.type, [&]<typename T>() { MergeHeldRows<T>(); });
    if (batch_.empty()) Rewind();
    return batch_;
  }

 private:
  // The rows around `row` that are fetched together: a row of blocks, or an equal part of one.
  Range StripAt(int64_t row, Range cols) const {
    double bytes = 0;
    for (const BlockEntry* entry : matrix_->BlocksIn({{row, row + 1}, cols}))
      bytes += static_cast<double>(matrix_->PlainBytesOf(*entry));
    int64_t height = matrix_->blocking.rows;
    const auto used =
        static_cast<double>(std::min(height, header_.shape.rows - row / height * height));
    while (height > 1 && bytes * std::min(1.0, static_cast<double>(height) / used) > kMostBytesHeld)
      height /= 2;
    return {row / height * height, std::min(row / height * height + height, header_.shape.rows)};
  }

  // Makes `held_` the strip's rows of the blocks that it touches, fetching those that it did not
  // have.
  void Replicate(const Region& strip) {
    cancellation_();
    std::map<Region, Block> before = std::exchange(held_, {});
    std::vector<const BlockEntry*> missing;
    for (const BlockEntry* entry : matrix_->BlocksIn(strip)) {
      auto kept = before.extract({strip.rows, matrix_->CellsOf(*entry).cols});
      if (kept) {
        held_.insert(std::move(kept));
      } else {
        missing.push_back(entry);
      }
    }
    before.clear();
    for (const BlockEntry* entry : missing) {
      const Region cells = matrix_->CellsOf(*entry);
      // A whole block comes as it is stored.
      const Range rows = strip.rows == cells.rows ? Range() : strip.rows.Shifted(-cells.rows.begin);
      held_.emplace(Region{strip.rows, cells.cols},
                    Block::FromBuffer(read_(entry->object, rows, pool_)));
    }
  }

  void Rewind() {
    next_block_ = 0;
    next_row_ = 0;
    next_rows_.clear();
  }

  // False if no block has rows that are still to be read.
  bool HoldNextStrip() {
    const std::vector<BlockEntry>& blocks = matrix_->blocks;
    while (next_block_ < blocks.size() &&
           matrix_->CellsOf(blocks[next_block_]).rows.end <= next_row_)
      ++next_block_;
    if (next_block_ == blocks.size()) return false;
    const Range cols{0, header_.shape.cols};
    const Range strip =
        StripAt(std::max(next_row_, matrix_->CellsOf(blocks[next_block_]).rows.begin), cols);
    Replicate({strip, cols});
    next_row_ = strip.end;
    cursors_.clear();
    for (const auto& [cells, block] : held_) {
      cursors_.push_back({cells, &block, block.sparse<void>()});
      Enqueue(cursors_.size() - 1);
    }
    return true;
  }

  void Enqueue(size_t index) {
    const Cursor& cursor = cursors_[index];
    if (cursor.n < cursor.pattern.listed_rows)
      next_rows_.emplace(cursor.pattern.RowId(cursor.n), index);
  }

  // Adds cells of the held blocks, which are one strip, in row-major order.
  template <typename T>
  void MergeHeldRows() {
    while (!next_rows_.empty() && batch_.size() < kCellsPerBatch) {
      const size_t index = next_rows_.extract(next_rows_.begin()).value().second;
      Cursor& cursor = cursors_[index];
      VisitRow(cursor.block->sparse<T>(), cursor.n++, [&](int64_t row, int64_t col, T value) {
        batch_.push_back({cursor.cells.rows.begin + row, cursor.cells.cols.begin + col, value});
      });
      Enqueue(index);
    }
  }

  struct Cursor {
    Region cells;
    const Block* block = nullptr;
    SparseView<void> pattern;
    int64_t n = 0;
  };

  MatrixPtr matrix_;
  ObjectReader read_;
  CancellationPoint cancellation_;
  MatrixHeader header_;
  MemoryPool pool_;
  std::map<Region, Block> held_;

  // How far `NextCells` has come.
  size_t next_block_ = 0;
  int64_t next_row_ = 0;
  std::vector<Cursor> cursors_;
  std::set<std::pair<int64_t, size_t>> next_rows_;  // with their cursors
  std::vector<Cell> batch_;
};

class LabelledCells final : public MatrixSource {
 public:
  LabelledCells(std::unique_ptr<MatrixSource> cells, MatrixHeader header)
      : cells_(std::move(cells)), header_(std::move(header)) {}

  const MatrixHeader& header() const override { return header_; }
  void ReadRegion(const Region& region, std::span<double> values) override {
    cells_->ReadRegion(region, values);
  }
  void ScanCells(const std::function<void(std::span<const Cell>)>& consume) override {
    cells_->ScanCells(consume);
  }

 private:
  std::unique_ptr<MatrixSource> cells_;
  MatrixHeader header_;
};

}  // namespace

std::unique_ptr<MatrixReader> DownloadMatrix(MatrixPtr matrix, ObjectReader read,
                                             CancellationPoint cancellation) {
  return std::make_unique<Download>(std::move(matrix), std::move(read), std::move(cancellation));
}

std::unique_ptr<MatrixSource> Labelled(std::unique_ptr<MatrixSource> cells,
                                       std::optional<Labels> rows, std::optional<Labels> cols) {
  MatrixHeader header = cells->header();
  header.row_labels = std::move(rows);
  header.col_labels = std::move(cols);
  return std::make_unique<LabelledCells>(std::move(cells), std::move(header));
}

}  // namespace cuboid
