cuboid_library(optimizer
  SOURCES algebra.cc algebra_cells.cc binder.cc cell_fusion.cc census.cc cuts.cc functions.cc
          functions_cell.cc functions_label.cc functions_make.cc functions_reduce.cc
          functions_select.cc functions_shape.cc functions_solve.cc gpu_effort.cc itinerary.cc
          label_rules.cc layout.cc masked_product.cc multiply_method.cc network.cc node.cc
          one_pass.cc placement.cc planner.cc planning.cc product_draft.cc replay.cc room.cc
          selection.cc simulator.cc spy.cc stage_builder.cc stage_layout.cc stage_routes.cc
          stage_tasks.cc stage_tiles.cc subscript.cc term.cc tile_effort.cc tile_fit.cc view.cc
          methods/cannon.cc methods/collectives.cc methods/corners.cc methods/cuboid_mm.cc
          methods/dns.cc methods/patterns.cc methods/product_space.cc methods/relayed_cuboids.cc
          methods/ring.cc methods/summa.cc methods/torus2d.cc
          estimates/closed_forms.cc estimates/sketch.cc estimates/timed.cc
          query/coercion.cc query/columns.cc query/formula.cc query/formula_binder.cc
          query/integer_arithmetic.cc query/join.cc query/push_down.cc query/query.cc
          rewrites/centring.cc rewrites/chain_order.cc rewrites/common_subexpressions.cc
          rewrites/constant_folding.cc rewrites/differences.cc rewrites/kept_cells.cc
          rewrites/loop_invariants.cc
          rewrites/reduced_products.cc rewrites/rewrite.cc rewrites/slice_push_down.cc
          rewrites/sparse_sizes.cc rewrites/squared_loss.cc rewrites/symmetric_product.cc
          rewrites/takes.cc rewrites/transpose_push_down.cc
          solvers/banded_call.cc solvers/blocked_cholesky.cc solvers/orthogonal.cc solvers/solve.cc
          traversal.cc
  PUBLIC cuboid_core cuboid_parser)
