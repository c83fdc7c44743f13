-- About the t that minimizes the log-loss of margins + t * change, plus t * linear + t^2 * square /
-- 2. It takes Newton's steps on the slope, which is -gain at 0, within the bounds that they have
-- found.
CREATE PROCEDURE _logistic_length(margins, change, linear, square, gain) RETURNS (t) AS BEGIN
  LET t = 1;
  LET low = 0;
  LET high = 4;
  FOR i IN 1..50 LOOP
    LET misses = sigmoid(-margins - t * change);
    LET slope = linear + t * square - sum(misses * change);
    EXIT WHEN abs(slope) <= gain / 20 OR (slope < 0 AND t >= 0.7 * high);
    LET low = CASE WHEN slope < 0 THEN t ELSE low END;
    LET high = CASE WHEN slope < 0 THEN high ELSE t END;
    LET t = t - slope / (square + sum(misses * (1 - misses) * change ^ 2));
    LET t = CASE WHEN t > low AND t < high THEN t ELSE (low + high) / 2 END;
  END LOOP;
END
