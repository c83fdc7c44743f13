#include "relational/engine.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/temporary_folder.h"

namespace cuboid {
namespace {

using enum Column::Type;
using testing::HasSubstr;

class Engine : public testing::Test {
 protected:
  std::vector<Row> Run(SqlProgram program) {
    program.id = 1;
    std::vector<Row> rows;
    engine_->Run(
        program, [] {},
        [&](const Batch& batch) {
          for (int64_t n = 0; n < batch.rows; ++n) {
            Row& row = rows.emplace_back();
            for (const ColumnVector& column : batch.columns) row.push_back(column.At(n));
          }
        });
    return rows;
  }

  std::string FailureOf(SqlProgram program) {
    try {
      Run(std::move(program));
    } catch (const Error& error) {
      return error.what();
    }
    return "it ran";
  }

  std::string Path(const std::string& name) const { return folder_.path() / name; }
  static std::string First() { return std::to_string(SqlProgram::kHandles); }

  TemporaryFolder folder_{std::filesystem::temp_directory_path()};
  std::unique_ptr<RelationalEngine> engine_ =
      LazyRelationalEngine({64 << 20, 2, folder_.path() / "spill"});
};

TEST_F(Engine, GivesBackEveryTypeAsItWas) {
  const Table table{
      {{"", kNumber}, {"", kInteger}, {"", kText}, {"", kBoolean}, {"", kDate}, {"", kTimestamp}},
      {{-0.5, INT64_MIN, std::string("a\0'b", 4), int64_t{1}, int64_t{-1}, int64_t{-1}},
       Row(6),
       {1e300, INT64_MAX, "more than twelve bytes, é", int64_t{0}, int64_t{20000}, int64_t{7}}}};
  EXPECT_EQ(Run({.sql = "SELECT c0, c1, c2, c3, c4, c5 FROM input(" + First() + ") ORDER BY c6",
                 .result = {kNumber, kInteger, kText, kBoolean, kDate, kTimestamp},
                 .inputs = {{HoldRows(table)}}}),
            table.rows);
}

TEST_F(Engine, LetsTheErrorOfAKernelThrough) {
  const Kernel fail = [](const Batch&, ColumnVector&) { throw Error(ErrorCode::kRaised, "ours"); };
  EXPECT_EQ(FailureOf({.sql = "SELECT kernel_BIGINT(" + First() + ", range) FROM range(9)",
                       .result = {kInteger},
                       .functions = {{{kInteger}, kInteger, fail}}}),
            "ours");
}

// No statement can write such SQL. If a fault let one, this is what it would meet.
TEST_F(Engine, HasNoWayOut) {
  std::ofstream(Path("in.csv")) << "secret\n";
  for (const std::string& sql :
       {"SELECT content FROM read_text('" + Path("in.csv") + "')",
        "SELECT * FROM read_csv('" + Path("in.csv") + "')",
        "SELECT file FROM glob('" + Path("*") + "')", "COPY (SELECT 1) TO '" + Path("out") + "'",
        "ATTACH '" + Path("out") + "'", "LOAD '" + Path("x.duckdb_extension") + "'"}) {
    EXPECT_THAT(FailureOf({.sql = sql, .result = {kText}}), HasSubstr("disabled")) << sql;
  }
  EXPECT_FALSE(std::filesystem::exists(Path("out")));
  for (const char* sql : {"SET enable_external_access = true", "SET memory_limit = '1TB'",
                          "SET autoload_known_extensions = true", "RESET lock_configuration"}) {
    EXPECT_THAT(FailureOf({.sql = sql}), HasSubstr("locked")) << sql;
  }
  EXPECT_EQ(Run({.sql = "SELECT current_setting('autoload_known_extensions') OR "
                        "current_setting('autoinstall_known_extensions')",
                 .result = {kBoolean}}),
            std::vector<Row>{{int64_t{0}}});
}

}  // namespace
}  // namespace cuboid
