// Arithmetic in BigInts, for `--with exact`.

type Scalar = [bigint, number];

// A scalar [a, e] is the BigInt a times 2 ** e. Only its division and its root round.
const ZERO: Scalar = [0n, 0];
const ONE: Scalar = [1n, 0];
declare const MANTISSA_BITS: number;
const LEAST_EXPONENT = -1074; // Every double is a multiple of two to this power.
const KEPT_BITS = 80; // On the way to a double. So many leave its rounding as good as correct.

function scalar(value: number): Scalar {
  if (!Number.isFinite(value)) throw noDigits();
  if (value === 0) return ZERO;
  const e = Math.max(Math.floor(Math.log2(Math.abs(value))) - MANTISSA_BITS, LEAST_EXPONENT);
  return [BigInt(value / 2 ** e), e];
}

// To within a hexadecimal digit or two.
function bitsOf(a: bigint): number {
  return 4 * a.toString(16).length;
}

function toDouble([a, e]: Scalar): number {
  if (a === 0n) return 0;
  const size = bitsOf(a);
  const fraction = Number(a >> BigInt(size - KEPT_BITS)) / 2 ** KEPT_BITS;
  return fraction * 2 ** (e + size);
}

function negated([a, e]: Scalar): Scalar {
  return [-a, e];
}

function plus([a, e]: Scalar, [b, f]: Scalar): Scalar {
  return e > f ? [(a << BigInt(e - f)) + b, f] : [a + (b << BigInt(f - e)), e];
}

function minus(left: Scalar, right: Scalar): Scalar {
  return plus(left, negated(right));
}

function times([a, e]: Scalar, [b, f]: Scalar): Scalar {
  return [a * b, e + f];
}

function over([a, e]: Scalar, [b, f]: Scalar): Scalar {
  const shift = QUOTIENT_BITS + bitsOf(b) - bitsOf(a);
  return [(a << BigInt(shift)) / b, e - f - shift];
}

// Of the absolute value, as precise as a double but with no limit to its range.
function squareRoot([a, e]: Scalar): Scalar {
  const half = Math.floor((e + bitsOf(a)) / 2);
  const [b, f] = scalar(Math.sqrt(Math.abs(toDouble([a, e - 2 * half]))));
  return [b, f + half];
}
