#include "client/shell/completion.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/client/temporary_folder.h"

namespace cuboid::client {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// The text as it would be after each choice.
std::vector<std::string> Completed(const std::string& text) {
  const Words words{.keywords = {"FROM", "RAISE", "WHERE"},
                    .functions = {"rand", "randn", "topk"},
                    .procedures = {"gnmf"},
                    .names = {"Rates", "my matrix", "ratings", "größe", "grün"},
                    .settings = {"timeout"}};
  const Completion completion = Complete(text, words);
  std::vector<std::string> texts;
  texts.reserve(completion.choices.size());
  for (const std::string& choice : completion.choices)
    texts.push_back(text.substr(0, text.size() - completion.replaced_bytes) + choice);
  return texts;
}

TEST(Completion, KeywordsFollowTheCaseThatIsTyped) {
  EXPECT_THAT(Completed("sel"), ElementsAre("select"));
  EXPECT_THAT(Completed("LET x = 1; SEL"), ElementsAre("LET x = 1; SELECT"));
  EXPECT_THAT(Completed("SELECT * FR"), ElementsAre("SELECT * FROM"));
}

TEST(Completion, NamesKeepTheirCaseAndAreQuotedIfNeedBe) {
  EXPECT_THAT(Completed("DROP MATRIX rat"), ElementsAre("DROP MATRIX ratings"));
  EXPECT_THAT(Completed("SELECT Rat"), ElementsAre("SELECT Rates"));
  EXPECT_THAT(Completed("SELECT my"), ElementsAre("SELECT \"my matrix\""));
  EXPECT_THAT(Completed("SELECT \"my m"), ElementsAre("SELECT \"my matrix\""));
}

TEST(Completion, WhatComesBeforeNarrowsTheChoice) {
  EXPECT_THAT(Completed("SELECT ra"),
              ElementsAre("SELECT raise", "SELECT rand(", "SELECT randn(", "SELECT ratings"));
  EXPECT_THAT(Completed("CALL "), ElementsAre("CALL gnmf("));
  EXPECT_THAT(Completed("set t"), ElementsAre("set timeout"));
  EXPECT_THAT(Completed("show w"), ElementsAre("show workers"));
  EXPECT_THAT(Completed("SHOW T"), ElementsAre("SHOW TABLES"));
  EXPECT_THAT(Completed("DROP TABLE ra"), ElementsAre("DROP TABLE ratings"));
  EXPECT_THAT(Completed("SHOW V"), ElementsAre("SHOW VERSIONS"));
  EXPECT_THAT(Completed("SHOW VERSIONS ra"), ElementsAre("SHOW VERSIONS ratings"));
  EXPECT_THAT(Completed("SELECT A AT (V"), ElementsAre("SELECT A AT (VERSION => "));
  EXPECT_THAT(Completed("ALTER MATRIX A SET ("), ElementsAre("ALTER MATRIX A SET (history = "));
  EXPECT_THAT(Completed("\\d ra"), ElementsAre("\\d ratings"));
  EXPECT_THAT(Completed("\\t"), ElementsAre("\\timing"));
  EXPECT_THAT(Completed("\\h pag"), ElementsAre("\\h pagerank"));
  EXPECT_THAT(Completed("SELECT zz"), IsEmpty());
}

TEST(Completion, AStringIsAPathUnlessItIsInAComment) {
  const TemporaryFolder folder;
  const std::string file = folder.Write("data.csv", "");
  EXPECT_THAT(Completed("COPY A TO '" + folder.Path("d")), ElementsAre("COPY A TO '" + file));
  EXPECT_THAT(Completed("-- it's\nSELECT top"), ElementsAre("-- it's\nSELECT topk("));
}

TEST(Completion, TheCommonStartIsWholeCharacters) {
  EXPECT_EQ((Completion{.choices = {"größe", "grün"}}.Common()), "gr");
}

}  // namespace
}  // namespace cuboid::client
