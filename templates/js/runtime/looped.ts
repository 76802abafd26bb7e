// The solve of a model with too many terms to write out, by the loops of lsqsym/runtime/core.py.

function solveInLoops(sums: Numbers[]): Solution {
  const size = TERMS.length;
  const remainders = sums.map(() => zeros(size + 1));
  const multiples = sums.map(() => zeros(size + 1));
  eliminate(size, sums, remainders, multiples);

  const multipliers = zeros(size);
  substituteBack(size, multiples, multipliers);

  const pivotRoots = remainders.map((row, k) => Math.sqrt(Math.abs(row[k])));
  const root = multipliers.map(() => zeros(size));
  invert(size, multiples, pivotRoots, root);

  let sT = sums[size][size];
  if (CONSTANT !== null) sT -= (sums[size][CONSTANT] / sums[CONSTANT][CONSTANT]) * sums[size][CONSTANT];
  return {
    multipliers,
    root: transposed(root),
    norms: sums.map((row, k) => Math.sqrt(row[k])),
    residual: pivotRoots[size],
    spread: Math.sqrt(Math.abs(sT)),
  };
}
