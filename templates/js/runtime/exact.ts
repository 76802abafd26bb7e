// Twelve digits on short data, as in lsqsym/runtime/exact.py and sums.py. A System's matrix holds the sums.

declare const SHORT: number; // Up to so many rows, exact sums take only milliseconds.
declare const EXACT_DIGITS: number;
declare const RESIDUAL_SHARE: number; // An error of this share of the residuals leaves S_r 8 digits.
declare const EXACT_TOLERANCE: number; // For the variances, so that the standard errors have 8 digits.
declare const SHORT_LOSS: number; // On short data even a small gain is worth a pass, to avoid BigInts.
declare const DECIMAL_ERROR: number; // What the solve can make of its quotients' rounding, as a share of a column.
declare const NO_RESIDUAL: number; // Residuals below this share of the response count as none.
const GUARD_BITS = 66; // The last bits of a pivot may be the quotients' own rounding.

function fitExactly(rows: Rows): Fit {
  requireRows(rows, TERMS.length);
  const demands = { tolerance: EXACT_TOLERANCE, mostLoss: rows.n > SHORT ? MOST_LOSS : SHORT_LOSS };
  return ifExactEnough(rows, () => fitRows(rows, demands)) ?? fitSums(rows, exactSums(rows), {});
}

function restrictExactly(rows: Rows, restriction: Restriction): Fit {
  requireRows(rows, fewestRows(restriction));
  const found = ifExactEnough(rows, () => fitSums(rows, roundedSums(rows), restriction));
  return found ?? fitSums(rows, exactSums(rows), restriction);
}

type Attempt = () => Fit;

function ifExactEnough(rows: Rows, attempt: Attempt): Fit | null {
  try {
    const found = attempt();
    return (rows.n > SHORT ? found.digits >= 1 : keepsDigits(found)) ? found : null;
  } catch (error) {
    if (error instanceof FitError) return null; // Only exact sums can show that a refusal is right.
    throw error;
  }
}

function keepsDigits({ digits, error, inAll, solution }: Fit): boolean {
  // Exact sums mend our own rounding, and that of polynomials, but no call's.
  const mendable = HAS_POLYNOMIALS ? inAll : error;
  const relative = 10 ** -digits * (mendable / (inAll + Number.MIN_VALUE));
  return digits >= 1 && relative <= 10 ** -EXACT_DIGITS && mendable <= RESIDUAL_SHARE * solution.residual;
}

function systemOf(sums: Scalar[][]) {
  const size = TERMS.length;
  let sT = sums[size][size];
  if (CONSTANT !== null) {
    const mean = over(sums[size][CONSTANT], sums[CONSTANT][CONSTANT]);
    sT = minus(sT, times(mean, sums[size][CONSTANT]));
  }
  const norms = sums.map((row, k) => {
    const [digits] = row[k];
    return digits === 0n ? ZERO_NORM : toDouble(squareRoot(row[k]));
  });
  if (norms.includes(0)) throw noDigits(); // It has underflowed.
  return { matrix: sums, norms, spread: toDouble(squareRoot(sT)) };
}

// Summed in doubles. Their triangle has kept the digits of S_r.
function roundedSums(rows: Rows): System {
  const { triangle, distortion, errors } = condensed(rows);
  const columns = triangle.map((column) => column.map(scalar));
  return { ...systemOf(product(columns, transposed(columns))), distortion, errors };
}

function exactSums(rows: Rows): System {
  refuseBadFactors(rows);
  const origin = rows.origin.map(scalar);
  const lower = Array.from({ length: TERMS.length + 1 }, (_, j) => zeros(j + 1).map(scalar));
  for (let row = 0; row < rows.count; row++) {
    if (weightAt(rows, row) === 0) continue;
    const columns = exactColumnsOf(exactFactorsAt(rows, row), origin);
    const weight = rows.weights ? scalar(rows.weights[row]) : ONE;
    lower.forEach((sums, j) => {
      const weighted = times(weight, columns[j]);
      for (let k = 0; k <= j; k++) sums[k] = plus(sums[k], times(weighted, columns[k]));
    });
  }
  const system = systemOf(lower.map((sums, j) => lower.map((other, k) => (k <= j ? sums[k] : other[j]))));
  const errors = system.norms.map((each) => DECIMAL_ERROR * each);
  return { ...system, distortion: 0, errors, isRounded: HAS_CALLS };
}

function fitSums(rows: Rows, system: System, restriction: Restriction): Fit {
  const found = restrictedFit(rows, system, restriction);
  if (found.digits < 1) throw noDigits();
  // What the quotients have left of a zero is dropped.
  const noise = DECIMAL_ERROR * boundsOf(rows, system.norms).termNorms[TERMS.length];
  const coefficients = found.coefficients.map((each, k) => (Math.abs(each) < noise * found.unitErrors[k] ? 0 : each));
  return { ...found, coefficients };
}

function normOfCombination({ matrix }: System, combination: Scalar[]): number {
  return toDouble(squareRoot(inner(product([combination], matrix)[0], combination)));
}

function solveSystem({ matrix }: System, { combinations, sizes, ridge, penalties }: Combined): Found {
  const sums = product(product(combinations, matrix), transposed(combinations));
  const pulls = product(transposed(penalties), penalties);
  pulls.forEach((row, j) => row.forEach((pull, k) => (sums[j][k] = plus(sums[j][k], times(scalar(ridge), pull)))));
  // A pivot of zero becomes a trace, so that the relation behind it can be read.
  const trace: Scalar = [1n, GUARD_BITS - QUOTIENT_BITS];
  sizes.map(scalar).forEach((each, k) => (sums[k][k] = plus(sums[k][k], times(trace, times(each, each)))));

  const size = sums.length - 1;
  const remainders = sums.map((row) => row.map(() => ZERO));
  const multiples = sums.map((row) => row.map(() => ZERO));
  eliminateExactly(size, sums, remainders, multiples);

  const multipliers = zeros(size).map(scalar);
  substituteBackExactly(size, multiples, multipliers);

  const pivotRoots = remainders.map((row, k) => squareRoot(row[k]));
  const root = multipliers.map(() => multipliers.map(() => ZERO));
  invertExactly(size, multiples, pivotRoots, root);

  const left = toDouble(pivotRoots[size]);
  const residual = left < NO_RESIDUAL * sizes[size] ? 0 : left;
  return { multipliers, root: transposed(root), residual, error: 0 };
}
