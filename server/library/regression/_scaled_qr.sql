-- A / scales = Q @ R, with columns of about one size so that their units cannot decide the rank.
-- A ridge adds rows beneath A, which Q leaves out. `dependent` marks the columns that are,
-- but for the `rounding` of the cells, combinations of those before them.
CREATE PROCEDURE _scaled_qr(A, l2, rounding) RETURNS (Q, R, scales, dependent) AS BEGIN
  LET tall = CAST(A AS float64);
  IF l2 > 0 THEN
    LET tall = vstack(tall, sqrt(l2) * eye(ncol(A)));
  END IF;
  LET scales = _power_of_two(max(abs(tall), axis => 0));
  CALL qr(tall / scales) INTO Q, R;
  LET Q = label(Q[:nrow(A), :], rows => A);
  LET noise = greatest(4 * rounding, 10 * epsilon(R) * sqrt(nrow(A) * ncol(A)));
  LET dependent = label(sum(R * eye(ncol(A)), axis => 0) <= noise * norm(R, axis => 0), cols => A);
END
