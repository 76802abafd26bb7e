// Householder's QR, as in lsqsym/runtime/triangles.py. A table or a triangle is a list of its columns.

declare const ZERO_NORM: number; // It stands for a column of zeros, and leaves room to divide by.

// Householder's QR, in place. The triangle has the same sums of products as the table.
function triangleOf(table: Numbers[]): Numbers[] {
  const width = table.length;
  table.forEach((column, k) => {
    while (column.length < width) table.forEach((each) => each.push(0)); // So that the triangle is square.
    const length = norm(column.slice(k));
    if (length === 0) return;

    // Reflect the column onto its diagonal. The opposite sign keeps the difference from cancelling.
    const pivot = column[k] > 0 ? -length : length;
    const gap = column[k] - pivot;
    const mirror = column.map((each, i) => (i > k ? each / gap : Number(i === k)));
    for (const later of table.slice(k + 1)) {
      const multiple = (gap / pivot) * dot(mirror, later);
      for (let i = k; i < later.length; i++) later[i] += multiple * mirror[i];
    }
    column.fill(0, k);
    column[k] = pivot;
  });
  return table.map((column) => column.slice(0, width));
}

function triangleOfBoth(upper: Numbers[], lower: Numbers[]): Numbers[] {
  return triangleOf(upper.map((column, k) => column.concat(lower[k])));
}

// With a trial fit's residuals in place of the response.
function triangleOfRows(rows: Rows, trial: Numbers = []): Numbers[] {
  const size = TERMS.length;
  function columnsAt(row: number): Numbers {
    const columns = columnsOf(factorsAt(rows, row), rows.origin);
    for (let k = 0; k < trial.length; k++) columns[size] -= trial[k] * columns[k];
    return columns;
  }
  function triangleOfBlock(start: number, end: number): Numbers[] {
    return triangleOf(tableOf(rows, columnsAt, size + 1, start, end));
  }
  const triangle = overBlocks(0, rows.count, triangleOfBlock, triangleOfBoth);
  if (!triangle.flat().every(Number.isFinite)) {
    refuseBadFactors(rows);
    throw noDigits();
  }
  if (!trial.length && !triangle[size].some(Boolean)) {
    // Tiny weights can make the response underflow.
    for (let row = 0; row < rows.count; row++) {
      if (weightAt(rows, row) !== 0 && columnsAt(row)[size] !== 0) throw noDigits();
    }
  }
  return triangle;
}

// The multipliers that combine a triangle's columns into the target.
function combinationFor(triangle: Numbers[], target: Numbers): Numbers {
  const rest = target.slice(0, triangle.length);
  for (let k = triangle.length - 1; k >= 0; k--) {
    rest[k] /= triangle[k][k];
    for (let i = 0; i < k; i++) rest[i] -= rest[k] * triangle[k][i];
  }
  return rest;
}

function inverseOf(triangle: Numbers[]): Numbers[] {
  return triangle.map((column, k) => combinationFor(triangle, column.map((_, i) => Number(i === k))));
}

// The triangle that QR would have given. The root is its terms' inverse.
function triangleOfSolution({ multipliers, root, residual }: Solution): Numbers[] {
  const terms = inverseOf(root);
  const response = transposed(terms).map((row) => dot(row, multipliers));
  return [...terms.map((column) => [...column, 0]), [...response, residual]];
}

function solveTriangle(triangle: Numbers[], constant: number | null): Solution {
  const size = triangle.length - 1;
  const response = triangle[size];
  const terms = triangle.slice(0, size).map((column) => [...column]);
  const norms = terms.map((column) => norm(column) || ZERO_NORM);
  let aboutMean = response;
  if (constant !== null) {
    const unit = terms[constant].map((each) => each / norms[constant]);
    const along = dot(unit, response);
    aboutMean = response.map((each, k) => each - along * unit[k]);
  }
  // A pivot of zero is raised a little, so that the relation behind it can be read.
  terms.forEach((column, k) => {
    const least = EPSILON * norms[k];
    if (Math.abs(column[k]) < least) column[k] += 2 * least;
  });
  return {
    multipliers: combinationFor(terms, response),
    root: inverseOf(terms),
    norms: [...norms, norm(response)],
    residual: Math.abs(response[size]),
    spread: norm(aboutMean),
  };
}

// The error in the fitted values. It is infinite for dependent terms.
function errorOfQr({ multipliers, root, norms, residual }: Solution, rounding: number): number {
  const condition = magnified(root, norms);
  if (!(rounding * condition < DEPENDENT_SHARE)) return Infinity;
  // Rounding each value turns the terms a little towards the residuals.
  const fromTurning = 2 * EPSILON * condition * residual;
  const size = sizeOf(multipliers, norms);
  // A multiplier that is too small for a double is lost, with its part of the fit.
  const fromUnderflow = Math.min(Number.MIN_VALUE * norms.reduce((total, each) => total + each, 1), size);
  return rounding * size + fromTurning + fromUnderflow;
}

function noDigits(): FitError {
  const cause = "Rounding leaves no correct digit, or a term is outside the range of floating point.";
  const advice = "Centre or rescale the variables, or use fewer terms.";
  return new FitError(cause, { status: "no correct digits", advice });
}
