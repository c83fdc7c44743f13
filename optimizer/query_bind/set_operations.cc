#include "optimizer/query_bind/set_operations.h"

#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/query/coercion.h"
#include "optimizer/query_bind/from_binder.h"

namespace cuboid {
namespace {

using Compound = syntax::Select::Compound;

// Outputs are converted after DISTINCT, and not before.
Query Wrapped(Query part) {
  Scope scope(nullptr);
  Query whole;
  AddNested(std::move(part), {}, 0, scope, whole);
  for (const auto& [name, formula] : scope.All(std::nullopt)) {
    whole.names.push_back(name);
    whole.outputs.push_back(formula);
  }
  return whole;
}

void UnifyOutputs(std::vector<Query>& parts) {
  const size_t width = parts.front().outputs.size();
  for (Query& part : parts) {
    if (part.outputs.size() != width) {
      throw Error(ErrorCode::kShape,
                  Format("one of these queries has {}, and another has {}",
                         Counted(static_cast<int64_t>(width), "column"), part.outputs.size()));
    }
    if (part.distinct) part = Wrapped(std::move(part));
  }
  for (size_t n = 0; n < width; ++n) {
    std::vector<FormulaPtr> choices;
    choices.reserve(parts.size());
    for (const Query& part : parts) choices.push_back(part.outputs[n]);
    UnifyChoices(choices);
    for (size_t part = 0; part < parts.size(); ++part) parts[part].outputs[n] = choices[part];
  }
}

// Gives the parts more outputs: their number, and then the keys of their own order. They share a
// column where the type and the direction allow, and have NULL in those that they do not use.
std::vector<SortKey> OrderOneAfterAnother(std::vector<Query>& parts, const Source& source) {
  const size_t first = parts.front().outputs.size();
  std::vector<SortKey> order{{FieldFormula(source.Field(first), Column::Type::kInteger)}};
  const auto pad = [&](Query& part) {
    part.outputs.push_back(
        ConstantFormula({}, order[part.outputs.size() - first].formula->type, 0));
  };
  for (int64_t number = 0; Query& part : parts) {
    part.outputs.push_back(ConstantFormula(number++, 0));
    std::vector<SortKey> keys = part.order_by;
    keys.insert(keys.end(), part.natural_order.begin(), part.natural_order.end());
    for (const auto& [key, direction] : keys) {
      for (size_t n = part.outputs.size() - first;; ++n) {
        if (n == order.size())
          order.push_back({FieldFormula(source.Field(first + n), key->type), direction});
        if (order[n].formula->type == key->type && order[n].direction == direction) break;
        pad(part);
      }
      part.outputs.push_back(key);
    }
  }
  for (Query& part : parts) {
    while (part.outputs.size() < first + order.size()) pad(part);
  }
  return order;
}

Query Apply(const Compound& compound, std::vector<Query> parts) {
  PointingAt(compound.position, [&] { UnifyOutputs(parts); });
  Source source{Source::Combined{}};
  Query whole{.names = parts.front().names};
  for (size_t n = 0; n < whole.names.size(); ++n) {
    const auto is_narrow = [&](const Query& part) {
      return part.outputs[n]->element == ElementType::kFloat32;
    };
    whole.outputs.push_back(FieldFormula(
        source.Field(n), parts.front().outputs[n]->type,
        std::ranges::all_of(parts, is_narrow) ? ElementType::kFloat32 : ElementType::kFloat64));
    whole.natural_order.push_back({whole.outputs.back()});
  }
  if (compound.op == syntax::SetOperator::kUnion && compound.all)
    whole.natural_order = OrderOneAfterAnother(parts, source);
  Source::Combined combined{compound.op, compound.all};
  for (Query& part : parts)
    combined.queries.push_back(std::make_shared<const Query>(std::move(part)));
  source.form = std::move(combined);
  whole.sources.push_back(std::move(source));
  return whole;
}

// Parts that are joined by one and the same operator, from left to right.
class Chain {
 public:
  explicit Chain(Query first) { parts_.push_back(std::move(first)); }

  void Add(const Compound& compound, Query part) {
    if (compound_ != nullptr && (compound_->op != compound.op || compound_->all != compound.all))
      *this = Chain(std::move(*this).Finish());
    compound_ = &compound;
    parts_.push_back(std::move(part));
  }

  Query Finish() && {
    return compound_ != nullptr ? Apply(*compound_, std::move(parts_)) : std::move(parts_.front());
  }

 private:
  const Compound* compound_ = nullptr;
  std::vector<Query> parts_;
};

}  // namespace

Query Combine(Query first, std::span<const Compound> compounds, std::vector<Query> others) {
  size_t next = 0;
  const auto with_intersections = [&](Query query) {
    Chain chain(std::move(query));
    for (; next < compounds.size() && compounds[next].op == syntax::SetOperator::kIntersect; ++next)
      chain.Add(compounds[next], std::move(others[next]));
    return std::move(chain).Finish();
  };
  Chain chain(with_intersections(std::move(first)));
  while (next < compounds.size()) {
    const size_t n = next++;
    chain.Add(compounds[n], with_intersections(std::move(others[n])));
  }
  return std::move(chain).Finish();
}

}  // namespace cuboid
