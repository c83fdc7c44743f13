#include <string>

#include "core/base/string_format.h"
#include "core/data/relation.h"
#include "tests/unit/formats/file_fixture.h"

namespace cuboid {
namespace {

using testing::HasSubstr;
using Rows = std::vector<Row>;
using enum Column::Type;

struct PlainTable final : TableSource {
  Table table;

  const std::vector<Column>& columns() const override { return table.columns; }
  void Scan(const BatchSink& consume) override { SourceOf(HoldRows(table))->Scan(consume); }
};

class Tables : public FileTest {
 protected:
  Table Read(const std::string& name, const FileOptions& options = {},
             const std::vector<Column>& declared = {}) {
    const FileRequest& request = Named(name, options);
    const std::unique_ptr<TableSource> source = OpenTable(request, declared);
    Table table{source->columns()};
    source->ScanRows([&](const Row& row) { table.rows.push_back(row); });
    return table;
  }
  Table Parse(std::string_view text, const FileOptions& options = {},
              const std::vector<Column>& declared = {}) {
    Put("t.dat", text);
    return Read("t.dat", options, declared);
  }
  void Write(Table table, const std::string& name, const FileOptions& options = {}) {
    PlainTable source;
    source.table = std::move(table);
    FileRequest request = Named(name, options);
    request.keeps_types = keeps_types_;
    WriteTable(source, request, PathOf(name));
  }

  bool keeps_types_ = false;
};

void ExpectColumns(const Table& table, const std::vector<Column>& expected) {
  ASSERT_EQ(table.columns.size(), expected.size());
  for (size_t n = 0; n < expected.size(); ++n) {
    EXPECT_EQ(table.columns[n].name, expected[n].name);
    EXPECT_EQ(table.columns[n].type, expected[n].type) << expected[n].name;
  }
}

TEST_F(Tables, AColumnHasTheNarrowestTypeThatLosesNothing) {
  const Table table = Parse(
      "id;code;price;title;big\n"
      "1;007;0,5;\"Heat; \"\"2\"\"\";12345678901234567890\n"
      "-9007199254740993;7;2;;1\n"
      ";;;NA;\n");
  ExpectColumns(
      table,
      {{"id", kInteger}, {"code", kText}, {"price", kNumber}, {"title", kText}, {"big", kText}});
  EXPECT_EQ(table.rows, (Rows{{int64_t{1}, "007", 0.5, "Heat; \"2\"", "12345678901234567890"},
                              {int64_t{-9007199254740993}, "7", 2.0, {}, "1"},
                              {{}, {}, {}, "NA", {}}}));
  EXPECT_THAT(notes(), HasSubstr("read t.dat: a table of 3 rows and 5 columns"));
}

TEST_F(Tables, ColumnsWithoutAHeaderAreNumbered) {
  const Table films =
      Parse("0000008::Sneeze, The (1894)::Documentary|Short\n0000010::\"Tin\" Men: II::\n");
  ExpectColumns(films, {{"column0", kText}, {"column1", kText}, {"column2", kText}});
  EXPECT_EQ(films.rows[1], (Row{"0000010", "\"Tin\" Men: II", {}}));
  EXPECT_EQ(Parse("a::b\nc::d\n").rows.size(), 2);
  EXPECT_EQ(Parse("1,Heat\n2,Up\n").rows.size(), 2);
  EXPECT_EQ(Parse("id,title\ntt1,Up\n").rows.size(), 1);
  EXPECT_EQ(Parse("id,title\ntt1,Up\n", {{"header", 0.0}}).rows.size(), 2);
}

TEST_F(Tables, ManyFilesAreOne) {
  Put("p0.csv", "id,title\n1,Heat\n");
  Put("p1.csv", "title,id\nUp,02\n");
  EXPECT_EQ(Read("p*.csv").rows, (Rows{{"1", "Heat"}, {"02", "Up"}}));
}

TEST_F(Tables, WhatIsWrittenReadsBack) {
  const Table table{{{"id", kInteger}, {"=name", kText}, {"score", kNumber}},
                    {{int64_t{INT64_MAX}, "=HYPERLINK(\"x\")", 0.1},
                     {{}, "two\nlines, é", {}},
                     {int64_t{-1}, {}, 3.0}}};
  for (const char* name : {"t.csv", "t.tsv.gz", "t.parquet"}) {
    Write(table, name);
    const Table back = Read(name);
    ExpectColumns(back, table.columns);
    EXPECT_EQ(back.rows, table.rows) << name;
  }
  EXPECT_EQ(Bytes("t.csv"),
            "id,'=name,score\n9223372036854775807,\"'=HYPERLINK(\"\"x\"\")\",0.1\n,\"two\nlines, "
            "é\",\n-1,,3\n");
}

TEST_F(Tables, TruthsAndTimesAreKnownWhereNothingIsLost) {
  const Table table = Parse(
      "flag,day,at,local,fine,no_day,mixed\n"
      "TRUE,1970-01-02,1970-01-01 00:00:01,2024-01-01 10:00+02:00,2024-01-01 10:00:00.0000001,"
      "2023-02-29,true\n"
      "false,NA,1969-12-31,,,2024-02-29,1\n");
  ExpectColumns(table, {{"flag", kBoolean},
                        {"day", kDate},
                        {"at", kTimestamp},
                        {"local", kText},
                        {"fine", kText},
                        {"no_day", kText},
                        {"mixed", kText}});
  EXPECT_EQ(table.rows[0][2], Datum(int64_t{1'000'000}));
  EXPECT_EQ(table.rows[1],
            (Row{int64_t{0}, {}, int64_t{-86'400'000'000}, {}, {}, "2024-02-29", "1"}));
}

TEST_F(Tables, TheSpaceInALoneTimestampIsNoDelimiter) {
  ExpectColumns(Parse("at\n2024-01-01 10:00\n2024-01-02 11:00\n"), {{"at", kTimestamp}});
}

TEST_F(Tables, ATimestampWithMarksKeepsItsSpelling) {
  EXPECT_EQ(Parse("at\n1970-01-01T00:00:01Z\n").rows, (Rows{{"1970-01-01T00:00:01Z"}}));
  EXPECT_THAT(notes(), HasSubstr("unless the option types makes it a timestamp"));
  EXPECT_EQ(Read("t.dat", {{"types", "at timestamp"}}).rows, (Rows{{int64_t{1'000'000}}}));
}

TEST_F(Tables, APlusIsKeptUnlessItIsASign) {
  EXPECT_EQ(Parse("phone,step,change\n+4917012345,+1,+3\n110,-2,+1.5\n").rows,
            (Rows{{"+4917012345", 1.0, 3.0}, {"110", -2.0, 1.5}}));
}

TEST_F(Tables, OneColumnOfTextStaysWhole) {
  const auto expect_whole = [&](const std::string& file, const Strings& lines) {
    std::string text;
    for (const std::string& line : lines) text += line + "\n";
    Put(file, text);
    Rows rows;
    for (const std::string& line : std::span(lines).subspan(1)) rows.push_back({line});
    for (const Table& table : {Read(file), Read(file, {{"header", 1.0}})}) {
      ExpectColumns(table, {{lines[0], kText}});
      EXPECT_EQ(table.rows, rows);
    }
  };
  expect_whole("t.txt", {"cell_type", "B cell", "T cell", "NK cell"});
  expect_whole("t.csv", {"cell type", "B cell", "T cell"});
  expect_whole("t.csv", {"genres", "Action|Comedy", "Drama|War"});
  expect_whole("t.tsv", {"genres", "Action,Comedy", "Drama,War"});
  expect_whole("t.csv", {"who", "Patient 1", "Patient 2"});
  EXPECT_EQ(Parse("edges\n1 2\n3 4\n").columns.size(), 2);
  EXPECT_EQ(Parse("Report\nid|n\na|1\nb|2\n").columns.size(), 2);
  EXPECT_EQ(Parse("name city\nann Oslo\n").columns.size(), 2);
}

TEST_F(Tables, AFirstLineLikeTheOthersIsData) {
  for (const char* text :
       {"2024-01-01,a\n2024-01-02,b\n", "2024-01-01T10:00Z,a\n2024-01-02 10:00:00.5,b\n",
        "True,a\nfalse,b\n", "ENSG00000243485,MIR\nENSG00000237613,FAM138A\n",
        "AAACCCAAGGAGAGTA-1\nAAACGCTTCAGCCCAG-1\n", "ann,Oslo\nbob,Oslo\n",
        "col1,col2\nval1,val2\nval3,val4\n", "id,kind\nu1,kind\nu2,other\n",
        "name,2024-01-01\nann,1\nbob,2\n", "\"a\",1\nNA,2\n"})
    EXPECT_EQ(Parse(text).rows.size(), 2) << text;
  for (const char* name : {"genes.tsv", "my_genes.tsv"}) Put(name, "CD3\tT\nMS4A1\tB\nLYZ\tM\n");
  EXPECT_EQ(Read("genes.tsv").rows.size(), 3);
  EXPECT_EQ(Read("my_genes.tsv").rows.size(), 2);
}

TEST_F(Tables, NamesThatLookLikeValuesReadBack) {
  for (const Table& table :
       {Table{{{"country", kText}, {"2019", kInteger}}, {{"Peru", int64_t{3}}}},
        Table{{{"word", kText}}, {{"a"}, {"word"}}}, Table{{{"q1", kText}}, {{"q2"}, {"q3"}}}}) {
    Write(table, "t.csv");
    const Table back = Read("t.csv");
    ExpectColumns(back, table.columns);
    EXPECT_EQ(back.rows, table.rows);
  }
}

TEST_F(Tables, AColumnWithoutANameIsFoundAgain) {
  const Table table = Parse(",x\n0,a\n1,b\n");
  ExpectColumns(table, {{"column0", kInteger}, {"x", kText}});
  EXPECT_EQ(Read("t.dat", {}, table.columns).rows, table.rows);
}

TEST_F(Tables, RepeatedLongTextsComeInSmallBatches) {
  Write({{{"s", kText}}, Rows(10'000, {std::string(5000, 'x')})}, "t.parquet");
  int64_t rows = 0;
  OpenTable(Named("t.parquet"))->Scan([&](const Batch& batch) {
    EXPECT_LT(batch.rows * 5000, 10'000'000);
    rows += batch.rows;
  });
  EXPECT_EQ(rows, 10'000);
}

TEST_F(Tables, TheLastLineCanChangeAType) {
  limits_.chunk_bytes = 100;
  std::string text = "a,b,c\n";
  for (int64_t n = 1; n < 3000; ++n) text += Format("{0},{0},{1}\n", n, n * n * n * n * n);
  const Table table = Parse(text + "0.5,01,-1\n");
  ExpectColumns(table, {{"a", kNumber}, {"b", kText}, {"c", kInteger}});
  EXPECT_THAT(notes(), HasSubstr("'b' is text because of '01' on line 3001"));
  ASSERT_EQ(table.rows.size(), 3000);
  for (int64_t n = 1; n < 3000; ++n)
    ASSERT_EQ(table.rows[n - 1],
              (Row{static_cast<double>(n), std::to_string(n), n * n * n * n * n}));
}

TEST_F(Tables, DeclaredColumnsAreFoundByNameOrByPosition) {
  const std::vector<Column> declared = {{"zip", kText}, {"n", kInteger}, {"day", kDate}};
  const Rows expected = {{"007", int64_t{3}, int64_t{1}}};
  EXPECT_EQ(Parse("Day,ZIP,n\n1970-01-02,007,3.0\n", {}, declared).rows, expected);
  EXPECT_EQ(Parse("007,03,1970-01-02\n", {}, declared).rows, expected);
  EXPECT_EQ(Parse("x,n,zip,day\n1,3,007,1970-01-02\n", {{"columns", "n, zip, day"}}, declared).rows,
            expected);
  const auto failure = [&](std::string_view text) {
    return ErrorOf([&] { Parse(text, {}, declared); });
  };
  EXPECT_THAT(failure("zip,n\n7,3\n"), HasSubstr("no column named 'day'"));
  EXPECT_THAT(failure("zip,n,day,x\n7,3,,1\n"), HasSubstr("no place for its column 'x'"));
  EXPECT_THAT(failure("7,3\n"), HasSubstr("2 columns and no header, but the table has 3"));
  EXPECT_THAT(failure("zip,n,day\n7,3,\n7,3.5,\n"),
              HasSubstr("t.dat, line 3: in column 'n', '3.5' is no integer"));
}

TEST_F(Tables, AnOptionOverridesAType) {
  const Table table = Parse("zip code,n\n7,1\n", {{"types", "Zip code text, n float64"}});
  EXPECT_EQ(table.rows, (Rows{{"7", 1.0}}));
  EXPECT_THAT(ErrorOf([&] { Read("t.dat", {{"types", "m text"}}); }),
              HasSubstr("no column is named 'm'"));
}

TEST_F(Tables, EveryTypeAndNullSurvives) {
  keeps_types_ = true;
  const Table table{
      {{"s", kText}, {"x", kNumber}, {"b", kBoolean}, {"d", kDate}, {"t", kTimestamp}},
      {{"", 3.0, int64_t{1}, int64_t{-1}, int64_t{0}},
       {{}, {}, {}, {}, {}},
       {"", {}, {}, {}, {}},
       {{}, 4.0, int64_t{0}, int64_t{19'000}, int64_t{-1}},
       {"NA", 5.0, {}, {}, {}},
       {"x", {}, {}, {}, {}}}};
  for (const char* name : {"t.csv", "t.tsv", "t.parquet"}) {
    Write(table, name);
    const Table back = Read(name);
    ExpectColumns(back, table.columns);
    EXPECT_EQ(back.rows, table.rows) << name;
  }
  EXPECT_THAT(notes(), testing::Not(HasSubstr("warning")));
  Write({{{"id", kText}}, {{"7"}, {Datum()}}}, "ids.csv");
  EXPECT_THAT(notes(), HasSubstr("column 'id' reads back as integer"));
  EXPECT_EQ(Read("ids.csv", {}, {{"id", kText}}).rows, (Rows{{"7"}, {Datum()}}));
}

TEST_F(Tables, QuotesAroundNothingAreNullIfAllIsQuoted) {
  EXPECT_EQ(Parse("\"a\",\"b\"\n\"x\",\"\"\n\"y\",\"z\"\n").rows[0], (Row{"x", {}}));
  EXPECT_EQ(Parse("a,b\nx,\"\"\ny,z\n").rows[0], (Row{"x", ""}));
}

TEST_F(Tables, ParquetIsConvertedToWhatIsDeclaredWithoutRounding) {
  Write({{{"a", kInteger}, {"b", kNumber}}, {{int64_t{7}, 2.0}, {int64_t{8}, 2.5}}}, "t.parquet");
  EXPECT_EQ(Read("t.parquet", {}, {{"B", kText}, {"a", kNumber}}).rows,
            (Rows{{"2", 7.0}, {"2.5", 8.0}}));
  EXPECT_THAT(ErrorOf([&] { Read("t.parquet", {{"types", "b integer"}}); }),
              HasSubstr("row 2: in column 'b', 2.5 would be rounded"));
}

TEST_F(Tables, AFormatForMatricesIsRefusedByName) {
  EXPECT_THAT(ErrorOf([&] { Write({}, "t.mtx"); }),
              HasSubstr("a Matrix Market file holds a matrix"));
  Save(Dense({1, 1}, {1}), "t.npy");
  EXPECT_THAT(ErrorOf([&] { Read("t.npy"); }), HasSubstr("a NumPy file holds a matrix"));
  EXPECT_THAT(ErrorOf([&] { Parse("a,b\n1,2\n", {{"square", 1.0}}); }),
              HasSubstr("does not apply to a table"));
}

}  // namespace
}  // namespace cuboid
