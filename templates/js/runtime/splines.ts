// The values of cubic B-splines.

// Cubic B-spline j, by de Boor's recursion. The outer pieces go on for ever.
function bspline(x: number, t: Numbers, j: number): number {
  let piece = 3;
  while (piece + 5 < t.length && x >= t[piece + 1]) piece++;
  if (piece < j || piece > j + 3) return 0;
  const b = [0, 0, 0, 0];
  b[piece - j] = 1;
  for (let degree = 1; degree <= 3; degree++) {
    for (let k = 0, i = j; k + degree <= 3; k++, i++) {
      // One that is zero may have no width.
      if (b[k] !== 0) b[k] = (b[k] / (t[i + degree] - t[i])) * (x - t[i]);
      if (b[k + 1] !== 0) b[k] += (b[k + 1] / (t[i + degree + 1] - t[i + 1])) * (t[i + degree + 1] - x);
    }
  }
  return b[0];
}
