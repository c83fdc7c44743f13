-- The line in log(1 + count) that fits the means `sums / counts` best, each trusted as far as its
-- count outweighs `shrink`. It gives the level and the slope, and their values at the counts.
CREATE PROCEDURE _trend(sums, counts, shrink) RETURNS (line, trend) AS BEGIN
  LET activity = log1p(counts);
  LET trust = counts / (counts + shrink);
  LET middle = sum(trust * activity) / sum(trust);
  LET slope = sum(sums / (counts + shrink) * (activity - middle)) /
              (sum(trust * (activity - middle) ^ 2) + 100);
  LET level = sum(sums / (counts + shrink)) / sum(trust) - slope * middle;
  LET line = [[level], [slope]];
  LET trend = level + slope * activity;
END
