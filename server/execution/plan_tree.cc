#include "server/execution/plan_tree.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/device/gpu_programs.h"
#include "optimizer/expr/traversal.h"

namespace cuboid {
namespace {

// Deeper levels are drawn without moving further right.
constexpr size_t kDeepestIndentBytes = 100;

std::string FormatSplit(CuboidSplit split) {
  return Format("({}, {}, {})", split.p, split.q, split.r);
}

std::string FormatPrice(const Price& price) {
  return Format("{}{}, {} network, {} working set", price.approximate ? "about " : "",
                FormatSeconds(price.cost.seconds), FormatBytes(price.cost.network_bytes),
                FormatBytes(price.cost.peak_memory_bytes));
}

std::string OnGpu(const GpuWork& gpu, bool multiplies) {
  std::string line = "on the GPU";
  if (multiplies) line += ", (P₂, Q₂, R₂) = " + FormatSplit(gpu.subcuboids);
  if (gpu.fallbacks > 0)
    line += Format(", which left {} to the CPU", Counted(gpu.fallbacks, "task"));
  return line;
}

std::string OnCpu(const Stage& stage) {
  if (!RunsOnGpu(stage.program)) return "on the CPU: there is no GPU kernel for it";
  if (IsQr(stage.program))
    return "on the CPU: qr needs device = 'gpu', and a roomy card on every worker";
  return stage.device == DeviceChoice::kGpu
             ? "on the CPU: its workers have no card with room for one voxel"
             : "on the CPU: a GPU would gain nothing, with the transfers";
}

class Drawing {
 public:
  explicit Drawing(const CostedPlan& costed) : costed_(costed), plan_(costed.plan) {
    for (size_t n = 0; n < plan_.stages.size(); ++n) writers_[plan_.stages[n].output] = n;
  }

  std::string Finish() && {
    for (const SlotId result : plan_.results) {
      if (writers_.contains(result)) Draw(result, "", "");
    }
    return std::move(text_);
  }

 private:
  // `lead` starts the slot's first line, and `indent` the others.
  void Draw(SlotId id, const std::string& lead, const std::string& indent) {
    if (StackIsLow()) {
      OnFreshStack([&] { Draw(id, lead, indent); });
      return;
    }
    const Slot& slot = plan_.slots[id];
    if (slot.is_source) {
      text_ += Format("{}{}: {}\n", lead, Printable(slot.name), Layout(slot));
      return;
    }
    const size_t index = writers_.at(id);
    const Stage& stage = plan_.stages[index];
    const bool again = !drawn_.insert(id).second;
    text_ += Format("{}stage {}: {}{}\n", lead, costed_.first_number + index,
                    Printable(stage.description), again ? ", as above" : "");
    if (again) return;

    const std::vector<SlotId> reads = stage.Reads();
    for (const std::string& line : Details(index))
      text_ += Format("{}{} {}\n", indent, reads.empty() ? " " : "│", line);
    for (const SlotId read : reads) {
      const bool last = read == reads.back();
      const char* deeper = indent.size() > kDeepestIndentBytes ? "" : (last ? "   " : "│  ");
      Draw(read, indent + (last ? "└─ " : "├─ "), indent + deeper);
    }
  }

  std::string Layout(const Slot& slot) const {
    std::string text = Format("{} {}", FormatShape(slot.type.shape), NameOf(slot.type.kind));
    if (slot.type.kind == Kind::kSparse)
      text += Format(" with {}{:.0f} cells", slot.is_source ? "" : "about ", slot.matrix->cells());
    if (costed_.cluster.size() > 1) text += ", " + DescribePlacement(*slot.matrix, costed_.cluster);
    return text;
  }

  std::vector<std::string> Details(size_t index) const {
    const Stage& stage = plan_.stages[index];
    std::vector<std::string> lines{Format("{}, from tiles of {}{}",
                                          Layout(plan_.slots[stage.output]),
                                          FormatShape(stage.tile.Cells(0, 0, stage.shape).shape()),
                                          Mirrors(stage.program) ? " in one triangle" : "")};
    for (const PlannedProduct& product : stage.products) AddProduct(product, lines);
    const GpuWork& gpu = (costed_.actual.empty() ? costed_.estimated : costed_.actual)[index].gpu;
    if (gpu.tasks > 0) {
      lines.push_back(OnGpu(gpu, !stage.products.empty()));
    } else if (stage.device != DeviceChoice::kCpu && costed_.cluster.HasCards()) {
      lines.push_back(OnCpu(stage));
    }
    lines.push_back("estimated: " + FormatCost(costed_.estimated[index]));
    if (!costed_.actual.empty()) lines.push_back("actual:    " + FormatCost(costed_.actual[index]));
    return lines;
  }

  void AddProduct(const PlannedProduct& product, std::vector<std::string>& lines) const {
    const auto& [schedule, price, rejected, approximate_price] = product.choice;
    const auto& operands = product.node->operands;
    lines.push_back(Format("multiply {} by {}", Printable(DescribeWithShape(*operands[0])),
                           Printable(DescribeWithShape(*operands[1]))));
    lines.push_back(
        Format("  {}{}, (P, Q, R) = {} of {}×{}×{} voxels{}{}", NameOf(schedule.method),
               product.strassen ? " with Strassen" : "", FormatSplit(schedule.split()),
               product.size.i, product.size.j, product.size.k,
               (schedule.rounds_per_task() > 1 ? Format(" in {} rounds", schedule.rounds_per_task())
                                               : "") +
                   (schedule.pattern ? ", relayed" : ""),
               price ? ": " + FormatPrice(*price) : ""));
    if (approximate_price)
      lines.push_back(Format("  by the coarser measure: {}", FormatPrice(*approximate_price)));
    for (const RejectedMethod& other : rejected) {
      std::string why = "too many tasks to price";
      if (other.task_bytes > costed_.cluster.least_memory_bytes())
        why = "a task needs " + FormatBytes(other.task_bytes);
      if (other.price) why = FormatPrice(*other.price);
      lines.push_back(
          Format("  not {} {}: {}", NameOf(other.method), FormatSplit(other.split), why));
    }
  }

  const CostedPlan& costed_;
  const Plan& plan_;
  std::map<SlotId, size_t> writers_;
  std::set<SlotId> drawn_;
  std::string text_;
};

}  // namespace

std::string DrawPlan(const CostedPlan& costed) { return Drawing(costed).Finish(); }

std::string FormatSeconds(double seconds) {
  if (seconds >= 999.5) return Format("{:.0f} s", seconds);
  return seconds < 0.9995 ? Format("{:.3g} ms", seconds * 1e3) : Format("{:.3g} s", seconds);
}

std::string FormatCost(const Cost& cost) {
  const bool uses_cards = cost.gpu.tasks > 0 || cost.gpu.pcie_bytes > 0;
  const auto [queued, allocations, waits] = cost.gpu.calls;
  const std::string calls = Format("; on GPUs {}, {}, {}", Counted(queued, "call"),
                                   Counted(allocations, "allocation"), Counted(waits, "wait"));
  return Format("{}, {:.3g} GFLOP, {} network, {}{} memory{}", FormatSeconds(cost.seconds),
                cost.flops / 1e9, FormatBytes(cost.network_bytes),
                uses_cards ? FormatBytes(cost.gpu.pcie_bytes) + " PCIe, " : "",
                FormatBytes(cost.peak_memory_bytes), queued > 0 ? calls : "");
}

}  // namespace cuboid
