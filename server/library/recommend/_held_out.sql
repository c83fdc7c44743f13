-- Splits the stored cells of V at random. `test` gets 15% of them, or about 30,000 if that is less.
CREATE PROCEDURE _held_out(V, seed) RETURNS (train, test) AS BEGIN
  -- `rand` would visit every cell. The late digits of a product of two draws are random too.
  LET draws = keep(1e6 * rand(nrow(V), 1, seed + 1) * rand(1, ncol(V), seed + 2) % 1,
                   cells => observed(V));
  LET test = keep(V, cells => draws > 1 - least(0.15, 3e4 / nnz(V)));
  LET train = keep(V, cells => observed(V) - observed(test));
END
