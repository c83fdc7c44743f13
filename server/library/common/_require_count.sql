CREATE PROCEDURE _require_count(name, count, least, most DEFAULT 1/0) AS BEGIN
  IF count = floor(count) AND count BETWEEN least AND most THEN
    RETURN;
  ELSIF isfinite(most) THEN
    RAISE EXCEPTION '% must be a whole number from % to %, not %', name, least, most, count;
  END IF;
  RAISE EXCEPTION '% must be a whole number, % or more, not %', name, least, count;
END
