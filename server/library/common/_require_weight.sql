CREATE PROCEDURE _require_weight(name, weight) AS BEGIN
  IF NOT (weight >= 0 AND isfinite(weight)) THEN
    RAISE EXCEPTION '% must be 0 or more, not %', name, weight;
  END IF;
END
