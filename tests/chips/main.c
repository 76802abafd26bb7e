/* Fits the samples of samples.h with the functions of fit.h, and prints what each call cost. */
#include <string.h>
#include BOARD
#include "fit.h"
#include "samples.h"

#define CALL __attribute__((noinline, noclone)) static
#define PAINT 0xA5

static fit_state state;
static fit_result result;

#ifdef EMPTY /* The same program without the fit, to subtract from the flash. */
static volatile int nothing;
CALL int init(void) { return nothing; }
CALL int add(int i) { return samples[i][0] < samples[i][1]; }
CALL int solve(void) { return nothing; }
#else
CALL int init(void) { return fit_init(&state); }
CALL int add(int i) { return fit_add(&state, SAMPLE(i)); }
CALL int solve(void) { return fit_solve(&state, &result); }
#endif
#ifdef EVERYTHING
CALL int forget(void) { return fit_forget(&state, 0.5f); }
CALL int add_weighted(void) { return fit_add_weighted(&state, SAMPLE(1), 1e6f); }
CALL int merge(void) { return fit_merge(&state, &state); }
#ifdef FIT_EQUATIONS
static float predictions[FIT_EQUATIONS];
static fit_state states[FIT_EQUATIONS];
static const float weights[FIT_EQUATIONS] = {1e6f, 2};
CALL int predict(void) { return fit_predict(&result, INPUTS(0), predictions), 0; }
CALL int add_each(void) { return fit_add_each(states, SAMPLE(2), weights); }
CALL int solve_each(void) { return fit_solve_each(states, &result); }
#else
static volatile float predictions[1];
CALL int predict(void) { return predictions[0] = fit_predict(&result, INPUTS(0)), 0; }
#endif
#endif

static void put(const char *name, uint32_t value)
{
    while (*name) put_character(*name++);
    put_character('=');
    for (int shift = 28; shift >= 0; shift -= 4) put_character("0123456789abcdef"[value >> shift & 15]);
    put_character('\n');
}

static void put_float(const char *name, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    put(name, bits);
}

/* The stack that a call used is the paint that it spoilt. */
#define MEASURE(name, call)                                           \
    do {                                                              \
        volatile uint8_t *const top = stack_pointer(), *byte;         \
        for (byte = STACK_FLOOR; byte < top; byte++) *byte = PAINT;   \
        start_clock();                                                \
        status |= call;                                               \
        const uint32_t cost = read_clock();                           \
        for (byte = STACK_FLOOR; *byte == PAINT; byte++) continue;    \
        put("cost_" name, cost);                                      \
        put("stack_" name, top - byte);                               \
        put("spare", byte - STACK_FLOOR);                             \
    } while (0)

int main(void)
{
    int status = init();
    for (int i = 0; i < (int)(sizeof samples / sizeof *samples); i++) MEASURE("add", add(i));
    MEASURE("solve", solve());
    for (int k = 0; k < FIT_COEFFICIENTS; k++) put_float("coefficient", result.coefficients[k]);
#ifdef EVERYTHING
    put_float("digits", result.digits);
    MEASURE("predict", predict());
    MEASURE("forget", forget());
    MEASURE("merge", merge());
    MEASURE("add_weighted", add_weighted()); /* So heavy that the origin moves. */
    for (unsigned k = 0; k < sizeof predictions / sizeof *predictions; k++) put_float("prediction", predictions[k]);
#ifdef FIT_EQUATIONS
    for (int k = 0; k < FIT_EQUATIONS; k++) states[k] = state;
    MEASURE("add_each", add_each());
    MEASURE("solve_each", solve_each());
#endif
#endif
    put("state", sizeof state);
    put("status", status);
    stop();
}
