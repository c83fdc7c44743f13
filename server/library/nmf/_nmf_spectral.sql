-- A start near V's leading singular vectors, which misses no large component, as a random one often
-- does. A few power steps on a wider block find them. They are then reflected and rotated so as
-- to raise the sum of their positive cells' cubes, much as varimax does with fourth powers.
CREATE PROCEDURE _nmf_spectral(V, rank, seed, loss) RETURNS (W, F) AS BEGIN
  LET F = astype(rand(ncol(V), least(ncol(V), 4 * ceil(rank / 4) + 8), seed), V);
  FOR step IN 1..6 LOOP
    LET W = V @ F;
    CALL qr(V.T @ W) INTO F, R;
  END LOOP;
  CALL thin_svd(R) INTO U, S, Vt;
  LET F = F @ U[:, :rank];
  LET F = F * (1 - 2 * (sum(F ^ 3, axis => 0) < 0));
  FOR turn IN 1..12 LOOP
    CALL thin_svd(F.T @ greatest(F, 0) ^ 2) INTO U, S, Vt;
    LET F = F @ (U @ Vt);
  END LOOP;
  LET F = greatest(F, 0);

  IF loss = 'kl' THEN
    -- The product must be positive wherever V is, and at best has the same sums.
    LET sums = sum(V, axis => 0).T;
    LET F = F + coalesce(sums * (mean(sum(F, axis => 0)) / sum(sums) / 10), 0);
    LET W = V @ F;
    LET W = coalesce(W * (sum(V, axis => 1) / (W @ sum(F, axis => 0).T)), 0);
  ELSE
    LET W = V @ F;
  END IF;
  -- Both factors should be about as large, or a penalty would hold back only one.
  LET balance = _power_of_two(sqrt(norm(W, axis => 0)));
  LET W = W / balance;
  LET F = F * balance;
END
