
#include <algorithm>
#include <numeric>
#include <string>

#include "core/base/string_format.h"
#include "formats/assemble/value_scan.h"
#include "tests/unit/core/full_disk.h"
#include "tests/unit/formats/file_fixture.h"

namespace cuboid::formats {
namespace {

using testing::AllOf;
using testing::HasSubstr;

using Scratch = FileTest;

// Each cell holds its place in `order`. It notes the most blocks of 1024×1024 that a read touched.
struct CountingMatrix final : MatrixSource {
  MatrixHeader head;
  Order order = Order::kRowMajor;
  double most_blocks = 0;

  const MatrixHeader& header() const override { return head; }
  void ReadRegion(const Region& region, std::span<double> values) override {
    most_blocks = std::max(most_blocks, Blocking{1024, 1024}.Covering(region).shape().area());
    auto out = values.begin();
    for (int64_t i = region.rows.begin; i < region.rows.end; ++i) {
      for (int64_t j = region.cols.begin; j < region.cols.end; ++j) {
        *out++ = order == Order::kRowMajor ? i * head.shape.cols + j : j * head.shape.rows + i;
      }
    }
  }
  void ScanCells(const std::function<void(std::span<const Cell>)>& /*consume*/) override {}
};

// Of a square whose side is 5.
std::vector<Region> AllRegions() {
  std::vector<Range> ranges;
  for (int64_t begin = 0; begin < 5; ++begin) {
    for (int64_t end = begin + 1; end <= 5; ++end) ranges.push_back({begin, end});
  }
  std::vector<Region> regions;
  for (const Range rows : ranges) {
    for (const Range cols : ranges) regions.push_back({rows, cols});
  }
  return regions;
}

TEST_F(Scratch, EveryRegionOfAnArrayCanBeRead) {
  for (const std::string symmetry : {"general", "symmetric", "skew-symmetric"}) {
    const bool skew = symmetry == "skew-symmetric";
    PlainMatrix model = Dense({5, 5}, std::vector<double>(25));
    std::string text = Format("%%MatrixMarket matrix array real {}\n5 5\n", symmetry);
    for (int j = 0; j < 5; ++j) {
      for (int i = symmetry == "general" ? 0 : skew ? j + 1 : j; i < 5; ++i) {
        const int value = 10 * i + j + 1;
        text += Format("{}\n", value);
        model.values[5 * i + j] = value;
        if (symmetry != "general") model.values[5 * j + i] = skew ? -value : value;
      }
    }
    Put("m.mtx", text);
    const auto source = ReadMatrix(Named("m.mtx"));
    for (const Region& region : AllRegions()) {
      std::vector<double> expected(region.rows.size() * region.cols.size());
      std::vector<double> values(expected.size(), -1);
      model.ReadRegion(region, expected);
      source->ReadRegion(region, values);
      ASSERT_EQ(values, expected) << symmetry;
    }
  }
}

TEST_F(Scratch, ALargeGridOrArrayKeepsItsOrder) {
  std::vector<double> values(90'000);
  std::iota(values.begin(), values.end(), 0);
  for (const char* name : {"m.csv", "m.mtx"}) {
    Save(Dense({100, 900}, values), name);
    EXPECT_EQ(Load(name).values, values) << name;
  }
}

TEST_F(Scratch, AScanTouchesFewBlocksAtOnceHoweverLongTheRows) {
  for (const Order order : {Order::kRowMajor, Order::kColumnMajor}) {
    for (const Shape shape : {Shape{1030, 5200}, Shape{300, 9000}, Shape{600, 4000}}) {
      CountingMatrix matrix;
      matrix.head.shape = order == Order::kRowMajor ? shape : shape.Transposed();
      matrix.order = order;
      int64_t next = 0;
      int64_t misplaced = 0;
      ScanValues(matrix, order, {.request = &Named("m.npy")}, [&](std::span<const double> values) {
        for (const double value : values) misplaced += value == next++ ? 0 : 1;
      });
      EXPECT_EQ(next, shape.rows * shape.cols);
      EXPECT_EQ(misplaced, 0);
      EXPECT_LE(matrix.most_blocks, 4);
    }
  }
}

TEST_F(Scratch, AFullDiskIsNamedAsTheCause) {
  Cells cells;
  for (int64_t i = 0; i < 1000; ++i) cells.push_back({i, 0, 1});
  Save(Sparse({1000, 1}, cells), "sparse.mtx");
  Save(Dense({1000, 1}, std::vector<double>(1000)), "dense.mtx");
  for (const std::string name : {"sparse.mtx", "dense.mtx"}) {
    const std::string error = ErrorOf([&] {
      const FullDisk full(4096);
      Load(name);
    });
    EXPECT_THAT(error, AllOf(HasSubstr(name + ": cannot write a scratch file in " +
                                       PathOf(name).parent_path().string()),
                             HasSubstr("hint: make room on that disk")));
  }
}

}  // namespace
}  // namespace cuboid::formats
