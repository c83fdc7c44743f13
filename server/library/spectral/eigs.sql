-- A few eigenvalues from an end of a symmetric matrix's spectrum, with their vectors.
CREATE PROCEDURE eigs(A, rank DEFAULT 6, which DEFAULT 'magnitude', seed DEFAULT 1,
                      tolerance DEFAULT 1e-8)
RETURNS (values, vectors) AS BEGIN
  IF which NOT IN ('magnitude', 'largest', 'smallest') THEN
    RAISE EXCEPTION 'which must be ''magnitude'', ''largest'' or ''smallest'', not %', which;
  ELSIF nrow(A) = 0 THEN
    RAISE EXCEPTION 'A is empty';
  ELSIF NOT aligned(A, A.T) THEN
    RAISE EXCEPTION 'the rows and columns of A (%×%) must be the same: %', nrow(A), ncol(A),
      'load an edge list WITH (square = TRUE)';
  END IF;
  CALL _require_count('rank', rank, 1, nrow(A));
  CALL _require_weight('tolerance', tolerance);
  CALL _require_finite('A', A);
  LET unit = _power_of_two(max(abs(A)));
  LET B = A;
  IF abs(log2(unit)) > 20 THEN
    LET B = astype(CAST(A AS float64) / unit, A);
  ELSE
    LET unit = 1;
  END IF;
  CALL _require_symmetric(B);

  CALL _eigenpairs(unlabel(B), rank, which, seed, tolerance) INTO values, vectors;
  LET values = astype(values * unit, A);
  LET vectors = astype(vectors * _signs(vectors), A);
  LET vectors = label(vectors, rows => A);
END
