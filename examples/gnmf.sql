-- Gaussian non-negative matrix factorization (GNMF) by multiplicative updates.
-- Finds W (users × 20) and H (20 × items), with no negative cell, such that W @ H is close to V.

LET W = rand(nrow(V), 20, seed => 1);
LET H = rand(20, ncol(V), seed => 2);

-- The plan for one update. Neither update ever builds a users × items matrix.
EXPLAIN LET H = H * (W.T @ V) / (W.T @ W @ H + 1e-12);

-- Row i will hold the relative loss after i iterations.
LET losses = sparse(zeros(51, 1));

FOR i IN 1..50 LOOP
  -- The 1e-12 keeps an empty row or column from dividing by zero.
  LET H = H * (W.T @ V) / (W.T @ W @ H + 1e-12);
  LET W = W * (V @ H.T) / (W @ H @ H.T + 1e-12);
  IF i IN (1, 2, 5, 10, 20, 50) THEN
    INSERT INTO losses VALUES (i, 0, norm(V - W @ H) / norm(V));
  END IF;
END LOOP;

SELECT row AS iteration, value AS loss FROM losses ORDER BY iteration;
