#include <string>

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
  Table Parse(std::string_view text, const FileOptions& options = {}) {
    Put("t.dat", text);
    return ReadTable(Named("t.dat", options));
  }
  void Write(Table table, const std::string& name, const FileOptions& options = {}) {
    PlainTable source;
    source.table = std::move(table);
    WriteTable(source, Named(name, options), PathOf(name));
  }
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
  EXPECT_EQ(ReadTable(Named("p*.csv")).rows, (Rows{{"1", "Heat"}, {"02", "Up"}}));
}

TEST_F(Tables, WhatIsWrittenReadsBack) {
  const Table table{{{"id", kInteger}, {"=name", kText}, {"score", kNumber}},
                    {{int64_t{INT64_MAX}, "=HYPERLINK(\"x\")", 0.1},
                     {{}, "two\nlines, é", {}},
                     {int64_t{-1}, {}, 3.0}}};
  for (const char* name : {"t.csv", "t.tsv.gz", "t.parquet"}) {
    Write(table, name);
    const Table back = ReadTable(Named(name));
    ExpectColumns(back, table.columns);
    EXPECT_EQ(back.rows, table.rows) << name;
  }
  EXPECT_EQ(Bytes("t.csv"),
            "id,'=name,score\n9223372036854775807,\"'=HYPERLINK(\"\"x\"\")\",0.1\n,\"two\nlines, "
            "é\",\n-1,,3\n");
}

TEST_F(Tables, AFormatForMatricesIsRefusedByName) {
  EXPECT_THAT(ErrorOf([&] { Write({}, "t.mtx"); }),
              HasSubstr("a Matrix Market file holds a matrix"));
  Save(Dense({1, 1}, {1}), "t.npy");
  EXPECT_THAT(ErrorOf([&] { ReadTable(Named("t.npy")); }),
              HasSubstr("a NumPy file holds a matrix"));
  EXPECT_THAT(ErrorOf([&] { Parse("a,b\n1,2\n", {{"square", 1.0}}); }),
              HasSubstr("does not apply to a table"));
}

}  // namespace
}  // namespace cuboid
