#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <initializer_list>
#include <random>
#include <string>

#include "core/base/error.h"
#include "parser/parser.h"

namespace cuboid {
namespace {

struct Mistake {
  std::string text;  // with a ~ before the place that the error points at
  std::string message;
  std::string hint;  // a part of it, or "" if there must be none
};

void ExpectErrors(std::initializer_list<Mistake> mistakes) {
  for (const Mistake& mistake : mistakes) {
    SCOPED_TRACE(mistake.text);
    const size_t place = mistake.text.find('~');
    try {
      ParseStatement(std::string(mistake.text).erase(place, 1));
      ADD_FAILURE() << "it parsed";
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kSyntax);
      EXPECT_EQ(error.position(), place);
      EXPECT_EQ(error.what(), mistake.message);
      EXPECT_THAT(error.hint(), testing::HasSubstr(mistake.hint));
      EXPECT_EQ(error.hint().empty(), mistake.hint.empty()) << error.hint();
    }
  }
}

TEST(SyntaxError, SaysWhatWasExpected) {
  ExpectErrors({
      {"~", "expected a statement, found the end of the statement", ""},
      {"SELECT 1 +~ ", "expected an expression, found the end of the statement", ""},
      {"SELECT f(1, ~)", "expected an expression, found ')'", ""},
      {"SELECT f(a ~b)", "expected ')', ',' or ORDER, found b", ""},
      {"SELECT a ~'b'",
       "expected ',', ';', AS, EXCEPT, FROM, INTERSECT, LIMIT, OFFSET, ORDER or UNION, found the "
       "string 'b'",
       ""},
      {"SELECT a BETWEEN 1 ~OR 2", "expected AND, found OR", ""},
      {"SELECT a NOT ~1", "expected BETWEEN, ILIKE, IN or LIKE, found 1", ""},
      {"LET ~1 = 2", "expected a name, found 1", ""},
      {"LET a ~2", "expected '=', found 2", ""},
      {"CREATE MATRIX A~", "expected AS or FROM, found the end of the statement", ""},
      {"CREATE MATRIX IF ~EXISTS A AS 1", "expected AS, FROM or NOT, found EXISTS", ""},
      {"FOR i IN 1 ~TO 3 LOOP END LOOP", "expected '..', found TO", ""},
      {"WHILE a ~SELECT 1;", "expected LOOP, found SELECT", ""},
      {"SELECT 1; ~SELECT 2", "expected the end of the statement, found SELECT", ""},
  });
}

TEST(SyntaxError, GuessesTheMistake) {
  ExpectErrors({
      {"~SELCT 1", "expected a statement, found SELCT", "did you mean SELECT?"},
      {"CREATE ~matirx A AS 1", "expected MATRIX, OR, PROCEDURE or TABLE, found matirx",
       "did you mean MATRIX?"},
      {"IF a THEN ~ELSEIF b THEN END IF", "expected a statement, ELSE, ELSIF or END, found ELSEIF",
       "did you mean ELSIF?"},
      {"LET ~end = 1", "expected a name, found end", "reserved word: as a name, write it \"end\""},
      {"LET a = 1\n~LET b = 2;", "expected ';', found LET", "a semicolon is missing before LET"},
      {"WHILE a LOOP LET a = 0 ~END LOOP;", "expected ';', found END", "semicolon is missing"},
      {"WHILE a LOOP IF b THEN END ~LOOP;", "expected IF, found LOOP", "close it with END IF"},
      {"WHILE a LOOP END~;", "expected LOOP, found ';'", "close it with END LOOP"},
      {"LET a = A.T ~AT (VERSION => 1)", "expected ';', found AT", "AT follows a matrix's name"},
      {"LET a = A AT (~1)", "expected TIMESTAMP or VERSION, found 1", ""},
      {"~a = 1", "expected a statement, found a", "LET name"},
      {"LET a = 0 < b ~< 1", "expected ';', found '<'", "do not chain"},
      {"SELECT [~1, 2]", "expected '[' or ']', found 1", "[[1, 2]] is a row"},
      {"SELECT A[0~]", "expected ',' or ':', found ']'", "both axes"},
      {"COPY A TO ~\"a.csv\"", "expected a path in single quotes, found \"a.csv\"",
       "'ratings.csv'"},
      {"SELECT a ~== b", "unexpected ==", "written ="},
      {"SELECT a~−b", "unexpected −", "write -"},
      {"SELECT~\u00a0a", "unexpected character U+00A0", ""},
      {"SELECT ~\x1b", "unexpected character U+001B", ""},
      {"SELECT A.~(x)", "expected a name or '*', found '('", "A.T"},
      {"SELECT ~2x", "malformed number", "2 * x"},
      {"SELECT ~\"\"", "a name cannot be empty", "''"},
      {"SELECT 'a~\xff'", "the statement is not valid UTF-8", "UTF-8"},
  });
}

TEST(SyntaxError, PointsAtWhatWasLeftOpen) {
  ExpectErrors({
      {"SELECT ~'it''s;", "this string is never closed", "end it with '"},
      {"SELECT 1 ~/*/", "this comment is never closed", "*/"},
      {"SELECT f~(a, (b + c);", "this '(' is never closed", "')'"},
      {"SELECT ~[[1, 2]", "this '[' is never closed", "']'"},
      {"SELECT ~CASE WHEN a THEN b;", "this CASE is never closed", "END"},
      {"FOR i IN 1..2 ~LOOP IF a THEN END IF;", "this loop is never closed", "END LOOP"},
      {"IF a ~THEN SELECT 1;", "this IF is never closed", "END IF"},
  });
}

TEST(SyntaxError, RefusesWhatTheGrammarLetsThrough) {
  ExpectErrors({
      {"IF a THEN ~EXIT; END IF", "EXIT is only allowed inside a loop", ""},
      {"SELECT f() OVER (~ROWS 1 FOLLOWING)", "this frame ends before it begins", ""},
      {"SELECT max(~SELECT 1)", "a query that is an argument needs parentheses of its own",
       "max(("},
      {"UPDATE t SET a = 1, ~a = 2", "the name a is given twice", ""},
      {"SELECT * FROM a ~ANTI JOIN b USING (id)", "queries have no ANTI", "EXISTS"},
      {"SELECT a ~isnull FROM b", "queries have no isnull", "IS NULL"},
      {"SELECT ~1e999", "this number is out of range", "float64"},
      {"SELECT ~1e-999", "this number is out of range", "float64"},
      {"CREATE OR REPLACE MATRIX ~IF NOT EXISTS A AS 1",
       "OR REPLACE and IF NOT EXISTS contradict each other", "overwrites"},
  });
}

TEST(SyntaxError, AnyDamageGivesATreeOrAnErrorInsideTheText) {
  const std::string whole =
      "FOR i IN 1..n LOOP IF NOT a BETWEEN 1 AND 2 THEN EXIT WHEN b IS NULL; ELSE "
      "COPY (CASE WHEN A[LABEL -1, 2:].T IN (1) THEN f(x => [[1, 2]]) END) TO 'é' WITH (a = $b); "
      "END IF; END LOOP;";
  std::mt19937 random(1);
  int refused = 0;
  for (int i = 0; i < 3000; ++i) {
    std::string text = whole;
    const size_t place = random() % whole.size();
    const size_t from = random() % whole.size();
    const size_t removed = random() % 12;
    text.replace(place, removed, whole.substr(from, random() % 12));
    try {
      ParseStatement(text);
    } catch (const Error& error) {
      ++refused;
      EXPECT_LE(error.position().value_or(text.size() + 1), text.size()) << text;
    }
  }
  EXPECT_GT(refused, 2000);
}

}  // namespace
}  // namespace cuboid
