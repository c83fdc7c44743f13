#include "client/shell/printers.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <numeric>

#include "client/shell/display.h"
#include "client/shell/parameter.h"

namespace cuboid::client {
namespace {

using Labels = std::vector<Label>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

class Printers : public testing::Test {
 protected:
  std::string Take() { return std::exchange(printed_, ""); }

  std::string Print(ResultHandler& printer, const Table& table) {
    printer.OnTable(table);
    return Take();
  }

  // One value at a time, because a message may end anywhere.
  std::string Print(ResultHandler& printer, MatrixHeader header,
                    const std::vector<double>& values) {
    if (header.sent == Shape()) header.sent = header.shape;
    printer.OnMatrixStart(std::move(header));
    for (const double& value : values) printer.OnDenseValues({&value, 1});
    printer.OnMatrixEnd();
    return Take();
  }

  std::string PrintSparse(ResultHandler& printer) {
    printer.OnMatrixStart(
        {.shape = {3, 2}, .sent = {3, 2}, .kind = Kind::kSparse, .col_labels = Labels{"a", "b"}});
    printer.OnSparseCell(0, 1, 5);
    printer.OnSparseCell(2, 0, 0.5);
    printer.OnMatrixEnd();
    return Take();
  }

  const Table mixed_{{"name", "x"},
                     {{"a,\"b\"\n", 0.1 + 0.2}, {"", Value()}, {"日本\x1b", -kInfinity}}};
  const MatrixHeader labelled_{
      .shape = {2, 2}, .row_labels = Labels{9007199254740993, -1}, .col_labels = Labels{"a", "b"}};

  Screen screen_;
  std::string printed_;
  Output output_{[this](std::string_view text) { printed_ += text; }};
  std::unique_ptr<ResultHandler> json_ = MakeJsonPrinter(output_);
  std::unique_ptr<ResultHandler> csv_ = MakeCsvPrinter(output_, /*for_terminal=*/false);
  std::unique_ptr<ResultHandler> table_ = MakeTablePrinter(output_, [this] { return screen_; });
};

TEST_F(Printers, JsonIsExact) {
  EXPECT_EQ(Print(*json_, mixed_),
            R"({"columns": ["name", "x"], "rows": [["a,\"b\"\u000a", 0.30000000000000004], )"
            R"(["", null], ["日本\u001b", "-Infinity"]]})"
            "\n");
  EXPECT_EQ(Print(*json_, {{"\\\x7f\u009b©"}, {}}),
            R"({"columns": ["\\\u007f\u009b©"], "rows": []})"
            "\n");
  EXPECT_EQ(Print(*json_, labelled_, {1, kNaN, 1e-12, 4}),
            R"({"shape": [2, 2], "values": [[1, "NaN"], [1e-12, 4]], )"
            R"("row_labels": [9007199254740993, -1], "col_labels": ["a", "b"]})"
            "\n");
}

TEST_F(Printers, JsonSpellsOutZerosAndEmptyRows) {
  EXPECT_EQ(PrintSparse(*json_), R"({"shape": [3, 2], "values": [[0, 5], [0, 0], [0.5, 0]], )"
                                 R"("row_labels": null, "col_labels": ["a", "b"]})"
                                 "\n");
  EXPECT_THAT(Print(*json_, {.shape = {2, 0}}, {}), testing::HasSubstr(R"("values": [[], []], )"));
  EXPECT_THAT(Print(*json_, {.shape = {0, 2}}, {}), testing::HasSubstr(R"("values": [], )"));
}

TEST_F(Printers, JsonRefusesToSpellOutTooMany) {
  EXPECT_THROW(Print(*json_, {.shape = {1'000'000, 1'000'000}, .kind = Kind::kSparse}, {}), Error);
  EXPECT_THROW(Print(*json_, {.shape = {1'000'000'000'000, 0}}, {}), Error);
  output_.Flush();
  EXPECT_EQ(Take(), "");
}

TEST_F(Printers, CsvHasTablesGridsAndTriplets) {
  EXPECT_EQ(Print(*csv_, mixed_),
            "name,x\n\"a,\"\"b\"\"\n\",0.30000000000000004\n\"\",\n日本\x1b,-Infinity\n");
  EXPECT_EQ(Print(*csv_, {.shape = {2, 2}}, {1, 2, 3, 4}), "1,2\n3,4\n");
  EXPECT_EQ(Print(*csv_, labelled_, {1, 2, 3, 4}), ",a,b\n9007199254740993,1,2\n-1,3,4\n");
  EXPECT_EQ(PrintSparse(*csv_), "row,col,value\n0,b,5\n2,a,0.5\n");
  EXPECT_EQ(Print(*MakeCsvPrinter(output_, /*for_terminal=*/true), {{"\x1b[2J"}, {}}),
            "\\x1b[2J\n");
}

TEST_F(Printers, TableAlignsAndRounds) {
  EXPECT_EQ(Print(*table_, mixed_),
            "name               x\n"
            "---------  ---------\n"
            "a,\"b\"\\x0a        0.3\n"
            "                NULL\n"
            "日本\\x1b   -Infinity\n");
  EXPECT_EQ(Print(*table_,
                  {.shape = {2, 2}, .type = ElementType::kFloat32, .row_labels = Labels{"u", "v"}},
                  {123456789, 1.0 / 3, 1e300, kNaN}),
            "           0         1\n"
            "-  ---------  --------\n"
            "u  123456789  0.333333\n"
            "v     1e+300       NaN\n"
            "2×2 dense float32\n");
  EXPECT_EQ(Print(*table_, {.shape = {0, 3}}, {}), "0×3 dense float64\n");
}

TEST_F(Printers, TableShowsCorners) {
  std::vector<double> values(400);
  std::iota(values.begin(), values.end(), 0);
  const std::string text = Print(
      *table_, {.shape = {1000, 100}, .sent = {20, 20}, .kind = Kind::kSparse, .stored_cells = 7},
      values);
  EXPECT_THAT(text,
              testing::StartsWith("       0    1    2    3    4  ...   95   96   97   98   99\n"));
  EXPECT_THAT(text,
              testing::HasSubstr("9    180  181  182  183  184  ...  195  196  197  198  199\n"
                                 "...  ...  ...  ...  ...  ...  ...  ...  ...  ...  ...  ...\n"
                                 "990  200  201  202  203  204  ...  215  216  217  218  219\n"));
  EXPECT_THAT(text, testing::EndsWith("399\n1000×100 sparse float64, 7 stored cells\n"));
}

TEST_F(Printers, APlanIsJsonOrText) {
  const Plan plan{"scan \x1b\n  A\n", R"({"a": 1})"};
  json_->OnPlan(plan);
  EXPECT_EQ(Take(), "{\"a\": 1}\n");
  csv_->OnPlan(plan);
  table_->OnPlan(plan);
  EXPECT_EQ(Take(), "scan \\x1b\n  A\nscan \\x1b\n  A\n");
}

TEST_F(Printers, AResultThatIsCutShortDoesNotRunIntoTheNext) {
  csv_->OnMatrixStart({.shape = {1, 1'000'000}, .sent = {1, 1'000'000}});
  csv_->OnDenseValues(std::vector<double>(100'000));
  output_.Discard();
  EXPECT_THAT(Take(), testing::EndsWith("\n"));
  EXPECT_EQ(Print(*csv_, {{"a"}, {}}), "a\n");
}

TEST(FormatError, PutsTheCaretUnderThePlace) {
  EXPECT_EQ(
      FormatError(
          {ErrorCode::kShape, "cannot \x1b", "transpose it", {{"é.sql", 4, 18, "日本 @ V", 3}}}),
      "error: cannot \\x1b\n"
      "  é.sql:4:18   日本 @ V\n"
      "                    ^\n"
      "hint: transpose it\n");
  EXPECT_EQ(FormatError({.message = "no"}), "error: no\n");
}

TEST(ParameterValue, IsANumberOnlyIfPlainlyWrittenAsOne) {
  for (const auto& [text, number] : {std::pair("0", 0.0),
                                     {"-12", -12},
                                     {"0.1", 0.1},
                                     {".5", 0.5},
                                     {"1e-3", 1e-3},
                                     {"9007199254740992", 0x1p53}}) {
    EXPECT_EQ(ParameterValue(text), Value(number)) << text;
  }
  for (const char* text : {"", "-", ".", "007", "-01.5", "+1", " 1", "1 ", "1e", "0x10", "nan",
                           "-inf", "1e999", "99999999999999999999", "1.csv"}) {
    EXPECT_EQ(ParameterValue(text), Value(text)) << text;
  }
  EXPECT_EQ(ParameterValue("9007199254740993"), Value(int64_t{9007199254740993}));
}

}  // namespace
}  // namespace cuboid::client
