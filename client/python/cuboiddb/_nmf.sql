-- The library's gnmf or nmf, with scikit-learn's starts and the stopping rule of its solver 'mu'.
-- It starts from the variable _X. It shows W if that is wanted, H if that was fitted, and then the
-- iterations and the error. sklearn.py lengthens each name that starts with _.
LET _X = unlabel(_X);
IF NOT min(_X) >= 0 OR NOT isfinite(max(_X)) THEN
  RAISE EXCEPTION 'NMF needs cells that are finite and not negative';
END IF;
LET _scale = sqrt(mean(_X) / $rank);
IF $init = 'custom' THEN
  LET _W = $W;
  LET _H = $H;
ELSIF $init = 'transform' THEN
  LET _W = _scale * ones(nrow(_X), $rank);
  LET _H = $H;
ELSIF $init = 'library' THEN
  CALL nmf(_X, $rank, iterations => 0, seed => $seed, loss => $loss) INTO _W, _H;
ELSIF $init = 'random' THEN
  LET _W = _scale * abs(randn(nrow(_X), $rank, $seed));
  LET _H = _scale * abs(randn($rank, ncol(_X), $seed + 1));
ELSE
  -- NNDSVD: of each pair of singular vectors, the positive parts or the negative, whichever weigh more.
  CALL svd(_X, rank => $rank, seed => $seed) INTO _W, _S, _H;
  LET _sign = 2 * (norm(greatest(_W, 0), axis => 0).T * norm(greatest(_H, 0), axis => 1) >
                   norm(least(_W, 0), axis => 0).T * norm(least(_H, 0), axis => 1)) - 1;
  LET _W = greatest(_W * _sign.T, 0);
  LET _H = greatest(_H * _sign, 0);
  LET _balance = sqrt(norm(_H, axis => 1) / norm(_W, axis => 0).T);
  LET _W = _W * (sqrt(_S) * _balance).T;
  LET _H = _H * (sqrt(_S) / _balance);
  LET _fill = mean(_X) * ($init = 'nndsvda');
  LET _W = CASE WHEN _W >= 1e-6 THEN _W ELSE _fill END;
  LET _H = CASE WHEN _H >= 1e-6 THEN _H ELSE _fill END;
END IF;
LET _W = astype(_W, _X);
LET _H = astype(_H, _X);

-- scikit-learn updates W first, which gnmf does on the transpose.
IF $solver = 'mu' AND $init <> 'transform' THEN
  LET _Xt = _X.T;
END IF;

-- The library makes ten iterations at a time. Iteration 0 only measures the start.
FOR _i IN 0..$iterations LOOP
  IF _i % 10 = 0 OR _i = $iterations THEN
    IF _i = 0 THEN
      LET _iterations = 0;
    ELSIF $solver = 'cd' THEN
      CALL nmf(_X, iterations => _i - _iterations, tolerance => 0, loss => $loss, l1 => $l1,
               l2 => $l2, W0 => _W, H0 => _H, update_h => $init <> 'transform') INTO _W, _H;
    ELSIF $init = 'transform' THEN
      CALL gnmf(_X, iterations => _i - _iterations, loss => $loss, l1 => $l1, l2 => $l2,
                W0 => _W, H0 => _H, update_h => FALSE) INTO _W, _H;
    ELSE
      CALL gnmf(_Xt, iterations => _i - _iterations, loss => $loss,
                l1 => $l1[:, [1, 0]], l2 => $l2[:, [1, 0]], W0 => _H.T, H0 => _W.T) INTO _H, _W;
      LET _W = _W.T;
      LET _H = _H.T;
    END IF;
    LET _iterations = _i;
  END IF;
  IF _i = $iterations OR ($tolerance > 0 AND _i % 10 = 0) THEN
    IF $loss = 'kl' THEN
      LET _error = sqrt(2 * greatest(0, sum(_W @ _H) +
                   sum(_X * (log(_X / greatest(_W @ _H, $epsilon) + 1e-30) - 1))));
    ELSE
      LET _error = norm(_X - _W @ _H);
    END IF;
    IF _i = 0 THEN
      LET _first = _error;
    ELSIF _i < $iterations THEN
      EXIT WHEN _before - _error < $tolerance * CASE $solver WHEN 'mu' THEN _first ELSE _error END
             OR _error = 0;
    END IF;
    LET _before = _error;
  END IF;
END LOOP;

IF $wants_W THEN SELECT _W; END IF;
IF $init <> 'transform' THEN SELECT _H; END IF;
SELECT _iterations, _error;
