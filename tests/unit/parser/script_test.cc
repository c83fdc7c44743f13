#include "parser/script.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/base/error.h"

namespace cuboid {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using Texts = std::vector<std::string>;

Texts Cut(std::string_view text, size_t piece_bytes, bool close) {
  Script script;
  Texts statements;
  for (size_t i = 0; i < text.size(); i += piece_bytes) {
    script.Append(text.substr(i, piece_bytes));
    if (close && i + piece_bytes >= text.size()) script.Close();
    while (const auto statement = script.Next()) statements.push_back(statement->text);
  }
  return statements;
}

// Each must come out at its semicolon, without waiting for the end, however the text is split.
void ExpectCutApart(const Texts& statements) {
  std::string text = "\xef\xbb\xbf";
  for (const std::string& statement : statements) text += " ;/* ; ' **/ -- ; \"\n" + statement;
  for (const size_t piece_bytes : {size_t{1}, size_t{2}, size_t{7}, text.size()}) {
    EXPECT_EQ(Cut(text, piece_bytes, /*close=*/false), statements) << piece_bytes;
  }
}

TEST(Script, CutsAtTopLevelSemicolons) {
  ExpectCutApart({
      "SELECT 'a;''b', \"c;\" /* ; */ -- ;\n - 1 / 2;",
      "CREATE MATRIX IF NOT EXISTS A AS 1;",
      "for i in 1..CASE WHEN a THEN 2 END loop DROP MATRIX IF EXISTS A; SELECT $end; end loop;",
      "IF CASE WHEN a THEN 1 ELSE 0 END THEN IF b THEN SHOW x; END IF; END IF;",
      "IF a THEN SHOW x; ELSIF c THEN WHILE d LOOP END LOOP; ELSE IF e THEN END /**/ IF; END IF;",
      "EXPLAIN ANALYZE WHILE a LOOP EXPLAIN SELECT CASE WHEN a THEN b END; SHOW x; END LOOP;",
      "LET if = for + while + explain;",
      "IF if THEN LET while = elsif; SELECT \"end\", 'END IF', ending; END IF;",
  });
}

TEST(Script, DoesNotWaitForAMalformedStatement) {
  ExpectCutApart({
      "SELECT (1 + [[2;",
      "SELECT CASE WHEN a THEN b;",
      "FOR i IN 1..3 SELECT i;",
      "END LOOP;",
      "IF a;",
      "WHILE a LOOP SELECT 1 END LOOP;",
      "WHILE a LOOP SELECT 1; END;",
      "WHILE a LOOP IF b THEN SELECT 1; END LOOP;",
      "WHILE a LOOP SELECT 1; END IF;",
      "WHILE a LOOP SELECT CASE WHEN a THEN b END LOOP;",
      "EXPLAIN;",
  });
}

TEST(Script, WhatIsLeftAtTheEndIsAStatement) {
  EXPECT_THAT(Cut("SHOW a; SHOW b", 1, true), ElementsAre("SHOW a;", "SHOW b"));
  EXPECT_THAT(Cut("SHOW a; -", 1, true), ElementsAre("SHOW a;", "-"));
  EXPECT_THAT(Cut("SHOW a; -- b", 1, true), ElementsAre("SHOW a;"));
  EXPECT_THAT(Cut("SHOW a; /* b *", 1, true), ElementsAre("SHOW a;", "/* b *"));
}

TEST(Script, KnowsWhenItIsUnfinished) {
  const auto unfinished = [](std::string_view text) {
    Script script;
    script.Append(text);
    while (script.Next()) {
    }
    return script.unfinished();
  };
  for (const char* text : {"", "SHOW a;\n", "-- a\n", "/* a */"})
    EXPECT_FALSE(unfinished(text)) << text;
  for (const char* text : {"SHOW a\n", "/* a\n", "';", "IF a THEN SHOW b;"})
    EXPECT_TRUE(unfinished(text)) << text;
}

TEST(Script, LimitsAStatementButNotTheScript) {
  const std::string megabyte(1'000'000, 'x');
  Script script;
  for (int i = 0; i < 20; ++i) {
    script.Append("SELECT '" + megabyte + "';");
    EXPECT_TRUE(script.Next());
  }
  script.Append("SELECT '");
  for (int i = 0; i < 15; ++i) {
    script.Append(megabyte);
    EXPECT_FALSE(script.Next());
  }
  script.Append(megabyte);
  EXPECT_THROW(script.Next(), Error);
}

TEST(Script, ReadsALongTokenInTinyPiecesOnlyOnce) {
  const std::string word(500'000, 'x');
  const std::string text = word + "'" + word + "'/*" + word + "*/;";
  EXPECT_TRUE(Cut(text, 1, false) == Texts{text});
}

TEST(Script, LocatesInLinesAndCharacters) {
  Script script;
  script.Append("\n/* é */ LET é =\r\n\tä\t+ \x01;");
  const StatementText statement = script.Next().value();
  EXPECT_THAT(statement.Locate(7), FieldsAre(2, 15, "LET é =", 6));
  EXPECT_THAT(statement.Locate(statement.text.find(';')), FieldsAre(3, 7, "ä + \\x01;", 8));
}

TEST(Script, ExcerptsOnlyPartOfALongLine) {
  std::string side;
  for (int i = 0; i < 1000; ++i) side += "é";
  const StatementText statement{side + "@" + side};
  EXPECT_THAT(
      statement.Locate(side.size()),
      FieldsAre(1, 1001, "..." + side.substr(0, 60) + "@" + side.substr(0, 58) + "...", 33));
}

}  // namespace
}  // namespace cuboid
