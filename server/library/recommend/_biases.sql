-- Fits each stored cell as a trend and a bias for its row, plus the same for its column. A trend
-- follows the number of cells: those who rate more are often stricter, and rare films often worse.
-- `line` is that of the rows. `shrinks` are the penalties on the two kinds of bias, by MacKay's
-- rule: the variance of the noise over that of the biases. V has a variance of about 1.
CREATE PROCEDURE _biases(V)
RETURNS (line, row_trend, col_trend, row_bias, col_bias, shrinks) AS BEGIN
  LET C = observed(V);
  LET row_count = sum(C, axis => 1);
  LET col_count = sum(C, axis => 0).T;
  LET row_shrink = 3;
  LET col_shrink = 3;
  LET col_trend = 0;
  LET col_bias = 0 * col_count;
  FOR i IN 1..10 LOOP
    LET sums = sum(V, axis => 1) - C @ (col_trend + col_bias);
    CALL _trend(sums, row_count, row_shrink) INTO line, row_trend;
    LET row_bias = (sums - row_count * row_trend) / (row_count + row_shrink);
    LET sums = sum(V, axis => 0).T - C.T @ (row_trend + row_bias);
    CALL _trend(sums, col_count, col_shrink) INTO col_line, col_trend;
    LET col_bias = (sums - col_count * col_trend) / (col_count + col_shrink);

    -- One more bias and one more cell, each of variance 1, keep the rule in bounds on few cells.
    LET row_freedom = sum(row_count / (row_count + row_shrink));
    LET col_freedom = sum(col_count / (col_count + col_shrink));
    LET noise = (sum((V - (row_trend + row_bias) - (col_trend + col_bias).T) ^ 2, mask => C) + 1) /
                greatest(nnz(V) - row_freedom - col_freedom, 1);
    LET row_shrink = noise * (row_freedom + 1) / (sum(row_bias ^ 2) + 1);
    LET col_shrink = noise * (col_freedom + 1) / (sum(col_bias ^ 2) + 1);
  END LOOP;
  LET shrinks = [[row_shrink, col_shrink]];
END
