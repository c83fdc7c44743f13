#pragma once

#include <span>

#include "optimizer/expr/bind_context.h"
#include "optimizer/expr/node.h"

// How labels flow through the algebra.
namespace cuboid {

// The rows or the columns of an operand.
struct Axis {
  const Node* node = nullptr;
  bool is_rows = true;

  const char* noun() const { return is_rows ? "row" : "column"; }

  int64_t length() const { return is_rows ? node->shape().rows : node->shape().cols; }
  const LabelSetPtr& labels() const {
    return is_rows ? node->type.row_labels : node->type.col_labels;
  }
};

// "the rows of W (610×20)".
std::string Describe(const Axis& axis);

// How to make `axis` fit `model`, if both have labels.
std::string AlignHint(const Axis& model, const Axis& axis);

// Whether the two list the same labels in the same order. Their hashes tell, unless one alone is of
// format 1.
bool AreSame(const LabelSetPtr& a, const LabelSetPtr& b, BindContext& context);

// The labels of the axis of `length` in which `axes` meet. Broadcast axes have no say. Throws,
// showing the first difference, if two longer than 1 disagree.
LabelSetPtr MeetLabels(std::span<const Axis> axes, int64_t length, BindContext& context);

LabelSetPtr SliceLabels(const Axis& axis, Range range, BindContext& context);

// Null unless every axis has labels and they stay unique.
LabelSetPtr ConcatenateLabels(std::span<const Axis> axes, BindContext& context);

}  // namespace cuboid
