#include "parser/parser.h"

#include <gtest/gtest.h>

#include <format>
#include <initializer_list>
#include <thread>
#include <utility>

#include "core/base/error.h"
#include "parser/script.h"
#include "parser/synopsis.h"
#include "tests/unit/parser/tree_text.h"

namespace cuboid {
namespace {

using Cases = std::initializer_list<std::pair<std::string, std::string>>;

syntax::ExpressionPtr ParseExpression(const std::string& text) {
  return std::move(std::get<syntax::Select>(ParseStatement("SELECT " + text).form).items[0].value);
}

void ExpectExpressions(Cases cases) {
  for (const auto& [text, tree] : cases)
    EXPECT_EQ(syntax::TreeText::Of(*ParseExpression(text)), tree) << text;
}

void ExpectStatements(Cases cases) {
  for (const auto& [text, tree] : cases)
    EXPECT_EQ(syntax::TreeText::Of(ParseStatement(text)), tree) << text;
}

std::string Repeated(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

bool IsOverALimit(const std::string& text) {
  try {
    ParseStatement(text);
    return false;
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kLimit) << error.what();
    return true;
  }
}

TEST(Parser, FollowsPrecedence) {
  ExpectExpressions({
      {"-2^2", "(neg (^ 2 2))"},
      {"2^-1 * 3", "(* (^ 2 (neg 1)) 3)"},
      {"2^3^4", "(^ 2 (^ 3 4))"},
      {"2^-3^4", "(^ 2 (neg (^ 3 4)))"},
      {"A^B.T[0, 1]", "(^ A (at (T B) 0 1))"},
      {"-A.T.T", "(neg (T (T A)))"},
      {"-a * +b", "(* (neg a) b)"},
      {"a * b @ c / d % e", "(% (/ (@ (* a b) c) d) e)"},
      {"a - b - c * d", "(- (- a b) (* c d))"},
      {"(a - b) * c", "(* (- a b) c)"},
      {"a + 1 != b", "(<> (+ a 1) b)"},
      {"a<>b OR a<=b AND NOT a>=b", "(or (<> a b) (and (<= a b) (not (>= a b))))"},
      {"NOT a AND b < c", "(and (not a) (< b c))"},
      {"a BETWEEN 1 AND 2 + 3 AND b", "(and (between a 1 (+ 2 3)) b)"},
      {"a NOT BETWEEN 1 AND 2", "(not (between a 1 2))"},
      {"a NOT IN (1, 2) OR a IN (3)", "(or (not (in a [1 2])) (in a [3]))"},
      {"a NOT LIKE 'x%'", "(not (like a <x%>))"},
      {"a + 1 IS NOT NULL", "(not (isnull (+ a 1)))"},
  });
}

TEST(Parser, ReadsOperands) {
  ExpectExpressions({
      {".5 + 1.e3 + 2. + 1E-2", "(+ (+ (+ 0.5 1000) 2) 0.01)"},
      {"5e-324", "5e-324"},
      {"1.T", "(T 1)"},
      {"true - False", "(- 1 0)"},
      {"f(null, $end, 'it''s; -- /*', '')", "f[#null (param end) <it's; -- /*> <>]"},
      {R"("a ""b"" end" + größe)", R"((+ a "b" end größe))"},
      {"1 /* a * b */ + -- c\n 2", "(+ 1 2)"},
      {"[]", "[]"},
      {"[[]]", "[[]]"},
      {"[[1, -2], [a]][0, 0]", "(at [[1 (neg 2)] [a]] 0 0)"},
      {"Rand(2, seed => 1) + f()", "(+ Rand[2 seed=>1] f[])"},
      {"CAST(cast AS float32)", "(cast cast float32)"},
      {"CASE WHEN a THEN 1 WHEN b THEN 2 ELSE 3 END.T", "(T (case _ [a->1 b->2] 3))"},
      {"CASE x WHEN 1 THEN 2 END", "(case x [1->2] _)"},
  });
}

TEST(Parser, TellsLabelTheKeywordFromLabelTheName) {
  ExpectExpressions({
      {"A[:, 2:]", "(at A _:_ 2:_)"},
      {"A[:-1, 1:2]", "(at A _:(neg 1) 1:2)"},
      {"A[LABEL -4, 'x']", "(at A (label (neg 4)) <x>)"},
      {"A[label label, LABEL (i)]", "(at A (label label) (label i))"},
      {"A[[LABEL 4, 2], ['x']]", "(at A [(label 4) 2] [<x>])"},
      {"A[label, :]", "(at A label _:_)"},
      {"A[label + 1, label * 2]", "(at A (+ label 1) (* label 2))"},
      {"A[label - 1:label, label[0, 0]]", "(at A (- label 1):label (at label 0 0))"},
      {"label(A) - label", "(- label[A] label)"},
  });
}

TEST(Parser, KeepsIntegersExact) {
  const auto integer = [](const std::string& text) {
    return std::get<syntax::Number>(ParseExpression(text)->form).integer;
  };
  EXPECT_EQ(integer("9007199254740993"), 9007199254740993);
  EXPECT_EQ(integer("9223372036854775808"), std::nullopt);
  EXPECT_EQ(integer("1.0"), std::nullopt);
  EXPECT_EQ(integer("1e3"), std::nullopt);
}

TEST(Parser, PositionsAreBytesAndSpanParentheses) {
  const syntax::ExpressionPtr product = ParseExpression("(é @ B.T)");
  EXPECT_EQ(product->begin, 7);
  EXPECT_EQ(product->position, 11);
  EXPECT_EQ(product->end, 17);
  const syntax::Expression& right = *std::get<syntax::Product>(product->form).right;
  EXPECT_EQ(right.begin, 13);
  EXPECT_EQ(right.end, 16);
}

TEST(Parser, ReadsStatements) {
  ExpectStatements({
      {"\xef\xbb\xbfselect a AS b, c;", "(select [a:b c])"},
      {"CREATE OR REPLACE MATRIX A AS B", "(replace A B)"},
      {"CREATE MATRIX IF NOT EXISTS A FROM 'a' WITH (row = 0, value = NULL)",
       "(create? A (file <a> [row=0 value=#null]))"},
      {"COPY A TO $out", "(copy (select [A]) (file (param out) []))"},
      {"COPY (A.T) TO 'a'", "(copy (select [(T A)]) (file <a> []))"},
      {"COPY (SELECT -A) TO 'a'", "(copy (select [(neg A)]) (file <a> []))"},
      {"WITH B AS (A.T) SELECT *, count(*) FROM B LEFT JOIN 'a' AS m ON m.x",
       "(select [B=(T A)] [* count[*]] from [B (left <a>:m m.x)])"},
      {"INSERT INTO A VALUES (1, 'x', 2), (3, 4, 5)", "(insert A [] [[1 <x> 2] [3 4 5]])"},
      {"UPDATE A SET value = value = 1 WHERE row", "(update A [value=(= value 1)] row)"},
      {"CREATE PROCEDURE p(a, begin DEFAULT 1) RETURNS (x) AS BEGIN RETURN; END",
       "(procedure p [a=_ begin=1] [x] [(return)])"},
      {"CALL p(1, b => 2) INTO x, y", "(call p[1 b=>2] [x y])"},
      {"RAISE NOTICE '% of 5%%', x", "(notice [<> < of 5%>] [x])"},
      {"DELETE FROM A", "(delete A _)"},
      {"ALTER MATRIX A RENAME TO B", "(rename A B)"},
      {"ALTER MATRIX A SET (history = '7 days')", "(alter A [history=<7 days>])"},
      {"SHOW VERSIONS versions", "(versions versions)"},
      {"COPY at AT (VERSION => 1) TO 'a'", "(copy (select [(version at 1)]) (file <a> []))"},
      {"SELECT -A AT (VERSION => version - 1).T[0, :] AS at",
       "(select [(neg (at (T (version A (- version 1))) 0 _:_)):at])"},
      {"SELECT * FROM A at (timestamp => $t) WHERE at(version => 1)",
       "(select [*] from [(timestamp A (param t))] where at[version=>1])"},
      {"BEGIN TRANSACTION", "(begin)"},
      {"DROP MATRIX IF EXISTS A", "(drop? A)"},
      {"FOR i IN 1..50 LOOP LET a = i;; EXIT; END LOOP", "(for i 1 50 [(let a i) (exit _)])"},
      {"WHILE a LOOP IF b THEN EXIT WHEN c; END IF; END LOOP",
       "(while a [(if [b->[(exit c)]] [])])"},
      {"IF a THEN ELSIF b THEN SHOW x; ELSE DESCRIBE y; END IF",
       "(if [a->[] b->[(show x)]] [(describe y)])"},
      {"EXPLAIN ANALYZE LET a = 1", "(analyze (let a 1))"},
      {"SET x = on", "(set x=on)"},
      {"SET x TO 'v'", "(set x=<v>)"},
  });
}

TEST(Parser, ReadsQueries) {
  ExpectStatements({
      {"SELECT DISTINCT -a n, count(*) label FROM t u, v CROSS JOIN 'w' WITH (x = 1)",
       "(select distinct [(neg a):n count[*]:label] from [t:u v (file <w> [x=1])])"},
      {"SELECT * FROM a RIGHT OUTER JOIN b USING (x, y) FULL JOIN (SELECT 1) c ON d",
       "(select [*] from [a (right b [x y]) (full (query (select [1])):c d)])"},
      {"SELECT 1 UNION ALL SELECT 2 EXCEPT (SELECT 3 LIMIT 4) ORDER BY 1 DESC NULLS FIRST",
       "(select [1] [(union all (select [2])) (except (select [3] limit 4))] order [-1!])"},
      {"SELECT f(DISTINCT a ORDER BY b) FILTER (WHERE c)", "(select [(distinct f[a] [+b] c _)])"},
      {"SELECT f() OVER (PARTITION BY a ORDER BY row ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)",
       "(select [(f[] [] _ (rows [a] [+row] -2 =_))])"},
      {"SELECT a IN (SELECT b), a NOT IN $c, EXISTS (SELECT 1), a ILIKE DATE '2024-01-31'",
       "(select [(in a (select [b])) (not (in a (param c))) (exists (select [1])) "
       "(ilike a (cast <2024-01-31> DATE))])"},
      {"WITH a AS (SELECT 1), b AS (SELECT 1 AS c) SELECT matrix(SELECT d FROM b)",
       "(select [a=1 b=(query (select [1:c]))] [(matrix (select [d] from [b]))])"},
      {"CREATE MATRIX m AS SELECT r, c FROM t", "(create m (matrix (select [r c] from [t])))"},
      {"CREATE TABLE t (a integer, b varchar(20)) FROM 'f'",
       "(table t [a:integer b:varchar] (file <f> []))"},
      {"INSERT INTO t (b, a) SELECT 1, 2", "(insert t [b a] (select [1 2]))"},
      {"COPY t FROM 'f'", "(insert t [] (file <f> []))"},
      {"UPDATE t SET a = 1, b = 2", "(update t [a=1 b=2] _)"},
      {"DROP TABLE IF EXISTS t", "(drop? table t)"},
  });
}

TEST(Parser, MostKeywordsAreNamesToo) {
  for (const char* word :
       {"row",       "col",       "value",   "rank",      "data",      "error",       "label",
        "T",         "procedure", "returns", "default",   "call",      "raise",       "notice",
        "exception", "return",    "insert",  "into",      "values",    "update",      "delete",
        "alter",     "rename",    "begin",   "commit",    "rollback",  "transaction", "group",
        "by",        "having",    "order",   "limit",     "offset",    "left",        "outer",
        "inner",     "join",      "on",      "where",     "asc",       "desc",        "analyze",
        "between",   "cast",      "copy",    "create",    "describe",  "drop",        "elsif",
        "exists",    "exit",      "explain", "for",       "if",        "is",          "let",
        "like",      "matrix",    "replace", "set",       "show",      "to",          "while",
        "with",      "at",        "version", "versions",  "timestamp", "history",     "check",
        "database",  "all",       "cross",   "date",      "distinct",  "except",      "filter",
        "first",     "full",      "ilike",   "intersect", "last",      "nulls",       "over",
        "partition", "qualify",   "right",   "rows",      "range",     "table",       "union",
        "using",     "current"}) {
    const auto both = [&](std::string_view text, std::string_view tree) {
      return std::pair(std::vformat(text, std::make_format_args(word)),
                       std::vformat(tree, std::make_format_args(word)));
    };
    ExpectStatements({
        both("CREATE MATRIX {0} AS f({0} => {0}.T)", "(create {0} f[{0}=>(T {0})])"),
        both("DROP MATRIX {0}", "(drop {0})"),
        both("SELECT {0}.x FROM {0} JOIN 'a' AS {0} ON {0} WHERE {0} GROUP BY {0} HAVING {0} "
             "ORDER BY {0} DESC LIMIT {0} OFFSET {0}",
             "(select [{0}.x] from [{0} (join <a>:{0} {0})] where {0} group [{0}] having {0} "
             "order [-{0}] limit {0} offset {0})"),
        both("SELECT {0}, {0} AS {0}, f({0}), ({0})", "(select [{0} {0}:{0} f[{0}] {0}])"),
        both("SELECT {0} - 1", "(select [(- {0} 1)])"),
        both("SELECT {0} * 2 FROM A", "(select [(* {0} 2)] from [A])"),
        both("LET a = f({0} + 1)", "(let a f[(+ {0} 1)])"),
        both("COPY {0} TO 'a'", "(copy (select [{0}]) (file <a> []))"),
        both("FOR {0} IN {0}..{0} LOOP SET {0} TO {0}; END LOOP",
             "(for {0} {0} {0} [(set {0}={0})])"),
    });
  }
}

TEST(Parser, RefusesEveryKindOfDeepNesting) {
  struct Nest {
    std::string before, open, middle, close;
  };
  for (const Nest& nest : std::initializer_list<Nest>{
           {"SELECT ", "(", "1", ")"},
           {"SELECT ", "(SELECT ", "1", ")"},
           {"SELECT * FROM ", "(SELECT * FROM ", "A", ")"},
           {"SELECT ", "f(1, ", "1", ", 2)"},
           {"SELECT ", "A[:, ", "1", "]"},
           {"SELECT ", "A AT (VERSION => ", "1", ")"},
           {"SELECT ", "- ", "1", ""},
           {"SELECT ", "NOT ", "1", ""},
           {"SELECT ", "2^", "1", ""},
           {"SELECT ", "", "1", " + 1"},
           {"SELECT ", "", "1", " AND 1"},
           {"SELECT ", "", "A", ".T"},
           {"SELECT ", "", "A", "[:, :]"},
           {"SELECT ", "CASE WHEN 1 THEN ", "1", " END"},
           {"", "EXPLAIN ", "SHOW x", ""},
           {"", "WHILE 1 LOOP ", "SHOW x", "; END LOOP"},
           {"", "IF 1 THEN SHOW x; ELSE ", "SHOW x", "; END IF"},
       }) {
    const auto nested = [&](int depth) {
      return nest.before + Repeated(nest.open, depth) + nest.middle + Repeated(nest.close, depth);
    };
    EXPECT_FALSE(IsOverALimit(nested(kMaxNesting))) << nested(1);
    EXPECT_TRUE(IsOverALimit(nested(kMaxNesting + 1))) << nested(1);
    EXPECT_TRUE(IsOverALimit(nested(20'000))) << nested(1);
  }
}

TEST(Parser, AddsUpDifferentKindsOfNesting) {
  const std::string chain = Repeated(" + 1", 300);
  EXPECT_TRUE(IsOverALimit("SELECT (1" + chain + ")" + chain));
  EXPECT_TRUE(IsOverALimit("SELECT f(1" + chain + ", 2)" + chain));
  EXPECT_TRUE(IsOverALimit(Repeated("EXPLAIN ", 300) + "SELECT 1" + chain));
  EXPECT_TRUE(IsOverALimit("SELECT " + Repeated("NOT ", 300) + "a BETWEEN 0 AND 1" + chain));
  EXPECT_TRUE(IsOverALimit("SELECT " + Repeated("f(a LIKE ", 300) + "1" + Repeated(")", 300)));
  EXPECT_TRUE(IsOverALimit("SELECT " + Repeated("f(", 200) + "1" + Repeated(" IS NOT NULL)", 200)));
  EXPECT_FALSE(IsOverALimit("SELECT 1" + Repeated(" + a * b.T / -c", 490)));
  EXPECT_FALSE(IsOverALimit("SELECT 1" + chain + ", 1" + chain));
}

TEST(Parser, TakesLongFlatStatements) {
  const syntax::ExpressionPtr row = ParseExpression("[[0" + Repeated(", -1.5", 99'999) + "]]");
  EXPECT_EQ(std::get<syntax::MatrixLiteral>(row->form).rows[0].size(), 100'000);
  const syntax::Statement loop = ParseStatement(
      "WHILE 1 LOOP " + Repeated("EXPLAIN IF a THEN LET a = a + 1; END IF;", 10'000) + "END LOOP");
  EXPECT_EQ(std::get<syntax::While>(loop.form).body.size(), 10'000);
}

TEST(Parser, RefusesHugeStatements) {
  EXPECT_TRUE(IsOverALimit("SELECT 1" + std::string(kMaxStatementBytes, ' ')));
  EXPECT_TRUE(IsOverALimit("SELECT 1" + Repeated(",1", 1'300'000)));
}

TEST(Synopsis, IsOneShortLineWithoutSecrets) {
  EXPECT_EQ(Synopsis("-- key\nINSERT INTO V /* key */\n  VALUES ('it''s', 1, $x);", 100),
            "INSERT INTO V VALUES ('it''s', 1, $x)");
  EXPECT_EQ(Synopsis("INSERT INTO V FROM $path WITH (a = f('key'), b = 'key');", 100),
            "INSERT INTO V FROM $path WITH (…)");
  EXPECT_EQ(Synopsis("RESTORE FROM 's3://me:k/ey@bucket/a?sign=key'", 100),
            "RESTORE FROM 's3://…@bucket/a?…'");
  EXPECT_EQ(Synopsis("RESTORE FROM 's3://me:ke?y@bucket/a'", 100), "RESTORE FROM 's3://…'");
  EXPECT_EQ(Synopsis("LET a = 1" + Repeated(" + 1", 1000), 13), Abridged("LET a = 1 + 1 + 1", 13));
}

TEST(Parser, IsThreadSafe) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      for (int i = 0; i < 50; ++i)
        ExpectExpressions({{"f(a => -b.T) @ c", "(@ f[a=>(neg (T b))] c)"}});
    });
  }
}

}  // namespace
}  // namespace cuboid
