#include "cpu/team.h"

#include <gmock/gmock.h>
#include <lapacke.h>

#include <atomic>
#include <cfenv>
#include <latch>
#include <vector>

#include "core/base/error.h"
#include "cpu/lapack.h"
#include "cpu/routine.h"
#include "cpu/team_blas.h"
#include "tests/unit/cpu/model.h"

namespace cuboid {
namespace {

using Method = Routine::Method;

constexpr int kThreads = 3;

class TeamTest : public KernelTest {
 protected:
  Team NewTeam() { return {threads_, pool_, cancellation_}; }
  void CancelAtCheck(int64_t number) {
    checks_ = 0;
    last_check_ = number;
  }

  // Symmetric, and definite by its heavy diagonal.
  Block Definite(int64_t n) {
    const Block a = Block::Dense({n, n}, kDouble, pool_);
    const DenseView<double> cells = a.mutable_dense<double>();
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j < i; ++j) cells.Row(i)[j] = cells.Row(j)[i] = Real(Between(-9, 9));
      cells.Row(i)[i] = Real(10 * n);
    }
    return a;
  }

  std::vector<double> Run(Method method, const Block& a) {
    const int64_t n = a.shape().rows;
    std::vector operands{Submatrix::Of(a)};
    Shape shape{n, n};
    if (method == Method::kCholesky) operands.push_back({{n, 1}, {}});
    if (method == Method::kQr) shape.rows += n;
    if (method == Method::kEigh) shape.rows += 1;
    if (method == Method::kSvd) shape.rows += n + 1;
    Team team = NewTeam();
    const Block result = RunRoutine({method}, operands, Region::Of(shape), team);
    const std::span<double> cells = result.mutable_values<double>();
    return {cells.begin(), cells.end()};
  }

  std::atomic<int64_t> checks_ = 0;
  int64_t last_check_ = std::numeric_limits<int64_t>::max();
  const CancellationPoint cancellation_ = [this] {
    if (++checks_ > last_check_) throw Error(ErrorCode::kCancelled, "cancelled");
  };
  ThreadPool threads_{kThreads};
};

constexpr std::array kFactorizations{Method::kInvert, Method::kCholesky, Method::kQr, Method::kEigh,
                                     Method::kSvd};

TEST_F(TeamTest, DoesEveryPieceOfEveryLoopOnce) {
  Team team = NewTeam();
  for (int64_t loop = 0; loop < 2000; ++loop) {
    std::vector<int> done(2 * (loop % 7));
    team.ForEach(loop % 7,
                 [&](int64_t n) { team.ForEach(2, [&](int64_t half) { ++done[2 * n + half]; }); });
    ASSERT_THAT(done, testing::Each(1));
  }
}

TEST_F(TeamTest, AllThreadsHelpAndRoundAsTheLeaderDoes) {
  std::latch all_began(kThreads);
  std::vector<int> modes(kThreads);
  std::fesetround(FE_UPWARD);
  NewTeam().ForEach(kThreads, [&](int64_t n) {
    all_began.arrive_and_wait();
    modes[n] = std::fegetround();
  });
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(modes, testing::Each(FE_UPWARD));
}

TEST_F(TeamTest, ResultsAreTheSameIfNoHelperComes) {
  const Block a = Definite(450);
  for (const Method method : kFactorizations) {
    const std::vector<double> with_help = Run(method, a);
    std::latch finished(1);
    std::vector<std::future<void>> busy(kThreads);
    for (auto& job : busy) job = threads_.Submit([&] { finished.wait(); });
    EXPECT_TRUE(Run(method, a) == with_help) << static_cast<int>(method);
    finished.count_down();
    for (auto& job : busy) job.get();
  }
}

TEST_F(TeamTest, TheROfABandIsTheSameWithAnyNumberOfThreads) {
  const std::array operands{Submatrix::Of(Definite(700))};
  const auto r_with = [&](int width) {
    Team team = NewTeam().WithWidth(width);
    return RunRoutine({Method::kQrR}, operands, Region::Of({700, 700}), team);
  };
  const Block alone = r_with(1);
  for (const int width : {2, 5}) {
    const Block shared = r_with(width);
    EXPECT_TRUE(
        std::ranges::equal(shared.mutable_values<double>(), alone.mutable_values<double>()));
  }
}

// Memory is checked when the test ends.
TEST_F(TeamTest, FactorizationsStopAtAnyPoint) {
  constexpr int64_t kPoints = 7;
  const Block a = Definite(300);
  for (const Method method : kFactorizations) {
    CancelAtCheck(std::numeric_limits<int64_t>::max());
    Run(method, a);
    const int64_t checks = checks_;
    for (int64_t point = 0; point < kPoints; ++point) {
      CancelAtCheck(checks * point / kPoints);
      EXPECT_THROW(Run(method, a), Error);
      EXPECT_LE(checks_, last_check_ + kThreads);
    }
  }
}

// It would fail with a LAPACK that is linked to call its own BLAS directly.
TEST_F(TeamTest, LapackItselfCallsTheTeam) {
  constexpr int kOrder = 100;
  const Block a = Definite(kOrder);
  std::vector<double> d(kOrder);
  std::vector<double> e(kOrder);
  std::vector<double> taus(kOrder);
  std::vector<double> work(kOrder * kOrder);
  Team team = NewTeam();
  const LapackOnTeam sharing(team);
  CancelAtCheck(kOrder / 2);
  EXPECT_THROW(
      LAPACKE_dsytrd_work(LAPACK_COL_MAJOR, 'L', kOrder, a.mutable_dense<double>().data, kOrder,
                          d.data(), e.data(), taus.data(), work.data(), work.size()),
      Error);
}

TEST_F(TeamTest, SymmetricTimesVectorOnEveryTarget) {
  OnEveryTarget([&] {
    for (const int64_t n : {1, 6, 7, 31, 500}) {
      const Block a = Definite(n);
      const Strided<double> cells = Strided<double>::Of(a.mutable_dense<double>()).Transposed();
      std::vector<double> x(n);
      for (double& cell : x) cell = Real(Between(-9, 9));
      std::vector<double> expected(n);
      for (int64_t i = 0; i < n; ++i) {
        for (int64_t j = 0; j < n; ++j) expected[i] += cells(i, j) * x[j];
      }
      for (int64_t j = 0; j < n; ++j) std::fill_n(&cells(0, j), j, kNan);
      std::vector<double> y(n, kNan);
      Team team = NewTeam();
      MultiplySymmetric(cells, x.data(), y.data(), team);
      EXPECT_EQ(y, expected);
    }
  });
}

}  // namespace
}  // namespace cuboid
