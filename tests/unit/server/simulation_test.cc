// Clients work on a cluster whose messages and processes fail, and every answer is checked against
// plain arithmetic. SEEDS=FIRST:END chooses the runs; a single one also prints its log.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sched.h>
#include <array>
#include <cstdlib>
#include <iostream>
#include <list>
#include <numeric>
#include <set>

#include "core/base/log.h"
#include "core/base/string_format.h"
#include "core/base/temporary_folder.h"
#include "server/api/session.h"
#include "server/catalog/object_walk.h"
#include "tests/unit/server/simulated_cluster.h"

namespace cuboid {
namespace {

using namespace std::chrono_literals;

constexpr int kSide = 6;
using Cells = std::array<double, size_t{kSide} * kSide>;

// (A @ A.T + shift + the row's position) % 97, which is exact in any order of additions.
Cells Scrambled(const Cells& a, int64_t shift) {
  Cells result;
  for (ptrdiff_t i = 0; i < kSide; ++i) {
    for (ptrdiff_t j = 0; j < kSide; ++j) {
      const double* row = &a[i * kSide];
      const double sum =
          std::inner_product(row, row + kSide, &a[j * kSide], static_cast<double>(shift + i));
      result[i * kSide + j] = std::fmod(sum, 97);
    }
  }
  return result;
}

std::string Scrambling(std::string_view name, std::string_view shift) {
  return Format("({0} @ {0}.T + {1} + arange({2})) % 97", name, shift, kSide);
}

class Screen final : public ClientPort {
 public:
  Cells shown{};
  std::vector<Row> rows;
  Report report;

  void SendMatrix(MatrixSource& matrix, AxisLabels /*labels*/) override {
    matrix.ReadRegion(Region::Of({kSide, kSide}), shown);
  }
  void SendNotice(const std::string& /*line*/) override {}
  void OfferProgress(const ProgressMeter& /*meter*/) override {}
  void SendReport(const Report& sent) override { report = sent; }
  void SendTable(TableSource& table) override {
    rows.clear();
    table.ScanRows([this](const Row& row) { rows.push_back(row); });
  }
  void SendPlan(const std::string& /*text*/, const std::string& /*json*/) override {
    ADD_FAILURE();
  }
  void SendFile(const std::string& /*path*/, const std::filesystem::path& /*local*/) override {
    ADD_FAILURE();
  }
  std::vector<LocalFile> ReceiveFiles(const std::string& /*path*/,
                                      const std::filesystem::path& /*folder*/) override {
    return {};
  }
};

// Which errors the faults so far may cause.
struct Excuses {
  int64_t outages = 0;  // odd during one
  bool disk_failure = false;
};

// Owns one stored matrix, which keeps `history` old versions, one table and one variable.
class Client {
 public:
  Client(std::string name, SimulatedCluster& cluster, SeededRuntime& runtime, Excuses& excuses)
      : name_(std::move(name)), cluster_(cluster), runtime_(runtime), excuses_(excuses) {}

  int64_t statements() const { return statements_; }
  void Disconnect() { session_.reset(); }

  void Create(int64_t history) {
    history_ = history;
    ASSERT_TRUE(Run(Format("CREATE MATRIX {0} AS dense(zeros({1}, {1}));", name_, kSide)));
    ASSERT_TRUE(Run(Format("ALTER MATRIX {} SET (history = {});", name_, history)));
    ASSERT_TRUE(Run(Format("CREATE TABLE log_{} (k integer, word text);", name_)));
  }

  void Step() {
    if (unsure_ || possible_logs_.size() > 1) {
      Verify();
      return;
    }
    const Cells stored = *possible_.begin();
    const int64_t k = runtime_.Below(90);
    if (k % 4 == 0) {
      Append(k);
      return;
    }
    Cells next = stored;
    switch (runtime_.Below(variable_ ? 6 : 4)) {
      case 0:
        Change(Format("CREATE OR REPLACE MATRIX {} AS {};", name_,
                      Scrambling(name_, std::to_string(k))),
               Scrambled(stored, k));
        break;
      case 1:
        next[k % next.size()] = static_cast<double>(k);
        Change(Format("INSERT INTO {} VALUES ({}, {}, {});", name_, k % next.size() / kSide,
                      k % kSide, k),
               next);
        break;
      case 2:
        for (int i = 1; i <= 1 + k % 6; ++i) next = Scrambled(next, i);
        if (Run(Format("IF TRUE THEN LET X = {}; FOR i IN 1..{} LOOP LET X = {}; END LOOP; END IF;",
                       name_, 1 + k % 6, Scrambling("X", "i"))))
          variable_ = next;
        break;
      case 3:
        Verify();
        break;
      case 4:
        Change(Format("CREATE OR REPLACE MATRIX {} AS X;", name_), *variable_);
        break;
      default:
        next = *variable_;
        if (Run("SELECT X;")) {
          EXPECT_EQ(screen_.shown, next);
        }
    }
  }

  // Tells whether the matrix and the table could be read.
  bool Verify() {
    if (!Run(Format("SELECT {0}; SELECT log_{0}; SHOW VERSIONS {0};", name_))) return false;
    EXPECT_THAT(possible_, testing::Contains(screen_.shown))
        << name_ << " is torn, or a write was lost";
    EXPECT_THAT(possible_logs_, testing::Contains(screen_.rows)) << "log_" << name_;
    // A commit that the disk failed may still turn up after a restart.
    if (excuses_.disk_failure) return true;
    possible_ = {screen_.shown};
    possible_logs_ = {screen_.rows};
    return VerifyHistory();
  }

 private:
  bool VerifyHistory() {
    const std::vector<Row> listed = screen_.report.rows;
    const int64_t last = std::get<int64_t>(listed.back()[0]);
    if (std::exchange(unsure_, false) && last > std::ssize(versions_))
      versions_.push_back(screen_.shown);
    EXPECT_EQ(last, std::ssize(versions_));
    EXPECT_EQ(std::ssize(listed), std::min(last, history_ + 1));
    return std::ranges::all_of(listed, [&](const Row& row) {
      if (!Run(Format("SELECT {} AT (TIMESTAMP => '{}');", name_, std::get<std::string>(row[1]))))
        return false;
      EXPECT_EQ(screen_.shown, versions_.at(std::get<int64_t>(row[0]) - 1));
      return true;
    });
  }

  void Change(const std::string& statement, const Cells& result) {
    unsure_ = !Run(statement);
    if (!unsure_) {
      possible_.clear();
      versions_.push_back(result);
    }
    possible_.insert(result);
  }

  void Append(int64_t k) {
    const std::set<std::vector<Row>> before = possible_logs_;
    if (Run(Format("INSERT INTO log_{0} VALUES ({1}, '{1}');", name_, k))) possible_logs_.clear();
    for (std::vector<Row> rows : before) {
      rows.push_back({k, std::to_string(k)});
      possible_logs_.insert(std::move(rows));
    }
  }

  void Connect() {
    session_.reset();
    coordinator_ = cluster_.coordinator();
    const auto gone = [crashed = coordinator_->crashed] {
      if (*crashed) throw Error(ErrorCode::kCancelled, "the server has gone");
    };
    session_.emplace(coordinator_->database, screen_, gone, /*read_only=*/false);
    const auto& methods = kMultiplyMethodNames;
    session_->Execute(Format("SET block_size = {}; SET multiply_method = '{}';",
                             2 << runtime_.Below(2), methods[runtime_.Below(methods.size())]),
                      /*more=*/false, {});
  }

  bool Run(const std::string& statement) {
    if (!session_) Connect();
    const int64_t outages = variable_ ? outages_before_variable_ : excuses_.outages;
    outages_before_variable_ = outages;
    Log(LogLevel::kInfo, name_ + ": " + statement);
    const auto failure = session_->Execute(statement, /*more=*/false, {});
    ++statements_;
    if (!failure && !*coordinator_->crashed) return true;
    if (!*coordinator_->crashed) {
      const Error& error = failure->error;
      Log(LogLevel::kInfo, name_ + ": " + error.what());
      const bool outage = outages % 2 == 1 || outages != excuses_.outages;
      EXPECT_TRUE(error.code() == ErrorCode::kStorage
                      ? excuses_.disk_failure
                      : error.code() == ErrorCode::kUnavailable && outage)
          << statement << ": " << error.what();
    }
    variable_.reset();
    Disconnect();
    return false;
  }

  std::string name_;
  SimulatedCluster& cluster_;
  SeededRuntime& runtime_;
  Excuses& excuses_;
  Screen screen_;
  std::shared_ptr<SimulatedCluster::Coordinator> coordinator_;
  std::optional<Session> session_;
  std::set<Cells> possible_{Cells{}};  // more than one after a write that was not acknowledged
  bool unsure_ = false;                // whether such a write has made a version
  std::set<std::vector<Row>> possible_logs_{std::vector<Row>()};
  std::vector<Cells> versions_{Cells{}};
  int64_t history_ = 0;
  std::optional<Cells> variable_;
  int64_t outages_before_variable_ = 0;
  int64_t statements_ = 0;
};

class Simulation {
 public:
  Simulation(const std::filesystem::path& folder, uint64_t seed)
      : runtime_(seed),
        replicas_(1 + static_cast<int>(seed % 3 > 0)),
        cluster_(folder, runtime_, 3 + static_cast<int>(runtime_.Below(2)), replicas_) {}

  // Gives the number of calls that it made.
  int64_t Run() {
    clients_.emplace_back("A", cluster_, runtime_, excuses_).Create(/*history=*/0);
    clients_.emplace_back("B", cluster_, runtime_, excuses_).Create(runtime_.Below(5));
    cluster_.weather().fault_rate = 0.01 * static_cast<double>(runtime_.Below(4));

    size_t stopped = 0;
    for (Client& client : clients_) {
      runtime_.Spawn(0s, [&] {
        for (; !stop_; runtime_.Sleep(runtime_.UpTo(1s))) client.Step();
        client.Disconnect();
        ++stopped;
      });
    }
    for (int n = 0; n < 3; ++n) {
      runtime_.Sleep(runtime_.UpTo(2s));
      Strike();
    }
    stop_ = true;
    runtime_.Await([&] { return stopped == clients_.size(); });
    cluster_.weather().fault_rate = 0;
    runtime_.Sleep(10s);  // for the last late messages
    CheckAftermath();
    return cluster_.weather().calls;
  }

 private:
  // One failure, and the recovery from it.
  void Strike() {
    const std::vector<WorkerId> running = cluster_.Running();
    const WorkerId victim = running[runtime_.Below(std::ssize(running))];
    const bool spare = std::ssize(running) > 3;
    const int64_t kind = runtime_.Below(7);
    Log(LogLevel::kInfo, Format("fault {}, worker {}", kind, victim));
    // With two replicas, no statement may fail because a worker does.
    const bool outage = kind < 3 ? replicas_ == 1 : kind < 5;
    excuses_.outages += outage ? 1 : 0;
    if (kind < 2) {
      cluster_.Kill(victim);
      runtime_.Sleep(runtime_.UpTo(kind == 0 ? 1s : 6s));
      if (kind == 0 || replicas_ == 1 || !spare) cluster_.Start(victim);
    } else if (kind == 2) {
      cluster_.Freeze(victim, runtime_.UpTo(6s));
    } else if (kind < 5) {
      RestartCoordinator(/*disk_fails=*/kind == 4);
    } else if (kind == 5 && spare) {
      cluster_.Drain(victim);
    } else {
      cluster_.AddWorker();
    }
    cluster_.AwaitRepair();
    excuses_.outages += outage ? 1 : 0;
    // A connection's next statement makes the lost copies of its variables again.
    for (const Client& client : clients_)
      runtime_.Await(
          [&, enough = client.statements() + 2] { return client.statements() >= enough; });
  }

  void RestartCoordinator(bool disk_fails) {
    excuses_.disk_failure = disk_fails;
    if (disk_fails) cluster_.catalog_disk().FailNextCommit(/*written=*/runtime_.Chance(0.5));
    runtime_.Sleep(runtime_.UpTo(3s));
    cluster_.RestartCoordinator();
    excuses_.disk_failure = false;
  }

  // After a power cut the data is whole, and the workers hold its copies and nothing else.
  void CheckAftermath() {
    for (const WorkerId id : cluster_.Running()) {
      cluster_.Kill(id);
      cluster_.Start(id);
    }
    cluster_.RestartCoordinator();
    cluster_.AwaitRepair();
    for (Client& client : clients_) {
      EXPECT_TRUE(client.Verify());
      client.Disconnect();
    }
    cluster_.AwaitRepair();

    Database& database = cluster_.coordinator()->database;
    std::map<ObjectId, int> copies;
    for (const WorkerId id : cluster_.Running()) {
      const Inventory held = cluster_.worker(id).List();
      EXPECT_THAT(held.ephemeral, testing::IsEmpty());
      for (const ObjectId& object : held.stored) {
        EXPECT_TRUE(database.versions().Find(object.version)) << "an orphan on worker " << id;
        ++copies[object];
      }
    }
    const MatrixStore::Snapshot snapshot = database.matrices().Current();
    ObjectWalk walk;
    snapshot->ForEachVersion([&](const std::string& name, const StoredPtr& stored) {
      EXPECT_NE(stored->blocks(), nullptr);
      walk.Visit(*stored, [&](const PlacedObject& object, int64_t) {
        EXPECT_EQ(copies[object.id], replicas_) << name;
      });
    });
  }

  SeededRuntime runtime_;
  int replicas_;
  Excuses excuses_;
  SimulatedCluster cluster_;
  std::list<Client> clients_;
  bool stop_ = false;
};

// Only one thread runs at a time, and waking it is far quicker on the same core.
void StayOnThisCore() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

TEST(Simulation, NoFailureLosesDataOrGivesAWrongNumber) {
  StayOnThisCore();
  const char* chosen = std::getenv("SEEDS");
  const std::string seeds = chosen != nullptr ? chosen : "0:300";
  const uint64_t first = std::stoull(seeds);
  const uint64_t end = std::stoull(seeds.substr(seeds.find(':') + 1));
  if (end == first + 1)
    SetLogSink([](LogLevel, int64_t, std::string_view line) { std::cerr << line << '\n'; });
  const TemporaryFolder folder;
  for (uint64_t seed = first; seed < end; ++seed) {
    SCOPED_TRACE(Format("SEEDS={}:{}", seed, seed + 1));
    Simulation(folder.path(), seed).Run();
    ASSERT_FALSE(HasFailure());
  }
}

TEST(Simulation, ASeedRepeatsItsRun) {
  const TemporaryFolder folder;
  const auto calls = [&](uint64_t seed) { return Simulation(folder.path(), seed).Run(); };
  EXPECT_EQ(calls(1), calls(1));
  EXPECT_NE(calls(1), calls(2));
}

}  // namespace
}  // namespace cuboid
