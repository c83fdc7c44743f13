#include <cmath>
#include <string>

#include "tests/unit/formats/file_fixture.h"

namespace cuboid {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using testing::Not;
using namespace std::string_literals;

using Triplets = FileTest;
using Grid = FileTest;
using Layout = FileTest;
using FileOption = FileTest;

FileOptions AsTriplets(FileOptions more = {}) {
  more["layout"] = "triplets";
  return more;
}

TEST_F(Triplets, ReadTheSameHoweverTheyAreTyped) {
  for (const std::string& text : {
           "10,b,1.5\n2,a,0\n10,a,-3\n"s,
           "user,item,stars,when\r\n10,b,1.5,x\r\n2,a,0,y\r\n10,a,-3,z"s,
           "10,b,1.5\r2,a,0\r10,a,-3\r"s,
           "\xef\xbb\xbf\"10\",\"b\",\"1.5\"\n\n2 , a , 0\n,,\n10,a,−3\n"s,
           "sep=;\nu;i;r;\n10;b;1,5;\n2;a;0;\n10;a;-3;\n"s,
           "10\tb\t+1.5\n2\ta\t0\n10\ta\t-3e0\n"s,
           "# a comment\n  10   b 1.5\n   2\ta 0  \n  10 a -0.3D+1\n"s,
           "10::b::1.5::7\n2::a::0::7\n10::a::-3::7\n"s,
           "10 b 1,5\n2 a 0,0\n10 a -3,0\n"s,
           "Ratings, 2024\nby Ann\n\nuser,item,stars\n10,b,1.5\n2,a,0\n10,a,-3\n"s,
           "Ratings;;\nExported by;Ann;\n;;\nuser;item;stars\n10;b;1,5\n2;a;0\n10;a;-3\n"s,
           "#ratings\n10,b,1.5\n%more\n2,a,0\n10,a,-3.0D0\n\x1a"s,
           "#three cells here\n10 b 1.5\n2 a 0\n10 a -3\n"s,
           "10|b|1.5\n2|a|0\n10|a|-3\n"s,
       }) {
    SCOPED_TRACE(text);
    const PlainMatrix matrix = Read(text, AsTriplets());
    EXPECT_EQ(matrix.head.row_labels, Labels(Integers{2, 10}));
    EXPECT_EQ(matrix.head.col_labels, Labels(Strings{"a", "b"}));
    EXPECT_EQ(matrix.cells, (Cells{{0, 0, 0}, {1, 0, -3}, {1, 1, 1.5}}));
    EXPECT_THAT(notes(), AllOf(HasSubstr("read m.dat: 2×2 sparse"), Not(HasSubstr("warning"))));
  }
}

TEST_F(Triplets, IdsAreIntegersOnlyIfAllArePlainlyWritten) {
  const PlainMatrix matrix = Read("7::NA::1\n007::nan::2\n7::#cats and dogs::3\n");
  EXPECT_EQ(matrix.head.row_labels, Labels(Strings{"007", "7"}));
  EXPECT_EQ(matrix.head.col_labels, Labels(Strings{"#cats and dogs", "NA", "nan"}));
  EXPECT_EQ(Read("9223372036854775807::1\n-5::1\n").head.row_labels,
            Labels(Integers{-5, INT64_MAX}));
  EXPECT_EQ(Read("9223372036854775808::1\n").head.row_labels,
            Labels(Strings{"9223372036854775808"}));
  EXPECT_EQ(Read("1.0::1::1\n").head.row_labels, Labels(Strings{"1.0"}));
  EXPECT_THAT(notes(), HasSubstr("'1.0' is not a plain integer"));
}

TEST_F(Triplets, ColumnsAreChosenByNameOrPosition) {
  const std::string text = "when,stars,movie,user\n5,4.5,20,1\n6,3,10,2\n";
  EXPECT_EQ(Read(text, {{"row", "user"}, {"col", "movie"}, {"value", "stars"}}).cells,
            (Cells{{0, 1, 4.5}, {1, 0, 3}}));
  EXPECT_EQ(Read(text, {{"row", 3.0}, {"col", 2.0}, {"value", {}}}).cells,
            (Cells{{0, 1, 1}, {1, 0, 1}}));
  EXPECT_THAT(Refusal(text, {{"row", "usr"}}), HasSubstr("did you mean 'user'?"));
  EXPECT_THAT(Refusal(text, {{"row", 4.0}}), HasSubstr("from 0 to 3"));
  EXPECT_THAT(Refusal(text, {{"row", "user"}, {"col", "movie"}}), HasSubstr("two of the roles"));
  Read("col,row,value\n1,2,3\n", AsTriplets());
  EXPECT_THAT(notes(), HasSubstr("rows are taken from 'col'"));
}

TEST_F(Triplets, ANameInAnotherCaseServesUnlessOneMatchesExactly) {
  EXPECT_EQ(Read("STARS,Film,User\n3,1,2\n", {{"row", "user"}, {"col", "film"}, {"value", "stars"}})
                .cells,
            (Cells{{0, 0, 3}}));
  EXPECT_THAT(notes(), HasSubstr("row = 'User', col = 'Film', value = 'STARS'"));
  EXPECT_EQ(Read("a,b,x,X\n1,1,2,3\n", {{"value", "X"}}).cells, (Cells{{0, 0, 3}}));
  EXPECT_THAT(Refusal("a,b,xy,XY\n1,1,2,3\n", {{"value", "Xy"}}), HasSubstr("several columns"));
}

TEST_F(Triplets, AStrayQuoteIsTextWhereFilesAreNotQuoted) {
  for (const char* text : {"\"Weird\" Al::1\n5\" disk::2\n", "\"Weird\" Al\t1\n5\" disk\t2\n"}) {
    EXPECT_EQ(Read(text, AsTriplets({{"header", 0.0}})).head.row_labels,
              Labels(Strings{"\"Weird\" Al", "5\" disk"}));
  }
}

TEST_F(Triplets, AnIdMayLookLikeAComment) {
  EXPECT_EQ(Read("#cats,a,1\n#note\ndogs,a,2\n", AsTriplets()).head.row_labels,
            Labels(Strings{"#cats", "dogs"}));
  EXPECT_THAT(notes(), HasSubstr("1 comment line"));
}

TEST_F(Triplets, ALoneWordAmongIntegerIdsIsWarnedOf) {
  std::string text;
  for (int n = 0; n < 30; ++n) text += std::to_string(n) + "::1::1\n";
  Read(text + "Total::1::30\n");
  EXPECT_THAT(notes(), HasSubstr("become strings, since 'Total' is not a plain integer"));
}

TEST_F(Triplets, ControlCharactersNeverReachAMessage) {
  for (const char* text :
       {"a\x1b[2J::1::1\na\x1b[2J::1::1\n", "a::1::\x1b[2J\nb::1::1\nc::1::\x1b[2J\n"}) {
    EXPECT_THAT(Refusal(text, {{"header", 0.0}}),
                AllOf(HasSubstr("\\x1b[2J"), Not(HasSubstr("\x1b"))));
  }
  Read("a\x1b::b\a::c\n1::2::3\n");
  EXPECT_THAT(notes(), HasSubstr("row = 'a\\x1b', col = 'b\\x07'"));
}

TEST_F(Triplets, ASquareEdgeListSharesItsLabels) {
  const PlainMatrix graph = Read("source target\nb c\na b\n", {{"square", 1.0}});
  EXPECT_EQ(graph.head.row_labels, Labels(Strings{"a", "b", "c"}));
  EXPECT_EQ(graph.head.col_labels, graph.head.row_labels);
  EXPECT_EQ(graph.cells, (Cells{{0, 1, 1}, {1, 2, 1}}));
  Read("b c\na b\n", {{"square", 1.0}});
  EXPECT_THAT(notes(), HasSubstr("line 1 is read as a cell"));
}

TEST_F(Triplets, AnIndexBaseMakesIdsPositions) {
  const PlainMatrix matrix = Read("3,1,5\n1.0e+00,2,6\n", {{"index_base", 1.0}});
  EXPECT_EQ(matrix.head.shape, (Shape{3, 2}));
  EXPECT_EQ(matrix.head.row_labels, std::nullopt);
  EXPECT_EQ(matrix.cells, (Cells{{0, 1, 6}, {2, 0, 5}}));
  EXPECT_EQ(Read("3,1,5\n", {{"index_base", 0.0}, {"shape", "9x8"}}).head.shape, (Shape{9, 8}));
  EXPECT_EQ(Read("3,1,5\n", {{"index_base", 0.0}, {"square", 1.0}}).head.shape, (Shape{4, 4}));
  EXPECT_THAT(Refusal("1,1,5\n0,1,5\n", {{"index_base", 1.0}}),
              HasSubstr("line 2: in column 0, '0' is not a position from 1"));
  EXPECT_THAT(Refusal("3,1,5\n", {{"index_base", 0.0}, {"shape", "3x3"}}),
              HasSubstr("from 0 to 2"));
  EXPECT_THAT(Refusal("3,1,5\n", {{"shape", "4x4"}}), HasSubstr("index_base"));
}

TEST_F(Triplets, DuplicatesAreAnErrorUnlessTheOptionSaysOtherwise) {
  const std::string text = "u::7::4\nv::7::9\nu::7::1\na::8::0\nu::7::1\n";
  EXPECT_THAT(Refusal(text),
              AllOf(HasSubstr("row 'u', column 7 is stated 3 times"), HasSubstr("duplicates")));
  EXPECT_EQ(Read(text, {{"duplicates", "sum"}}).cells[1], (Cell{1, 0, 6}));
  EXPECT_EQ(Read(text, {{"duplicates", "last"}}).cells[1], (Cell{1, 0, 1}));
  EXPECT_EQ(Read(text, {{"duplicates", "mean"}}).cells[1], (Cell{1, 0, 2}));
}

TEST_F(Triplets, AFaultNamesItsLine) {
  EXPECT_THAT(Refusal("1::2::3\n1::3::4\n4::5\n"), HasSubstr("m.dat, line 3: expected 3 fields"));
  EXPECT_THAT(Refusal("1::2::good\n1::3::4\n"),
              HasSubstr("line 1: in column 2, 'good' is not a number"));
  EXPECT_THAT(Refusal("1::2::3\n::3::4\n"), HasSubstr("line 2: column 0 is blank"));
  EXPECT_THAT(Refusal("1::2::3\n1::3::1e999\n"), HasSubstr("too large for float64"));
  EXPECT_THAT(Refusal("1::2::3\n\"a::3::4\n5::6::7\n"),
              HasSubstr("line 2: a quote is never closed"));
  EXPECT_THAT(Refusal("1,2,3\n\"a\"b,3,4\n", AsTriplets()),
              HasSubstr("line 2: text follows the closing quote"));
  EXPECT_THAT(Read("1::2::3\n1::3::\n").cells[1].value, IsNan());
  EXPECT_THAT(notes(), HasSubstr("the first on line 2, are stored as NaN"));
}

TEST_F(Triplets, LabelsAreConvertedToUtf8) {
  EXPECT_THAT(
      Refusal("é::1\ncaf\xe9::1\n"),
      AllOf(HasSubstr("line 2: the label 'caf\\xe9' is not valid UTF-8"), HasSubstr("encoding")));
  EXPECT_EQ(Read("a::1\ncaf\xe9::1\n").head.row_labels, Labels(Strings{"a", "café"}));
  EXPECT_THAT(notes(),
              HasSubstr("warning: m.dat: the text is not UTF-8, and is read as Windows-1252"));
  EXPECT_THAT(Refusal("a::1\n\x81::1\n"), HasSubstr("line 2: the text is not valid windows-1252"));
  EXPECT_EQ(Read("caf\xe9\x80::1\n", {{"encoding", "cp1252"}}).head.row_labels,
            Labels(Strings{"café€"}));
  const std::string utf16 = "\xe9\0:\0:\0x\0\n\0"s;
  EXPECT_EQ(Read("\xff\xfe" + utf16).head.row_labels, Labels(Strings{"é"}));
  EXPECT_EQ(Read(utf16).head.row_labels, Labels(Strings{"é"}));
  EXPECT_THAT(Refusal("\x16\x04" + utf16), HasSubstr("utf-16le"));
  EXPECT_THAT(Refusal("\xff\xfe" + utf16 + "x"),
              HasSubstr("line 2: the text is not valid utf-16le"));
  EXPECT_THAT(Refusal("1::1\n", {{"encoding", "runes"}}), HasSubstr("option encoding"));
}

TEST_F(Layout, IsNeverGuessedWhereBothAreLikely) {
  for (const char* text : {"1,2\n3,4\n", "a,b,c,d\nx,1,2.5,3\n"}) {
    EXPECT_THAT(Refusal(text),
                AllOf(HasSubstr("layout = 'grid'"), HasSubstr("layout = 'triplets'")));
  }
  EXPECT_THAT(Read("1,2\n3,4\n", {{"layout", "grid"}}).values, ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(Read("1,2,3,4,5\n").head.shape, (Shape{1, 5}));
  EXPECT_EQ(Read("1\n2\n").head.shape, (Shape{2, 1}));
  EXPECT_EQ(Read("row,col,value\n1,2,3\n").cells, (Cells{{0, 0, 3}}));
}

TEST_F(Layout, IsSettledByAFractionOnAnyLine) {
  std::string text;
  for (int n = 0; n < 5000; ++n) text += "1,2\n";
  EXPECT_EQ(Read(text + "1,2.5\n").head.shape, (Shape{5001, 2}));
}

TEST_F(Grid, TakesItsLabelsAsSpreadsheetsPandasAndRWriteThem) {
  for (const char* text : {"name,x,y\nb,1.5,2\na,3,4\n", ",x,y\nb,1.5,2\n,,\na,3,4\n",
                           "\"x\" \"y\"\n\"b\" 1.5 2\n\"a\" 3 4\n", "name;x;y\nb;1,5;2\na;3;4\n"}) {
    SCOPED_TRACE(text);
    const PlainMatrix matrix = Read(text);
    EXPECT_EQ(matrix.head.row_labels, Labels(Strings{"b", "a"}));
    EXPECT_EQ(matrix.head.col_labels, Labels(Strings{"x", "y"}));
    EXPECT_THAT(matrix.values, ElementsAre(1.5, 2, 3, 4));
  }
  const PlainMatrix numbered = Read(",0,1\n0,1.5,2\n1,3,4\n");
  EXPECT_EQ(numbered.head.col_labels, std::nullopt);
  EXPECT_THAT(numbered.values, ElementsAre(1.5, 2, 3, 4));
}

TEST_F(Grid, ABlankIsNaN) {
  EXPECT_THAT(Read("1.5,,NA\n,inf,True\n").values,
              ElementsAre(1.5, IsNan(), IsNan(), IsNan(), HUGE_VAL, 1));
  EXPECT_THAT(Read("1.5,2\n,\n3,4\n").values, ElementsAre(1.5, 2, IsNan(), IsNan(), 3, 4));
  EXPECT_THAT(notes(), HasSubstr("the first on line 2, are rows of NaN"));
  EXPECT_THAT(Read("mean height\n1.5\n\n2\n").values, ElementsAre(1.5, 2));
  EXPECT_THAT(notes(), HasSubstr("line 3, are left out"));
}

TEST_F(Grid, ColumnsAreChosenAroundText) {
  const std::string text = "x,note,id,y\n1.5,\"one,\ntwo\",7,2\n3,none at all,5,4\n";
  EXPECT_THAT(Refusal(text), AllOf(HasSubstr("in column 'note'"), HasSubstr("options columns")));
  const PlainMatrix matrix = Read(text, {{"columns", "y, x"}, {"row_labels", "id"}});
  EXPECT_EQ(matrix.head.row_labels, Labels(Integers{7, 5}));
  EXPECT_EQ(matrix.head.col_labels, Labels(Strings{"y", "x"}));
  EXPECT_THAT(matrix.values, ElementsAre(2, 1.5, 4, 3));
}

TEST_F(Grid, ADoubtfulFirstLineIsNeitherLostNorInvented) {
  for (const char* text : {"#DIV/0!,2,3\n4,5.5,6\n", "land,2019,2020\nFR,1.5,2\n",
                           "0,1,2\n4,5.5,6\n", "1.5,oops,3\n4,5.5,6\n"}) {
    EXPECT_THAT(Refusal(text), AllOf(HasSubstr("line 1"), HasSubstr("header = true"))) << text;
  }
  EXPECT_EQ(Read("land,2019,2020\nFR,1.5,2\n", {{"header", 1.0}}).head.col_labels,
            Labels(Integers{2019, 2020}));
  EXPECT_EQ(Read("0,1,2\n4,5.5,6\n", {{"header", 0.0}}).head.shape, (Shape{2, 3}));
}

TEST_F(Grid, ATitleIsPassedOverOnlyWhereItCannotBeARow) {
  for (const char* text : {"Report\n\nx,y,z\n1.5,2,3\n4,5,6\n",
                           "Report,,\n,,\nx,y,z\n1.5,2,3\n4,5,6\n", "Report\n\n1.5,2,3\n4,5,6\n"}) {
    EXPECT_THAT(Read(text).values, ElementsAre(1.5, 2, 3, 4, 5, 6)) << text;
    EXPECT_THAT(notes(), HasSubstr("below 1 title line"));
  }
  for (const char* text : {"Report,,\n,,\n1.5,2,3\n4,5,6\n", "a,7\n\n1.5,2,3\n4,5,6\n"}) {
    EXPECT_THAT(Refusal(text), HasSubstr("skip = 2"));
    EXPECT_THAT(Read(text, {{"skip", 2.0}}).values, ElementsAre(1.5, 2, 3, 4, 5, 6));
  }
  EXPECT_EQ(Read("a,,\nb,1.5,2\n", {{"header", 0.0}}).head.row_labels, Labels(Strings{"a", "b"}));
}

TEST_F(Grid, ALastLineOfTotalsIsWarnedOf) {
  EXPECT_THAT(Read("city,x\nOslo,1.5\nTotal,1.5\n\n").values, ElementsAre(1.5, 1.5));
  EXPECT_THAT(notes(), HasSubstr("warning: m.dat: the last line looks like a total"));
  Read("word,x\ntotal,1.5\nzebra,1.5\n");
  EXPECT_THAT(notes(), Not(HasSubstr("warning")));
}

TEST_F(Grid, ACommaThatMayMarkThousandsIsNotGuessed) {
  const std::string text = "1,234;5;6;7;8\n";
  EXPECT_THAT(Refusal(text), HasSubstr("decimal = ','"));
  EXPECT_THAT(Read(text, {{"decimal", ","}}).values, ElementsAre(1.234, 5, 6, 7, 8));
}

TEST_F(Grid, LabelsMustBeUnique) {
  EXPECT_THAT(Refusal("x,x\n1.5,2\n"), HasSubstr("several columns are named 'x'"));
  EXPECT_THAT(Refusal(",x\na,1.5\na,2\n"), HasSubstr("line 3: an earlier row has the label 'a'"));
}

TEST_F(Grid, ALineMayBeLongerThanAnyBuffer) {
  std::string line = "0.5";
  for (int n = 1; n < 100'000; ++n) line += "," + std::to_string(n);
  const PlainMatrix matrix = Read(line + "\n" + line);
  EXPECT_EQ(matrix.head.shape, (Shape{2, 100'000}));
  EXPECT_EQ(matrix.values.back(), 99'999);
}

TEST_F(FileOption, AWrongOneIsAnError) {
  EXPECT_THAT(Refusal("1.5\n", {{"delimeter", ","}}), HasSubstr("did you mean delimiter?"));
  EXPECT_THAT(Refusal("1.5\n", {{"layout", "triplet"}}), HasSubstr("did you mean 'triplets'?"));
  EXPECT_THAT(Refusal("1.5\n", {{"skip", -1.0}}), HasSubstr("skip must be a whole number"));
  EXPECT_THAT(Refusal("1.5\n", {{"layout", "grid"}, {"row", 0.0}}),
              HasSubstr("option row does not apply to a grid"));
  EXPECT_THAT(Refusal("1::2\n", {{"columns", "a"}}), HasSubstr("does not apply to triplets"));
}

TEST_F(FileOption, TypeRoundsButNeverOverflows) {
  const PlainMatrix matrix = Read("0.1\n", {{"type", "float32"}});
  EXPECT_EQ(matrix.head.type, ElementType::kFloat32);
  EXPECT_THAT(matrix.values, ElementsAre(double{0.1F}));
  EXPECT_THAT(Refusal("1e39\n", {{"type", "float32"}}), HasSubstr("too large for float32"));
}

TEST_F(Layout, AFileWithoutATableIsRefused) {
  EXPECT_THAT(Refusal(""), HasSubstr("m.dat: the file is empty"));
  EXPECT_THAT(Refusal("\n# nothing\n"), HasSubstr("holds no data"));
  EXPECT_THAT(Refusal("1.5\n", {{"skip", 3.0}}), HasSubstr("no data follows line 3"));
  EXPECT_THAT(Refusal("\x89HDF\r\n"), HasSubstr("HDF5 files are not supported"));
}

}  // namespace
}  // namespace cuboid
