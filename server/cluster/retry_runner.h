#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/base/cancellation.h"
#include "core/base/error.h"
#include "server/cluster/membership.h"

namespace cuboid {

// Gives an object, or some rows of a block, as `WorkerLink::Get` does.
using ObjectReader = std::function<Buffer(const PlacedObject&, Range rows, MemoryPool&)>;

// One try at some work, on the workers that were up when it began.
class Attempt {
 public:
  // The references must outlive it.
  Attempt(Membership& membership, ClusterViewPtr view, const CancellationPoint& cancellation);

  Membership& membership() const { return membership_; }
  const ClusterViewPtr& view() const { return view_; }
  // It also throws, a transient `Error`, once one of those workers has left.
  const CancellationPoint& cancellation() const { return cancellation_; }

  PlacedObject Put(const ObjectId& id, std::span<const std::byte> bytes, WorkerId worker) const;
  // In errors, `owner` is the matrix that the object belongs to.
  Buffer Get(const PlacedObject& object, Range rows, std::string_view owner,
             MemoryPool& pool) const;
  // The first of them that is up. Throws if none is.
  WorkerId SourceAmong(const Holders& holders, std::string_view owner) const;

 private:
  Membership& membership_;
  ClusterViewPtr view_;
  CancellationPoint cancellation_;
};

// The error for a variable with a block of which no copy is left.
Error LostWithWorker(std::string_view owner, const PlacedObject& block);

// A statement's way to the workers, which outlasts their failures. Cheap to copy.
class RetryRunner {
 public:
  // `membership` must outlive it.
  RetryRunner(Membership& membership, CancellationPoint cancellation)
      : membership_(&membership), cancellation_(std::move(cancellation)) {}

  Membership& membership() const { return *membership_; }
  const CancellationPoint& cancellation() const { return cancellation_; }

  // Calls `work` until it succeeds or fails for good, and gives its result. It is tried again after
  // a transient `Error`, for as long as it could take to notice that a worker is down.
  template <typename Work, typename Result = std::invoke_result_t<Work, const Attempt&>>
  Result Retry(const Work& work) const {
    if constexpr (std::is_void_v<Result>) {
      RetryUntilDone(work);
    } else {
      Result result{};
      RetryUntilDone([&](const Attempt& attempt) { result = work(attempt); });
      return result;
    }
  }

  // Reads from whichever copy can be had.
  ObjectReader ReaderFor(std::string owner) const;

 private:
  void RetryUntilDone(const std::function<void(const Attempt&)>& work) const;

  Membership* membership_;
  CancellationPoint cancellation_;
};

}  // namespace cuboid
