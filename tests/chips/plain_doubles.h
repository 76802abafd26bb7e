/* The usual quadratic fit: sums about the first sample in doubles, then Gaussian elimination. Coefficients only. */
#include <string.h>

#define FIT_COEFFICIENTS 3

typedef struct { double x0, y0, powers[5], moments[3]; } fit_state;
typedef struct { float coefficients[3]; } fit_result;

static inline int fit_init(fit_state *state)
{
    memset(state, 0, sizeof *state);
    return 0;
}

static inline int fit_add(fit_state *state, float x, float y)
{
    if (state->powers[0] == 0) state->x0 = x, state->y0 = y;
    const double u = x - state->x0, v = y - state->y0;
    double power = 1;
    for (int k = 0; k < 5; k++, power *= u) {
        state->powers[k] += power;
        if (k < 3) state->moments[k] += power * v;
    }
    return 0;
}

static inline int fit_solve(const fit_state *state, fit_result *result)
{
    double rows[3][4], a[3];
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) rows[i][j] = state->powers[i + j];
        rows[i][3] = state->moments[i];
    }
    for (int k = 0; k < 3; k++) {
        if (rows[k][k] == 0) return 1;
        for (int i = k + 1; i < 3; i++) {
            const double share = rows[i][k] / rows[k][k];
            for (int j = k + 1; j < 4; j++) rows[i][j] -= share * rows[k][j];
        }
    }
    for (int i = 2; i >= 0; i--) {
        a[i] = rows[i][3];
        for (int j = i + 1; j < 3; j++) a[i] -= rows[i][j] * a[j];
        a[i] /= rows[i][i];
    }
    result->coefficients[0] = (float)(state->y0 + a[0] - state->x0 * (a[1] - state->x0 * a[2]));
    result->coefficients[1] = (float)(a[1] - 2 * state->x0 * a[2]);
    result->coefficients[2] = (float)a[2];
    return 0;
}
