-- To four digits, for messages.
CREATE PROCEDURE _rounded(number) RETURNS (rounded) AS BEGIN
  LET rounded = round(number, least(greatest(3 - floor(log10(number)), -308), 308));
END
