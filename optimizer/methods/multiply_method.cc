#include "optimizer/methods/multiply_method.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/methods/methods.h"
#include "optimizer/methods/pattern_fit.h"

namespace cuboid {
namespace {

// The model cannot tell times apart that differ by less.
constexpr double kAsFast = 1.03;
constexpr double kAsFastSeconds = 1e-3;
// The favourite saves a pass over the result, which the prices do not include.
constexpr double kAsFastForFavourite = 1.25;
// Pricing takes about a microsecond a piece. It may take this many, and a small part of the time
// that the product will.
constexpr double kPiecesAlwaysPriced = 30'000;
constexpr double kPiecesPerSecondOfWork = 5'000;
constexpr double kMostPiecesPriced = 1'000'000;
constexpr double kMostPiecesListed = 2 * kMostPiecesPriced;  // for one that promises to win

struct Candidate {
  Schedule schedule;
  Price price;
  bool is_fallback = false;  // of its method, which must be clearly faster to be worth its trouble
};

class CandidateSet {
 public:
  CandidateSet(const ProductSpace& space, const std::function<Price(const Schedule&)>& price)
      : space_(space), price_(price) {}

  bool any_fits() const {
    return std::ranges::any_of(candidates_,
                               [](const Candidate& candidate) { return candidate.price.fits; });
  }

  bool CanAfford(CuboidSplit split, int64_t rounds) const {
    // Until something fits, no trouble is too great.
    const double budget =
        any_fits()
            ? kPiecesAlwaysPriced + kPiecesPerSecondOfWork * candidates_.front().price.cost.seconds
            : kMostPiecesPriced;
    return spent_ + space_.Pieces(split, rounds) <= std::min(budget, kMostPiecesPriced);
  }

  void Offer(Schedule schedule, bool is_fallback = false) {
    if (CanAfford(schedule.split(), schedule.rounds_per_task()))
      Add(std::move(schedule), is_fallback);
  }

  // Whatever the others have cost.
  void Add(Schedule schedule, bool is_fallback = false) {
    spent_ += space_.Pieces(schedule.split(), schedule.rounds_per_task());
    const Price price = price_(schedule);
    candidates_.push_back({std::move(schedule), price, is_fallback});
  }

  // Proposals go by average sizes, which a lopsided operand exceeds. So if none fits, the one that
  // needs the least is cut down until it does.
  void CutDownToFit() {
    if (candidates_.empty()) return;
    Schedule schedule = std::ranges::min(candidates_, {}, [](const Candidate& candidate) {
                          return candidate.price.cost.peak_memory_bytes;
                        }).schedule;
    while (!any_fits()) {
      Schedule finer = Halved(schedule, space_);
      if (finer == schedule || !CanAfford(finer.split(), finer.rounds)) return;
      Offer(schedule = std::move(finer));
    }
  }

  // The fastest so far that moves any blocks. Null if there is none.
  const Candidate* FastestThatMoves() const {
    const Candidate* fastest = nullptr;
    for (const Candidate& candidate : candidates_) {
      const auto& [cost, fits, least_bytes, approximate] = candidate.price;
      if (fits && cost.network_bytes > 0 &&
          (fastest == nullptr || cost.seconds < fastest->price.cost.seconds))
        fastest = &candidate;
    }
    return fastest;
  }

  // Among the candidates of one method, or of all. Null if there is none.
  const Candidate* Best(std::optional<MultiplyMethod> method,
                        const std::optional<Schedule>& favourite) const {
    std::vector<const Candidate*> entered;
    for (const Candidate& candidate : candidates_) {
      if (candidate.schedule.method == method.value_or(candidate.schedule.method))
        entered.push_back(&candidate);
    }
    if (entered.empty()) return nullptr;
    const Candidate* fastest = std::ranges::min(entered, {}, [](const Candidate* candidate) {
      const auto& [cost, fits, least_bytes, approximate] = candidate->price;
      return std::pair(!fits, fits ? cost.seconds : cost.peak_memory_bytes);
    });
    if (!fastest->price.fits) return fastest;
    return std::ranges::min(entered, {}, [&](const Candidate* candidate) {
      const auto& [cost, fits, least_bytes, approximate] = candidate->price;
      const bool favoured = candidate->schedule == favourite;
      const double limit =
          fastest->price.cost.seconds * (favoured ? kAsFastForFavourite : kAsFast) + kAsFastSeconds;
      return std::tuple(!fits || cost.seconds > limit, !favoured, candidate->schedule.method,
                        candidate->is_fallback, cost.network_bytes, cost.seconds);
    });
  }

 private:
  const ProductSpace& space_;
  const std::function<Price(const Schedule&)>& price_;
  std::vector<Candidate> candidates_;
  double spent_ = 0;
};

// Whether a schedule could be clearly faster by moving its blocks in a better way.
bool LinksMatter(const Cost& cost, const Cluster& cluster) {
  constexpr double kWorthRoutingSeconds = 0.02;
  return cost.network_bytes / cluster.network.bytes_per_second >
         std::max(kWorthRoutingSeconds, (kAsFast - 1) * cost.seconds);
}

// Of the routed methods, those that cost too much to price are compared with CuboidMM
// approximately, and the best enters if it is clearly faster there.
void OfferRouted(const ProductSpace& space, const Pricer& pricer, CandidateSet& candidates,
                 std::vector<RejectedMethod>& rejected) {
  std::optional<std::pair<double, MultiplyMethod>> best;
  for (const MultiplyMethod method : kRoutedMethods) {
    const CommPatternPtr pattern = FitPattern(method, space.size(), space.cluster().size(),
                                              space.cluster().stage_memory_bytes());
    RejectedMethod& rival = rejected.emplace_back(method, pattern->split());
    if (candidates.CanAfford(pattern->split(), pattern->panels_per_plane()))
      candidates.Offer(space.Routed(method));
    if (candidates.Best(method, std::nullopt) != nullptr) continue;
    rival.price = pricer.approximately(method);
    const int64_t rounds =
        pattern->panels_per_plane() *
        RoundsPerPanel(*pattern, space.size(), space.cluster().stage_memory_bytes());
    if (!rival.price || space.Pieces(pattern->split(), rounds) > kMostPiecesListed) continue;
    const std::pair entry(rival.price->cost.seconds, method);
    best = std::min(best.value_or(entry), entry);
  }
  const std::optional<Price> own =
      best ? pricer.approximately(MultiplyMethod::kCuboid) : std::nullopt;
  if (own && best->first * kAsFast < own->cost.seconds) candidates.Add(space.Routed(best->second));
}

void CheckTaskCount(CuboidSplit split) {
  CheckPieceCount("a product in a grid of tasks", {split.p, split.q},
                  Shape{split.p, split.q}.area() * static_cast<double>(split.r));
}

Schedule ForcedCorner(MultiplyMethod method, const ProductSpace& space) {
  const ProductSize& size = space.size();
  const CuboidSplit split = CornerOf(method, size);
  const double needed = TaskMemory(size, split);
  const double available = space.cluster().least_memory_bytes();
  if (needed > available) {
    throw Error(
        ErrorCode::kLimit,
        Format(
            "one task of a product of {} by {} needs {} of memory under '{}', and a worker has {}",
            FormatBytes(size.a), FormatBytes(size.b), FormatBytes(needed), NameOf(method),
            FormatBytes(available)),
        "SET multiply_method = 'auto'");
  }
  CheckTaskCount(split);
  return ProposeCorner(method, space);
}

// As in the paper, every thread gets a task, which holds its whole cuboid in its share of memory.
Schedule ByEquation2(const ProductSpace& space) {
  const Cluster& cluster = space.cluster();
  const ProductSize& size = space.size();
  const SplitLimits limits{cluster.total_memory_bytes() / static_cast<double>(cluster.threads()),
                           cluster.threads()};
  const CuboidSplit split =
      CheapestSplit(size, limits).value_or(CuboidSplit{size.i, size.j, size.k});
  CheckTaskCount(split);
  return space.Balanced(split);
}

std::optional<CuboidSplit> ForcedSplit(const PlanSettings& settings, const ProductSize& size) {
  if (!settings.split) return std::nullopt;
  const auto [p, q, r] = *settings.split;
  const CuboidSplit split{std::min(p, size.i), std::min(q, size.j), std::min(r, size.k)};
  CheckTaskCount(split);
  return split;
}

}  // namespace

MultiplyChoice ChooseMultiply(const ProductSpace& space, const PlanSettings& settings,
                              const std::optional<Schedule>& favourite, const Pricer& pricer) {
  using enum MultiplyMethod;
  if (IsCorner(settings.method)) return {ForcedCorner(settings.method, space)};
  if (settings.method != kAuto && settings.method != kCuboid)
    return {space.Routed(settings.method)};
  if (settings.papers_cost_model && !settings.split) return {ByEquation2(space)};
  const ProductSize& size = space.size();
  std::vector<Schedule> proposals = ProposeCuboidMm(space, ForcedSplit(settings, size));
  if (favourite && !settings.split) proposals.insert(proposals.begin(), *favourite);
  const bool has_rivals =
      settings.method == kAuto && !settings.split && (size.i > 1 || size.j > 1 || size.k > 1);
  const bool alone = space.cluster().size() == 1;
  if (proposals.size() == 1 && !has_rivals && (alone || !settings.split))
    return {proposals.front()};

  CandidateSet candidates(space, pricer.exactly);
  for (const Schedule& proposal : proposals) candidates.Offer(proposal);
  if (!settings.split) candidates.CutDownToFit();
  const Candidate* plain = candidates.FastestThatMoves();
  const bool links_matter = plain != nullptr && LinksMatter(plain->price.cost, space.cluster());
  if (links_matter) {
    for (Schedule& proposal : ProposeForSlowLinks(plain->schedule, space))
      candidates.Offer(std::move(proposal), /*is_fallback=*/true);
  }
  std::vector<RejectedMethod> rejected;
  for (const MultiplyMethod method : {kBmm, kCpmm, kRmm}) {
    if (!has_rivals) break;
    const CuboidSplit split = CornerOf(method, size);
    RejectedMethod& rival = rejected.emplace_back(method, split, TaskMemory(size, split));
    if (rival.task_bytes > space.cluster().least_memory_bytes()) continue;
    const bool affordable = candidates.CanAfford(split, 1);
    // On one worker, rounds do all that a corner can.
    if (affordable && !alone) {
      candidates.Offer(ProposeCorner(method, space));
    } else if (pricer.prices_all) {
      rival.price =
          affordable ? pricer.exactly(ProposeCorner(method, space)) : pricer.approximately(method);
    }
  }
  if (has_rivals && links_matter) OfferRouted(space, pricer, candidates, rejected);

  const Candidate* winner = candidates.Best(std::nullopt, favourite);
  if (winner == nullptr) return {proposals.front(), std::nullopt, rejected};
  if (const Candidate* cuboid = candidates.Best(kCuboid, favourite)) {
    const CuboidSplit split = cuboid->schedule.split();
    rejected.insert(rejected.begin(), {kCuboid, split, TaskMemory(size, split)});
  }
  std::erase_if(rejected, [&](const RejectedMethod& other) {
    return other.method == winner->schedule.method;
  });
  for (RejectedMethod& other : rejected) {
    if (const Candidate* candidate = candidates.Best(other.method, favourite))
      other.price = candidate->price;
  }
  const bool any_approximate = std::ranges::any_of(rejected, [](const RejectedMethod& other) {
    return other.price && other.price->approximate;
  });
  return {winner->schedule, winner->price, rejected,
          any_approximate && pricer.prices_all ? pricer.approximately(winner->schedule.method)
                                               : std::nullopt};
}

}  // namespace cuboid
