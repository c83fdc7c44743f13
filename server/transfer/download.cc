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

class Download final : public MatrixSource {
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
    std::vector<Cell> batch;
    const auto add = [&](const Cell& cell) {
      batch.push_back(cell);
      if (batch.size() < kCellsPerBatch) return;
      consume(batch);
      batch.clear();
    };
    Range done;
    for (const BlockEntry& entry : matrix_->blocks) {
      const Range rows = matrix_->CellsOf(entry).rows;
      if (std::exchange(done, rows) == rows) continue;
      const Range cols{0, header_.shape.cols};
      for (int64_t row = rows.begin; row < rows.end;) {
        const Range strip = StripAt(row, cols);
        Replicate({strip, cols});
        WithElement(header_.type, [&]<typename T>() { MergeHeldRows<T>(add); });
        row = strip.end;
      }
    }
    if (!batch.empty()) consume(batch);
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

  // The cells of the held blocks, which are one strip, in row-major order.
  template <typename T, typename Add>
  void MergeHeldRows(const Add& add) const {
    struct Cursor {
      Region cells;
      SparseView<T> block;
      int64_t n = 0;
    };
    std::vector<Cursor> cursors;
    std::set<std::pair<int64_t, size_t>> next_rows;  // with their cursors
    const auto enqueue = [&](size_t index) {
      const Cursor& cursor = cursors[index];
      if (cursor.n < cursor.block.listed_rows)
        next_rows.emplace(cursor.block.RowId(cursor.n), index);
    };
    for (const auto& [cells, block] : held_) {
      cursors.push_back({cells, block.template sparse<T>()});
      enqueue(cursors.size() - 1);
    }
    while (!next_rows.empty()) {
      const size_t index = next_rows.extract(next_rows.begin()).value().second;
      Cursor& cursor = cursors[index];
      VisitRow(cursor.block, cursor.n++, [&](int64_t row, int64_t col, T value) {
        add({cursor.cells.rows.begin + row, cursor.cells.cols.begin + col, value});
      });
      enqueue(index);
    }
  }

  MatrixPtr matrix_;
  ObjectReader read_;
  CancellationPoint cancellation_;
  MatrixHeader header_;
  MemoryPool pool_;
  std::map<Region, Block> held_;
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

std::unique_ptr<MatrixSource> DownloadMatrix(MatrixPtr matrix, ObjectReader read,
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
