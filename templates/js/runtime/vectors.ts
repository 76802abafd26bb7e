// Sums of products, for arrays and typed arrays.

type Numbers = number[];
type Column = ArrayLike<number>;

declare const SAFE_SQUARES: number; // A sum between this and its inverse has lost nothing to range.

function dot(left: Column, right: Column): number {
  let total = 0;
  for (let k = 0; k < left.length; k++) total += left[k] * right[k];
  return total;
}

function norm(values: Numbers): number {
  const squares = dot(values, values);
  return squares > 1 / SAFE_SQUARES && squares < SAFE_SQUARES ? Math.sqrt(squares) : Math.hypot(...values);
}

function added(left: Numbers, right: Numbers): Numbers {
  return left.map((each, k) => each + right[k]);
}

function zeros(length: number): Numbers {
  return Array(length).fill(0);
}

function transposed<T>(matrix: T[][]): T[][] {
  return matrix.length ? matrix[0].map((_, k) => matrix.map((row) => row[k])) : [];
}
