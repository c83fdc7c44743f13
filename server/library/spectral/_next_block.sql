-- Q @ R is the part of `image` that is orthogonal to `known`. If it has too few directions for Q,
-- the others come from noise as small as the rounding of `size`.
CREATE PROCEDURE _next_block(image, known, size, seed) RETURNS (Q, R) AS BEGIN
  IF ncol(known) > 0 THEN
    LET image = image - known @ (known.T @ image);
  END IF;
  CALL qr(image) INTO Q, R;
  LET noise = epsilon(image) * CASE WHEN size > 0 THEN size ELSE 1e-20 END;
  IF min(diag(R)) < 100 * noise THEN
    LET dither = (rand(nrow(Q), ncol(Q), seed) - 0.5) * (noise / sqrt(nrow(Q)));
    CALL qr(image + astype(dither, image)) INTO Q, R;
  END IF;
END
