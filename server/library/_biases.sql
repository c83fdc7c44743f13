-- Fits each stored cell as a trend for its row, plus a bias for its row and one for its column.
-- The trend is `line` at 1 and log(1 + the row's cells): those who rate more are often stricter.
-- `shrinks` are the penalties on the two kinds of bias, by MacKay's rule: the variance of the noise
-- over that of the biases. They do not depend on the scale of V, whose variance is about 1.
CREATE PROCEDURE _biases(V) RETURNS (line, trend, row_bias, col_bias, shrinks) AS BEGIN
  LET C = observed(V);
  LET row_count = sum(C, axis => 1);
  LET col_count = sum(C, axis => 0).T;
  LET activity = log1p(row_count);
  LET row_shrink = 3;
  LET col_shrink = 3;
  LET col_bias = 0 * col_count;
  FOR i IN 1..10 LOOP
    LET sums = sum(V, axis => 1) - C @ col_bias;
    LET trust = row_count / (row_count + row_shrink);
    LET middle = sum(trust * activity) / sum(trust);
    LET slope = sum(sums / (row_count + row_shrink) * (activity - middle)) /
                (sum(trust * (activity - middle) ^ 2) + 100);
    LET level = sum(sums / (row_count + row_shrink)) / sum(trust) - slope * middle;
    LET trend = level + slope * activity;
    LET row_bias = (sums - row_count * trend) / (row_count + row_shrink);
    LET col_bias = (sum(V, axis => 0).T - C.T @ (trend + row_bias)) / (col_count + col_shrink);

    -- One more bias and one more cell, each of variance 1, keep the rule in bounds on few cells.
    LET row_freedom = sum(trust);
    LET col_freedom = sum(col_count / (col_count + col_shrink));
    LET noise = (sum((V - (trend + row_bias) - col_bias.T) ^ 2, mask => C) + 1) /
                greatest(nnz(V) - row_freedom - col_freedom, 1);
    LET row_shrink = noise * (row_freedom + 1) / (sum(row_bias ^ 2) + 1);
    LET col_shrink = noise * (col_freedom + 1) / (sum(col_bias ^ 2) + 1);
  END LOOP;
  LET line = [[level], [slope]];
  LET shrinks = [[row_shrink, col_shrink]];
END
