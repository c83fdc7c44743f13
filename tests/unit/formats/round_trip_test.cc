#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <string>
#include <utility>

#include "core/base/hash.h"
#include "tests/unit/formats/file_fixture.h"

namespace cuboid {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using RoundTrip = FileTest;
using Compression = FileTest;

// Labels that look like something else.
Labels Awkward() {
  return Labels(Strings{" pad ", "# no comment", "1,5", "1.5", "NA", "a::b;c|d", "say \"hi\"",
                        "tab\there", "two\r\nlines", "é"});
}

TEST_F(RoundTrip, EveryBitOfEveryValueSurvives) {
  std::vector<double> values = {-0.0,     5e-324,    1e22,
                                HUGE_VAL, -HUGE_VAL, std::numeric_limits<double>::quiet_NaN()};
  for (uint64_t n = 0; values.size() < 3000; ++n) {
    const auto value = std::bit_cast<double>(Draw(1, n));
    if (!std::isnan(value)) values.push_back(value);
  }
  for (const char* name :
       {"m.npy", "m.mtx", "m.csv", "m.tsv", "m.csv.gz", "m.mtx.bz2", "m.npy.zst"}) {
    Save(Dense({1000, 3}, values), name);
    const PlainMatrix back = Load(name);
    ASSERT_EQ(back.head.shape, (Shape{1000, 3})) << name;
    for (size_t n = 0; n < values.size(); ++n) {
      ASSERT_EQ(std::bit_cast<uint64_t>(back.values[n]), std::bit_cast<uint64_t>(values[n]))
          << name;
    }
  }
}

TEST_F(RoundTrip, AGridKeepsItsLabelsWithoutOptions) {
  const std::vector<std::optional<Labels>> axes = {std::nullopt,
                                                   Awkward(),
                                                   Labels(Integers{0, 1}),
                                                   Labels(Integers{7}),
                                                   Labels(Integers{30, -1, 20}),
                                                   Labels(Strings{"0.5", "1.5"}),
                                                   Labels(Strings{"row", "col", "value"}),
                                                   Labels(Strings{"NA"})};
  for (size_t n = 0; n < axes.size() * axes.size(); ++n) {
    const std::optional<Labels>& rows = axes[n / axes.size()];
    const std::optional<Labels>& cols = axes[n % axes.size()];
    const Shape shape{rows ? rows->size() : 2, cols ? cols->size() : 2};
    PlainMatrix matrix = Dense(shape, std::vector<double>(shape.rows * shape.cols, 4));
    matrix.head.row_labels = rows;
    matrix.head.col_labels = cols;
    for (const char* name : {"m.csv", "m.tsv"}) {
      Save(matrix, name);
      SCOPED_TRACE(Bytes(name));
      const PlainMatrix back = Load(name);
      EXPECT_EQ(back.values, matrix.values);
      EXPECT_EQ(back.head.row_labels, rows);
      EXPECT_EQ(back.head.col_labels, cols);
    }
  }
}

TEST_F(RoundTrip, TripletsKeepTheirLabelsWithoutOptions) {
  Cells cells;
  for (int64_t i = 0; i < Awkward().size(); ++i)
    cells.push_back({i, i % 2, static_cast<double>(i)});
  PlainMatrix matrix = Sparse({Awkward().size(), 2}, cells);
  matrix.head.row_labels = Awkward();
  matrix.head.col_labels = Labels(Integers{-4, 9});
  Save(matrix, "m.csv");
  EXPECT_EQ(notes(), "");
  const PlainMatrix back = Load("m.csv");
  EXPECT_EQ(back.cells, cells);
  EXPECT_EQ(back.head.row_labels, matrix.head.row_labels);
  EXPECT_EQ(back.head.col_labels, matrix.head.col_labels);
}

TEST_F(RoundTrip, ALabelThatASpreadsheetWouldRunIsEscaped) {
  PlainMatrix matrix = Dense({3, 1}, {1, 2, 3});
  matrix.head.row_labels = Labels(Strings{"=1+1", "'=1+1", "-7"});
  matrix.head.col_labels = Labels(Strings{"@SUM(A1)"});
  Save(matrix, "m.csv");
  EXPECT_EQ(Bytes("m.csv"), ",\"'@SUM(A1)\"\n'=1+1,1.0\n''=1+1,2.0\n-7,3.0\n");
  EXPECT_EQ(Load("m.csv").head.row_labels, matrix.head.row_labels);
  EXPECT_EQ(Load("m.csv").head.col_labels, matrix.head.col_labels);
}

TEST_F(RoundTrip, WhatAFormatDropsIsWarnedOf) {
  Save(Sparse({5, 4}, {{1, 2, 3}}), "m.csv");
  EXPECT_EQ(Bytes("m.csv"), "row,col,value\n1,2,3\n");
  EXPECT_THAT(notes(), HasSubstr("index_base = 0, shape = '5x4'"));

  PlainMatrix matrix = Sparse({2, 1}, {{0, 0, 1}});
  matrix.head.row_labels = Labels(Strings{"b", "a"});
  matrix.head.col_labels = Labels(Strings{"7"});
  matrix.head.type = ElementType::kFloat32;
  Save(matrix, "m.csv");
  EXPECT_THAT(notes(), AllOf(HasSubstr("leave out 1 row"), HasSubstr("row labels read back sorted"),
                             HasSubstr("read back as integers"), HasSubstr("type = 'float32'")));
  Save(matrix, "m.npz");
  EXPECT_THAT(notes(), AllOf(HasSubstr("labels are dropped"), Not(HasSubstr("float32"))));
  EXPECT_EQ(Load("m.npz").head.type, ElementType::kFloat32);
}

TEST_F(RoundTrip, OptionsShapeTheText) {
  Save(Dense({1, 2}, {1.5, 2}), "m.txt", {{"format", "csv"}, {"delimiter", ";"}, {"decimal", ","}});
  EXPECT_EQ(Bytes("m.txt"), "1,5;2,0\n");
  Save(Dense({1, 2}, {1.5, 0}), "m.tsv", {{"layout", "triplets"}, {"header", 0.0}});
  EXPECT_EQ(Bytes("m.tsv"), "0\t0\t1.5\n0\t1\t0\n");
  EXPECT_THAT(SaveRefusal(Dense({1, 1}, {1}), "m.csv", {{"decimal", ","}}),
              HasSubstr("inside a number"));
  EXPECT_THAT(SaveRefusal(Dense({1, 1}, {1}), "m.csv", {{"skip", 1.0}}),
              HasSubstr("does not apply"));
  EXPECT_THAT(SaveRefusal(Dense({1, 1}, {1}), "m.xls"), HasSubstr("end it in .mtx"));
}

TEST_F(RoundTrip, NothingGrowsWithTheLengthOfAnAxis) {
  const Shape shape{kMaxAxisLength, 1'000'000'000};
  const Cells cells = {{0, 999'999'999, 1}, {int64_t{1} << 31, 5, 0}, {kMaxAxisLength - 1, 0, 2}};
  for (const char* name : {"m.mtx", "m.npz"}) {
    Save(Sparse(shape, cells), name);
    EXPECT_EQ(Load(name).head.shape, shape);
    EXPECT_EQ(Load(name).cells, cells);
  }
}

TEST_F(RoundTrip, AnEmptyMatrixKeepsItsShape) {
  for (const Shape shape : {Shape{0, 3}, Shape{kMaxAxisLength, 0}}) {
    for (const std::string name : {"dense.npy", "dense.mtx", "sparse.npz", "sparse.mtx"}) {
      Save(name.starts_with("dense") ? Dense(shape, {}) : Sparse(shape, {}), name);
      EXPECT_EQ(Load(name).head.shape, shape) << name;
    }
  }
}

TEST_F(RoundTrip, ShuffledCellsAgreeWithAMap) {
  std::map<std::pair<int64_t, int64_t>, double> model;
  std::string text;
  for (int n = 0; n < 100'000; ++n) {
    // Positions of every magnitude, and many duplicates among the small ones.
    const auto row = static_cast<int64_t>(Draw(1, n) >> (3 + Draw(2, n) % 61));
    const auto col = static_cast<int64_t>(Draw(3, n) >> (3 + Draw(4, n) % 61));
    model[{row, col}] = n;
    text += std::to_string(row) + " " + std::to_string(col) + " " + std::to_string(n) + "\n";
  }
  Cells expected;
  for (const auto& [at, value] : model) expected.push_back({at.first, at.second, value});
  EXPECT_EQ(Read(text, {{"index_base", 0.0}, {"duplicates", "last"}}).cells, expected);
}

TEST_F(Compression, StreamsMayFollowOneAnother) {
  for (const char* name : {"m.csv.gz", "m.csv.bz2", "m.csv.zst"}) {
    Save(Dense({1, 2}, {1, 2}), name);
    EXPECT_EQ(Read(Bytes(name) + Bytes(name)).values, (std::vector<double>{1, 2, 1, 2})) << name;
  }
}

TEST_F(Compression, AFileCutShortAnywhereIsRefused) {
  for (const std::string name : {"m.csv.gz", "m.csv.bz2", "m.csv.zst", "m.npy", "m.npz"}) {
    Save(name == "m.npz" ? Sparse({1, 1}, {{0, 0, 1}}) : Dense({2, 2}, {1, 2, 3, 4}), name);
    const std::string bytes = Bytes(name);
    for (size_t size = 6; size < bytes.size(); ++size) {
      EXPECT_THAT(Refusal(bytes.substr(0, size)), HasSubstr("m.dat")) << name << " at " << size;
    }
  }
}

}  // namespace
}  // namespace cuboid
