#include <cuboid/client.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <future>
#include <numeric>
#include <thread>

#include "tests/unit/client/temporary_folder.h"

namespace cuboid::sdk {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Code = Error::Code;
using Strings = std::vector<std::string>;

class Server {
 public:
  Server() {
    const std::string command = "CUBOID_TOKEN=sesame exec '" CUBOID_BINARY
                                "' server --private --workers 2 2>" +
                                folder_.Write("log", "");
    input_.reset(popen(command.c_str(), "w"));  // NOLINT(bugprone-command-processor)
    while (folder_.Read("log").find('\n') == std::string::npos)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    const std::string log = folder_.Read("log");
    const std::string line = log.substr(0, log.find('\n'));
    address_ = line.substr(line.rfind(' ') + 1);
  }

  const std::string& address() const { return address_; }
  void Stop() { input_.reset(); }

 private:
  client::TemporaryFolder folder_;
  std::unique_ptr<FILE, int (*)(FILE*)> input_{nullptr, pclose};
  std::string address_;
};

Error ErrorOf(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return {Code::kInternal, "nothing was thrown"};
}

class Sdk : public testing::Test {
 protected:
  Server server_;
  Client db_{server_.address(), {.token = "sesame"}};
};

TEST_F(Sdk, AVectorIsAListAndColumnsHaveTypes) {
  std::vector<int64_t> ids(300'000);
  std::iota(ids.begin(), ids.end(), 2);
  const std::string query =
      "SELECT col, CAST(value AS boolean), CAST('2024-02-29' AS date) "
      "FROM [[5, 6, 7]] WHERE col IN $ids";
  for (const Parameter& list :
       {Parameter(ids), Parameter(Strings{"2"}), Parameter(std::vector<Value>{Value(), 2.0})}) {
    const Table table = db_.Query(query, {{"ids", list}});
    EXPECT_THAT(table.types, ElementsAre(Type::kInteger, Type::kBoolean, Type::kDate));
    EXPECT_EQ(table.rows,
              (std::vector<std::vector<Value>>{{int64_t{2}, int64_t{1}, "2024-02-29"}}));
  }
  EXPECT_TRUE(db_.Query(query, {{"ids", Strings()}}).rows.empty());
}

TEST_F(Sdk, MatricesComeBackAsTheyWent) {
  Matrix dense{.rows = 700, .cols = 1900, .cells = Matrix::Dense(size_t{700} * 1900)};
  auto& values = std::get<Matrix::Dense>(dense.cells);
  std::iota(values.begin(), values.end(), 0.1);
  const Matrix labelled{.rows = 2,
                        .cols = 1,
                        .cells = Matrix::Dense{0.5, -2},
                        .row_labels = Strings{"it's", "日本"},
                        .col_labels = std::vector<int64_t>{(int64_t{1} << 60) + 1},
                        .float32 = true};
  const int64_t huge = int64_t{1} << 40;
  const Matrix sparse{
      .rows = huge, .cols = huge, .cells = Matrix::Sparse{{0, huge - 1, 0}, {huge - 1, 3, 2.5}}};
  for (const Matrix& matrix : {dense, labelled, sparse, Matrix{.rows = 0, .cols = 3}}) {
    db_.Upload("a \"name\"; DROP", matrix);
    EXPECT_TRUE(db_.Download("a \"name\"; DROP") == matrix);
  }
}

TEST_F(Sdk, ParametersAreValues) {
  const Matrix a{.rows = 2, .cols = 3, .cells = Matrix::Sparse{{1, 2, 10}, {0, 1, 4}}};
  const Table table = db_.Query("SELECT sum($a[1:2, :]) * $k AS x, $text AS s",
                                {{"a", std::cref(a)}, {"k", 3}, {"text", "'; --"}});
  EXPECT_THAT(table.columns, ElementsAre("x", "s"));
  EXPECT_THAT(table.rows, ElementsAre(ElementsAre(Value(30.0), Value("'; --"))));
}

TEST_F(Sdk, BadMatricesAreRefusedAndTheClientGoesOn) {
  const auto refusal = [&](const Matrix& matrix) {
    return std::string(ErrorOf([&] { db_.Upload("A", matrix); }).what());
  };
  EXPECT_THAT(refusal({2, 2, Matrix::Dense{1}}), HasSubstr("2×2 matrix cannot have 1 value"));
  EXPECT_THAT(refusal({2, 2, Matrix::Sparse{{0, 2, 1}}}), HasSubstr("(0, 2) lies outside"));
  EXPECT_THAT(refusal({2, 2, Matrix::Sparse{{1, 1, 1}, {1, 1, 2}}}), HasSubstr("given twice"));
  EXPECT_THAT(refusal({2, 1, Matrix::Dense{1, 2}, Strings{"a", "a"}}), HasSubstr("'a' twice"));
  EXPECT_THAT(refusal({2, 1, Matrix::Dense{1, 2}, Strings{"a"}}), HasSubstr("fewer labels"));
  EXPECT_THAT(refusal({1, 1, Matrix::Dense{1}, Strings{"\xff"}}), HasSubstr("not valid UTF-8"));
  EXPECT_THAT(refusal({-1, 1, Matrix::Sparse{}}), HasSubstr("no matrix can be"));
  EXPECT_TRUE(db_.Query("SHOW MATRICES").rows.empty());
}

TEST_F(Sdk, AnErrorHasItsCodePlaceAndHint) {
  const Error error = ErrorOf([&] { db_.Execute("LET A = ones(2, 3);\nSELECT A @ A"); });
  EXPECT_EQ(error.code(), Code::kShape);
  EXPECT_EQ(std::pair(error.line(), error.column()), std::pair(int64_t{2}, int64_t{10}));
  EXPECT_EQ(error.hint(), "A.T @ A fits");
  EXPECT_EQ(db_.Download("A").cols, 3);
}

TEST_F(Sdk, CancelStopsAScriptAndKeepsTheConnection) {
  std::promise<Progress> first;
  bool seen = false;
  Client db(server_.address(), {.token = "sesame", .on_progress = [&](const Progress& progress) {
                                  if (!std::exchange(seen, true)) first.set_value(progress);
                                }});
  db.Execute("LET A = ones(2, 2)");
  db.Cancel();  // there is nothing to cancel
  auto running = std::async(std::launch::async, [&] {
    return ErrorOf([&] { db.Execute("FOR i IN 1..1e12 LOOP LET A = A + 1; END LOOP"); });
  });
  const Progress progress = first.get_future().get();
  db.Cancel();
  EXPECT_EQ(running.get().code(), Code::kCancelled);
  EXPECT_EQ(progress.iterations, 1'000'000'000'000);
  EXPECT_GT(progress.seconds_left.value_or(0), 3600);
  EXPECT_EQ(std::get<Matrix::Dense>(db.Download("A").cells), Matrix::Dense(4, 1));
}

TEST_F(Sdk, OfSeveralAddressesOneThatAnswersIsEnough) {
  Server gone;
  gone.Stop();
  const std::string both = gone.address() + "," + server_.address();
  EXPECT_EQ(Client(both, {.token = "sesame"}).Execute("SELECT 1").size(), 1);

  const Error error = ErrorOf([&] { Client(both, {.token = "wrong"}); });
  EXPECT_EQ(error.code(), Code::kConnection);
  EXPECT_THAT(error.what(), HasSubstr(server_.address() + " (it does not accept this token)"));
}

TEST_F(Sdk, ARefusedOrLostConnectionSaysSo) {
  const Error refused = ErrorOf([&] { const Client other(server_.address(), {.token = "wrong"}); });
  EXPECT_EQ(refused.code(), Code::kConnection);
  EXPECT_THAT(refused.what(), HasSubstr("does not accept this token"));
  server_.Stop();
  for (int n = 0; n < 2; ++n)
    EXPECT_EQ(ErrorOf([&] { db_.Execute("SELECT 1"); }).code(), Code::kConnection);
}

}  // namespace
}  // namespace cuboid::sdk
