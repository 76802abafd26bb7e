// From the solution of each set of equations to the result of them all, as in lsqsym/runtime/system_result.py.

/** A fit of several equations. What the data leaves undefined is NaN. */
export type Result = {
  coefficients: number[];
  standardErrors: number[];
  covariance: number[][];
  /** The sum of the squared residuals of all the equations. */
  sR: number;
  /** Each equation's own. */
  sREach: number[];
  /** Of each equation's residuals, with its share of the degrees of freedom. */
  deviations: number[];
  /** The rows of positive weight. */
  n: number;
  /** A cautious estimate of the coefficients' correct digits. */
  digits: number;
  /** Every left side, worked out about the origin so that no digits cancel. */
  predict: Predict;
};

// Each set is a fit of its own, with its own variance and its own refusals.
function systemResult(stacks: Stack[], fits: SetFit[], n: number): Result {
  const coefficients = zeros(COEFFICIENTS);
  const standardErrors = coefficients.slice(); // A copy is quicker to make than zeros.
  const covariance = coefficients.map(() => coefficients.slice());
  const sREach = zeros(EQUATIONS);
  const deviations = sREach.slice();
  const predictors: any[] = [];
  let digits = Infinity;
  stacks.forEach((stack, k) => {
    const { set, layers } = stack;
    const found = assessedStack(stack, fits[k]);
    const errors = set.places.map((_, j) => found.root.map((column) => found.deviation * column[j]));
    set.places.forEach((place, j) => {
      coefficients[place] = found.coefficients[j];
      standardErrors[place] = found.deviation * found.unitErrors[j];
      set.places.forEach((other, i) => (covariance[place][other] = dot(errors[j], errors[i])));
    });
    digits = Math.min(digits, found.digits);

    const freedom = stack.n - set.terms.length;
    set.equations.forEach((equation, layer) => {
      const residual = fits[k].residuals[layer];
      const share = (freedom * layers[layer].n) / stack.n;
      sREach[equation] = residual * residual;
      deviations[equation] = share > 0 ? residual / Math.sqrt(share) : NaN;
      predictors[equation] = predictorBy(set.predictions[layer], found.solution, stack);
    });
  });
  function predict(...given: any[]): any {
    return predictors.map((each) => each(...given));
  }
  const sR = sREach.reduce((total, each) => total + each);
  return { coefficients, standardErrors, covariance, sR, sREach, deviations, n, digits, predict };
}

function assessedStack(stack: Stack, solved: Solved): Fit {
  const TERMS = stack.set.terms;
  declare function assessed;

  declare function refusal;

  return assessed(stack, solved, stackInTerms(stack, solved.solution));
}

// The coefficients, the columns of their root, and the set's `bounds`.
function stackInTerms({ set, layers, origin }: Stack, solution: Solution): InTerms {
  // The responses' origins move the fit, but not its uncertainty.
  const ofTerms = origin.map((each, k) => (k < FACTORS.length - EQUATIONS ? each : 0));
  const root = solution.root.map((column) => set.expand(column, ofTerms));
  const parts = layers.map((rows) => rows.parts);
  const { termNorms, columnErrors } = set.bounds(solution.norms, origin.map(Math.abs), parts);
  return { coefficients: set.expand(solution.multipliers, origin), root, termNorms, columnErrors };
}

function predictorBy(predictAt: Prediction, solution: Solution, stack: Stack) {
  declare function predictor;

  return predictor(solution.multipliers, stack);
}
