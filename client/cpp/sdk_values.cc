#include "client/cpp/sdk_values.h"

#include <algorithm>
#include <utility>

#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid::client {
namespace {

using Dense = sdk::Matrix::Dense;
using Sparse = sdk::Matrix::Sparse;

std::optional<Labels> Imported(const sdk::Matrix::Labels& labels) {
  return std::visit(Overloaded{[](std::monostate) { return std::optional<Labels>(); },
                               [](const auto& list) { return std::optional(Labels(list)); }},
                    labels);
}

template <typename T>
std::vector<T> AllOfType(std::vector<Label>& labels) {
  std::vector<T> list;
  list.reserve(labels.size());
  for (Label& label : labels) list.push_back(std::get<T>(std::move(label)));
  return list;
}

sdk::Matrix::Labels Exported(std::optional<std::vector<Label>> labels) {
  if (!labels) return {};
  if (!labels->empty() && std::holds_alternative<std::string>(labels->front()))
    return AllOfType<std::string>(*labels);
  return AllOfType<int64_t>(*labels);
}

class BorrowedMatrix final : public MatrixSource {
 public:
  explicit BorrowedMatrix(const sdk::Matrix& matrix)
      : dense_(std::get_if<Dense>(&matrix.cells)),
        sparse_(std::get_if<Sparse>(&matrix.cells)),
        header_{{matrix.rows, matrix.cols},
                dense_ != nullptr ? Kind::kDense : Kind::kSparse,
                matrix.float32 ? ElementType::kFloat32 : ElementType::kFloat64,
                sparse_ != nullptr ? std::ssize(*sparse_) : 0,
                Imported(matrix.row_labels),
                Imported(matrix.col_labels)} {
    if (dense_ == nullptr) {
      OrderCells();
    } else if (static_cast<double>(dense_->size()) != header_.shape.area()) {
      throw Error(ErrorCode::kShape,
                  Format("a dense {} matrix cannot have {}", FormatShape(header_.shape),
                         Counted(std::ssize(*dense_), "value")));
    }
  }

  const cuboid::MatrixHeader& header() const override { return header_; }

  void ReadRegion(const Region& region, std::span<double> values) override {
    auto out = values.begin();
    for (int64_t row = region.rows.begin; row < region.rows.end; ++row) {
      out = std::copy_n(&(*dense_)[row * header_.shape.cols + region.cols.begin],
                        region.cols.size(), out);
    }
  }

  void ScanCells(const std::function<void(std::span<const Cell>)>& consume) override {
    constexpr size_t kBatchCells = 1 << 15;
    std::vector<Cell> batch;
    for (const auto& [row, col, value] : *sparse_) {
      batch.push_back({row, col, value});
      if (batch.size() < kBatchCells) continue;
      consume(batch);
      batch.clear();
    }
    consume(batch);
  }

 private:
  void OrderCells() {
    const auto place = [](const sdk::Cell& cell) { return std::pair(cell.row, cell.col); };
    if (!std::ranges::is_sorted(*sparse_, {}, place)) {
      sparse_ = &(sorted_ = *sparse_);
      std::ranges::sort(sorted_, {}, place);
    }
    if (const auto twice = std::ranges::adjacent_find(*sparse_, {}, place); twice != sparse_->end())
      throw Error(ErrorCode::kArgument,
                  Format("cell ({}, {}) is given twice", twice->row, twice->col));
    const Region whole = Region::Of(header_.shape);
    for (const auto& [row, col, value] : *sparse_) {
      if (whole.rows.Contains(row) && whole.cols.Contains(col)) continue;
      throw Error(ErrorCode::kShape, Format("cell ({}, {}) lies outside a {} matrix", row, col,
                                            FormatShape(header_.shape)));
    }
  }

  const Dense* dense_;
  const Sparse* sparse_;
  Sparse sorted_;
  cuboid::MatrixHeader header_;
};

class Collector final : public ResultHandler {
 public:
  explicit Collector(std::vector<sdk::Result>& results) : results_(results) {}

  void OnTable(const Table& table) override {
    if (table.is_start) {
      std::vector<sdk::Type> types(table.types.size());
      std::ranges::transform(table.types, types.begin(),
                             [](Column::Type type) { return static_cast<sdk::Type>(type); });
      results_.emplace_back(sdk::Table{table.columns, {}, std::move(types)});
    }
    auto& rows = std::get<sdk::Table>(results_.back()).rows;
    rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  }
  void OnPlan(const Plan& plan) override { results_.emplace_back(sdk::Plan{plan.text, plan.json}); }

  void OnMatrixStart(MatrixHeader header) override {
    matrix_ = {.rows = header.shape.rows,
               .cols = header.shape.cols,
               .row_labels = Exported(std::move(header.row_labels)),
               .col_labels = Exported(std::move(header.col_labels)),
               .float32 = header.type == ElementType::kFloat32};
    if (header.kind == Kind::kSparse) {
      matrix_.cells.emplace<Sparse>().reserve(header.stored_cells);
    } else {
      matrix_.cells.emplace<Dense>().reserve(static_cast<size_t>(header.shape.area()));
    }
  }
  void OnDenseValues(std::span<const double> values) override {
    auto& all = std::get<Dense>(matrix_.cells);
    all.insert(all.end(), values.begin(), values.end());
  }
  void OnSparseCell(int64_t row, int64_t col, double value) override {
    std::get<Sparse>(matrix_.cells).push_back({row, col, value});
  }
  void OnMatrixEnd() override { results_.emplace_back(std::move(matrix_)); }

 private:
  std::vector<sdk::Result>& results_;
  sdk::Matrix matrix_;
};

}  // namespace

std::unique_ptr<MatrixSource> SourceOf(const sdk::Matrix& matrix) {
  return std::make_unique<BorrowedMatrix>(matrix);
}

std::unique_ptr<ResultHandler> MakeCollector(std::vector<sdk::Result>& results) {
  return std::make_unique<Collector>(results);
}

}  // namespace cuboid::client
