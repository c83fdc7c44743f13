#include <cstdlib>
#include <string>

#include "core/base/hash.h"
#include "core/base/string_format.h"
#include "tests/unit/formats/file_fixture.h"

namespace cuboid {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using MatrixMarket = FileTest;

std::string Mtx(const std::string& rest) { return "%%MatrixMarket " + rest; }
std::string General(const std::string& body) {
  return Mtx("matrix coordinate real general\n" + body);
}

TEST_F(MatrixMarket, CoordinatesAreSortedAndSummedAndKeepTheirZeros) {
  const std::string text = General("% note\n\n 3 4 4\r\n3 1 0\n1\t4 1.5\n\n1 4 2\n1 2 -1e1");
  const PlainMatrix matrix = Read(text);
  EXPECT_EQ(matrix.head.shape, (Shape{3, 4}));
  EXPECT_EQ(matrix.cells, (Cells{{0, 1, -10}, {0, 3, 3.5}, {2, 0, 0}}));
  EXPECT_THAT(notes(), HasSubstr("1 duplicate summed"));
  EXPECT_THAT(Refusal(text, {{"duplicates", "error"}}), HasSubstr("row 0, column 3"));
}

TEST_F(MatrixMarket, ATriangleIsMirrored) {
  EXPECT_EQ(Read(Mtx("matrix coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n")).cells,
            (Cells{{0, 1, 1}, {1, 0, 1}, {1, 1, 1}}));
  EXPECT_EQ(Read(Mtx("matrix coordinate integer skew-symmetric\n2 2 1\n2 1 5\n")).cells,
            (Cells{{0, 1, -5}, {1, 0, 5}}));
  EXPECT_THAT(Read(Mtx("matrix array real symmetric\n3 3\n1\n2\n3\n4\n5\n6\n")).values,
              ElementsAre(1, 2, 3, 2, 4, 5, 3, 5, 6));
  EXPECT_THAT(Read(Mtx("matrix array real skew-symmetric\n3 3\n1\n2\n3\n")).values,
              ElementsAre(0, -1, -2, 1, 0, -3, 2, 3, 0));
  Read(Mtx("matrix coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n"));
  EXPECT_THAT(notes(), HasSubstr("entries in both"));
}

TEST_F(MatrixMarket, AnArrayRunsDownItsColumnsAndAVectorIsOne) {
  EXPECT_THAT(Read(Mtx("matrix array real general\n2 3\n1\n2\n3\n4\n5\n6\n")).values,
              ElementsAre(1, 3, 5, 2, 4, 6));
  EXPECT_EQ(Read(Mtx("vector array real general\n2\n1\n2\n")).head.shape, (Shape{2, 1}));
  EXPECT_EQ(Read(Mtx("vector coordinate real general\n4 1\n3 7\n")).cells, (Cells{{2, 0, 7}}));
}

TEST_F(MatrixMarket, APromiseAloneAllocatesNothing) {
  EXPECT_THAT(Refusal(General("9 9 4000000000000000000\n1 1 1\n")), HasSubstr("ends after 1 of"));
  EXPECT_THAT(Refusal(Mtx("matrix array real symmetric\n1000000000 1000000000\n1\n")),
              HasSubstr("ends after 1 of its 500000000500000000 entries"));
}

TEST_F(MatrixMarket, AFaultNamesItsLine) {
  EXPECT_THAT(Refusal(General("2 2 1\n3 1 1\n")),
              HasSubstr("line 3: the row must be an integer from 1 to 2"));
  EXPECT_THAT(Refusal(General("2 2 1\n1 1\n")),
              HasSubstr("line 3: the line ends before its value"));
  EXPECT_THAT(Refusal(General("2 2 1\n1 1 1,5\n")), HasSubstr("line 3: '1,5' is not a number"));
  EXPECT_THAT(Refusal(General("2 2 1\n1 1 1 5\n")), HasSubstr("line 3: unexpected '5'"));
  EXPECT_THAT(Refusal(General("2 2 1\n1 1 1\n2 2 1\n")), HasSubstr("line 4: more entries"));
  EXPECT_THAT(Refusal(General("2 -2 0\n")), HasSubstr("line 2: the number of columns"));
  EXPECT_THAT(Refusal(Mtx("matrix array complex general\n")), HasSubstr("line 1: complex"));
  EXPECT_THAT(Refusal(Mtx("matrix array real symmetric\n2 3\n")), HasSubstr("must be square"));
  EXPECT_THAT(Refusal(Mtx("matrix coordinate real skew-symmetric\n1 1 1\n1 1 2\n")),
              HasSubstr("line 3: a skew-symmetric"));
  EXPECT_THAT(Refusal("1 1 1\n", {{"format", "mtx"}}), HasSubstr("line 1: expected a banner"));
  EXPECT_THAT(Refusal(General("1 1 0\n"), {{"header", 1.0}}),
              HasSubstr("does not apply to Matrix Market"));
}

TEST_F(MatrixMarket, AnIntegerThatWouldBeRoundedIsRefused) {
  EXPECT_THAT(Refusal(Mtx("matrix array integer general\n1 1\n-9007199254740993\n")),
              HasSubstr("line 3: the integer '-9007199254740993' would be rounded"));
}

TEST_F(MatrixMarket, AFractionUnderAnIntegerBannerIsKeptWithAWarning) {
  EXPECT_EQ(Read(Mtx("matrix coordinate integer general\n1 2 2\n1 1 3\n1 2 1.5\n")).cells,
            (Cells{{0, 0, 3}, {0, 1, 1.5}}));
  EXPECT_THAT(notes(), HasSubstr("warning: m.dat: the banner says integer, but '1.5' on line 4"));
}

TEST_F(MatrixMarket, IndicesOfEveryLengthAreRead) {
  for (int64_t index = 1; index < kMaxAxisLength / 3; index = 3 * index + 1) {
    const std::string text = General(Format("{0} {0} 1\n{0} {0} 1.0D+00\n", index));
    EXPECT_EQ(Read(text).cells, (Cells{{index - 1, index - 1, 1}}));
    EXPECT_EQ(Read(General(Format("{0} {0} 1\n{0} 1 2\n", index))).cells,
              (Cells{{index - 1, 0, 2}}));
    EXPECT_THAT(Refusal(General(Format("{0} {0} 1\n1 {1} 1\n", index, index + 1))),
                HasSubstr("line 3: the column must be"));
  }
}

TEST_F(MatrixMarket, ShortNumbersAreRoundedAsTheCLibraryDoes) {
  std::string body;
  std::vector<double> expected;
  for (uint64_t n = 0; n < 20'000; ++n) {
    std::string number = std::to_string(Draw(1, n)).substr(1, 1 + Draw(2, n) % 9);
    if (n % 4 != 0) number.insert(Draw(3, n) % (number.size() + 1), ".");
    if (n % 7 == 0) number += "E-1";
    body += number + "\n";
    expected.push_back(std::strtod(number.c_str(), nullptr));
  }
  EXPECT_EQ(Read(Mtx("matrix array real general\n20000 1\n" + body)).values, expected);
  EXPECT_EQ(Read(body).values, expected);
}

TEST_F(MatrixMarket, TheFirstFaultIsNamedWhicheverThreadMeetsIt) {
  limits_.chunk_bytes = 50;
  std::string body;
  for (int n = 0; n < 500; ++n) body += n % 7 == 0 ? "% note\n1 1 1\n" : "1 1 1\n";
  EXPECT_THAT(Refusal(General("1 1 999\n" + body + "1 x 1\n" + body + "2 1 1\n")),
              HasSubstr("line 575: the column must be"));
  EXPECT_THAT(Refusal(General("1 1 499\n" + body)), HasSubstr("line 574: more entries"));
}

TEST_F(MatrixMarket, IsWrittenAsTheStandardSays) {
  Save(Sparse({2, 3}, {{0, 2, 0.1}, {1, 0, 0}}), "s.mtx");
  EXPECT_EQ(Bytes("s.mtx"), General("2 3 2\n1 3 0.1\n2 1 0\n"));
  Save(Dense({2, 2}, {1, 2, 3, 4}), "d.mtx");
  EXPECT_EQ(Bytes("d.mtx"), Mtx("matrix array real general\n2 2\n1\n3\n2\n4\n"));
}

}  // namespace
}  // namespace cuboid
