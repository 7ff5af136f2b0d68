/* Arithmetic shared by the CPU loops and the CUDA kernels, free of branches so that it vectorises.
   The includer defines the real type T, the unsigned type Bits of its size, and FORMULA. */

enum { FRACTION_BITS = sizeof(T) == 4 ? 23 : 52, BIAS = sizeof(T) == 4 ? 127 : 1023 };

typedef union { T real; Bits bits; } Word;

FORMULA Bits bits_of(T real) { Word word; word.real = real; return word.bits; }
FORMULA T from_bits(Bits bits) { Word word; word.bits = bits; return word.real; }
FORMULA T infinity(void) { return from_bits((Bits)(2 * BIAS + 1) << FRACTION_BITS); }
FORMULA T not_a_number(void) { return from_bits(~(Bits)0 >> 1); }
FORMULA T larger(T a, T b) { return a > b ? a : b; }

/* NaN passes through. */
FORMULA T clamp(T x, T low, T high) {
    x = low > x ? low : x;
    return high < x ? high : x;
}

/* From here on every number is whole, so adding it rounds, and leaves the result in low bits. */
FORMULA T rounder(void) { return (T)((Bits)1 << FRACTION_BITS); }

/* 2 to the whole power k, for k up to BIAS + 1. It is 0 below the normal range, and for NaN. */
FORMULA T power_of_two(T k) {
    return from_bits(bits_of(larger(k, -BIAS) + (rounder() + BIAS)) << FRACTION_BITS);
}

/* The number `fraction` x 4 ^ `exponent`, where the exponent is a multiple of a half, or minus
   infinity for zero. CTC multiplies probabilities in this form: it has the range of logarithms,
   which base 2 would not, keeps full precision however small the product, and adds without exp. */
typedef struct { T fraction, exponent; } Wide;

FORMULA Wide wide(T fraction, T exponent) { Wide made = {fraction, exponent}; return made; }
FORMULA Wide zero(void) { return wide(1, -infinity()); }
FORMULA int is_zero(Wide a) { return a.exponent == -infinity(); }

/* Field by field, or the compiler branches. */
FORMULA Wide either(int first, Wide a, Wide b) {
    return wide(first ? a.fraction : b.fraction, first ? a.exponent : b.exponent);
}

FORMULA Wide times(Wide a, Wide b) {
    return wide(a.fraction * b.fraction, a.exponent + b.exponent);
}

/* a / 4 ^ exponent, for an exponent no less than a's. */
FORMULA T relative(Wide a, T exponent) {
    return a.fraction * power_of_two(2 * (a.exponent - exponent));
}

FORMULA Wide plus(Wide a, Wide b) {
    T top = larger(a.exponent, b.exponent);
    return wide(relative(a, top) + relative(b, top), top);
}

/* Brings the fraction into [1, 2), or makes it NaN if it is not finite. */
FORMULA Wide normalised(Wide a) {
    Bits bits = bits_of(a.fraction), low = ((Bits)1 << FRACTION_BITS) - 1;
    T shift = from_bits(bits >> FRACTION_BITS | bits_of(rounder())) - (rounder() + BIAS);
    T fraction = from_bits((bits & low) | bits_of(1)) + (a.fraction - a.fraction);
    return wide(fraction, a.exponent + shift / 2);
}

/* e ^ x as (1 + fraction) x 2 ^ exponent. Only the exponent holds if that is infinite. */
typedef struct { T fraction, exponent; } Parts;
FORMULA Parts exp_parts(T x) {
    T scaled = x * (T)1.4426950408889634, shift = scaled < 0 ? -rounder() : rounder();
    T k = (scaled + shift) - shift;
    /* ln 2 in two parts, the first short enough to multiply exactly. The clamp acts only where x is
       so large that its own rounding matters more. */
    T high = sizeof(T) == 4 ? (T)0.693359375 : (T)0.6931471803691238;
    T low = sizeof(T) == 4 ? (T)-2.1219444005469057e-4 : (T)1.9082149292705877e-10;
    T r = clamp(x - k * high - k * low, (T)-0.5, (T)0.5), sum = (T)(1. / 5040);
    if (sizeof(T) == 8) {
        sum = (T)(1. / 39916800) + r * ((T)(1. / 479001600) + r * (T)(1. / 6227020800));
        sum = (T)(1. / 362880) + r * ((T)(1. / 3628800) + r * sum);
        sum = (T)(1. / 5040) + r * ((T)(1. / 40320) + r * sum);
    }
    sum = (T)(1. / 24) + r * ((T)(1. / 120) + r * ((T)(1. / 720) + r * sum));
    Parts parts = {r + r * r * ((T)0.5 + r * ((T)(1. / 6) + r * sum)), k};
    return parts;
}

/* The probability of a class. For LOGITS, `top` is the largest in the frame and `scale` is one over
   the sum of exp(x - top); for LOG_PROBS they are 0 and 1. */
FORMULA Wide from_logarithm(T x, T top, T scale) {
    Parts parts = exp_parts(x - top);
    Wide usual = wide((1 + parts.fraction) * scale, parts.exponent / 2);
    Wide vast = wide(x == infinity() ? not_a_number() : scale, (x - top) * (T)0.7213475204444817);
    return either(larger(parts.exponent, -parts.exponent) == infinity(), vast, usual);
}

FORMULA Wide from_probability(T p) {
    int tiny = p < power_of_two(1 - BIAS);
    Wide positive = normalised(wide(tiny ? p * rounder() : p, tiny ? FRACTION_BITS / (T)-2 : 0));
    return either(p > 0, positive, wide(p == 0 ? 1 : not_a_number(), -infinity()));
}

/* A blank state and the label state after it. The backward pass is the forward pass on reversed
   frames and labels, so one recurrence serves both. */
typedef struct { Wide blank, label; } Pair;

/* The paths that reach a pair, before the frame's emission, from the same pair and the label before
   it a frame earlier. `skips` says that the two labels differ. */
FORMULA Pair arrivals(Pair own, Wide previous_label, int skips) {
    Pair next;
    next.blank = plus(own.blank, previous_label);
    next.label = plus(own.label, either(skips, next.blank, own.blank));
    return next;
}

FORMULA Wide emit(Wide paths, Wide emission) { return normalised(times(paths, emission)); }

/* What a state adds to its class's entry of the result, over 4 ^ top. `paths` leaves the state's
   emission out, so that the gradient for probabilities needs no division by a tiny one. */
FORMULA T contribution(Wide paths, Wide emission, T top, int per_probability) {
    Wide whole = either(per_probability & !is_zero(emission), paths, times(paths, emission));
    return whole.fraction * power_of_two(clamp(2 * (whole.exponent - top), -BIAS, BIAS + 1));
}

enum { FEASIBLE, INFEASIBLE, UNDEFINED };

FORMULA int outcome(Wide total) {
    return total.fraction != total.fraction ? UNDEFINED : is_zero(total) ? INFEASIBLE : FEASIBLE;
}

FORMULA T loss_of(Wide total, int kind, int zero_infinity) {
    if (outcome(total) == INFEASIBLE) return zero_infinity ? 0 : infinity();
    total = normalised(total);
    double loss = 0 - log((double)total.fraction) - total.exponent * 1.3862943611198906;
    /* Rounding may lift the probability of a certain labelling just above 1, or make the loss of
       a feasible one infinite. */
    T largest = from_bits(bits_of(infinity()) - 1);
    return clamp((T)loss, kind == LOGITS ? 0 : -infinity(), largest);
}

/* Whether nothing overflowed on the way to a variance, and what underflowed is too small to count.
   If not, layer norm starts again in the row's own unit. */
FORMULA int is_sound(T variance) {
    return variance >= power_of_two(1 - BIAS + FRACTION_BITS) && variance < infinity();
}

/* A normal power of two that brings this magnitude as near to 1 as it can. */
FORMULA T unit_for(T largest) {
    return power_of_two(larger(BIAS - (T)(bits_of(largest) >> FRACTION_BITS), 1 - BIAS));
}

/* One over the deviation, for layer norm. */
FORMULA T norm_scale(T variance) { return (T)(1 / sqrt(variance == 0 ? 1e-8 : (double)variance)); }
