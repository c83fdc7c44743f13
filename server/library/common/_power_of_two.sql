-- Scales near these sizes. Dividing by them changes no digit.
CREATE PROCEDURE _power_of_two(sizes) RETURNS (scales) AS BEGIN
  LET scales = CASE WHEN sizes > 0 THEN 2 ^ floor(log2(sizes)) ELSE 1 END;
END
