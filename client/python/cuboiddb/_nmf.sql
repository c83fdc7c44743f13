-- Multiplicative updates in the order, and with the start and the stopping rule, of scikit-learn's
-- solver 'mu'. It starts from the variable _X. It shows W if that is wanted, H if that was fitted,
-- and then the iterations and the error. sklearn.py lengthens each name that starts with _.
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

-- Iteration 0 only measures the start.
FOR _i IN 0..$iterations LOOP
  IF _i > 0 AND $kl THEN
    LET _W = _W * ((_X / greatest(_W @ _H, $epsilon)) @ _H.T) /
             (sum(_H, axis => 1).T + $l1_W + $l2_W * _W + 1e-30);
    IF $init <> 'transform' THEN
      LET _H = _H * (_W.T @ (_X / greatest(_W @ _H, $epsilon))) /
               (sum(_W, axis => 0).T + $l1_H + $l2_H * _H + 1e-30);
    END IF;
  ELSIF _i > 0 THEN
    LET _W = _W * (_X @ _H.T) / (_W @ _H @ _H.T + $l1_W + $l2_W * _W + 1e-30);
    IF $init <> 'transform' THEN
      LET _H = _H * (_W.T @ _X) / (_W.T @ _W @ _H + $l1_H + $l2_H * _H + 1e-30);
    END IF;
  END IF;
  LET _iterations = _i;
  IF _i = $iterations OR ($tolerance > 0 AND _i % 10 = 0) THEN
    IF $kl THEN
      LET _error = sqrt(2 * greatest(0, sum(_W @ _H) +
                   sum(_X * (log(_X / greatest(_W @ _H, $epsilon) + 1e-30) - 1))));
    ELSE
      LET _error = norm(_X - _W @ _H);
    END IF;
    IF _i = 0 THEN
      LET _first = _error;
    ELSIF _i < $iterations THEN
      EXIT WHEN _before - _error < $tolerance * _first OR _error = 0;
    END IF;
    LET _before = _error;
  END IF;
END LOOP;

IF $wants_W THEN SELECT _W; END IF;
IF $init <> 'transform' THEN SELECT _H; END IF;
SELECT _iterations, _error;
