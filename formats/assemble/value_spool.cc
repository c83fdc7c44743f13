#include "formats/assemble/value_spool.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "core/base/check.h"

namespace cuboid::formats {
namespace {

class SpooledSource : public MatrixSource {
 public:
  SpooledSource(MatrixHeader header, std::unique_ptr<File> scratch)
      : header_(std::move(header)), scratch_(std::move(scratch)) {}

  const MatrixHeader& header() const final { return header_; }

  void ScanCells(const std::function<void(std::span<const Cell>)>& /*consume*/) final {
    CheckFailed("only a sparse matrix has stored cells");
  }

 protected:
  const File& scratch() const { return *scratch_; }

 private:
  MatrixHeader header_;
  std::unique_ptr<File> scratch_;
};

class Rectangle final : public SpooledSource {
 public:
  Rectangle(MatrixHeader header, std::unique_ptr<File> scratch, Order order)
      : SpooledSource(std::move(header), std::move(scratch)), order_(order) {}

  void ReadRegion(const Region& region, std::span<double> values) override {
    ReadArrayRegion(scratch(), {header().shape, order_}, region, values);
  }

 private:
  Order order_;
};

class Triangle final : public SpooledSource {
 public:
  Triangle(MatrixHeader header, std::unique_ptr<File> scratch, bool skew)
      : SpooledSource(std::move(header), std::move(scratch)), skew_(skew) {}

  void ReadRegion(const Region& region, std::span<double> values) override {
    if (region.empty()) return;
    const auto at = [&](int64_t i, int64_t j) -> double& {
      return values[(i - region.rows.begin) * region.cols.size() + (j - region.cols.begin)];
    };
    std::ranges::fill(values, 0);
    ForEachStated(region.Transposed(), [&](int64_t i, int64_t j, double value) {
      at(j, i) = skew_ ? 0 - value : value;
    });
    ForEachStated(region, [&](int64_t i, int64_t j, double value) { at(i, j) = value; });
  }

 private:
  // Calls `visit(i, j, value)` for the cells of `region` that the file holds.
  template <typename Body>
  void ForEachStated(const Region& region, const Body& visit) const {
    const int64_t gap = skew_ ? 1 : 0;  // from the diagonal to the top of a column
    const int64_t longest = header().shape.rows - gap;
    std::vector<double> column;
    for (int64_t j = region.cols.begin; j < region.cols.end; ++j) {
      const Range rows = region.rows.Intersect({j + gap, header().shape.rows});
      if (rows.empty()) break;
      const int64_t first = j * longest - j * (j - 1) / 2 + (rows.begin - j - gap);
      column.resize(rows.size());
      scratch().ReadAllAt(first * sizeof(double), std::as_writable_bytes(std::span(column)));
      for (int64_t i = rows.begin; i < rows.end; ++i) visit(i, j, column[i - rows.begin]);
    }
  }

  bool skew_;
};

}  // namespace

std::unique_ptr<MatrixSource> ValueSpool::Finish(MatrixHeader header, Order order) && {
  return std::make_unique<Rectangle>(std::move(header), std::move(scratch_), order);
}

std::unique_ptr<MatrixSource> ValueSpool::FinishTriangle(MatrixHeader header, bool skew) && {
  return std::make_unique<Triangle>(std::move(header), std::move(scratch_), skew);
}

}  // namespace cuboid::formats
