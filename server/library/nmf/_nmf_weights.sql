-- A penalty's weights on W and on H, from one number or from two, times `scale`.
CREATE PROCEDURE _nmf_weights(name, weights, scale) RETURNS (on_w, on_h) AS BEGIN
  IF nrow(weights) <> 1 OR ncol(weights) NOT IN (1, 2) THEN
    RAISE EXCEPTION '% must be a number or a row of two, not %×%',
      name, nrow(weights), ncol(weights);
  END IF;
  LET on_w = sum(weights[0, 0]);
  LET on_h = sum(weights[0, -1]);
  CALL _require_weight(name, on_w);
  CALL _require_weight(name, on_h);
  LET on_w = coalesce(on_w * scale, 0);
  LET on_h = coalesce(on_h * scale, 0);
END
