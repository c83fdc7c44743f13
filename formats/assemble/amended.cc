#include "formats/assemble/amended.h"

#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/data/narrowing.h"
#include "formats/base/messages.h"

namespace cuboid::formats {
namespace {

class Amended final : public MatrixSource {
 public:
  Amended(std::shared_ptr<MatrixSource> matrix, MatrixHeader header, DataFile file)
      : matrix_(std::move(matrix)), header_(std::move(header)), file_(std::move(file)) {}

  const MatrixHeader& header() const override { return header_; }

  void ReadRegion(const Region& region, std::span<double> values) override {
    matrix_->ReadRegion(region, values);
    if (header_.type == ElementType::kFloat64) return;
    for (double& value : values) value = Rounded(value);
  }

  void ScanCells(const std::function<void(std::span<const Cell>)>& consume) override {
    if (header_.type == ElementType::kFloat64) {
      matrix_->ScanCells(consume);
      return;
    }
    std::vector<Cell> batch;
    matrix_->ScanCells([&](std::span<const Cell> cells) {
      batch.assign(cells.begin(), cells.end());
      for (Cell& cell : batch) cell.value = Rounded(cell.value);
      consume(batch);
    });
  }

 private:
  double Rounded(double value) const {
    if (OverflowsFloat32(value)) {
      throw FileError(file_, FormatNumber(value) + " is too large for float32",
                      "choose WITH (type = 'float64')");
    }
    return static_cast<float>(value);
  }

  std::shared_ptr<MatrixSource> matrix_;
  MatrixHeader header_;
  DataFile file_;
};

}  // namespace

std::unique_ptr<MatrixSource> Amend(std::shared_ptr<MatrixSource> matrix, MatrixHeader header,
                                    DataFile file) {
  return std::make_unique<Amended>(std::move(matrix), std::move(header), std::move(file));
}

}  // namespace cuboid::formats
