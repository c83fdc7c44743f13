#include "cpu/team.h"

#include <atomic>
#include <cfenv>
#include <chrono>
#include <thread>

#include "core/base/finally.h"
#include "core/base/first_failure.h"

namespace cuboid {

// Where the leader puts up one loop after another, and threads claim its pieces.
class Team::Board : public std::enable_shared_from_this<Board> {
 public:
  explicit Board(ThreadPool& threads) : threads_(threads) { std::fegetenv(&arithmetic_); }

  void Lead(int64_t count, const std::function<void(int64_t)>& piece) {
    piece_ = &piece;
    count_ = count;
    unfinished_ = count;
    unclaimed_ = count;
    do {
      while (helpers_ + 1 < std::min<int64_t>(threads_.size(), unclaimed_)) Enlist();
    } while (DoPiece());
    if (!SpinUntil([this] { return unfinished_ == 0; })) {
      while (const int64_t left = unfinished_) unfinished_.wait(left);
    }
    failure_.ThrowIfAny();
  }

  void Close() { closed_ = true; }

 private:
  using Clock = std::chrono::steady_clock;

  // Loops may follow each other in less time than it takes to wake a thread.
  static constexpr std::chrono::microseconds kLongestSpin{500};
  // After this a helper queues again, so that other statements get their turns.
  static constexpr std::chrono::milliseconds kShift{10};

  static bool SpinUntil(const auto& condition) {
    for (const auto end = Clock::now() + kLongestSpin; !condition(); std::this_thread::yield()) {
      if (Clock::now() > end) return false;
    }
    return true;
  }

  // A loop cannot end while a piece is claimed, so `piece_` and `count_` are those of the claim.
  bool DoPiece() {
    int64_t left = unclaimed_;
    do {
      if (left == 0) return false;
    } while (!unclaimed_.compare_exchange_weak(left, left - 1));
    if (!failure_.any()) failure_.Catch([&] { (*piece_)(count_ - left); });
    if (--unfinished_ == 0) unfinished_.notify_one();
    return true;
  }

  void Enlist() {
    ++helpers_;
    failure_.Catch(
        [this] { threads_.Post([board = shared_from_this()] { board->Help(); }, turn_); });
  }

  void Help() {
    std::fenv_t own;
    std::fegetenv(&own);
    std::fesetenv(&arithmetic_);
    const auto end = Clock::now() + kShift;
    while (SpinUntil([this] { return closed_ || unclaimed_ > 0; }) && !closed_) {
      if (Clock::now() > end) {
        Enlist();
        break;
      }
      DoPiece();
    }
    std::fesetenv(&own);
    --helpers_;
  }

  ThreadPool& threads_;
  ThreadPool::Turn turn_ = 0;
  std::fenv_t arithmetic_{};      // the leader's, which may flush denormal numbers
  std::atomic<int> helpers_ = 0;  // at work, or in the queue
  std::atomic<bool> closed_ = false;

  const std::function<void(int64_t)>* piece_ = nullptr;
  int64_t count_ = 0;
  std::atomic<int64_t> unclaimed_ = 0;
  std::atomic<int64_t> unfinished_ = 0;
  FirstFailure failure_;
};

Team::~Team() {
  if (board_) board_->Close();
}

void Team::Share(int64_t count, const std::function<void(int64_t)>& piece) {
  if (!board_) board_ = std::make_shared<Board>(threads_);
  sharing_ = true;
  const Finally done([this] { sharing_ = false; });
  board_->Lead(count, [&](int64_t n) {
    CheckCancelled();
    piece(n);
  });
}

}  // namespace cuboid
